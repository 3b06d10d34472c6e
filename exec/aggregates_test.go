package exec_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// randomAggregate is randomCall for those of the model.
func (s *script) randomAggregate() call {
	a := model.RandomAggregate(s.r, s.want, s.ordered)
	if a == nil {
		return call{}
	}
	return call{a.String(), a.Type(s.want.Schema), func(g *model.Table) any {
		value, err := a.Of(g)
		if err != nil {
			return unfit{}
		}
		return value
	}}
}

func datasetOf(table *model.Table) fragment.Dataset {
	return fragment.FromBatches(table.Schema, table.Batches(nil, model.Rand(1), 700)...)
}

func TestAggregatesAgreeWithTheModel(t *testing.T) {
	var spilled int64
	for seed := range model.Seeds(*planSeeds / 2) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := model.Rand(seed)
			rows := []int{5000, 300, 20, 0, 300}[seed%5]
			s := &script{r: r, ordered: true, modelCalls: true}
			s.want = model.RandomTable(r, rows, &model.Options{Columns: 4, Types: model.AllTypes(), Nested: r.IntN(3) == 0, Tame: r.IntN(2) == 0})
			ds := datasetOf(s.want)
			s.group(s.some(s.want.Names(), 1), true)
			for _, opts := range []exec.Options{
				{Threads: 4, MemoryLimit: 1 << 20},
				{Threads: 2, MemoryLimit: 32 << 10, NoPushdown: seed%2 == 1},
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

// thirds has the columns id, from 0; k, which is id % 3; and s, which is id as text, or "x" where k is 0.
func thirds(rows int) *model.Table {
	whole := arrow.PrimitiveTypes.Int64
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{{Name: "id", Type: whole}, {Name: "k", Type: whole}, {Name: "s", Type: arrow.BinaryTypes.String}}, nil)}
	for id := range int64(rows) {
		table.Rows = append(table.Rows, model.Row{id, id % 3, map[bool]string{true: "x", false: fmt.Sprint(id)}[id%3 == 0]})
	}
	return table
}

func firstRow(t *testing.T, p exec.Plan) (string, error) {
	got, err := model.Collect(p.Batches(t.Context()))
	if err != nil {
		return "", err
	}
	return model.Show(got.Rows[0]), nil
}

func TestAggregatesAsWrittenAndBuilt(t *testing.T) {
	p, id := exec.From(datasetOf(thirds(6))), expr.Col("id")
	for _, c := range []struct {
		built      expr.Expr
		text, want string
	}{
		{expr.ArgMax("id", "k"), "arg_max(id, k)", "2"},
		{expr.ArgMin("id", "k").OrderBy(expr.Desc("id")), "arg_min(id, k ORDER BY id DESC)", "3"},
		{expr.ArgMaxNull(expr.Case(id.Lt(2), id), "id"), "arg_max_null(CASE WHEN id < 2 THEN id END, id)", "null"},
		{expr.ArgMinNull("s", "id"), "arg_min_null(s, id)", `"x"`},
		{expr.List("k").Distinct().OrderBy(expr.Desc("k")), "list(DISTINCT k ORDER BY k DESC)", "[2, 1, 0]"},
		{expr.StringAgg("id", "-").Filter(id.Gt(2)), "string_agg(id, '-') FILTER (WHERE id > 2)", `"3-4-5"`},
		{expr.Call("group_concat", id), "group_concat(id)", `"0,1,2,3,4,5"`},
		{expr.Call("string_agg", id, nil), "string_agg(id, NULL)", "null"},
		{expr.Mode("s"), "mode(s)", `"x"`},
		{expr.QuantileDisc("id", 0.5), "quantile_disc(id, 0.5)", "2"},
		{expr.QuantileDisc("id", 0.5).OrderBy(expr.Desc("id")), "quantile_disc(id, 0.5 ORDER BY id DESC)", "3"},
		{expr.QuantilesDisc("s", 0.25, 0.75), "quantile_disc(s, [0.25, 0.75])", `["2", "x"]`},
		{expr.QuantilesCont("id", 0.25, 0.5), "quantile_cont(id, [0.25, 0.5])", "[1.25, 2.5]"},
		{expr.ApproxQuantile("id", 0.5), "approx_quantile(id, 0.5)", "3"},
		{expr.ApproxQuantiles("id", 0.25), "approx_quantile(id, [0.25])", "[1]"},
		{expr.ApproxCountDistinct("s"), "approx_count_distinct(s)", "5"},
	} {
		got, err := firstRow(t, p.Agg(c.built))
		if !c.built.Equal(expr.MustParse(c.text)) || err != nil || got != "["+c.want+"]" {
			t.Errorf("%s is %s and %v, want %s of %s", c.built, got, err, c.want, c.text)
		}
	}
}

func TestMistakesInAggregatesPointAtThem(t *testing.T) {
	p := exec.From(datasetOf(thirds(6)))
	for text, want := range map[string]string{
		"arg_max(id)":                         "takes two arguments",
		"string_agg(s, s)":                    "the separator must be a constant",
		"quantile_disc(id)":                   "takes a column and a fraction",
		"quantile_disc(id, [0.5, 2])":         "from 0 to 1",
		"quantile_disc(id, [0.5, k])":         "must be a constant",
		"approx_quantile(s, 0.5)":             "needs numbers or times",
		"sum(id ORDER BY nothing)":            "nothing",
		"sum(id) FILTER (WHERE s)":            "condition",
		"sum(id) FILTER (WHERE id = max(id))": "cannot be inside another",
		"list(id ORDER BY count(*))":          "cannot be inside another",
	} {
		_, err := p.Agg(expr.MustParse(text)).Schema(t.Context())
		if _, ok := errors.AsType[*expr.Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestFilterGuardsItsAggregate(t *testing.T) {
	for _, opts := range []exec.Options{{}, {NoOptimize: true}} {
		p := exec.NewRunner(&opts).From(datasetOf(thirds(6))).Derive(expr.MustParse("s::INT AS n"))
		got, err := firstRow(t, p.Agg(expr.MustParse("sum(s::INT) FILTER (WHERE k > 0) AS a"), expr.MustParse("max(n) FILTER (WHERE k = 1) AS b"),
			expr.MustParse("list(id ORDER BY s::INT DESC) FILTER (WHERE k = 2) AS c"), expr.MustParse("arg_min(id, n) FILTER (WHERE k = 2) AS d")))
		if want := "[12, 4, [5, 2], 2]"; err != nil || got != want {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
		got, err = firstRow(t, p.Agg(expr.MustParse("first([{'n': s::INT}]) FILTER (WHERE k = 2) AS nested")))
		if want := "[[[2]]]"; err != nil || got != want {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
		if _, err := firstRow(t, p.Agg(expr.MustParse("sum(n) FILTER (WHERE id > 2)"))); err == nil {
			t.Error("a row that the filter keeps did not fail")
		}
	}
}

func TestRandomFilterDrawsOnceForEachRow(t *testing.T) {
	got, err := firstRow(t, exec.From(datasetOf(thirds(300))).Agg(expr.MustParse("list(s::INT) FILTER (WHERE k > 0 AND random() < 0.5)")))
	if err != nil || strings.Contains(got, "null") {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestSketchesStayWithinTheirBounds(t *testing.T) {
	const rows = 60_000
	ds := datasetOf(thirds(rows))
	for _, opts := range []exec.Options{{Threads: 4, MemoryLimit: 1 << 20}, {Threads: 1, Tasks: 3}} {
		p := exec.NewRunner(&opts).From(ds).GroupBy("k").Agg(expr.ApproxCountDistinct("id"), expr.ApproxQuantiles("id", 0, 0.3, 0.999, 1))
		got, err := model.Collect(p.Batches(t.Context()))
		if opts.Tasks > 0 {
			got, err = runByTasks(t.Context(), p, &opts)
		}
		if err != nil || len(got.Rows) != 3 {
			t.Fatal(got, err)
		}
		for _, row := range got.Rows {
			k, distinct, found := row[0].(int64), float64(row[1].(int64)), row[2].([]any)
			near := func(i int, fraction, bound float64) bool {
				return math.Abs(float64(found[i].(int64))/rows-fraction) < bound
			}
			if math.Abs(distinct/(rows/3)-1) > 0.03 || found[0] != k || found[3] != rows-3+k || !near(1, 0.3, 0.01) || !near(2, 0.999, 0.0002) {
				t.Errorf("%+v gives %s", opts, model.Show(row))
			}
		}
	}
}
