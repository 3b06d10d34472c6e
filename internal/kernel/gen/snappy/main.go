// Command snappy generates the inner loop of the Snappy decoder. snappyStepsPortable is the same in Go.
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

// A loop holds the registers. Between steps, tag is the byte at s.
type loop struct {
	first, d, s, steps                           reg.GPVirtual
	table, tag, operand, length, offset, from, t reg.GPVirtual
	last                                         reg.GPVirtual // a literal's length, less one
	x                                            reg.VecVirtual
}

func main() {
	ConstraintExpr("!purego")
	tags, patterns := copyTable(), shared.PatternTable()
	TEXT("snappyStepsAVX2", NOSPLIT, "func(first, d, s *byte, steps int) (nextD, nextS *byte, left int)")
	Pragma("noescape")
	arg := func(name string) reg.GPVirtual { r := GP64(); Load(Param(name), r); return r }
	l := loop{
		first: arg("first"), d: arg("d"), s: arg("s"), steps: arg("steps"), x: YMM(),
		table: GP64(), tag: GP64(), operand: GP64(), length: GP64(), offset: GP64(), from: GP64(), t: GP64(), last: GP64(),
	}
	LEAQ(tags, l.table)
	MOVBLZX(at(l.s, 0), l.tag.As32())

	Label("step")
	TESTB(U8(3), l.tag.As8())
	JNE(LabelRef("copy"))
	l.pair()
	l.copy()
	l.literal()
	l.repeatingPair()
	l.rareCopies(patterns)

	Label("done")
	Store(l.d, Return("nextD"))
	Store(l.s, Return("nextS"))
	Store(l.steps, Return("left"))
	VZEROUPPER()
	RET()
	Generate()
}

// entry is a field of the tag's row in the copy table.
func (l *loop) entry(disp int) Mem { return Mem{Base: l.table, Index: l.tag, Scale: 8, Disp: disp} }

func (l *loop) move(from, to Mem) {
	VMOVDQU(from, l.x.AsX())
	VMOVDQU(l.x.AsX(), to)
}

// next counts a step, and falls through if the next is a copy.
func (l *loop) next() {
	DECQ(l.steps)
	JZ(LabelRef("done"))
	TESTB(U8(3), l.tag.As8())
	JEQ(LabelRef("pair"))
}

// pair decodes a literal of up to 8 bytes and the copy after it as one, if they make at most 16.
// That is what a value of fixed width mostly becomes: the bytes that are new, then those seen
// before. It stores whole words, which a later pair can load before they reach the cache.
func (l *loop) pair() {
	Label("pair")
	SHRL(U8(2), l.tag.As32())
	MOVL(l.tag.As32(), l.last.As32())
	CMPL(l.tag.As32(), U8(8))
	JAE(LabelRef("literal"))
	MOVL(atSum(l.s, l.tag, 3), l.operand.As32())
	MOVBLZX(atSum(l.s, l.tag, 2), l.tag.As32())
	l.findSource("literal")
	LEAL(atSum(l.length, l.last, 1), l.length.As32())
	CMPL(l.offset.As32(), l.length.As32())
	JB(LabelRef("repeatingPair"))
	CMPL(l.length.As32(), U8(16))
	JA(LabelRef("literal"))
	MOVQ(at(l.from, 8), l.offset)
	MOVQ(l.merge(), at(l.d, 0))
	MOVQ(l.offset, at(l.d, 8))
	ADDQ(l.length, l.d)

	// Each pair waits for the next tag, so both candidates for it are loaded at once.
	after := func(disp int) Mem { return atSum(l.s, l.last, disp) }
	LEAQ(after(5), l.from)
	MOVBLZX(after(4), l.t.As32())
	TESTB(U8(2), l.tag.As8())
	MOVBLZX(after(5), l.tag.As32())
	LEAQ(after(4), l.s)
	CMOVQNE(l.from, l.s)
	CMOVLEQ(l.t.As32(), l.tag.As32())
	l.next()
}

// merge returns the first word of a pair: its literal, and then bytes of its copy.
func (l *loop) merge() reg.Register {
	earlier, fresh := l.from, GP64()
	MOVQ(at(l.from, 0), earlier)
	MOVQ(at(l.s, 1), fresh)
	LEAL(at(l.last, 1), l.t.As32())
	SHLL(U8(3), l.t.As32())
	XORQ(earlier, fresh)
	BZHIQ(l.t, fresh, fresh)
	XORQ(earlier, fresh)
	return fresh
}

// repeatingPair takes a pair whose literal starts a pattern, as a run of equal values does.
func (l *loop) repeatingPair() {
	Label("repeatingPair")
	CMPL(l.offset.As32(), U8(8))
	JA(LabelRef("literal"))
	CMPL(l.offset.As32(), l.last.As32())
	JBE(LabelRef("literal"))
	CMPL(l.length.As32(), U8(64))
	JA(LabelRef("literal"))
	VMOVQ(l.merge(), l.x.AsX())
	LEAQ(atSum(l.s, l.last, 2), l.s)
	JMP(LabelRef("spread"))
}

func (l *loop) literal() {
	Label("literal")
	l.move(at(l.s, 1), at(l.d, 0))
	CMPL(l.last.As32(), U8(16))
	JAE(LabelRef("longLiteral"))
	Label("literalDone")
	MOVBLZX(atSum(l.s, l.last, 2), l.tag.As32())
	LEAQ(atSum(l.d, l.last, 1), l.d)
	LEAQ(atSum(l.s, l.last, 2), l.s)
	l.next()
	JMP(LabelRef("copy"))

	Label("longLiteral")
	CMPL(l.last.As32(), U8(60))
	JAE(LabelRef("done"))
	for i := 16; i < 64; i += 16 {
		l.move(at(l.s, 1+i), at(l.d, i))
	}
	JMP(LabelRef("literalDone"))
}

// findSource decodes the copy that has tag and operand, as if it were to d.
func (l *loop) findSource(outside string) {
	MOVBLZX(l.entry(0), l.length.As32())
	MOVL(l.entry(4), l.offset.As32())
	ANDL(l.operand.As32(), l.offset.As32())
	MOVWLZX(l.entry(2), l.t.As32())
	ADDL(l.t.As32(), l.offset.As32())
	MOVQ(l.d, l.from)
	SUBQ(l.offset, l.from)
	CMPQ(l.from, l.first)
	JB(LabelRef(outside))
}

// copy gives the two usual kinds of copy one path, since which comes next is hard to predict.
func (l *loop) copy() {
	Label("copy")
	MOVL(at(l.s, 1), l.operand.As32())
	l.findSource("done")
	CMPL(l.offset.As32(), l.length.As32())
	JB(LabelRef("overlap"))
	CMPL(l.length.As32(), U8(16))
	JA(LabelRef("longCopy"))
	l.move(at(l.from, 0), at(l.d, 0))
	Label("copyDone")
	ADDQ(l.length, l.d)
	ANDL(U8(3), l.tag.As32())
	LEAQ(atSum(l.s, l.tag, 1), l.s)
	SHLL(U8(3), l.tag.As32())
	SHRXL(l.tag.As32(), l.operand.As32(), l.t.As32()) // the next tag came with the operand
	MOVBLZX(l.t.As8(), l.tag.As32())
	l.next()
	JMP(LabelRef("copy"))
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
	VMOVQ(at(l.from, 0), l.x.AsX()) // no more than needed, which may be just what was stored last
	CMPL(l.offset.As32(), U8(8))
	JBE(LabelRef("spread"))
	VMOVDQU(at(l.from, 0), l.x.AsX())
	Label("spread")
	LEAQ(patterns, l.t)
	SHLL(U8(5), l.offset.As32())
	VPSHUFB(atSum(l.t, l.offset, 0), l.x.AsX(), l.x.AsX())
	MOVQ(atSum(l.t, l.offset, 16), l.offset)
	XORL(l.t.As32(), l.t.As32())
	CMPL(l.offset.As32(), U8(16))
	JNE(LabelRef("repeat"))
	VINSERTI128(U8(1), l.x.AsX(), l.x, l.x) // the pattern divides a vector, so no branch need ask for the length
	VMOVDQU(l.x, at(l.d, 0))
	VMOVDQU(l.x, at(l.d, 32))
	JMP(LabelRef("copyDone"))
	Label("repeat")
	VMOVDQU(l.x.AsX(), atSum(l.d, l.t, 0))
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
	CMPL(l.operand.As32(), U8(16))
	JB(LabelRef("done"))
	SUBQ(l.operand, l.from)
	CMPQ(l.from, l.first)
	JL(LabelRef("done"))
	ADDQ(U8(2), l.s) // the rest of it passes for a copy with a two-byte offset
	MOVL(at(l.s, 1), l.operand.As32())
	MOVL(U32(2), l.tag.As32())
	JMP(LabelRef("longCopy"))
}
