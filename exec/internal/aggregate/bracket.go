package aggregate

import (
	"math"
	"slices"
)

// A Parallel calls do for each i below n, on several goroutines.
type Parallel func(n int, do func(i int)) error

const (
	// A group of this many values has its quantiles found by several threads.
	largeGroup = 256 << 10
	// A thread takes this many values at a time.
	stretch = 32 << 10
	samples = 4 << 10
)

// selectAmong returns the values that would be at two places, k and the same or the next, if those of all the parts were sorted.
// A sample brackets the places, and the threads keep the few values between. It changes none of the parts.
func selectAmong(parts [][]uint64, k, next int, parallel Parallel) (neighbours, error) {
	var tasks [][][]uint64
	n, filled := 0, stretch
	for _, part := range parts {
		for some := range slices.Chunk(part, stretch) {
			if filled >= stretch {
				tasks, filled = append(tasks, nil), 0
			}
			tasks[len(tasks)-1] = append(tasks[len(tasks)-1], some)
			n, filled = n+len(some), filled+len(some)
		}
	}
	if n <= stretch {
		return selectBoth(slices.Concat(parts...), k, next), nil
	}
	lo, hi := bracket(parts, n, k)
	sifted := make([]sieve, len(tasks))
	if err := parallel(len(tasks), func(i int) { sifted[i] = sift(tasks[i], lo, hi) }); err != nil {
		return neighbours{}, err
	}
	var below, upToLo, upToHi, inside int
	var between [][]uint64
	for _, s := range sifted {
		below, upToLo, upToHi, inside = below+s.below, upToLo+s.upToLo, upToHi+s.upToHi, inside+len(s.between)
		between = append(between, s.between)
	}
	if k < below || next >= upToHi || inside > n/2 { // the values' order has fooled the sample
		return selectBoth(slices.Concat(parts...), k, next), nil
	}
	found := neighbours{lo, lo}
	k, next = k-upToLo, next-upToLo
	if inside > 0 && next >= 0 && k < inside {
		inner, err := selectAmong(between, max(k, 0), min(next, inside-1), parallel)
		if err != nil {
			return found, err
		}
		found = inner
	}
	pick := func(place int, inner uint64) uint64 {
		switch {
		case place < 0:
			return lo
		case place >= inside:
			return hi
		}
		return inner
	}
	return neighbours{pick(k, found.lower), pick(next, found.upper)}, nil
}

// selectBoth is selectAmong for one part, which it reorders.
func selectBoth(values []uint64, k, next int) neighbours {
	selectNth(values, k)
	if next == k {
		return neighbours{values[k], values[k]}
	}
	return neighbours{values[k], slices.Min(values[next:])}
}

// bracket returns two values that very likely have the kth of the n between them.
func bracket(parts [][]uint64, n, k int) (lo, hi uint64) {
	const margin = 128 // four standard deviations
	sample, at := make([]uint64, 0, samples+1), 0
	for _, part := range parts {
		for ; at < len(part); at += n/samples | 1 {
			sample = append(sample, part[at])
		}
		at -= len(part)
	}
	lo, hi = 0, math.MaxUint64
	place := int(float64(k) / float64(n) * float64(len(sample)))
	if place >= margin {
		lo = selectBoth(sample, place-margin, place-margin).lower
	}
	if place+margin < len(sample) {
		hi = selectBoth(sample, place+margin, place+margin).lower
	}
	return lo, hi
}

// A sieve is what some values have below and up to the ends of a bracket, and strictly between them.
type sieve struct {
	below, upToLo, upToHi int
	between               []uint64
}

func sift(parts [][]uint64, lo, hi uint64) (s sieve) {
	for _, part := range parts {
		for _, value := range part {
			s.below += oneIf(value < lo)
			s.upToHi += oneIf(value <= hi)
			if value-lo <= hi-lo && value != hi {
				if value == lo {
					s.upToLo++
				} else {
					s.between = append(s.between, value)
				}
			}
		}
	}
	s.upToLo += s.below
	return s
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
