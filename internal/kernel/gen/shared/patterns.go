// Package shared has what more than one generator needs.
package shared

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:staticcheck // avo is meant to read like assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:staticcheck // likewise
)

// PatternTable gives, for each offset under 16, the shuffle that repeats so many bytes (16 bytes),
// and the length of the whole repeats in it (8, and 8 of padding).
func PatternTable() Mem {
	table := GLOBL("patterns", RODATA|NOPTR)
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
