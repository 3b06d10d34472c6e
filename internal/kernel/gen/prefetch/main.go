// Command prefetch writes the loops that ask for memory ahead of its use.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func main() {
	ConstraintExpr("!purego")
	rows()
	lines()
	Generate()
}

func lines() {
	TEXT("prefetchLines", NOSPLIT, "func(start *uint64, words int)")
	at, words := Load(Param("start"), GP64()), Load(Param("words"), GP64())

	Label("line")
	PREFETCHT0(Mem{Base: at})
	ADDQ(U8(64), at)
	SUBQ(U8(8), words)
	JG(LabelRef("line"))
	RET()
}

func rows() {
	TEXT("prefetchRows", NOSPLIT, "func(table *uint64, rowBytes int, rows *uint32, n int)")
	table, rowBytes := Load(Param("table"), GP64()), Load(Param("rowBytes"), GP64())
	rows, n := Load(Param("rows"), GP64()), Load(Param("n"), GP64())
	lastWord, at := GP64(), GP64()
	LEAQ(Mem{Base: table, Index: rowBytes, Scale: 1, Disp: -8}, lastWord)

	Label("row")
	MOVL(Mem{Base: rows}, at.As32())
	IMULQ(rowBytes, at)
	PREFETCHT0(Mem{Base: table, Index: at, Scale: 1})
	PREFETCHT0(Mem{Base: lastWord, Index: at, Scale: 1})
	ADDQ(U8(4), rows)
	DECQ(n)
	JNZ(LabelRef("row"))
	RET()
}
