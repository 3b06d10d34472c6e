// Command decode generates the AVX2 kernels that unpack, look up and copy a page's values.
package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:staticcheck // avo is meant to read like assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:staticcheck // likewise
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!purego")
	unpack()
	largest()
	lookUp("lookUpSmallAVX2", true)
	lookUp("lookUpLargeAVX2", false)
	positions()
	copySpans("copySpansAVX2", false)
	copySpans("copyPickedSpansAVX2", true)
	Generate()
}

func function(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

func arg(name string) reg.Register { return Load(Param(name), GP64()) }

func address(table Mem) reg.Register {
	r := GP64()
	LEAQ(table, r)
	return r
}

func broadcast(value reg.Register) reg.VecVirtual {
	v := YMM()
	VMOVD(value, v.AsX())
	VPBROADCASTD(v.AsX(), v)
	return v
}

func constant(value uint32) reg.VecVirtual {
	r := GP32()
	MOVL(U32(value), r)
	return broadcast(r)
}

// unpack takes eight codes a turn, four in each half of a vector. For each width, a table says
// which bytes hold each code and how far to shift them.
func unpack() {
	table := GLOBL("unpackTable", RODATA|NOPTR)
	for width := range 26 {
		var shifts [8]uint32
		for i := range 8 {
			bit := i*width - i/4*(width/2*8)
			DATA(width*64+i*4, U32(0x03020100+0x01010101*(bit/8)))
			shifts[i] = uint32(bit % 8)
		}
		for i, shift := range shifts {
			DATA(width*64+32+i*4, U32(shift))
		}
	}
	function("unpackAVX2", "func(dst *uint32, src *byte, groups, width int)")
	dst, src, groups, width := arg("dst"), arg("src"), arg("groups"), arg("width")
	row, half, ones := GP64(), GP64(), GP64()
	IMUL3Q(U32(64), width, row)
	ADDQ(address(table), row)
	shuffle, shifts, v := YMM(), YMM(), YMM()
	VMOVDQU(Mem{Base: row}, shuffle)
	VMOVDQU(Mem{Base: row, Disp: 32}, shifts)
	MOVQ(I32(-1), ones)
	BZHIQ(width, ones, ones)
	mask := broadcast(ones.As32())
	MOVQ(width, half)
	SHRQ(U8(1), half)

	Label("group")
	VMOVDQU(Mem{Base: src}, v.AsX())
	VINSERTI128(U8(1), Mem{Base: src, Index: half, Scale: 1}, v, v)
	VPSHUFB(shuffle, v, v)
	VPSRLVD(shifts, v, v)
	VPAND(mask, v, v)
	VMOVDQU(v, Mem{Base: dst})
	ADDQ(width, src)
	ADDQ(U8(32), dst)
	DECQ(groups)
	JNZ(LabelRef("group"))
	VZEROUPPER()
	RET()
}

func largest() {
	function("largestAVX2", "func(codes *uint32, blocks int) uint32")
	codes, blocks := arg("codes"), arg("blocks")
	most := []reg.VecVirtual{YMM(), YMM(), YMM(), YMM()}
	for _, v := range most {
		VPXOR(v, v, v)
	}
	Label("block")
	for i, v := range most {
		VPMAXUD(Mem{Base: codes, Disp: 32 * i}, v, v)
	}
	ADDQ(U32(128), codes)
	DECQ(blocks)
	JNZ(LabelRef("block"))

	for _, v := range most[1:] {
		VPMAXUD(v, most[0], most[0])
	}
	all, other, result := most[0].AsX(), XMM(), GP32()
	VEXTRACTI128(U8(1), most[0], other)
	VPMAXUD(other, all, all)
	for _, order := range []U8{0x4e, 0xb1} {
		VPSHUFD(order, all, other)
		VPMAXUD(other, all, all)
	}
	VMOVD(all, result)
	Store(result, ReturnIndex(0))
	VZEROUPPER()
	RET()
}

// lookUp fetches the 32 flags around each code's and shifts that one into the sign bit.
// Up to 256 flags fit in a register; more are gathered, from no further than the last word.
func lookUp(name string, small bool) {
	function(name, "func(dst *uint64, codes *uint32, words int, flags *uint64, last uint32)")
	dst, codes, words, flags := arg("dst"), arg("codes"), arg("words"), arg("flags")
	low, table := constant(31), YMM()
	if small {
		VMOVDQU(Mem{Base: flags}, table)
	} else {
		table = broadcast(Load(Param("last"), GP32()))
	}
	Label("word")
	for i := range 8 {
		code, index, found, signs := YMM(), YMM(), YMM(), GP32()
		VMOVDQU(Mem{Base: codes, Disp: 32 * i}, code)
		VPSRLD(U8(5), code, index)
		if small {
			VPERMD(table, index, found)
		} else {
			all := YMM()
			VPMINUD(table, index, index)
			VPCMPEQD(low, low, all)
			VPXOR(found, found, found)
			VPGATHERDD(all, Mem{Base: flags, Index: index, Scale: 4}, found)
			VPOR(index, all, all) // keeps the three registers apart, as the gather demands
		}
		VPANDN(low, code, code)
		VPSLLVD(code, found, found)
		VMOVMSKPS(found, signs)
		MOVB(signs.As8(), Mem{Base: dst, Disp: i})
	}
	ADDQ(U32(256), codes)
	ADDQ(U8(8), dst)
	DECQ(words)
	JNZ(LabelRef("word"))
	VZEROUPPER()
	RET()
}

// positions stores, for each byte of the bitmap, a table's row of eight positions, and advances
// by as many as are real.
func positions() {
	table := GLOBL("positionsTable", RODATA|NOPTR)
	for b := range 256 {
		var row uint64
		for bit := 7; bit >= 0; bit-- {
			if b>>bit&1 == 1 {
				row = row<<8 | uint64(bit)
			}
		}
		DATA(8*b, U64(row))
	}
	function("positionsAVX2", "func(dst *uint32, bitmap *uint64, words int) int")
	dst, bitmap, words, rows := arg("dst"), arg("bitmap"), arg("words"), address(table)
	n, base, eight, sixtyFour := GP64(), YMM(), constant(8), constant(64)
	XORQ(n, n)
	VPXOR(base, base, base)

	Label("word")
	CMPQ(Mem{Base: bitmap}, U8(0))
	JNE(LabelRef("bytes"))
	VPADDD(sixtyFour, base, base)
	JMP(LabelRef("next"))
	Label("bytes")
	for i := range 8 {
		b, v := GP64(), YMM()
		MOVBQZX(Mem{Base: bitmap, Disp: i}, b)
		VPMOVZXBD(Mem{Base: rows, Index: b, Scale: 8}, v)
		VPADDD(base, v, v)
		VMOVDQU(v, Mem{Base: dst, Index: n, Scale: 4})
		VPADDD(eight, base, base)
		POPCNTQ(b, b)
		ADDQ(b, n)
	}
	Label("next")
	ADDQ(U8(8), bitmap)
	DECQ(words)
	JNZ(LabelRef("word"))
	Store(n, ReturnIndex(0))
	VZEROUPPER()
	RET()
}

// copySpans copies 16 bytes, and then 32 at a time. It stops at the first value that is out of bounds,
// given that dst and src each have 32 bytes to spare.
func copySpans(name string, picked bool) {
	function(name, "func(dst []byte, used int, ends []int32, src []byte, spans []uint64, picks []uint32) (n, end int)")
	base := func(name string) reg.Register { return Load(Param(name).Base(), GP64()) }
	length := func(name string) Mem {
		b, err := Param(name).Len().Resolve()
		if err != nil {
			panic(err)
		}
		return b.Addr
	}
	dst, ends, src, spans, picks := base("dst"), base("ends"), base("src"), base("spans"), base("picks")
	used, i, start, size, end, v := arg("used"), GP64(), GP64(), GP64(), GP64(), YMM()
	XORQ(i, i)

	n, spanCount, srcLen, dstLen := length("ends"), GP64(), GP64(), GP64()
	MOVQ(length("spans"), spanCount)
	MOVQ(length("src"), srcLen)
	MOVQ(length("dst"), dstLen)
	CMPQ(i, n)
	JZ(LabelRef("done"))
	Label("value")
	if picked {
		MOVL(Mem{Base: picks, Index: i, Scale: 4}, end.As32())
	} else {
		MOVQ(i, end)
	}
	CMPQ(end, spanCount)
	JAE(LabelRef("done"))
	MOVL(Mem{Base: spans, Index: end, Scale: 8}, start.As32())
	MOVL(Mem{Base: spans, Index: end, Scale: 8, Disp: 4}, size.As32())
	LEAQ(Mem{Base: start, Index: size, Scale: 1}, end)
	CMPQ(end, srcLen)
	JA(LabelRef("done"))
	LEAQ(Mem{Base: used, Index: size, Scale: 1}, end)
	CMPQ(end, dstLen)
	JA(LabelRef("done"))
	VMOVDQU(Mem{Base: src, Index: start, Scale: 1}, v.AsX())
	VMOVDQU(v.AsX(), Mem{Base: dst, Index: used, Scale: 1})
	CMPQ(size, U8(16))
	JA(LabelRef("longer"))
	Label("copied")
	MOVQ(end, used)
	MOVL(end.As32(), Mem{Base: ends, Index: i, Scale: 4})
	INCQ(i)
	CMPQ(i, n)
	JB(LabelRef("value"))
	JMP(LabelRef("done"))
	Label("longer")
	VMOVDQU(Mem{Base: src, Index: start, Scale: 1, Disp: 16}, v)
	VMOVDQU(v, Mem{Base: dst, Index: used, Scale: 1, Disp: 16})
	ADDQ(U8(32), start)
	ADDQ(U8(32), used)
	SUBQ(U8(32), size)
	CMPQ(size, U8(16))
	JG(LabelRef("longer"))
	JMP(LabelRef("copied"))

	Label("done")
	Store(i, Return("n"))
	Store(used, Return("end"))
	VZEROUPPER()
	RET()
}
