package typed

import (
	"encoding/binary"
	"math/bits"

	"github.com/dsscan/dsscan/internal/expr/vector"
)

// formatIntegers spells the first argument, which is Ints, eight digits at a time.
func formatIntegers(c *call) {
	const longest = len("-9223372036854775808")
	if !c.out.NewText(c.Scratch, longest*c.out.Len) {
		return
	}
	text, end := c.out.Data[:cap(c.out.Data)], 0
	for i, n := range c.args[0].Ints[:c.out.Len] {
		if vector.Has(c.out.Valid, i) {
			text[end] = '-'
			end = putDigits(text, end+int(vector.Bit(n < 0)), magnitude(n))
		}
		c.out.Offsets[i+1] = int32(end)
	}
	c.out.Data = text[:end]
}

// putDigits writes n at a place, and returns its end. It overwrites up to seven bytes more.
func putDigits(text []byte, at int, n uint64) int {
	digits, zeros := eightDigits(n%1e8), 0
	if n >= 1e8 {
		at = putDigits(text, at, n/1e8)
	} else {
		zeros = bits.TrailingZeros64(digits|1<<56) / 8
	}
	binary.LittleEndian.PutUint64(text[at:], (digits+'0'*everyByte)>>(8*zeros&63))
	return at + 8 - zeros
}

// eightDigits gives each digit a byte, the first the lowest. It halves all the parts of a word at once.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007F_0000007F
	pairs := hundreds | (fours-100*hundreds)<<16
	tens := pairs * 103 >> 10 & 0x000F_000F_000F_000F
	return tens | (pairs-10*tens)<<8
}
