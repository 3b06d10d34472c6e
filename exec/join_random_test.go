package exec_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/model"
)

var joinSeeds = flag.Int("joins", 120, "how many random joins to try")

var joinKinds = []exec.JoinKind{exec.InnerJoin, exec.LeftJoin, exec.SemiJoin, exec.AntiJoin, exec.RightJoin, exec.FullJoin}

// A keyFamily is some types that compare with each other, and spellings that fit many of them.
type keyFamily struct {
	types, values []string
	within        map[string]*big.Rat
}

var (
	numberKeys = keyFamily{
		[]string{"int8", "int32", "int64", "uint8", "uint64", "float32", "float64", "decimal(9,2)", "decimal(38,10)", "decimal(60,1)"},
		[]string{"-128", "-3", "-1", "0", "0.5", "1", "2", "2.5", "3", "5", "8", "100", "127", "255", "4096"},
		map[string]*big.Rat{"0": {}, "1": big.NewRat(1, 1), "2.5": big.NewRat(5, 2), "1e3": big.NewRat(1000, 1)},
	}
	// edgeKeys are too far apart for floats to measure exactly.
	edgeKeys = keyFamily{types: numberKeys.types, values: []string{
		"0", "-0.0", "0.1", "1", "NaN", "Infinity", "-9223372036854775808", "9007199254740992", "9007199254740993",
		"9223372036854775807", "9223372036854775808", "18446744073709551615",
	}}
	timeKeys = keyFamily{
		[]string{"date", "timestamp[s]", "timestamp[ms]", "timestamp[ns]"},
		[]string{"1969-12-31", "1970-01-01", "1970-01-01T00:00:00.001", "1970-01-01T00:00:01", "1970-01-01T01:30:00", "1970-01-02", "2262-01-01", "9999-01-01"},
		map[string]*big.Rat{"0": {}, "1ms": big.NewRat(1, 1000), "1h30m": big.NewRat(5400, 1), "1d": big.NewRat(86400, 1)},
	}
	textKeys = keyFamily{
		types:  []string{"string", "large_string", "string_view", "binary", "dictionary<string, int32>"},
		values: []string{"", "a", "a\x00", "ab", "a long common prefix", "a long common prefix, 1", "a long common prefix, 2", "é"},
	}
)

func (f keyFamily) draw(r *rand.Rand, name string, n int) (arrow.DataType, []any) {
	t, _ := cell.ParseType(name)
	var pool []any
	for _, text := range f.values {
		if value, err := cell.Parse(text, t); err == nil && r.IntN(5) > 0 {
			pool = append(pool, value)
		}
	}
	if len(pool) == 0 || r.IntN(2) == 0 {
		pool = append(pool, nil)
	}
	values := make([]any, n)
	for i := range values {
		values[i] = pool[r.IntN(1+r.IntN(len(pool)))]
	}
	return t, values
}

func randomJoin(r *rand.Rand) *joinCase {
	c := &joinCase{keys: 1 + r.IntN(2), opts: exec.JoinOptions{How: model.Pick(r, joinKinds...)}}
	isAsOf, rows := slices.Index(joinKinds, c.opts.How) < 4 && r.IntN(2) == 0, [2]int{}
	for side := range c.sides {
		rows[side] = r.IntN(model.Pick(r, 4, 60, 200, 200))
		c.sides[side] = model.RandomTable(r, rows[side], &model.Options{ID: true, Columns: 1}).Select("id")
	}
	for key := range c.keys {
		names := exec.JoinKey{Left: fmt.Sprint("k", key), Right: fmt.Sprint(model.Pick(r, "k", "r"), key)}
		family := model.Pick(r, numberKeys, edgeKeys, timeKeys, textKeys, keyFamily{}, keyFamily{})
		if isAsOf && key == c.keys-1 {
			c.opts.AsOf = &exec.AsOf{On: names, Direction: model.Pick(r, exec.Backward, exec.Forward, exec.Nearest), Strict: r.IntN(2) == 0}
			family = model.Pick(r, numberKeys, timeKeys)
			if r.IntN(2) == 0 {
				c.opts.AsOf.Within = model.Pick(r, slices.Sorted(maps.Keys(family.within))...)
				c.within = family.within[c.opts.AsOf.Within]
			}
		} else {
			c.opts.On = append(c.opts.On, names)
		}
		t := model.Pick(r, model.AllTypes()...)
		values := model.RandomValues(r, t, rows[0]+rows[1], nil)
		r.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		typeName := ""
		for side, name := range []string{names.Left, names.Right} {
			own := values[side*rows[0]:][:rows[side]]
			if family.types != nil {
				if side == 0 || c.opts.How != exec.FullJoin {
					typeName = model.Pick(r, family.types...)
				}
				t, own = family.draw(r, typeName, rows[side])
			}
			c.sides[side] = c.sides[side].With(arrow.Field{Name: name, Type: t, Nullable: true}, own)
		}
	}
	for side, table := range c.sides {
		payload := model.RandomTable(r, rows[side], &model.Options{Columns: 1, Nested: r.IntN(3) == 0})
		c.sides[side] = table.With(arrow.Field{Name: "v", Type: payload.Schema.Field(0).Type, Nullable: true}, payload.Column("c0"))
	}
	return c
}

// newJoinRunner returns a runner, and a way to make plans of tables. The test fails if they leak.
func newJoinRunner(t *testing.T, r *rand.Rand, opts exec.Options) (*exec.Runner, func(*model.Table) exec.Plan) {
	alloc := memory.NewCheckedAllocator(memory.DefaultAllocator)
	opts.Allocator = alloc
	runner := exec.NewRunner(&opts)
	t.Cleanup(func() {
		runner.Close()
		alloc.AssertSize(t, 0)
	})
	return runner, func(table *model.Table) exec.Plan {
		batches := table.Batches(alloc, r, max(40, len(table.Rows)/8))
		defer model.Release(batches)
		ds := fragment.FromBatches(table.Schema, batches...)
		t.Cleanup(ds.Release)
		return runner.From(ds)
	}
}

func checkJoin(t *testing.T, p exec.Plan, want *model.Table, leeway ...model.Leeway) {
	t.Helper()
	got, err := model.Collect(p.Batches(t.Context()))
	if err != nil {
		t.Fatal(err)
	}
	if diff := model.Diff(want, got, leeway...); diff != "" {
		text, _ := p.Explain(t.Context())
		t.Fatalf("%s\n%s\n%s", diff, want.Schema, text)
	}
}

func TestRandomJoinsAgreeWithNestedLoops(t *testing.T) {
	spilled := 0
	for seed := range *joinSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := model.Rand(seed)
			c := randomJoin(r)
			runner, from := newJoinRunner(t, r, exec.Options{
				Threads: model.Pick(r, 1, 8), MemoryLimit: model.Pick[int64](r, 100, 10_000, 1<<30, 1<<30),
				BatchRows: model.Pick(r, 3, 1000, 1000), NoOptimize: r.IntN(8) == 0, NoPushdown: r.IntN(8) == 0, Tasks: 1 + r.IntN(3),
			})
			p := from(c.sides[0]).Join(from(c.sides[1]), &c.opts)
			schema, err := p.Schema(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			want := c.result(schema)
			if len(want.Rows) > 0 && seed%3 == 0 {
				columns := want.Select(model.Pick(r, want.Names()...))
				filter := model.RandomFilter(r, columns, &model.ExprOptions{Plain: true})
				p = p.Filter(expr.MustParse(filter.String()))
				if want, err = want.Filter(filter); err != nil {
					t.Fatal(err)
				}
			}
			checkJoin(t, p, want)
			if seed%4 == 0 {
				got, err := runByTasks(t.Context(), p, nil)
				if err != nil {
					t.Fatal(err)
				}
				if diff := model.Diff(want, got); diff != "" {
					t.Fatalf("task by task: %s", diff)
				}
			}
			name := model.Pick(r, want.Names()...)
			checkJoin(t, p.Select(expr.Col(name)).Unordered(), want.Select(name), model.AnyOrder)
			checkJoin(t, p.Unordered(), want, model.AnyOrder)
			if n, err := p.Count(t.Context()); err != nil || n != int64(len(want.Rows)) {
				t.Fatalf("counted %d of %d rows: %v", n, len(want.Rows), err)
			}
			if runner.Stats().SpilledBytes > 0 {
				spilled++
			}
		})
	}
	if spilled < *joinSeeds/5 && flag.Lookup("test.run").Value.String() == "" {
		t.Errorf("only %d joins spilled", spilled)
	}
}

// keyedTable has the columns id and k, and t if there are times.
func keyedTable(n int, key func(i int) any, time func(i int) any) *model.Table {
	fields := []arrow.Field{{Name: "id"}, {Name: "k"}, {Name: "t"}}
	for i := range fields {
		fields[i].Type, fields[i].Nullable = arrow.PrimitiveTypes.Int64, true
	}
	table := &model.Table{Schema: arrow.NewSchema(fields, nil)}
	for i := range n {
		table.Rows = append(table.Rows, model.Row{int64(i), key(i), nil})
		if time != nil {
			table.Rows[i][2] = time(i)
		}
	}
	return table
}

// Nested loops are too slow for sides that have several ranges, so these go key by key.
func TestLargeJoinsAgreeWithNestedLoops(t *testing.T) {
	r := model.Rand(1)
	spread := func(int) any { return r.Int64N(30_000) * (math.MaxInt64 / 30_000) }
	time := func(int) any { return r.Int64N(5) }
	sides := [2]*model.Table{
		keyedTable(75_000, func(i int) any {
			if i%10 > 0 { // more than one task's rows
				return int64(7)
			}
			return spread(i)
		}, time),
		keyedTable(36_000, func(i int) any {
			if i == 0 {
				return int64(7)
			}
			return spread(i)
		}, time),
	}
	groups := map[int64]*[2]model.Table{}
	for side, table := range sides {
		for _, row := range table.Rows {
			key := row[1].(int64)
			if groups[key] == nil {
				groups[key] = &[2]model.Table{{Schema: table.Schema}, {Schema: table.Schema}}
			}
			groups[key][side].Rows = append(groups[key][side].Rows, row)
		}
	}
	for _, opts := range []exec.JoinOptions{
		{On: exec.On("k"), How: exec.InnerJoin},
		{On: exec.On("k"), How: exec.FullJoin},
		{On: exec.On("k"), How: exec.LeftJoin, AsOf: &exec.AsOf{On: exec.JoinKey{Left: "t"}, Direction: exec.Backward}},
	} {
		want := &model.Table{}
		for _, limit := range []int64{1 << 30, 2 << 20} {
			_, from := newJoinRunner(t, r, exec.Options{Threads: 4, MemoryLimit: limit})
			p := from(sides[0]).Join(from(sides[1]), &opts)
			if want.Schema == nil {
				want.Schema, _ = p.Schema(t.Context())
				for _, key := range slices.Sorted(maps.Keys(groups)) {
					c := joinCase{sides: [2]*model.Table{&groups[key][0], &groups[key][1]}, keys: 1, opts: opts}
					if opts.AsOf != nil {
						c.keys++
					}
					want.Rows = append(want.Rows, c.result(want.Schema).Rows...)
				}
			}
			checkJoin(t, p, want)
		}
	}
}
