package sieve

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestASievePassesItsNumbersAndFewOthers(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		base := []int64{0, -5000, math.MinInt64, math.MaxInt64 - 20_000}[r.IntN(4)]
		span := []uint64{64, 20_000, 1 << 40, math.MaxUint64}[r.IntN(4)]
		draw := func() int64 { return base + int64(r.Uint64N(span)) }
		added := make([]int64, 1+r.Uint64N(min(span/16, 500)))
		for i := range added {
			added[i] = draw()
		}
		s := New(len(added), slices.Min(added), slices.Max(added))
		s.Add(added)

		numbers := make([]int64, 1+r.IntN(2000))
		keep, sparse := make([]uint64, (len(numbers)+63)/64), r.IntN(2) == 0
		for i := range numbers {
			numbers[i] = draw()
			if r.IntN(10) == 0 {
				numbers[i] = added[r.IntN(len(added))]
			}
			if !sparse || r.IntN(3) == 0 {
				keep[i/64] |= 1 << (i % 64)
			}
		}
		offered, strays := slices.Clone(keep), 0
		Sift(s, keep, numbers)
		for i, number := range numbers {
			isAdded, kept := slices.Contains(added, number), keep[i/64]>>(i%64)&1 != 0
			if isAdded && !s.Passes(number) || kept != (offered[i/64]>>(i%64)&1 != 0 && s.Passes(number)) {
				t.Fatalf("seed %d: %d was added: %v, passes: %v, was kept: %v", seed, number, isAdded, s.Passes(number), kept)
			}
			if kept && !isAdded {
				strays++
			}
			hi := max(number, number+r.Int64N(300))
			some := slices.ContainsFunc(added, func(n int64) bool { return number <= n && n <= hi })
			if got := s.PassesAny(number, hi); got != some && (some || s.shift == 0) {
				t.Fatalf("seed %d: from %d to %d, got %v", seed, number, hi, got)
			}
		}
		if strays > 3+len(numbers)/8 || strays > 0 && s.shift == 0 {
			t.Errorf("seed %d: %d of %d strayed through", seed, strays, len(numbers))
		}
	}
}
