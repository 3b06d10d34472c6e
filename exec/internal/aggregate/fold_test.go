package aggregate

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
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

func TestTalliesFoldsAndPendingSumsMatchUpdatingEachRow(t *testing.T) {
	types, decimals := arrow.PrimitiveTypes, &arrow.Decimal128Type{Precision: 30, Scale: 2}
	for seed := range model.Seeds(60) {
		r := model.Rand(seed)
		kind := min(r.IntN(8), 6)
		dataType := []arrow.DataType{types.Int8, types.Int32, types.Uint32, types.Int64, types.Uint64, types.Float64, decimals}[kind]
		calls := []Call{{Func: "count"}, {Func: "avg", Args: []int{0}}, {Func: "min", Args: []int{0}}, {Func: "max", Args: []int{0}}, {Func: "sum", Args: []int{0}}}
		last, first := model.Pick(r, 1, 3, 40), 1
		if seed%3 == 0 && dataType != types.Uint64 { // the same rows, after so many other groups that their sums are pending
			calls, first, last = []Call{calls[0], calls[1], calls[4]}, 2*cachedGroups, 2*cachedGroups+last
		}
		fast, _ := New(calls, []arrow.DataType{dataType})
		plain, _ := New(calls, []arrow.DataType{dataType})
		plain.Plain = true
		for range 3 {
			groups, values := make([]uint32, 400+r.IntN(100)), []any(nil)
			shift, sign := model.Pick(r, 2, 8, 13, 14, 15, 16, 40, 50), int64(r.IntN(2))
			for i := range groups {
				n := r.Int64() >> shift * (1 - 2*sign*r.Int64N(2))
				value := [...]any{int64(int8(n)), int64(int32(n)), uint64(uint32(n)), n, uint64(n), float64(int16(n)) / 4,
					decimal128.New(n>>63+int64(shift/50*(i%2)), uint64(n))}[kind]
				groups[i], values = uint32(first+r.IntN(1+last-first)), append(values, value)
			}
			c, _ := new(rowkey.Viewer).View(model.Array(memory.DefaultAllocator, dataType, values))
			fast.Grow(last)
			plain.Grow(last)
			plain.Update(groups, false, []rowkey.Column{c}, Place{})
			if r.IntN(3) > 0 {
				fast.Update(groups, last == 1, []rowkey.Column{c}, Place{})
				continue
			}
			groupOf := make([]uint32, 1+last-first)
			for i, group := range groups {
				groups[i] = uint32(last) - group
				groupOf[groups[i]] = group
			}
			fast.UpdateByCode(0, groups, groupOf, []rowkey.Column{c}, Place{})
		}
		reached := fast.tally != nil || len(fast.pending.cells) > 0
		got, want := fmt.Sprint(fast.Results(nil, memory.DefaultAllocator, first, last+1)), fmt.Sprint(plain.Results(nil, memory.DefaultAllocator, first, last+1))
		if got != want || !reached || plain.tally != nil {
			t.Fatalf("seed %d, %s: got %s, want %s", seed, dataType, got, want)
		}
	}
}
