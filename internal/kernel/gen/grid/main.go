// Command grid writes the loops that turn places on several axes into the cells of a grid.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func main() {
	ConstraintExpr("!purego")
	multiplyAdd()
	hasZero()
	Generate()
}

func multiplyAdd() {
	TEXT("multiplyAddAVX2", NOSPLIT, "func(dst, src *uint32, vectors int, factor uint32)")
	dst, src, vectors := Load(Param("dst"), GP64()), Load(Param("src"), GP64()), Load(Param("vectors"), GP64())
	factor, v := YMM(), YMM()
	VMOVD(Load(Param("factor"), GP32()), factor.AsX())
	VPBROADCASTD(factor.AsX(), factor)

	Label("vector")
	VPMULLD(Mem{Base: dst}, factor, v)
	VPADDD(Mem{Base: src}, v, v)
	VMOVDQU(v, Mem{Base: dst})
	ADDQ(U8(32), dst)
	ADDQ(U8(32), src)
	DECQ(vectors)
	JNZ(LabelRef("vector"))
	VZEROUPPER()
	RET()
}

func hasZero() {
	TEXT("zerosAVX2", NOSPLIT, "func(values *uint32, vectors int) uint32")
	values, vectors := Load(Param("values"), GP64()), Load(Param("vectors"), GP64())
	zero, found, v, lanes := YMM(), YMM(), YMM(), GP32()
	VPXOR(zero, zero, zero)
	VPXOR(found, found, found)

	Label("vector")
	VPCMPEQD(Mem{Base: values}, zero, v)
	VPOR(v, found, found)
	ADDQ(U8(32), values)
	DECQ(vectors)
	JNZ(LabelRef("vector"))
	VPMOVMSKB(found, lanes)
	Store(lanes, ReturnIndex(0))
	VZEROUPPER()
	RET()
}
