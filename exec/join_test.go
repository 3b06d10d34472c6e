package exec_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func emptyTable(t *testing.T, fields string) *model.Table {
	parsed, err := cell.ParseFields(fields)
	if err != nil {
		t.Fatal(err)
	}
	return &model.Table{Schema: arrow.NewSchema(parsed, nil)}
}

func asOf(name, within string, direction exec.Direction) *exec.AsOf {
	return &exec.AsOf{On: exec.JoinKey{Left: name}, Within: within, Direction: direction}
}

func TestJoinMistakesNeedNoData(t *testing.T) {
	_, from := newJoinRunner(t, model.Rand(1), exec.Options{})
	left := from(emptyTable(t, "k:int, s:text, t:timestamp, l:int[]"))
	right := from(emptyTable(t, "k:double, s:text, t:date, z:timestamptz, l:int[]"))
	for message, opts := range map[string]*exec.JoinOptions{
		"needs a key": nil,
		`left column "k" (int32) with the right column "s" (string)`: {On: exec.On("k=s")},
		`"t" (timestamp[us]) with the right column "z"`:              {AsOf: &exec.AsOf{On: exec.On("t=z")[0]}},
		`"l" (list<int32>)`:          {On: exec.On("l")},
		"on the left side":           {On: exec.On("z")},
		"on the right side":          {On: exec.On("k=x")},
		"unknown kind of join":       {On: exec.On("k"), How: "cross"},
		"unknown direction":          {AsOf: asOf("t", "", "up")},
		"cannot be full":             {AsOf: asOf("t", "", ""), How: exec.FullJoin},
		"a length such as":           {AsOf: asOf("t", "5", "")},
		`mo or y, not "1q"`:          {AsOf: asOf("t", "1q", "")},
		`at least 0, not "1h"`:       {AsOf: asOf("k", "1h", "")},
		`at least 0, not "-1"`:       {AsOf: asOf("k", "-1", "")},
		"no distance between values": {AsOf: asOf("s", "", exec.Nearest)},
	} {
		_, err := left.Join(right, opts).Schema(t.Context())
		if step, ok := errors.AsType[*exec.StepError](err); !ok || step.Kind != "join" || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %s", err, message)
		}
	}
}

func TestJoinedSchema(t *testing.T) {
	_, from := newJoinRunner(t, model.Rand(1), exec.Options{})
	left, right := from(emptyTable(t, "v:int8, k:int8, t:date")), from(emptyTable(t, "t:date, j:uint8, v:text, v_right:bool"))
	for want, opts := range map[string]*exec.JoinOptions{
		"v:int8, k:int8, t:date, t_right:date, v_right_right:string, v_right:bool": {On: exec.On("K=j"), AsOf: asOf("t", "", "")},
		"v:int8, k:uint8, t:date, v_right_right:string, v_right:bool":              {On: exec.On("k=j", "t"), How: exec.RightJoin},
		"v:int8, k:int16, t:date, v_right_right:string, v_right:bool":              {On: exec.On("k=j", "t"), How: exec.FullJoin},
		"v:int8, k:int8, t:date": {On: exec.On("t"), How: exec.SemiJoin},
	} {
		schema, err := left.Join(right, opts).Schema(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if got := cell.FieldsText(schema.Fields()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestParseJoinKeys(t *testing.T) {
	want := []exec.JoinKey{{"k", "k"}, {"first name", "b"}, {"a,=`", "c"}}
	if got, err := exec.ParseJoinKeys("k, first name = b,`a,=```==\"c\" "); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"", "a,", "a=", "a=b=c", "a>=b", "`a", "`a`b"} {
		if got, err := exec.ParseJoinKeys(bad); err == nil {
			t.Errorf("%q gave %q", bad, got)
		}
	}
}

func TestDuplicatesNoticeComesBeforeTheRows(t *testing.T) {
	r := model.Rand(1)
	// 900 rows in all: the notice is due above 9,000 matches.
	for repeats, notices := range map[int]int{85: 0, 100: 1, 450: 1} {
		for _, limit := range []int64{100, 20_000, 1 << 30} {
			var heard []string
			_, from := newJoinRunner(t, r, exec.Options{MemoryLimit: limit, Notify: func(n format.Notice) { heard = append(heard, n.Message) }})
			side := from(keyedTable(450, func(i int) any { return int64(max(i+1-repeats, 0) + 42) }, nil))
			var rows int64
			for batch, err := range side.Join(side, &exec.JoinOptions{On: exec.On("k")}).Unordered().Batches(t.Context()) {
				if err != nil || len(heard) != notices {
					t.Fatalf("%d repeats in %d bytes: %v, notices %q", repeats, limit, err, heard)
				}
				rows += batch.NumRows()
			}
			if want := repeats*repeats + 450 - repeats; rows != int64(want) {
				t.Errorf("%d rows, want %d", rows, want)
			}
			if want := fmt.Sprintf("%d matches; the worst is k = 42, with %d rows", rows, repeats); notices > 0 && !strings.Contains(heard[0], want) {
				t.Errorf("got %q, want %q", heard, want)
			}
		}
	}
}

func stored(t *testing.T, r *rand.Rand, table *model.Table, opts *hive.WriteOptions) fragment.Dataset {
	dir, reader := t.TempDir(), table.Reader(nil, r, 500)
	defer reader.Release()
	if _, err := hive.Write(t.Context(), dir, reader, opts); err != nil {
		t.Fatal(err)
	}
	ds, err := hive.Open(t.Context(), dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	return ds
}

func TestSmallSidesAndBoundsPruneTheScan(t *testing.T) {
	r := model.Rand(1)
	large := keyedTable(20_000, func(i int) any { return int64(i / 2000) }, func(i int) any { return int64(i) })
	opts := &hive.WriteOptions{PartitionBy: []string{"k"}}
	opts.Parquet.RowGroupRows = 500
	ds := stored(t, r, large, opts)
	listed := keyedTable(2, func(int) any { return int64(3) }, func(i int) any { return int64(6000 + i*1999) })
	ranged := keyedTable(1500, func(int) any { return nil }, func(i int) any { return int64(6500 + i) })
	for name, c := range map[string]struct {
		plan            func(large exec.Plan, from func(*model.Table) exec.Plan) exec.Plan
		rows, rowGroups int64
	}{
		"a key set": {func(p exec.Plan, from func(*model.Table) exec.Plan) exec.Plan {
			return p.Join(from(listed), &exec.JoinOptions{On: exec.On("k", "t")})
		}, 2, 2},
		"a key range on the left": {func(p exec.Plan, from func(*model.Table) exec.Plan) exec.Plan {
			return from(ranged).Join(p, &exec.JoinOptions{On: exec.On("t"), How: exec.LeftJoin})
		}, 1500, 3},
		"a filter on the key": {func(p exec.Plan, _ func(*model.Table) exec.Plan) exec.Plan {
			return p.Join(p, &exec.JoinOptions{On: exec.On("id"), How: exec.FullJoin}).Filter(expr.Col("id").Lt(10))
		}, 10, 2},
		"the first few": {func(p exec.Plan, _ func(*model.Table) exec.Plan) exec.Plan {
			return p.Sort(exec.Asc("t")).Limit(5)
		}, 5, 1},
	} {
		runner, from := newJoinRunner(t, r, exec.Options{Threads: 1})
		var memory int64
		got, err := model.Collect(c.plan(runner.From(ds), func(table *model.Table) exec.Plan {
			memory = int64(len(table.Rows))
			return from(table)
		}).Batches(t.Context()))
		if err != nil {
			t.Fatal(err)
		}
		st := runner.Stats()
		if int64(len(got.Rows)) != c.rows || st.Rows.Read-memory != 500*c.rowGroups {
			t.Errorf("%s: %d rows after\n%s", name, len(got.Rows), st)
		}
	}
}

func TestJoinsPartitionByPartition(t *testing.T) {
	r := model.Rand(1)
	var c joinCase
	var datasets [2]fragment.Dataset
	for side := range c.sides {
		table := keyedTable(300, func(i int) any {
			if i%12 == 0 {
				return nil
			}
			return int64(i%12 - 4*side)
		}, func(int) any { return r.Int64N(30) })
		datasets[side], c.sides[side] = stored(t, r, table, &hive.WriteOptions{PartitionBy: []string{"k"}}), table
	}
	for i, how := range slices.Concat(joinKinds, joinKinds[:2]) {
		c.keys, c.opts = 2, (exec.JoinOptions{On: exec.On("k", "t"), How: how})
		if i >= len(joinKinds) {
			c.opts.On, c.opts.AsOf = exec.On("k"), asOf("t", "", exec.Nearest)
		}
		runner, _ := newJoinRunner(t, r, exec.Options{Threads: 2, MemoryLimit: model.Pick[int64](r, 1000, 1<<30)})
		columns := expr.Cols("id", "k", "t")
		p := runner.From(datasets[0]).Select(columns...).Join(runner.From(datasets[1]).Select(columns...), &c.opts)
		schema, _ := p.Schema(t.Context())
		checkJoin(t, p, c.result(schema))
		// Only this way are the partitions without a partner left unread on both sides.
		if read := runner.Stats().Rows.Read; how == exec.InnerJoin && read != 2*8*25 {
			t.Errorf("read %d rows", read)
		}
	}
}

func TestDuplicatesNoticeCoversAllPartitions(t *testing.T) {
	r := model.Rand(1)
	// 1,600 rows in all: the notice is due above 16,000 matches. Only the last partition has repeats.
	for repeats, notices := range map[int]int{1: 0, 100: 0, 130: 1} {
		ds := stored(t, r, keyedTable(800, func(i int) any { return int64(i / 200) }, func(i int) any { return int64(min(i, 800-repeats)) }),
			&hive.WriteOptions{PartitionBy: []string{"k"}})
		for _, limit := range []int64{4000, 1 << 30} {
			var heard []string
			runner, _ := newJoinRunner(t, r, exec.Options{Threads: 1, MemoryLimit: limit, Notify: func(n format.Notice) { heard = append(heard, n.Message) }})
			p := runner.From(ds).Join(runner.From(ds), &exec.JoinOptions{On: exec.On("k", "t")})
			var rows int64
			for batch, err := range p.Batches(t.Context()) {
				if err != nil || len(heard) != notices {
					t.Fatalf("%d repeats in %d bytes: %v, notices %q", repeats, limit, err, heard)
				}
				rows += batch.NumRows()
			}
			if want := repeats*repeats + 800 - repeats; rows != int64(want) || runner.Stats().Rows.Read != 1600 {
				t.Errorf("%d rows, want %d, after\n%s", rows, want, runner.Stats())
			}
			if want := fmt.Sprintf("800 and 800 rows give %d matches; the worst is k = 3, t = 670,", rows); notices > 0 && !strings.Contains(heard[0], want) {
				t.Errorf("got %q, want %q", heard, want)
			}
			if text := must(p.Explain(t.Context())); !strings.Contains(text, "partition by partition of k") {
				t.Errorf("the plan is\n%s", text)
			}
		}
	}
}

// A grouping asks for codes, which a probe makes in ways of its own.
func TestJoinThenGroupByASmallSidesText(t *testing.T) {
	for seed := range model.Seeds(40) {
		r := model.Rand(seed)
		_, from := newJoinRunner(t, r, exec.Options{Threads: 4})
		names, step := emptyTable(t, "k:int64, name:text"), model.Pick[int64](r, 1, 1<<40)
		for i := range int64(20 + seed%3/2) {
			names.Rows = append(names.Rows, model.Row{i % 20 * step, fmt.Sprint(r.IntN(5))})
		}
		names.Rows[r.IntN(20)][r.IntN(2)] = nil
		facts := from(keyedTable(400, func(i int) any { return model.Pick[any](r, int64(i/19)*step, int64(i/20)*step) }, nil))
		p := facts.Join(from(names), &exec.JoinOptions{On: exec.On("k"), How: model.Pick(r, exec.InnerJoin, exec.LeftJoin)})
		merged, err := model.Collect(p.Batches(t.Context()))
		if err != nil {
			t.Fatal(err)
		}
		total := func(p exec.Plan) exec.Plan { return p.GroupBy("name").Agg(expr.Sum("id"), expr.Count()) }
		want, err := model.Collect(total(from(merged)).Batches(t.Context()))
		if err != nil {
			t.Fatal(err)
		}
		checkJoin(t, total(p), want, model.AnyOrder)
	}
}

func TestAKeyOfDigitsJoinsANumber(t *testing.T) {
	r := model.Rand(1)
	_, from := newJoinRunner(t, r, exec.Options{})
	months, numbers := emptyTable(t, "month:text"), emptyTable(t, "month:int8")
	months.Rows, numbers.Rows = []model.Row{{"10"}, {nil}, {"02"}, {"9"}, {"01"}}, []model.Row{{int64(2)}, {int64(9)}, {int64(10)}}
	field := months.Schema.Field(0)
	field.Metadata = column.NumericText()
	months.Schema = arrow.NewSchema([]arrow.Field{field}, nil)
	p := from(months).Join(from(numbers), &exec.JoinOptions{On: exec.On("month")})
	checkJoin(t, p, &model.Table{Schema: months.Schema, Rows: []model.Row{{"02"}, {"9"}, {"10"}}})
	checkJoin(t, p.Sort(exec.Asc("month")), &model.Table{Schema: months.Schema, Rows: []model.Row{{"02"}, {"10"}, {"9"}}})
}

func TestIndex(t *testing.T) {
	r := model.Rand(1)
	c := joinCase{sides: [2]*model.Table{
		keyedTable(5, func(i int) any { return int64(40 + i%2) }, func(int) any { return r.Int64N(50) }),
		keyedTable(3000, func(i int) any { return model.Pick[any](r, nil, r.Int64N(100), r.Int64N(100)) }, func(int) any { return r.Int64N(50) }),
	}}
	for _, limit := range []int64{10_000, 1 << 30} {
		runner, from := newJoinRunner(t, r, exec.Options{BatchRows: 100, MemoryLimit: limit})
		index, err := from(c.sides[1]).Index(t.Context(), "k", "t")
		if err != nil {
			t.Fatal(err)
		}
		sorted := c.sides[1].Sort(model.SortKey{Column: "k"}, model.SortKey{Column: "t"})
		checkJoin(t, index, sorted)
		for _, opts := range []exec.JoinOptions{
			{On: exec.On("k", "t")}, {On: exec.On("k")}, {On: exec.On("k"), AsOf: asOf("t", "", exec.Backward), How: exec.LeftJoin},
		} {
			c := joinCase{sides: [2]*model.Table{c.sides[0], sorted}, keys: len(opts.On), opts: opts}
			if opts.AsOf != nil {
				c.keys++
			}
			p, before := from(c.sides[0]).Join(index, &opts), runner.Stats().Rows.Read
			schema, _ := p.Schema(t.Context())
			checkJoin(t, p, c.result(schema))
			if read := runner.Stats().Rows.Read - before; read > 400 {
				t.Errorf("a join on %v read %d rows", opts.On, read)
			}
		}
		for _, p := range []exec.Plan{index, from(c.sides[0]).Join(index, &exec.JoinOptions{On: exec.On("k")})} {
			explained, err := p.Sort(exec.Asc("k")).Explain(t.Context())
			if err != nil || strings.Contains(explained, " sort ") {
				t.Error(cmp.Or(err, errors.New("rows in order are sorted again")))
			}
		}
	}
}

func BenchmarkJoin(b *testing.B) {
	const rows = 1 << 20
	r := model.Rand(1)
	side := func(n, keys int) exec.Plan {
		table := keyedTable(n, func(int) any { return r.Int64N(int64(keys)) }, func(int) any { return r.Int64N(1e12) })
		return exec.From(fragment.FromBatches(table.Schema, table.Batch(nil)))
	}
	wide, narrow, on := side(rows, rows), side(rows, 500), &exec.JoinOptions{On: exec.On("k")}
	for name, p := range map[string]exec.Plan{
		"sort":  wide.Sort(exec.Asc("k")),
		"top":   wide.Sort(exec.Asc("k")).Limit(10),
		"merge": wide.Join(side(rows, rows), on),
		"probe": narrow.Join(side(500, 500), on).Unordered(),
		"asof":  narrow.Join(side(rows, 500), &exec.JoinOptions{On: on.On, AsOf: asOf("t", "1e9", "")}),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for _, err := range p.Batches(b.Context()) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}
