package join

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/column"
)

// Both sides have the columns of a row. A result has the ids of its two rows.
type row struct{ key, time, id int64 }

type pair [2]int64

const null = -1

var sideSchema, resultSchema = schemaOf("key", "time", "id"), schemaOf("left", "right")

func schemaOf(names ...string) *arrow.Schema {
	var fields []arrow.Field
	for _, name := range names {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64, Nullable: true})
	}
	return arrow.NewSchema(fields, nil)
}

func randomRows(r *rand.Rand, n int, keys int64) (rows []row) {
	for id := range int64(n) {
		rows = append(rows, row{r.Int64N(keys+1) + null, r.Int64N(50), id})
	}
	return rows
}

// A source streams rows, can be split by their keys, and records what the join asks of it.
type source struct {
	flow.Stream
	rows   []row
	filter string
	split  bool
}

func newSource(rows []row) *source {
	return &source{rows: rows, Stream: flow.Serial(sideSchema, func(_ context.Context, emit flow.Emit) error {
		for chunk := range slices.Chunk(rows, 100) {
			batch, _ := column.MapColumns(sideSchema, len(chunk), func(c int) (arrow.Array, error) {
				values := make([]any, len(chunk))
				for i, r := range chunk {
					values[i] = nullable([]int64{r.key, r.time, r.id}[c])
				}
				return column.FromValues(memory.DefaultAllocator, arrow.PrimitiveTypes.Int64, values), nil
			})
			defer batch.Release()
			if err := emit(batch); err != nil {
				return err
			}
		}
		return nil
	})}
}

func nullable(n int64) any {
	if n == null {
		return nil
	}
	return n
}

func (s *source) Hint(h flow.Hint) {
	if h.Codes == nil {
		s.filter += h.Keep.String()
	}
}

func (s *source) Split(context.Context, []string) (parts []flow.Partition, _ error) {
	s.split = true
	byKey := map[int64][]row{}
	for _, r := range s.rows {
		byKey[r.key] = append(byKey[r.key], r)
	}
	for key, rows := range byKey {
		parts = append(parts, flow.Partition{Stream: newSource(rows), Keys: []any{nullable(key)}, Rows: int64(len(rows))})
	}
	return parts, nil
}

func specOf(kind Kind, left, right *source) *Spec {
	spec := &Spec{Kind: kind, Keys: [][2]int{{0, 0}}, Schema: resultSchema, Sources: [][2]int{{2, None}, {None, 2}}}
	spec.Rows = [2]int64{int64(len(left.rows)), int64(len(right.rows))}
	spec.KeysOnly.Keys, spec.KeysOnly.Inputs = spec.Keys, [2]flow.Stream{newSource(left.rows), newSource(right.rows)}
	if !kind.Pairs {
		spec.Schema, spec.Sources = schemaOf("left"), spec.Sources[:1]
	}
	return spec
}

func run(t *testing.T, env *flow.Env, spec *Spec, left, right *source) (got []pair) {
	t.Helper()
	env.TempDir = t.TempDir()
	err := Join(env, spec, left, right).InOrder(t.Context(), nil, func(batch arrow.RecordBatch) error {
		for i := range int(batch.NumRows()) {
			p := pair{null, null}
			for side, ids := range batch.Columns() {
				if id, ok := column.Value(ids, i).(int64); ok {
					p[side] = id
				}
			}
			got = append(got, p)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if used := env.Budget.Used(); used != 0 {
		t.Errorf("%d bytes of the budget are still taken", used)
	}
	return got
}

// nestedLoops gives the rows in the promised order: by key, nulls last, then by left row and by right row.
func nestedLoops(kind Kind, left, right []row) (want []pair) {
	matched := map[int64]bool{}
	for _, l := range left {
		found := false
		for _, r := range right {
			if l.key == r.key && l.key != null {
				found, matched[r.id] = true, true
				if kind.Pairs {
					want = append(want, pair{l.id, r.id})
				}
			}
		}
		if found && kind.Matched || !found && kind.Unmatched[Left] {
			want = append(want, pair{l.id, null})
		}
	}
	for _, r := range right {
		if kind.Unmatched[Right] && !matched[r.id] {
			want = append(want, pair{null, r.id})
		}
	}
	key := func(p pair) uint64 {
		if p[Left] == null {
			return uint64(right[p[Right]].key)
		}
		return uint64(left[p[Left]].key)
	}
	slices.SortStableFunc(want, func(a, b pair) int { return cmp.Compare(key(a), key(b)) })
	return want
}

func sorted(pairs []pair) []pair {
	return slices.SortedFunc(slices.Values(pairs), func(a, b pair) int { return slices.Compare(a[:], b[:]) })
}

const plenty, scarce = 1 << 30, 16 << 10

func TestEveryStrategyAgreesWithNestedLoops(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	rows := [2][]row{randomRows(r, 900, 300), randomRows(r, 600, 400)}
	for name, kind := range map[string]Kind{
		"inner": {Pairs: true}, "semi": {Matched: true}, "anti": {Unmatched: [2]bool{Left: true}},
		"left":  {Pairs: true, Unmatched: [2]bool{Left: true}},
		"right": {Pairs: true, Unmatched: [2]bool{Right: true}},
		"full":  {Pairs: true, Unmatched: [2]bool{true, true}},
	} {
		for _, strategy := range []string{"plain", "merge", "probe", "spilled", "partitioned"} {
			t.Run(name+"/"+strategy, func(t *testing.T) {
				left, right := newSource(rows[Left]), newSource(rows[Right])
				env, spec := flow.NewEnv(2, plenty), specOf(kind, left, right)
				switch strategy {
				case "plain":
					env.Plain = true
				case "probe":
					env.Unordered = true
				case "spilled":
					env = flow.NewEnv(2, scarce)
				case "partitioned":
					spec.PartitionedBy = []int{0}
				}
				got, want := run(t, env, spec, left, right), nestedLoops(kind, left.rows, right.rows)
				if env.Unordered {
					got, want = sorted(got), sorted(want)
				}
				if !slices.Equal(got, want) {
					t.Errorf("got %d rows, which differ from the %d wanted", len(got), len(want))
				}
				if spilled := env.Counters.SpilledBytes.Load() > 0; spilled != (strategy == "spilled") || left.split != (strategy == "partitioned") {
					t.Errorf("spilled: %t, split: %t", spilled, left.split)
				}
			})
		}
	}
}

// nearest returns the id of a row's as-of match. Looking back, the last of equal times wins; looking
// forward, the first; and at one distance, the earlier side.
func nearest(l row, right []row, asOf AsOf, within int64) int64 {
	id, least := int64(null), 2*within+1
	for _, r := range right {
		gap := l.time - r.time
		switch {
		case l.key != r.key || l.key == null || gap == 0 && asOf.Strict:
		case asOf.Backward && gap >= 0 && 2*gap <= least:
			id, least = r.id, 2*gap
		case asOf.Forward && gap <= 0 && (1-2*gap < least || 1-2*gap == least && id == null):
			id, least = r.id, 1-2*gap
		}
	}
	return id
}

func TestAsOfFindsTheNearestTime(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	left, right := randomRows(r, 600, 30), randomRows(r, 600, 30)
	for _, direction := range []Direction{{Backward: true}, {Forward: true}, {true, true}} {
		for _, asOf := range []AsOf{{direction, false, ""}, {direction, true, ""}, {direction, false, "2"}} {
			within := int64(1000)
			if asOf.Within != "" {
				within = 2
			}
			var want []pair
			for _, l := range left {
				want = append(want, pair{l.id, nearest(l, right, asOf, within)})
			}
			for _, budget := range []int64{plenty, scarce} {
				left, right := newSource(left), newSource(right)
				spec := specOf(Kind{Pairs: true, Unmatched: [2]bool{Left: true}}, left, right)
				spec.Keys, spec.AsOf = [][2]int{{0, 0}, {1, 1}}, &asOf
				if got := run(t, flow.NewEnv(2, budget), spec, left, right); !slices.Equal(sorted(got), want) {
					t.Errorf("%+v in %d bytes: the matches differ", asOf, budget)
				}
			}
		}
	}
}

func TestASmallSideFiltersTheOther(t *testing.T) {
	var many []row
	for id := range int64(2 * mostListed) {
		many = append(many, row{key: 5 + id, id: id})
	}
	few := []row{{key: 3}, {key: 7, id: 1}, {key: 7, id: 2}}
	for _, c := range []struct {
		right    []row
		keepLeft bool
		want     string
	}{
		{few, false, "key IN (3, 7)"},
		{many[:7], false, "in_sieve(key) AND key IN (5, 6, 7, 8, 9, 10, 11)"},
		{many, false, "in_sieve(key)"},
		{few, true, ""},
	} {
		left, right := newSource(many), newSource(c.right)
		run(t, flow.NewEnv(1, plenty), specOf(Kind{Pairs: true, Unmatched: [2]bool{Left: c.keepLeft}}, left, right), left, right)
		if left.filter != c.want {
			t.Errorf("the filter is %q, want %q", left.filter, c.want)
		}
	}
}

func TestDuplicatesThatBlowUpTheResultGetOneNotice(t *testing.T) {
	for repeats, want := range map[int]string{
		2 * blowUp:   "",
		2*blowUp + 1: "duplicate keys make a join of 21 and 21 rows give 441 matches; the worst is key = 0, with 21 rows on the left and 21 on the right",
	} {
		var notices []string
		env, left, right := flow.NewEnv(1, plenty), newSource(make([]row, repeats)), newSource(make([]row, repeats))
		env.Notify = func(n format.Notice) { notices = append(notices, n.Message) }
		run(t, env, specOf(Kind{Pairs: true}, left, right), left, right)
		if got := strings.Join(notices, "\n"); got != want {
			t.Errorf("%d repeats: got %q, want %q", repeats, got, want)
		}
	}
}

func TestParseWithin(t *testing.T) {
	for _, c := range []struct {
		text   string
		isTime bool
		want   string // empty for an error
	}{
		{"2.5", false, "5/2"}, {"1h30m", true, "5400000000000"}, {"1.5us", true, "1500"}, {"0", true, "0"},
		{"-1", false, ""}, {"1/2", false, ""}, {"5s", false, ""}, {"5", true, ""}, {"1M", true, ""},
		{"1w", true, "604800000000000"}, {"1y6mo", true, "18mo 0"}, {"1.5 years 1 s", true, "18mo 1000000000"}, {"0.5mo", true, ""}, {"1mo", false, ""},
	} {
		got := ""
		if limit, err := parseWithin(c.text, c.isTime); err == nil {
			got = strings.TrimPrefix(fmt.Sprint(limit.months, "mo ", limit.rest.RatString()), "0mo ")
		}
		if got != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}
