package aggregate

import (
	"math"
	"slices"
	"testing"

	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestSelectionsAgreeWithSorting(t *testing.T) {
	for seed := range model.Seeds(100) {
		r := model.Rand(seed)
		values, span, base := make([]uint64, 1+r.IntN(2000)), model.Pick[uint64](r, 1, 3, 1<<20, 1<<63), model.Pick[uint64](r, 0, math.MaxUint64)
		for i := range values {
			values[i] = base - r.Uint64N(span)
		}
		sorted, k, other := slices.Sorted(slices.Values(values)), r.IntN(len(values)), r.IntN(len(values))
		found, _ := selectByDigits([]int{k, other}, func(visit func([]uint64)) error {
			visit(values)
			return nil
		})
		selectNth(values, k)
		if found[0] != sorted[k] || found[1] != sorted[other] || slices.Max(values[:k+1]) != sorted[k] || slices.Min(values[k:]) != sorted[k] {
			t.Fatalf("seed %d: found %d and %d, want %d", seed, found, values[k], sorted[k])
		}
	}
}

// A sum of 32-bit values passes 64 bits only after billions of rows, which merging stands in for.
func TestNarrowSumsCarryWhenMerged(t *testing.T) {
	for _, value := range []int64{math.MaxInt32, math.MinInt32} {
		a, total := &exactSum{in: reader{kind: signed, width: 4}}, []uint64{0, 0}
		s := &States{rows: total, layout: layout{stride: 2}}
		part := &Records{rows: []uint64{uint64(value * MostRows), MostRows}, layout: &s.layout}
		for range 100 {
			a.merge(s.slotsOf(&firstMember), []uint32{0}, part.sourceOf(&firstMember))
		}
		p := state[exactState](s.slotsOf(&firstMember), 0)
		if sum, _ := p.big(0).Float64(); p.small(0) || p.count() != 100*MostRows || sum != float64(value)*100*MostRows {
			t.Errorf("%d: the sum of %d rows is %v", value, p.count(), sum)
		}
	}
}

var firstMember member
