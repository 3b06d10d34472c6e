package aggregate

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// resultOf aggregates the pieces into one group, and returns its result or the error.
func resultOf(t *testing.T, name string, dataType arrow.DataType, pieces [][]any, alike bool) string {
	states, err := New([]Call{{Func: name, Args: []int{0}}}, []arrow.DataType{dataType})
	if err != nil {
		t.Fatal(err)
	}
	states.Grow(1)
	for _, piece := range pieces {
		values, err := new(rowkey.Viewer).View(model.Array(memory.DefaultAllocator, dataType, piece))
		if err != nil {
			t.Fatal(err)
		}
		states.Update(slices.Repeat([]uint32{1}, len(piece)), alike, []rowkey.Column{values}, Place{})
	}
	results, err := states.Results(nil, memory.DefaultAllocator, 1, 2)
	return fmt.Sprint(results, err)
}

func TestFoldingMatchesUpdatingEachRow(t *testing.T) {
	types := arrow.PrimitiveTypes
	for seed := range 200 {
		r := model.Rand(seed)
		dataType := model.Pick(r, types.Int8, types.Int16, types.Int32, types.Int64, types.Uint8, types.Uint32, types.Uint64, types.Float64)
		pieces := make([][]any, 1+r.IntN(4))
		for i := range pieces {
			pieces[i] = model.RandomValues(r, dataType, 1+r.IntN(20), &model.Options{Tame: r.IntN(2) == 0})
			for k, value := range pieces[i] {
				if dataType == types.Float64 && value != nil {
					pieces[i][k] = float64(r.IntN(1000)-500) / 4 // so that any order gives the same sum
				}
			}
			if present := slices.DeleteFunc(slices.Clone(pieces[i]), func(v any) bool { return v == nil }); len(present) > 0 && r.IntN(4) > 0 {
				pieces[i] = present
			}
		}
		for _, name := range []string{"count", "sum", "avg", "min", "max"} {
			if got, want := resultOf(t, name, dataType, pieces, true), resultOf(t, name, dataType, pieces, false); got != want {
				t.Fatalf("%s of %v as %s is %s, want %s", name, pieces, dataType, got, want)
			}
		}
	}
}
