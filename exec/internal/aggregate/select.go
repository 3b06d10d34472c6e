package aggregate

import (
	"math/bits"
	"slices"
)

// selectNth reorders values so that values[k] is as if they were sorted, with none greater before
// it and none less after it.
func selectNth(values []uint64, k int) {
	// Bad pivots run out of rounds, and the rest is sorted.
	for rounds := 3 * bits.Len(uint(len(values))); len(values) > 8 && rounds > 0; rounds-- {
		a, b, c := values[len(values)/4], values[len(values)/2], values[len(values)/4*3]
		pivot := max(min(a, b), min(max(a, b), c))
		below := moveBelow(values, pivot)
		if below == 0 { // the pivot is the least value, and may be repeated
			if pivot+1 == 0 {
				return
			}
			below = moveBelow(values, pivot+1)
			if k < below {
				return
			}
		}
		if k < below {
			values = values[:below]
		} else {
			values, k = values[below:], k-below
		}
	}
	slices.Sort(values)
}

// moveBelow moves the values that are less than pivot to the front, without a branch, and counts them.
func moveBelow(values []uint64, pivot uint64) (below int) {
	for i, value := range values {
		values[i], values[below] = values[below], value
		_, less := bits.Sub64(value, pivot, 0)
		below += int(less)
	}
	return below
}

// selectByDigits returns the values that would be at the given places if all were sorted.
// It keeps none of them: each pass settles the next 16 bits of every answer.
func selectByDigits(places []int, tails tailReplay) (found []uint64, err error) {
	const atOnce = 16 // each place has half a megabyte of counts
	for some := range slices.Chunk(places, atOnce) {
		values, err := selectSomeByDigits(some, tails)
		if err != nil {
			return nil, err
		}
		found = append(found, values...)
	}
	return found, nil
}

func selectSomeByDigits(places []int, tails tailReplay) ([]uint64, error) {
	const digit = 16
	found, counts := make([]uint64, len(places)), make([][1 << digit]int, len(places))
	for shift := 64 - digit; shift >= 0; shift -= digit {
		clear(counts)
		err := tails(func(values []uint64) {
			for i, prefix := range found {
				if slices.Index(found, prefix) < i {
					continue
				}
				for _, value := range values {
					if value>>shift>>digit == prefix {
						counts[i][uint16(value>>shift)]++
					}
				}
			}
		})
		if err != nil {
			return nil, err
		}
		prefixes := slices.Clone(found)
		for i, prefix := range prefixes {
			next := 0
			for count := &counts[slices.Index(prefixes, prefix)]; places[i] >= count[next]; next++ {
				places[i] -= count[next]
			}
			found[i] = prefix<<digit | uint64(next)
		}
	}
	return found, nil
}
