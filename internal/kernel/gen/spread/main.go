// Command spread writes the assembly of kernel.Spread.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func main() {
	ConstraintExpr("!purego")
	spread(4)
	spread(8)
	Generate()
}

// sources gives, for the bits of a vector's slots, the 32-bit lane that each takes, or -1 if it is empty.
func sources(size int) Mem {
	table, lanes := GLOBL(fmt.Sprint("spreadSources", size), RODATA|NOPTR), size/4
	for valid := range 1 << (8 / lanes) {
		var row, next uint64
		for lane := range 8 {
			source := uint64(0xff)
			if valid>>(lane/lanes)&1 == 1 {
				source, next = next, next+1
			}
			row |= source << (8 * lane)
		}
		DATA(8*valid, U64(row))
	}
	return table
}

// spread fills 64 slots of so many bytes, a vector at a time from the back.
func spread(size int) {
	table, slots := sources(size), 32/size
	TEXT(fmt.Sprintf("spread%dAVX2", 8*size), NOSPLIT, "func(dst, src *byte, valid uint64)")
	dst, src, valid := Load(Param("dst"), GP64()), Load(Param("src"), GP64()), Load(Param("valid"), GP64())
	rows, left := GP64(), GP64()
	LEAQ(table, rows)
	POPCNTQ(valid, left)
	for at := 64*size - 32; at >= 0; at -= 32 {
		bits, order, values := GP64(), YMM(), YMM()
		ROLQ(U8(slots), valid)
		MOVQ(valid, bits)
		ANDL(U32(1<<slots-1), bits.As32())
		VPMOVSXBD(Mem{Base: rows, Index: bits, Scale: 8}, order)
		POPCNTQ(bits, bits)
		SUBQ(bits, left)
		VPERMD(Mem{Base: src, Index: left, Scale: uint8(size)}, order, values)
		VPSRAD(U8(31), order, order)
		VPANDN(values, order, values)
		VMOVDQU(values, Mem{Base: dst, Disp: at})
	}
	VZEROUPPER()
	RET()
}
