package exec_test

import (
	"fmt"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/testing/model"
)

const operatorRows = 1 << 20

// operatorInput has a column with few values, and one with about as many values as rows.
func operatorInput(b *testing.B, seed int) fragment.Dataset {
	type row struct {
		Few, Many int64
		X         float64
		Flag      bool
		Text      string
	}
	r, rows := model.Rand(seed), make([]row, operatorRows)
	for i := range rows {
		rows[i] = row{r.Int64N(1000), r.Int64N(operatorRows), r.Float64(), r.IntN(2) == 0, fmt.Sprint("name-", r.IntN(5000))}
	}
	ds, err := fragment.FromRows(rows)
	if err != nil {
		b.Fatal(err)
	}
	return ds
}

func drainPlan(b *testing.B, p exec.Plan) {
	for _, err := range p.Batches(b.Context()) {
		if err != nil {
			b.Fatal(err)
		}
	}
}

func benchmarkOperator(b *testing.B, name string, run func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			run(b)
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N)/operatorRows, "ns/row")
	})
}

func benchmarkPlan(b *testing.B, name string, p exec.Plan) {
	benchmarkOperator(b, name, func(b *testing.B) { drainPlan(b, p) })
}

func BenchmarkSteps(b *testing.B) {
	p := exec.From(operatorInput(b, 1))
	benchmarkPlan(b, "scan", p)
	benchmarkPlan(b, "filter", p.Filter(expr.MustParse("few < 200")))
	benchmarkPlan(b, "select", p.Select(expr.Cols("text", "x")...))
	benchmarkPlan(b, "derive", p.Derive(expr.MustParse("x * few AS y")))
	benchmarkPlan(b, "limit", p.Offset(operatorRows/4).Limit(operatorRows/2))
	benchmarkPlan(b, "union", p.Limit(operatorRows/2).Union(p.Offset(operatorRows/2)))
	benchmarkPlan(b, "distinct/few", p.Select(expr.Col("text")).Distinct())
	benchmarkPlan(b, "distinct/many", p.Select(expr.Col("many")).Distinct())
	benchmarkPlan(b, "repartition", p.Repartition(8, "Many"))
}

func BenchmarkAggregates(b *testing.B) {
	groups := exec.From(operatorInput(b, 1)).GroupBy("few")
	for _, call := range []string{
		"count(*)", "count(DISTINCT text)", "count_if(flag)", "sum(many)", "sum(x)", "avg(many)", "min(x)", "max(text)", "first(x)", "last(text)",
		"any_value(x)", "variance(x)", "corr(x, many)", "quantile_cont(x, 0.9)", "bool_and(flag)",
	} {
		benchmarkPlan(b, call, groups.Agg(expr.MustParse(call)))
	}
}

func BenchmarkJoinKinds(b *testing.B) {
	left, right := exec.From(operatorInput(b, 1)), exec.From(operatorInput(b, 2))
	for _, how := range []exec.JoinKind{exec.InnerJoin, exec.LeftJoin, exec.RightJoin, exec.FullJoin, exec.SemiJoin, exec.AntiJoin} {
		benchmarkPlan(b, string(how), left.Join(right, &exec.JoinOptions{On: exec.On("many"), How: how}))
	}
	for _, direction := range []exec.Direction{exec.Backward, exec.Forward, exec.Nearest} {
		asOf := &exec.AsOf{On: exec.On("many")[0], Direction: direction}
		benchmarkPlan(b, string(direction), left.Join(right, &exec.JoinOptions{On: exec.On("few"), AsOf: asOf}))
	}
}

func BenchmarkKept(b *testing.B) {
	ds := operatorInput(b, 1)
	for name, keep := range map[string]func(exec.Plan) (exec.Plan, error){
		"cache": func(p exec.Plan) (exec.Plan, error) { return p.Cache(b.Context()) },
		"index": func(p exec.Plan) (exec.Plan, error) { return p.Index(b.Context(), "many") },
	} {
		benchmarkOperator(b, name, func(b *testing.B) {
			runner := exec.NewRunner(nil)
			defer runner.Close()
			kept, err := keep(runner.From(ds))
			if err != nil {
				b.Fatal(err)
			}
			drainPlan(b, kept)
		})
	}
}

func BenchmarkSpilled(b *testing.B) {
	left, right := operatorInput(b, 1), operatorInput(b, 2)
	for name, wide := range map[string]func(exec.Plan) exec.Plan{
		"sort":  func(p exec.Plan) exec.Plan { return p.Sort(exec.Asc("many")) },
		"group": func(p exec.Plan) exec.Plan { return p.GroupBy("many").Agg(expr.Sum("x")) },
		"join":  func(p exec.Plan) exec.Plan { return p.Join(exec.From(right), &exec.JoinOptions{On: exec.On("many")}) },
	} {
		opts := &exec.Options{MemoryLimit: 16 << 20, TempDir: b.TempDir()}
		benchmarkOperator(b, name, func(b *testing.B) {
			runner := exec.NewRunner(opts)
			defer runner.Close()
			drainPlan(b, wide(runner.From(left)))
			if runner.Stats().SpilledBytes == 0 {
				b.Fatal("nothing was spilled")
			}
		})
	}
}
