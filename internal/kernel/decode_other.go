//go:build (!amd64 && !arm64) || purego

package kernel

func unpackFast(dst []uint32, src []byte, width int) int { return unpackPortable(dst, src, width) }

func largestFast(codes []uint32) (uint32, int) { return largestPortable(codes) }

func lookUpFast(dst []uint64, codes []uint32, flags []uint64) int {
	return lookUpPortable(dst, codes, flags)
}

func positionsFast(dst []uint32, bitmap []uint64) (int, bool) { return positionsPortable(dst, bitmap) }

func copySpansFast(dst []byte, used int, ends []int32, src []byte, spans []Span, picks []uint32) (int, int) {
	return copySpansPortable(dst, used, ends, src, spans, picks)
}
