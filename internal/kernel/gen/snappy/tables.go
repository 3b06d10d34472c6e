package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:staticcheck // avo is meant to read like assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:staticcheck // likewise
)

// copyTable gives, for each tag of a copy, its length (2 bytes), the part of its offset that is in
// the tag (2), and a mask for the part that follows (4). A literal, or a copy with a four-byte
// offset, gets no mask and so an offset of 0.
func copyTable() Mem {
	table := GLOBL("snappyCopies", RODATA|NOPTR)
	for tag := range 256 {
		length, high, mask := tag>>2+1, 0, 0
		switch tag & 3 {
		case 1:
			length, high, mask = tag>>2&7+4, tag>>5<<8, 0xff
		case 2:
			mask = 0xffff
		}
		DATA(8*tag, U64(uint64(length)|uint64(high)<<16|uint64(mask)<<32))
	}
	return table
}

// patternTable gives, for each offset under 16, the shuffle that repeats so many bytes (16 bytes),
// and the length of the whole repeats in it (8, and 8 of padding).
func patternTable() Mem {
	table := GLOBL("snappyPatterns", RODATA|NOPTR)
	for offset := range 16 {
		period := max(offset, 1)
		var shuffle [2]uint64
		for i := range 16 {
			shuffle[i/8] |= uint64(i%period) << (i % 8 * 8)
		}
		for i, word := range []uint64{shuffle[0], shuffle[1], uint64(16 - 16%period), 0} {
			DATA(32*offset+8*i, U64(word))
		}
	}
	return table
}
