package exec_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
)

// A widePlan names every column of an input of two rows, whose column i holds i.
type widePlan struct {
	exec.Plan
	rows, columns int64
	last          int64 // the value of its last column
}

func widePlans(n int64) map[string]widePlan {
	fields, arrays := make([]arrow.Field, n), make([]arrow.Array, n)
	var sums, successors []expr.Expr
	for i := range n {
		name := fmt.Sprint("c", i)
		fields[i] = arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64}
		arrays[i] = column.Constant(memory.DefaultAllocator, fields[i].Type, i, 2)
		sums, successors = append(sums, expr.Sum(name)), append(successors, expr.Col(name).Add(1))
	}
	schema := arrow.NewSchema(fields, nil)
	p := exec.From(fragment.FromBatches(schema, array.NewRecordBatch(schema, arrays, 2)))
	return map[string]widePlan{
		"filter":   {p.Filter(expr.Col("c1").Eq(1)), 2, n, n - 1},
		"derive":   {p.Derive(successors...), 2, 2 * n, n},
		"sort":     {p.Sort(exec.Asc("c1")), 2, n, n - 1},
		"distinct": {p.Distinct(), 1, n, n - 1},
		"sum":      {p.Agg(sums...), 1, n, 2 * (n - 1)},
		"union":    {p.Union(p), 4, n, n - 1},
		"join":     {p.Join(p, &exec.JoinOptions{On: exec.On("c0")}), 4, 2*n - 1, n - 1},
	}
}

func TestManyColumns(t *testing.T) {
	for name, want := range widePlans(2000) {
		got, err := want.Table(t.Context())
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		last := got.Column(int(got.NumCols()) - 1).Data().Chunk(0).(*array.Int64).Value(0)
		if got.NumRows() != want.rows || got.NumCols() != want.columns || last != want.last {
			t.Errorf("%s: %d rows of %d columns that end in %d, want %d, %d and %d",
				name, got.NumRows(), got.NumCols(), last, want.rows, want.columns, want.last)
		}
		got.Release()
	}
}

// The time for each column should hardly grow with their number.
func BenchmarkManyColumns(b *testing.B) {
	for _, n := range []int64{200, 20_000} {
		for name, p := range widePlans(n) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					drainPlan(b, p.Plan)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(n), "ns/column")
			})
		}
	}
}
