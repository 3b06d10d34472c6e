package kernel

import "math/bits"

//go:generate go run -C gen ./between -out ../between_amd64.s -pkg kernel

// The Between kernels clear the bits of keep whose values lie outside [lo, hi], or, if outside
// is set, inside it. They do not read the values of a word of keep that is already zero.
// keep must cover the values and have no bit set past them, and lo must not be above hi.

// Between32 filters 32-bit integers. Signed ones are passed as their bits: subtracting lo wraps
// around, so one unsigned comparison serves both kinds.
func Between32(keep []uint64, values []uint32, lo, hi uint32, outside bool) {
	keep = keep[:Words(len(values))]
	done := between32Fast(keep, values, lo, hi-lo, flipOf(outside))
	betweenIntegers(keep[done:], values[done*64:], lo, hi, outside)
}

// Between64 is [Between32] for 64-bit integers.
func Between64(keep []uint64, values []uint64, lo, hi uint64, outside bool) {
	keep = keep[:Words(len(values))]
	done := between64Fast(keep, values, lo, hi-lo, flipOf(outside))
	betweenIntegers(keep[done:], values[done*64:], lo, hi, outside)
}

// BetweenFloat32 filters floats. NaN is outside every range.
func BetweenFloat32(keep []uint64, values []float32, lo, hi float32, outside bool) {
	keep = keep[:Words(len(values))]
	done := betweenFloat32Fast(keep, values, lo, hi, flipOf(outside))
	betweenFloats(keep[done:], values[done*64:], lo, hi, outside)
}

// BetweenFloat64 is [BetweenFloat32] for doubles.
func BetweenFloat64(keep []uint64, values []float64, lo, hi float64, outside bool) {
	keep = keep[:Words(len(values))]
	done := betweenFloat64Fast(keep, values, lo, hi, flipOf(outside))
	betweenFloats(keep[done:], values[done*64:], lo, hi, outside)
}

// Between128 is [Between32] for 128-bit integers, low word first.
func Between128(keep []uint64, values [][2]uint64, lo, hi [2]uint64, outside bool) {
	keep = keep[:Words(len(values))]
	done := between128Fast(keep, values, lo, minus128(hi, lo), flipOf(outside))
	between128(keep[done:], values[done*64:], lo, hi, outside)
}

func flipOf(outside bool) uint64 { return -bit(outside) }

func minus128(a, b [2]uint64) [2]uint64 {
	low, borrow := bits.Sub64(a[0], b[0], 0)
	return [2]uint64{low, a[1] - b[1] - borrow}
}

func betweenIntegers[T uint32 | uint64](keep []uint64, values []T, lo, hi T, outside bool) {
	for w, word := range keep {
		if word == 0 {
			continue
		}
		var inside uint64
		for i, v := range values[w*64 : min(w*64+64, len(values))] {
			inside |= bit(v-lo <= hi-lo) << (i & 63)
		}
		keep[w] = word & (inside ^ flipOf(outside))
	}
}

func betweenFloats[T float32 | float64](keep []uint64, values []T, lo, hi T, outside bool) {
	for w, word := range keep {
		if word == 0 {
			continue
		}
		var inside uint64
		for i, v := range values[w*64 : min(w*64+64, len(values))] {
			inside |= bit(v >= lo) & bit(v <= hi) << (i & 63)
		}
		keep[w] = word & (inside ^ flipOf(outside))
	}
}

func between128(keep []uint64, values [][2]uint64, lo, hi [2]uint64, outside bool) {
	width := minus128(hi, lo)
	for w, word := range keep {
		if word == 0 {
			continue
		}
		var beyond uint64
		for i, v := range values[w*64 : min(w*64+64, len(values))] {
			v = minus128(v, lo)
			_, borrow := bits.Sub64(width[0], v[0], 0)
			_, borrow = bits.Sub64(width[1], v[1], borrow)
			beyond |= borrow << (i & 63)
		}
		keep[w] = word &^ (beyond ^ flipOf(outside))
	}
}
