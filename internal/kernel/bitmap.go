package kernel

import (
	"encoding/binary"
	"math/bits"
)

// Words returns the length of a bitmap of n bits.
func Words(n int) int { return (n + 63) / 64 }

// Fill sets the first n bits of a bitmap and clears the rest of their last word.
func Fill(bitmap []uint64, n int) {
	for i := range bitmap[:n/64] {
		bitmap[i] = ^uint64(0)
	}
	if n%64 != 0 {
		bitmap[n/64] = 1<<(n%64) - 1
	}
}

// Count returns the number of set bits.
func Count(bitmap []uint64) (n int) {
	for _, word := range bitmap {
		n += bits.OnesCount64(word)
	}
	return n
}

// And clears the bits of dst that are clear in src.
func And(dst, src []uint64) {
	for i, word := range src[:len(dst)] {
		dst[i] &= word
	}
}

// SetRange sets the bits from start up to end.
func SetRange(bitmap []uint64, start, end int) {
	for start < end {
		if whole := bitmap[start>>6 : end>>6]; start&63 == 0 && len(whole) > 0 {
			Fill(whole, 64*len(whole))
			start += 64 * len(whole)
			continue
		}
		n := min(end-start, 64-start&63)
		bitmap[start>>6] |= ^uint64(0) >> ((64 - n) & 63) << (start & 63)
		start += n
	}
}

// OrBits sets those of dst's n bits from at that are set in src's n bits from from.
func OrBits(dst []uint64, at int, src []byte, from, n int) {
	for shift := at & 63; n >= 64 && from&7 == 0; at, from, n = at+64, from+64, n-64 {
		word := binary.LittleEndian.Uint64(src[from>>3:])
		dst[at>>6] |= word << shift
		dst[(at+63)>>6] |= word >> 1 >> (63 - shift)
	}
	for n > 0 {
		var word uint64
		if rest := src[from>>3:]; len(rest) >= 8 {
			word = binary.LittleEndian.Uint64(rest)
		} else {
			var tail [8]byte
			copy(tail[:], rest)
			word = binary.LittleEndian.Uint64(tail[:])
		}
		step := min(n, 56, 64-at&63)
		dst[at>>6] |= word >> (from & 7) & (1<<(step&63) - 1) << (at & 63)
		at, from, n = at+step, from+step, n-step
	}
}

// Deposit spreads the first bits of dense over the set bits of places, in order, into dst.
// dense has two words more than those bits fill.
func Deposit(dst, dense, places []uint64) {
	from := 0
	for i, mask := range places {
		word := dense[from>>6]>>(from&63) | dense[from>>6+1]<<1<<(63-from&63)
		n := bits.OnesCount64(mask)
		from += n
		if n < 64 {
			word &= 1<<n - 1
		}
		if word == 0 {
			dst[i] = 0
		} else if n >= 32 {
			for gaps := ^mask; gaps != 0; gaps &= gaps - 1 {
				word += word &^ (gaps&-gaps - 1) // shifts the bits from the gap on up by one
			}
			dst[i] = word
		} else {
			var out uint64
			for ; word != 0; word, mask = word>>1, mask&(mask-1) {
				out |= mask & -mask & -(word & 1)
			}
			dst[i] = out
		}
	}
}
