package kernel

import (
	"encoding/binary"
	"math/bits"
)

//go:generate go run -C gen ./decode -out ../decode_amd64.s -stubs ../decode_stubs_amd64.go -pkg kernel

// Slack is the spare capacity, in bytes, that lets a kernel take whole vectors up to the end of a
// buffer. A buffer without it gives the same result, more slowly.
const Slack = 64

// WidestVectorCode is the most bits that Unpack is fast for: they fit in four bytes wherever they start in the first.
const WidestVectorCode = 25

// Unpack fills dst with the integers of width bits that src holds, lowest bit first.
// len(dst) is a multiple of 8, and bits past the end of src count as arbitrary.
func Unpack(dst []uint32, src []byte, width int) {
	done := unpackFast(dst, src, width)
	if done < len(dst) {
		unpackPlain(dst[done:], src[min(done/8*width, len(src)):], width)
	}
}

func unpackPlain(dst []uint32, src []byte, width int) {
	mask := uint64(1)<<width - 1
	for i := range dst {
		bit := i * width
		var word uint64
		if at := bit / 8; at+8 <= len(src) {
			word = binary.LittleEndian.Uint64(src[at:])
		} else if at < len(src) {
			var tail [8]byte
			copy(tail[:], src[at:])
			word = binary.LittleEndian.Uint64(tail[:])
		}
		dst[i] = uint32(word >> (bit % 8) & mask)
	}
}

// LargestCode returns the largest of codes, or 0.
func LargestCode(codes []uint32) uint32 {
	largest, done := largestFast(codes)
	return max(largest, largestPlain(codes[done:]))
}

func largestPlain(codes []uint32) (largest uint32) {
	for _, code := range codes {
		largest = max(largest, code)
	}
	return largest
}

// LookUp sets bit i of dst to bit codes[i] of flags, and clears the rest of the last word.
// A code past the end of flags gives an arbitrary bit.
func LookUp(dst []uint64, codes []uint32, flags []uint64) {
	dst = dst[:Words(len(codes))]
	done := lookUpFast(dst, codes, flags)
	lookUpPlain(dst[done/64:], codes[done:], flags)
}

func lookUpPlain(dst []uint64, codes []uint32, flags []uint64) {
	for w := range dst {
		var word uint64
		for i, code := range codes[w*64 : min(w*64+64, len(codes))] {
			if at := int(code / 64); at < len(flags) {
				word |= (flags[at] >> (code % 64) & 1) << (i & 63)
			}
		}
		dst[w] = word
	}
}

// Positions writes the positions of the set bits to dst, in order, and returns that part of dst.
// dst must have capacity for them; capacity for every bit makes it faster.
func Positions(dst []uint32, bitmap []uint64) []uint32 {
	dst = dst[:cap(dst)]
	if n, ok := positionsFast(dst, bitmap); ok {
		return dst[:n]
	}
	return dst[:positionsPlain(dst, bitmap)]
}

func positionsPlain(dst []uint32, bitmap []uint64) (n int) {
	for i, word := range bitmap {
		for ; word != 0; word &= word - 1 {
			dst[n] = uint32(i*64 + bits.TrailingZeros64(word))
			n++
		}
	}
	return n
}

// A Span is the place of one text value in a buffer.
type Span struct{ Start, Len uint32 }

// CopySpans appends to dst, which already holds used bytes, the values of src at spans[picks[i]],
// or at spans[i] if picks is nil. It writes where each ends to ends[i], and stops early when
// dst is full. It returns the number of values copied, and the bytes now used.
// dst is under 2 GiB, and its bytes past the used ones are overwritten at will.
func CopySpans(dst []byte, used int, ends []int32, src []byte, spans []Span, picks []uint32) (int, int) {
	n, used := copySpansFast(dst, used, ends, src, spans, picks)
	return copySpansPlain(dst, used, ends, src, spans, picks, n)
}

func copySpansPlain(dst []byte, used int, ends []int32, src []byte, spans []Span, picks []uint32, i int) (int, int) {
	for ; i < len(ends); i++ {
		pick := i
		if picks != nil {
			pick = int(picks[i])
		}
		span := spans[pick]
		if int(span.Len) > len(dst)-used {
			break
		}
		used += copy(dst[used:], src[span.Start:][:span.Len])
		ends[i] = int32(used)
	}
	return i, used
}
