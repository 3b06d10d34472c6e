package aggregate

import (
	"math"
	"slices"
	"testing"

	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestSelectingAmongPartsMatchesSorting(t *testing.T) {
	passes := 0
	inTurn := func(n int, do func(int)) error {
		for i := range n {
			do(i)
		}
		passes++
		return nil
	}
	for seed := range model.Seeds(12) {
		r := model.Rand(seed)
		values := make([]uint64, stretch+1+r.IntN(2*stretch))
		step := len(values)/samples | 1
		for i := range values {
			values[i] = [...]uint64{r.Uint64(), r.Uint64N(3), r.Uint64N(60), uint64(i), uint64(i % step), math.MaxUint64 - r.Uint64N(2)}[seed%6]
		}
		parts, sorted := slices.Collect(slices.Chunk(values, model.Pick(r, 7, 1000, len(values)))), slices.Sorted(slices.Values(values))
		edge, _ := slices.BinarySearch(sorted, sorted[len(sorted)/2])
		for _, k := range []int{0, max(edge-1, 0), edge, r.IntN(len(values)), len(values) - 2} {
			next := min(k+r.IntN(2), len(values)-1)
			if got, err := selectAmong(parts, k, next, inTurn); err != nil || got != (neighbours{sorted[k], sorted[next]}) {
				t.Fatalf("seed %d, places %d and %d: got %v, %v", seed, k, next, got, err)
			}
		}
	}
	if passes == 0 {
		t.Error("nothing was sifted")
	}
}
