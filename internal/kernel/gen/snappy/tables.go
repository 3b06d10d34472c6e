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
