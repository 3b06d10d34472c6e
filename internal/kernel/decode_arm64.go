//go:build !purego

package kernel

import "unsafe"

// A groupLayout says which four bytes hold each of eight codes, and how to shift them. The last four
// codes count their bytes from the one that the fifth starts in.
type groupLayout struct {
	bytes  [8]uint32
	shifts [8]int32
}

var groupLayouts = func() (layouts [WidestVectorCode + 1]groupLayout) {
	for width := range layouts {
		for i := range 8 {
			first := i*width - i/4*(width/2*8)
			layouts[width].bytes[i] = 0x03020100 + 0x01010101*uint32(first/8)
			layouts[width].shifts[i] = -int32(first % 8)
		}
	}
	return layouts
}()

//go:noescape
func unpackNEON(dst *uint32, src *byte, groups, width int, layout *groupLayout)

func unpackFast(dst []uint32, src []byte, width int) int {
	groups := groupsWithin(dst, src, width, 16)
	if !useNEON || groups <= 0 {
		return unpackPortable(dst, src, width)
	}
	unpackNEON(&dst[0], unsafe.SliceData(src), groups, width, &groupLayouts[width])
	return 8 * groups
}

//go:noescape
func largestNEON(codes *uint32, blocks int) uint32

func largestFast(codes []uint32) (largest uint32, done int) {
	if !useNEON || len(codes) < 16 {
		return largestPortable(codes)
	}
	return largestNEON(&codes[0], len(codes)/16), len(codes) &^ 15
}

//go:noescape
func lookUpNEON(dst *uint64, codes *uint32, words int, flags *[4]uint64)

// NEON cannot gather from memory, so it takes only flags that fit in its registers.
func lookUpFast(dst []uint64, codes []uint32, flags []uint64) int {
	var table [4]uint64
	if !useNEON || len(codes) < 64 || len(flags) > len(table) {
		return lookUpPortable(dst, codes, flags)
	}
	copy(table[:], flags)
	lookUpNEON(&dst[0], &codes[0], len(codes)/64, &table)
	return len(codes) &^ 63
}

func positionsFast(dst []uint32, bitmap []uint64) (int, bool) { return positionsPortable(dst, bitmap) }

func copySpansFast(dst []byte, used int, ends []int32, src []byte, spans []Span, picks []uint32) (int, int) {
	return copySpansPortable(dst, used, ends, src, spans, picks)
}
