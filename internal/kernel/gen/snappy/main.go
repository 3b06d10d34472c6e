// Command snappy generates the inner loop of the Snappy decoder.
package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:staticcheck // avo is meant to read like assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:staticcheck // likewise
	"github.com/mmcloughlin/avo/reg"

	"github.com/dsscan/dsscan/internal/kernel/gen/shared"
)

func at(base reg.Register, disp int) Mem { return Mem{Base: base, Disp: disp} }

func atSum(base, index reg.Register, disp int) Mem {
	return Mem{Base: base, Index: index, Scale: 1, Disp: disp}
}

// A loop holds the registers. Between elements, tag is the byte at s.
type loop struct {
	dst, d, s, dstEnd, srcEnd              reg.GPVirtual
	table, tag, length, offset, from, t, u reg.GPVirtual
	x                                      reg.VecVirtual
}

// The loop decodes elements that start before dstEnd and srcEnd. It returns at one that is
// invalid, or a literal of over 60 bytes.
func main() {
	ConstraintExpr("!purego")
	tags, patterns := copyTable(), shared.PatternTable()
	TEXT("unsnappyAVX2", NOSPLIT, "func(dst, src *byte, d, s, dstEnd, srcEnd int) (nextD, nextS int)")
	Pragma("noescape")
	arg := func(name string) reg.GPVirtual { r := GP64(); Load(Param(name), r); return r }
	src := arg("src")
	l := loop{
		dst: arg("dst"), d: arg("d"), s: arg("s"), dstEnd: arg("dstEnd"), srcEnd: arg("srcEnd"),
		table: GP64(), tag: GP64(), length: GP64(), offset: GP64(), from: GP64(), t: GP64(), u: GP64(), x: XMM(),
	}
	ADDQ(l.dst, l.d)
	ADDQ(l.dst, l.dstEnd)
	ADDQ(src, l.s)
	ADDQ(src, l.srcEnd)
	LEAQ(tags, l.table)
	MOVBLZX(at(l.s, 0), l.tag.As32())

	Label("element")
	TESTB(U8(3), l.tag.As8())
	JNE(LabelRef("copy"))
	l.pair()
	l.copy()
	l.literal()
	l.rareCopies(patterns)

	Label("done")
	SUBQ(l.dst, l.d)
	SUBQ(arg("src"), l.s)
	Store(l.d, Return("nextD"))
	Store(l.s, Return("nextS"))
	VZEROUPPER()
	RET()
	Generate()
}

// entry is a field of the tag's row in the copy table.
func (l *loop) entry(disp int) Mem { return Mem{Base: l.table, Index: l.tag, Scale: 8, Disp: disp} }

func (l *loop) move(from, to Mem) {
	VMOVDQU(from, l.x)
	VMOVDQU(l.x, to)
}

func (l *loop) next() {
	CMPQ(l.d, l.dstEnd)
	JAE(LabelRef("done"))
	CMPQ(l.s, l.srcEnd)
	JB(LabelRef("element"))
	JMP(LabelRef("done"))
}

// pair decodes a literal of up to 8 bytes and the copy after it as one, if they make at most 16.
// That is what a value of fixed width mostly becomes: the bytes that are new, then those seen
// before. It stores whole words, which a later pair can load before they reach the cache.
func (l *loop) pair() {
	literal := l.u // its length, less one
	MOVL(l.tag.As32(), literal.As32())
	SHRL(U8(2), literal.As32())
	CMPL(literal.As32(), U8(8))
	JAE(LabelRef("literal"))
	copied := func(disp int) Mem { return atSum(l.s, literal, 2+disp) }
	MOVBLZX(copied(0), l.tag.As32())
	MOVBLZX(l.entry(0), l.length.As32())
	LEAQ(atSum(l.length, literal, 1), l.length)
	CMPL(l.length.As32(), U8(16))
	JA(LabelRef("literal"))
	l.findSource(copied(1), "literal")
	CMPL(l.offset.As32(), l.length.As32())
	JB(LabelRef("literal"))

	first, second, fresh, bits := l.t, l.offset, l.from, GP64()
	MOVQ(at(l.from, 0), first)
	MOVQ(at(l.from, 8), second)
	MOVQ(at(l.s, 1), fresh)
	LEAL(at(literal, 1), bits.As32())
	SHLL(U8(3), bits.As32())
	XORQ(first, fresh)
	BZHIQ(bits, fresh, fresh)
	XORQ(fresh, first)
	MOVQ(first, at(l.d, 0))
	MOVQ(second, at(l.d, 8))
	ADDQ(l.length, l.d)
	l.passCopy(copied)
	l.next()
}

// passCopy moves on to the element after a copy. Both candidates for the next tag are loaded,
// so that it does not wait for this one's length.
func (l *loop) passCopy(copied func(disp int) Mem) {
	LEAQ(copied(3), l.from)
	MOVBLZX(copied(2), l.t.As32())
	TESTB(U8(2), l.tag.As8())
	MOVBLZX(copied(3), l.tag.As32())
	LEAQ(copied(2), l.s)
	CMOVQNE(l.from, l.s)
	CMOVLEQ(l.t.As32(), l.tag.As32())
}

func (l *loop) literal() {
	Label("literal")
	MOVL(l.u.As32(), l.tag.As32())
	l.move(at(l.s, 1), at(l.d, 0))
	CMPL(l.tag.As32(), U8(16))
	JAE(LabelRef("longLiteral"))
	Label("literalDone")
	LEAQ(atSum(l.d, l.tag, 1), l.d)
	MOVQ(l.tag, l.length)
	MOVBLZX(atSum(l.s, l.tag, 2), l.tag.As32())
	LEAQ(atSum(l.s, l.length, 2), l.s)
	l.next()

	Label("longLiteral")
	CMPL(l.tag.As32(), U8(60))
	JAE(LabelRef("done"))
	for i := 16; i < 64; i += 16 {
		l.move(at(l.s, 1+i), at(l.d, i))
	}
	JMP(LabelRef("literalDone"))
}

// findSource decodes the offset of a copy whose operand is at the given place.
func (l *loop) findSource(operand Mem, outside string) {
	MOVWLZX(operand, l.offset.As32())
	ANDL(l.entry(4), l.offset.As32())
	MOVWLZX(l.entry(2), l.t.As32())
	ADDL(l.t.As32(), l.offset.As32())
	MOVQ(l.d, l.from)
	SUBQ(l.offset, l.from)
	CMPQ(l.from, l.dst)
	JB(LabelRef(outside))
}

// copy gives the two usual kinds of copy one path, since which comes next is hard to predict.
func (l *loop) copy() {
	Label("copy")
	MOVBLZX(l.entry(0), l.length.As32())
	l.findSource(at(l.s, 1), "done")
	CMPL(l.offset.As32(), l.length.As32())
	JB(LabelRef("overlap"))
	CMPL(l.length.As32(), U8(16))
	JA(LabelRef("longCopy"))
	l.move(at(l.from, 0), at(l.d, 0))
	Label("copyDone")
	ADDQ(l.length, l.d)
	l.passCopy(func(disp int) Mem { return at(l.s, disp) })
	l.next()
}

func (l *loop) rareCopies(patterns Mem) {
	Label("overlap")
	CMPL(l.offset.As32(), U8(16))
	JB(LabelRef("pattern"))
	Label("longCopy")
	for i := 0; i < 64; i += 16 {
		l.move(at(l.from, i), at(l.d, i))
	}
	JMP(LabelRef("copyDone"))

	// A copy that overlaps itself within one vector repeats a pattern.
	Label("pattern")
	TESTL(l.offset.As32(), l.offset.As32())
	JZ(LabelRef("farCopy"))
	VMOVQ(at(l.from, 0), l.x) // no more than needed, which may be just what was stored last
	CMPL(l.offset.As32(), U8(8))
	JBE(LabelRef("spread"))
	VMOVDQU(at(l.from, 0), l.x)
	Label("spread")
	LEAQ(patterns, l.t)
	SHLL(U8(5), l.offset.As32())
	VPSHUFB(atSum(l.t, l.offset, 0), l.x, l.x)
	MOVQ(atSum(l.t, l.offset, 16), l.offset)
	XORL(l.t.As32(), l.t.As32())
	Label("repeat")
	VMOVDQU(l.x, atSum(l.d, l.t, 0))
	ADDQ(l.offset, l.t)
	CMPQ(l.t, l.length)
	JB(LabelRef("repeat"))
	JMP(LabelRef("copyDone"))

	// Some encoders reach back over 64 KiB, with a four-byte offset.
	Label("farCopy")
	MOVL(l.tag.As32(), l.t.As32())
	ANDL(U8(3), l.t.As32())
	CMPL(l.t.As32(), U8(3))
	JNE(LabelRef("done"))
	MOVL(at(l.s, 1), l.offset.As32())
	CMPQ(l.offset, U8(16))
	JB(LabelRef("done"))
	SUBQ(l.offset, l.from)
	CMPQ(l.from, l.dst)
	JL(LabelRef("done"))
	ADDQ(U8(2), l.s) // and the three of a two-byte offset
	JMP(LabelRef("longCopy"))
}
