package expr_test

import (
	"flag"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
)

var seeds = flag.Int("seeds", 150, "how many random tables each seeded test tries")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func schemaOf(fields string) *arrow.Schema {
	return arrow.NewSchema(must(cell.ParseFields(fields)), nil)
}

// tableOf takes each row as its values' text, separated by |.
func tableOf(fields string, rows ...string) *model.Table {
	table := &model.Table{Schema: schemaOf(fields)}
	for _, text := range rows {
		row := make(model.Row, table.Schema.NumFields())
		for i, value := range strings.Split(text, "|") {
			if value != "NULL" {
				row[i] = must(cell.Parse(value, table.Schema.Field(i).Type))
			}
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func bind(t testing.TB, text string, schema *arrow.Schema) *expr.Bound {
	t.Helper()
	e, err := expr.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	b, err := expr.Bind(e, schema)
	if err != nil {
		t.Fatalf("%v\n%s", err, cell.FieldsText(schema.Fields()))
	}
	return b
}

// eval also checks that the result has the promised type and leaks nothing.
func eval(t testing.TB, b *expr.Bound, batch arrow.RecordBatch) ([]any, error) {
	t.Helper()
	alloc := memory.NewCheckedAllocator(mem.Recycler)
	defer alloc.AssertSize(t, 0)
	arr, err := b.Eval(alloc, batch)
	if err != nil {
		return nil, err
	}
	defer arr.Release()
	if !arrow.TypeEqual(arr.DataType(), b.Type()) || arr.Len() != int(batch.NumRows()) {
		t.Fatalf("%s: got %d of %s, want %d of %s", b, arr.Len(), arr.DataType(), batch.NumRows(), b.Type())
	}
	return model.Values(arr), nil
}

// match returns the rows that a filter keeps, of those that are offered; nil offers all.
func match(b *expr.Bound, batch arrow.RecordBatch, offered func(row int) bool) (kept []int, err error) {
	keep := make([]uint64, kernel.Words(int(batch.NumRows())))
	for i := range int(batch.NumRows()) {
		if offered == nil || offered(i) {
			keep[i/64] |= 1 << (i % 64)
		}
	}
	if err := b.Match(batch, keep); err != nil {
		return nil, err
	}
	for _, row := range kernel.Positions(make([]uint32, len(keep)*64), keep) {
		kept = append(kept, int(row))
	}
	return kept, nil
}

// factsOf returns the tightest facts about some values.
func factsOf(values []any) expr.Facts {
	facts := expr.Facts{NoNulls: !slices.Contains(values, nil), AllNull: len(values) > 0, NoNaN: true}
	for _, v := range values {
		facts.AllNull = facts.AllNull && v == nil
		if f, ok := v.(float64); ok && math.IsNaN(f) {
			facts.NoNaN = false
		} else if v != nil {
			if facts.Min == nil || model.Compare(v, facts.Min) < 0 {
				facts.Min = v
			}
			if facts.Max == nil || model.Compare(v, facts.Max) > 0 {
				facts.Max = v
			}
		}
	}
	return facts
}

func sameValues(a, b []any) bool {
	return slices.EqualFunc(a, b, func(x, y any) bool { return model.Show(x) == model.Show(y) })
}
