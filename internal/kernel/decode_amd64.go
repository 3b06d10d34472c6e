//go:build !purego

package kernel

import "unsafe"

func unpackFast(dst []uint32, src []byte, width int) int {
	if !useAVX2 {
		return unpackPortable(dst, src, width)
	}
	groups := groupsWithin(dst, src, width, 32)
	if groups <= 0 {
		return 0
	}
	unpackAVX2(&dst[0], unsafe.SliceData(src), groups, width)
	return groups * 8
}

func largestFast(codes []uint32) (largest uint32, done int) {
	if !useAVX2 || len(codes) < 32 {
		return largestPortable(codes)
	}
	return largestAVX2(&codes[0], len(codes)/32), len(codes) &^ 31
}

func lookUpFast(dst []uint64, codes []uint32, flags []uint64) int {
	if !useAVX2 || len(codes) < 64 || len(flags) == 0 {
		return lookUpPortable(dst, codes, flags)
	}
	if len(flags) <= 4 {
		var table [4]uint64
		copy(table[:], flags)
		lookUpSmallAVX2(&dst[0], &codes[0], len(codes)/64, &table[0], 0)
	} else {
		lookUpLargeAVX2(&dst[0], &codes[0], len(codes)/64, &flags[0], uint32(min(2*len(flags)-1, 1<<27)))
	}
	return len(codes) &^ 63
}

func positionsFast(dst []uint32, bitmap []uint64) (int, bool) {
	if !useAVX2 {
		return positionsPortable(dst, bitmap)
	}
	if len(bitmap) == 0 || len(dst) < 64*len(bitmap) && len(dst) < Count(bitmap)+8 {
		return 0, false
	}
	return positionsAVX2(&dst[0], &bitmap[0], len(bitmap)), true
}

func copySpansFast(dst []byte, used int, ends []int32, src []byte, spans []Span, picks []uint32) (int, int) {
	if !useAVX2 {
		return copySpansPortable(dst, used, ends, src, spans, picks)
	}
	if used < 0 || len(dst) < 32 || cap(src) < 32 || picks != nil && len(picks) < len(ends) {
		return 0, used
	}
	dst, src = dst[:len(dst)-32], src[:min(len(src), cap(src)-32)]
	words := unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(spans))), len(spans))
	if picks == nil {
		return copySpansAVX2(dst, used, ends, src, words, nil)
	}
	return copyPickedSpansAVX2(dst, used, ends, src, words, picks)
}
