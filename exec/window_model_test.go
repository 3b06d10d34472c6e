package exec_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// A windowCall is a function, and its naive form.
type windowCall struct {
	text string
	typ  arrow.DataType
	at   func(model.Place) any
}

// window derives one or two windows, often with the same keys. Ties go by the order of the rows, so it needs one.
func (s *script) window(last bool) {
	if !s.ordered {
		return
	}
	over := model.RandomWindow(s.r, s.want, s.some(s.want.Names(), 2), s.some(s.flat(), 2))
	var columns []expr.Expr
	for n := 1 + s.r.IntN(2); len(columns) < n; {
		c := s.randomWindowCall(last && len(columns) == n-1)
		if c.at == nil {
			continue
		}
		values := s.want.Over(over, c.at)
		if slices.ContainsFunc(values, func(v any) bool { _, bad := v.(unfit); return bad }) {
			continue
		}
		name := s.newName()
		columns = append(columns, expr.MustParse(c.text+" OVER "+over.String()).As(name))
		s.want = s.want.With(arrow.Field{Name: name, Type: c.typ, Nullable: true}, values)
		if other := model.RandomWindow(s.r, s.want, over.PartitionBy, s.some(s.flat(), 1)); s.r.IntN(2) == 0 {
			over = other
		}
	}
	s.add(fmt.Sprint("derive ", columns), s.want, func(p exec.Plan) exec.Plan { return p.Derive(columns...) })
}

func (s *script) randomWindowCall(last bool) windowCall {
	name, n, ignoreNulls := model.Pick(s.r, s.want.Names()...), model.Pick(s.r, 1, 1, 2, 5, 300), s.r.IntN(2) == 0
	nulls := map[bool]string{true: " IGNORE NULLS"}[ignoreNulls]
	switch function := model.Pick(s.r, "ranking", "lag", "lead", "value", "aggregate", "aggregate", "aggregate", "aggregate"); function {
	case "ranking":
		function = model.Pick(s.r, "row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile")
		c := windowCall{function + "()", arrow.PrimitiveTypes.Int64, func(p model.Place) any { return p.Ranking(function, n) }}
		switch function {
		case "ntile":
			c.text = fmt.Sprintf("ntile(%d)", n)
		case "percent_rank", "cume_dist":
			c.typ = arrow.PrimitiveTypes.Float64
		}
		return c
	case "lag", "lead":
		n, fallback := model.Pick(s.r, n, n, -n, 0), model.Pick(s.r, "NULL", name)
		return windowCall{fmt.Sprintf("%s(%s, %d, %s%s)", function, name, n, fallback, nulls), s.typeOf(name), func(p model.Place) any {
			value, found := p.Shifted(name, map[string]int{"lag": -n, "lead": n}[function], ignoreNulls)
			if !found && fallback == name {
				value, _ = p.Shifted(name, 0, false)
			}
			return value
		}}
	case "value":
		text := model.Pick(s.r, "first_value(%s%s)", "last_value(%s%s)", "nth_value(%s, "+fmt.Sprint(n)+"%s)")
		return windowCall{fmt.Sprintf(text, name, nulls), s.typeOf(name), func(p model.Place) any {
			values := p.Frame().Column(name)
			if ignoreNulls {
				values = present(p.Frame(), name)
			}
			if i := map[byte]int{'f': 0, 'l': len(values) - 1, 'n': n - 1}[text[0]]; i >= 0 && i < len(values) {
				return values[i]
			}
			return nil
		}}
	}
	c := s.randomCall(last)
	if c.of == nil {
		return windowCall{}
	}
	var latest *model.Table
	var value any
	return windowCall{c.text, c.typ, func(p model.Place) any {
		frame := p.Frame()
		if latest == nil || !slices.EqualFunc(frame.Rows, latest.Rows, func(a, b model.Row) bool { return &a[0] == &b[0] }) {
			latest, value = frame, c.of(frame)
		}
		return value
	}}
}

// best keeps the first few rows of each partition.
func (s *script) best() {
	over, name := model.RandomWindow(s.r, s.want, s.some(s.want.Names(), 2), s.some(s.flat(), 2)), s.newName()
	function, least, most := model.Pick(s.r, "row_number", "rank"), model.Pick[int64](s.r, 1, 1, 2), model.Pick[int64](s.r, 1, 2, 3, 40)
	want := s.want.With(arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64}, s.want.Over(over, func(p model.Place) any { return p.Ranking(function, 0) }))
	want.Rows = slices.DeleteFunc(want.Rows, func(row model.Row) bool { return row[len(row)-1].(int64) < least || row[len(row)-1].(int64) > most })
	number, keep := expr.MustParse(function+"() OVER "+over.String()).As(name), expr.Col(name).Between(least, most)
	s.add(fmt.Sprint("derive ", number, " filter ", keep), want, func(p exec.Plan) exec.Plan { return p.Derive(number).Filter(keep) })
}

func TestWindowsAgreeWithTheModel(t *testing.T) {
	var spilled int64
	for seed := range model.Seeds(*planSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := model.Rand(seed)
			s := &script{r: r, ordered: true, tame: r.IntN(2) == 0}
			rows := model.Pick(r, 0, 1, 30, 100, 100, 300)
			if seed%12 == 0 || seed%4 == 1 { // several steps and pages
				rows = 900
			}
			s.want = model.RandomTable(r, rows, &model.Options{Columns: 4, Types: model.AllTypes(), Nested: r.IntN(4) == 0, Tame: s.tame})
			ds := fragment.FromBatches(s.want.Schema, s.want.Batches(nil, r, 150)...)
			if r.IntN(6) == 0 {
				s.sort()
			}
			if seed%4 == 1 {
				s.best()
			} else if filtered := r.IntN(4) == 0; filtered {
				s.window(false)
				s.filter()
			} else {
				s.window(true)
			}
			if r.IntN(3) == 0 {
				s.ordered = false
				s.add("unordered", s.want, exec.Plan.Unordered)
			}
			for _, opts := range []exec.Options{
				{Threads: 4, MemoryLimit: 1 << 20, BatchRows: 100},
				{Threads: 2, MemoryLimit: 16 << 10, NoPushdown: r.IntN(2) == 0},
				{Threads: 1, Tasks: 3, MemoryLimit: model.Pick[int64](r, 0, 1<<20)},
			} {
				spilled += s.check(t, ds, opts).SpilledBytes
			}
		})
	}
	if spilled == 0 {
		t.Error("no plan spilled")
	}
}

func TestThreadsShareALargePartition(t *testing.T) {
	r, whole := model.Rand(1), arrow.PrimitiveTypes.Int64
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{{Name: "id", Type: whole}, {Name: "p", Type: whole}, {Name: "x", Type: whole, Nullable: true}}, nil)}
	for id := range int64(5000) {
		table.Rows = append(table.Rows, model.Row{id, max(r.Int64N(100)-90, 0), model.Pick[any](r, nil, r.Int64N(5), r.Int64N(5000))})
	}
	ds := fragment.FromBatches(table.Schema, table.Batches(nil, r, 500)...)
	columns := list(strings.ReplaceAll("rank() W, dense_rank() W, cume_dist() W, ntile(7) W, lag(id, 900) W, lead(x, 1, id) W, sum(id) W, "+
		"count(x) W, last_value(id) W, max(id) OVER (ORDER BY x, id ROWS BETWEEN 2000 PRECEDING AND 3 FOLLOWING EXCLUDE CURRENT ROW), "+
		"sum(x) OVER (ORDER BY id ROWS 9 PRECEDING)", " W", " OVER (PARTITION BY p ORDER BY x)"))
	s := &script{ordered: true}
	s.add("a large partition", nil, func(p exec.Plan) exec.Plan { return p.Derive(columns...) })
	s.want = must(model.Collect(s.apply(exec.NewRunner(&exec.Options{NoPushdown: true}).From(ds)).Batches(t.Context())))
	small := exec.Options{Threads: 7, MemoryLimit: 8 << 20} // which makes the steps short
	s.check(t, ds, small)
	s.ordered = false
	s.add("unordered", s.want, exec.Plan.Unordered)
	s.check(t, ds, small)
}

// The model is too slow for partitions of many pages, so here the plain path in memory stands in for it.
func TestLargeWindowsSpillAndAgreeWithThePlainPath(t *testing.T) {
	r, whole := model.Rand(1), arrow.PrimitiveTypes.Int64
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: whole}, {Name: "x", Type: whole, Nullable: true}, {Name: "s", Type: arrow.BinaryTypes.String},
	}, nil)}
	for id := range int64(8000) {
		table.Rows = append(table.Rows, model.Row{id, model.Pick[any](r, nil, r.Int64N(50), r.Int64N(5000)), fmt.Sprint("a long start ", r.IntN(900))})
	}
	ds := fragment.FromBatches(table.Schema, table.Batches(nil, r, 500)...)
	for _, c := range []struct{ columns, filter string }{
		{"sum(x) OVER (ORDER BY s ROWS BETWEEN 9 PRECEDING AND UNBOUNDED FOLLOWING), lead(s, 3000) OVER (ORDER BY s), cume_dist() OVER (ORDER BY s)", "TRUE"},
		{"median(x) OVER (ROWS 3000 PRECEDING), count(DISTINCT s) OVER (ROWS BETWEEN 50 PRECEDING AND 2000 FOLLOWING), sum(DISTINCT x) OVER (ROWS UNBOUNDED PRECEDING)", "TRUE"},
		{"mode(x) OVER (ROWS 900 PRECEDING), list(DISTINCT x % 5) OVER (ROWS 900 PRECEDING), avg(DISTINCT x) OVER (ROWS 900 PRECEDING), sum(x / 4) OVER (ROWS 90 PRECEDING)", "TRUE"},
		{"avg(x) OVER (PARTITION BY id // 2), max(s) OVER (PARTITION BY id // 2)", "TRUE"},
		{"row_number() OVER (PARTITION BY id % 7 ORDER BY s DESC) AS n", "n < 4"},
		{"rank() OVER (PARTITION BY id // 3 ORDER BY x) AS n", "n = 1"},
	} {
		s := &script{ordered: true}
		s.add(c.columns, nil, func(p exec.Plan) exec.Plan { return p.Derive(list(c.columns)...).Filter(expr.MustParse(c.filter)) })
		s.want = must(model.Collect(s.apply(exec.NewRunner(&exec.Options{NoPushdown: true}).From(ds)).Batches(t.Context())))
		if s.check(t, ds, exec.Options{Threads: 2, MemoryLimit: 96 << 10}).SpilledBytes == 0 {
			t.Errorf("%s did not spill", c.columns)
		}
	}
}
