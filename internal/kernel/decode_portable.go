package kernel

import (
	"math/bits"
	"unsafe"
)

// largestPortable seldom meets a new largest code, so it only asks whether a block has one, two codes
// at a time: such a code has its highest bit set, either as it is or after bias is added.
func largestPortable(codes []uint32) (largest uint32, done int) {
	const both, highest = 1<<32 + 1, 1 << 31
	for bias, rest := uint64(highest-1)*both, codes; len(rest) >= 32; rest = rest[32:] {
		pairs := (*[16]uint64)(start(rest))
		four := func(i int) uint64 {
			a, b, c, d := pairs[i], pairs[i+1], pairs[i+2], pairs[i+3]
			return (a | b | c | d) | (a + bias) | (b + bias) | (c + bias) | (d + bias)
		}
		if (four(0)|four(4)|four(8)|four(12))&(highest*both) != 0 {
			largest = max(largest, largestPlain(rest[:32]))
			bias = uint64(highest-1-min(largest, highest-1)) * both
		}
	}
	return largest, len(codes) &^ 31
}

// lookUpPortable takes the whole words of dst, and returns how many codes those are.
func lookUpPortable(dst []uint64, codes []uint32, flags []uint64) int {
	dst = dst[:len(codes)/64]
	switch {
	case len(flags) == 0:
		return 0
	case len(flags) > min(64, 2*len(dst)): // too many to be worth a byte each
		lookUpBits(dst, codes, flags)
	case len(flags) <= 4:
		lookUpBytes[[256]uint8](dst, codes, flags)
	default:
		lookUpBytes[[4096]uint8](dst, codes, flags)
	}
	return 64 * len(dst)
}

// lookUpBytes first gives each flag a byte, which takes one load to find.
func lookUpBytes[Table [256]uint8 | [4096]uint8](dst []uint64, codes []uint32, flags []uint64) {
	var table Table
	for i := range 8 * len(flags) {
		store64(unsafe.Pointer(&table), 8*i, spreadBits(load8(start(flags), i)))
	}
	for i := range 4 * len(dst) {
		c := (*[16]uint32)(codes)
		flag := func(k int) uint64 { return uint64(table[c[k]%uint32(len(table))]) }
		low := packBits(flag(0), flag(1), flag(2), flag(3), flag(4), flag(5), flag(6), flag(7))
		high := packBits(flag(8), flag(9), flag(10), flag(11), flag(12), flag(13), flag(14), flag(15))
		*(*uint16)(unsafe.Add(start(dst), 2*i)), codes = uint16(low|high<<8), codes[16:]
	}
}

func lookUpBits(dst []uint64, codes []uint32, flags []uint64) {
	for w := range dst {
		var word uint64
		push := func(code uint32) {
			word *= 2
			if at := int(code / 64); at < len(flags) {
				word += bit(flags[at]&(1<<(code%64)) != 0)
			}
		}
		for i, c := 60, (*[64]uint32)(codes[64*w:]); i >= 0; i -= 4 {
			push(c[i+3])
			push(c[i+2])
			push(c[i+1])
			push(c[i])
		}
		dst[w] = word
	}
}

// setBitsOf lists the positions of the bits that are set in each byte, two to a word.
var setBitsOf = func() (lists [256][4]uint64) {
	for b := range lists {
		for n, rest := 0, uint8(b); rest != 0; n, rest = n+1, rest&(rest-1) {
			lists[b][n/2] |= uint64(bits.TrailingZeros8(rest)) << (n % 2 * 32)
		}
	}
	return lists
}()

// positionsPortable stores eight positions for each byte, and advances by as many as are real.
// It declines a sparse bitmap, where finding each bit is faster.
func positionsPortable(dst []uint32, bitmap []uint64) (n int, ok bool) {
	n = Count(bitmap)
	if n < 12*len(bitmap) || len(dst) < n+8 {
		return 0, false
	}
	out, base := start(dst), uint64(0)
	for i := range 8 * len(bitmap) {
		b := uint8(load8(start(bitmap), i))
		list := &setBitsOf[b]
		store64(out, 0, list[0]+base)
		store64(out, 8, list[1]+base)
		store64(out, 16, list[2]+base)
		store64(out, 24, list[3]+base)
		out, base = unsafe.Add(out, 4*bits.OnesCount8(b)), base+(8|8<<32)
	}
	return n, true
}

// copySpansPortable gives the plain loop a few values wherever copyShortSpans stops, since long ones come together.
func copySpansPortable(dst []byte, used int, ends []int32, src []byte, spans []Span, picks []uint32) (int, int) {
	if used < 0 || picks != nil && len(picks) < len(ends) {
		return 0, used
	}
	for n := 0; ; {
		stop, filled := copyShortSpans(dst, used, ends, src, spans, picks, n)
		n, used = copySpansPlain(dst, filled, ends[:min(stop+16, len(ends))], src, spans, picks, stop)
		if n == stop {
			return n, used
		}
	}
}

// copyShortSpans moves 16 bytes at a time, from the ith value on. It stops at one that is long, out of
// bounds, or within 16 bytes of them.
func copyShortSpans(dst []byte, used int, ends []int32, src []byte, spans []Span, picks []uint32, i int) (int, int) {
	out, in, room, have := start(dst), start(src), len(dst)-16, min(len(src), cap(src)-16)
	for picked := start(picks); uint(i) < uint(len(ends)); i++ {
		pick := i
		if picked != nil {
			pick = int(load32(picked, 4*i))
		}
		if uint(pick) >= uint(len(spans)) {
			return i, used
		}
		from, size := int(spans[pick].Start), int(spans[pick].Len)
		end := used + size
		if from+size > have || end > room {
			return i, used
		}
		move16(out, used, in, from)
		if size > 16 {
			if size > 128 { // copy is faster, but a call here would push the variables out of the registers
				return i, used
			}
			for at := 16; at < size; at += 16 {
				move16(out, used+at, in, from+at)
			}
		}
		ends[i], used = int32(end), end
	}
	return len(ends), used
}
