package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:staticcheck // avo is meant to read like assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:staticcheck // likewise
	"github.com/mmcloughlin/avo/reg"

	"github.com/dsscan/dsscan/internal/kernel/gen/shared"
)

// The layout of sequenceCodes, and of a state in one of its tables.
const (
	literalLength, offset, matchLength = 0, 1, 2
	tableSize                          = 8 << 9
	recentAt                           = 3 * tableSize

	nextBits, valueBits, value = 0, 1, 4
)

// sequencer has the loop's registers, which are all that there are, and its limits, on the stack.
type sequencer struct {
	codes          reg.GPVirtual
	states, recent [3]reg.GPVirtual
	in, word       reg.GPVirtual // word is the eight bytes at in
	unread         reg.GPVirtual // its low byte counts the low bits of word that are still to be read
	out, literals  reg.GPVirtual
	a, b, t        reg.GPVirtual // scratch; mostly the literal length, the match length, and anything

	outStart, outEnd, literalsEnd, patterns, lastUnread Mem
}

func sequenceLoop() {
	patterns := shared.PatternTable()
	TEXT("sequenceLoop", NOSPLIT, "func(c *struct{}, states *[3]int, dst []byte, done int, literals []byte, "+
		"frame *byte, pos, count, window, longFrom int) (nextDone, used, nextPos int)")
	s := enter(patterns)

	Label("sequence")
	s.refill()
	s.shortSequence()
	Label("copied")
	CMPQ(s.out, s.outEnd)
	JA(LabelRef("invalid"))
	CMPQ(s.literals, s.literalsEnd)
	JA(LabelRef("invalid"))
	DECQ(slot("count"))
	JNZ(LabelRef("sequence"))
	s.leave()
	Label("near")
	s.shortLiterals()
	JMP(LabelRef("match"))
	s.longSequence()
	s.anyMatch()
}

func enter(patterns Mem) *sequencer {
	s := &sequencer{
		in: GP64(), unread: GP64(), word: GP64(), out: GP64(), literals: GP64(), a: GP64(), b: GP64(), t: GP64(),
		outStart: AllocLocal(8), outEnd: AllocLocal(8), literalsEnd: AllocLocal(8), patterns: AllocLocal(8),
		lastUnread: AllocLocal(8),
	}
	LEAQ(patterns, s.t)
	MOVQ(s.t, s.patterns)
	s.codes = arg("c")
	Load(Param("states"), s.t)
	for i := range 3 {
		s.states[i], s.recent[i] = GP64(), GP64()
		MOVQ(at(s.t, 8*i), s.states[i])
		MOVQ(at(s.codes, recentAt+8*i), s.recent[i])
	}
	span := func(name string, start reg.GPVirtual, end Mem) {
		Load(Param(name).Base(), start)
		Load(Param(name).Len(), s.t)
		ADDQ(start, s.t)
		MOVQ(s.t, end)
	}
	span("literals", s.literals, s.literalsEnd)
	span("dst", s.out, s.outEnd)
	MOVQ(s.out, s.outStart)
	ADDQ(slot("done"), s.out)
	Load(Param("pos"), s.unread)
	MOVQ(s.unread, s.in)
	SHRQ(U8(3), s.in)
	ADDQ(slot("frame"), s.in)
	ANDL(U8(7), s.unread.As32())
	return s
}

func (s *sequencer) leave() {
	MOVBLZX(s.lastUnread, s.unread.As32())
	for i, r := range s.recent {
		MOVQ(r, at(s.codes, recentAt+8*i))
	}
	SUBQ(slot("frame"), s.in)
	LEAQ(Mem{Base: s.unread, Index: s.in, Scale: 8}, s.in)
	Label("return")
	SUBQ(s.outStart, s.out)
	SUBQ(Load(Param("literals").Base(), s.t), s.literals)
	Store(s.out, Return("nextDone"))
	Store(s.literals, Return("used"))
	Store(s.in, Return("nextPos"))
	VZEROUPPER()
	RET()
	Label("invalid")
	XORL(s.in.As32(), s.in.As32())
	JMP(LabelRef("return"))
}

func (s *sequencer) state(field, part int) Mem {
	return Mem{Base: s.codes, Index: s.states[field], Scale: 8, Disp: field*tableSize + part}
}

// refill leaves 56 to 63 bits unread. That is enough for an offset (28) and the next states (26).
func (s *sequencer) refill() {
	MOVBLZX(s.unread.As8(), s.t.As32())
	SHRL(U8(3), s.t.As32())
	LEAQ(sum(s.in, s.t, -7), s.in)
	ORL(U8(56), s.unread.As32())
	CMPQ(s.in, slot("frame"))
	JB(LabelRef("invalid"))
	MOVQ(at(s.in, 0), s.word)
}

// readValue reads a field's extra bits, and adds them to its state's value.
func (s *sequencer) readValue(field int, to reg.GPVirtual) {
	MOVBLZX(s.state(field, valueBits), s.t.As32())
	SUBL(s.t.As32(), s.unread.As32())
	SHRXQ(s.unread, s.word, to)
	BZHIL(s.t.As32(), to.As32(), to.As32())
	ADDL(s.state(field, value), to.As32())
}

// nextStates comes before the copying, so that it goes on while a wrong branch there is undone.
// The last sequence has no bits for it, hence lastUnread.
func (s *sequencer) nextStates() {
	MOVL(s.unread.As32(), s.lastUnread)
	for _, field := range []int{literalLength, matchLength, offset} {
		state := s.states[field].As32()
		MOVL(s.state(field, nextBits), state) // and next, in the upper half
		SUBL(state, s.unread.As32())
		SHRXQ(s.unread, s.word, s.t)
		BZHIL(state, s.t.As32(), s.t.As32())
		SHRL(U8(16), state)
		ADDL(s.t.As32(), state)
	}
}

// readOffset leaves the offset in recent[0]. It has no branch, since whether a recent offset is
// used again is hard to predict. The rare "last offset less one" comes out as zero, for anyMatch.
func (s *sequencer) readOffset() {
	fresh, choice := s.a.As32(), s.t.As32()
	first, second, third := s.recent[0].As32(), s.recent[1].As32(), s.recent[2].As32()
	s.readValue(offset, s.a)
	// Choices -2, -1 and 0 are the recent offsets. Without literals, each means the one after.
	MOVL(fresh, choice)
	CMPL(s.state(literalLength, value), U8(1))
	ADCL(U8(0), choice)
	CMOVLLE(third, fresh)
	CMPL(choice, I8(-1))
	CMOVLEQ(second, fresh)
	CMOVLLT(first, fresh)
	CMOVLGT(second, third)
	CMOVLGE(first, second)
	MOVL(fresh, first)
}

// matchStart sets t to where the match is copied from, if it is copied to the address to.
func (s *sequencer) matchStart(to Mem) {
	LEAQ(to, s.t)
	SUBQ(s.recent[0], s.t)
	CMPQ(s.t, s.outStart)
	JLT(LabelRef("invalid"))
	CMPQ(s.recent[0], slot("window"))
	JA(LabelRef("invalid"))
}

// shortSequence handles lengths that have no extra bits and take one vector each. The slack takes
// what it writes past the end, so the limits are checked afterwards.
func (s *sequencer) shortSequence() {
	match := YMM()
	s.readOffset()
	MOVL(s.state(literalLength, value), s.a.As32())
	MOVL(s.state(matchLength, value), s.b.As32())
	CMPQ(s.a, slot("longFrom"))
	JAE(LabelRef("long"))
	CMPL(s.b.As32(), U8(32))
	JA(LabelRef("long"))
	s.nextStates()
	LEAL(sum(s.a, s.b, 0), s.t.As32())
	CMPL(s.recent[0].As32(), s.t.As32())
	JB(LabelRef("near"))
	// The match is loaded before the literals are stored. In a column of numbers it is often the
	// last match again, which the processor can then forward from that store.
	s.matchStart(sum(s.out, s.a, 0))
	VMOVDQU(at(s.t, 0), match)
	s.shortLiterals()
	VMOVDQU(match, at(s.out, 0))
	ADDQ(s.b, s.out)
}

func (s *sequencer) shortLiterals() {
	x := XMM()
	VMOVDQU(at(s.literals, 0), x)
	VMOVDQU(x, at(s.out, 0))
	ADDQ(s.a, s.literals)
	ADDQ(s.a, s.out)
}

// copyLoop copies length bytes, so many vectors at a time, and counts them in i.
func copyLoop(label string, vectors int, vector reg.VecVirtual, from, to, length, i reg.GPVirtual) {
	size := int(vector.Size())
	XORL(i.As32(), i.As32())
	Label(label)
	for n := range vectors {
		VMOVDQU(sum(from, i, n*size), vector)
		VMOVDQU(vector, sum(to, i, n*size))
	}
	ADDQ(U8(vectors*size), i)
	CMPQ(i, length)
	JB(LabelRef(label))
}

// longSequence reads the lengths' extra bits, checks the limits, and copies the literals.
func (s *sequencer) longSequence() {
	Label("long")
	s.readValue(matchLength, s.b)
	s.refill()
	s.readValue(literalLength, s.a)
	s.nextStates()
	LEAQ(sum(s.literals, s.a, 0), s.t)
	CMPQ(s.t, s.literalsEnd)
	JA(LabelRef("invalid"))
	LEAQ(sum(s.out, s.a, 0), s.t)
	ADDQ(s.b, s.t)
	CMPQ(s.t, s.outEnd)
	JA(LabelRef("invalid"))
	copyLoop("longLiterals", 2, YMM(), s.literals, s.out, s.a, s.t)
	ADDQ(s.a, s.literals)
	ADDQ(s.a, s.out)
}

// anyMatch copies a match of length b, which may overlap itself.
func (s *sequencer) anyMatch() {
	distance, length := s.recent[0], s.b
	finish := func() {
		ADDQ(length, s.out)
		JMP(LabelRef("copied"))
	}
	Label("match")
	TESTL(distance.As32(), distance.As32())
	JZ(LabelRef("lessOne"))
	s.matchStart(at(s.out, 0))
	CMPL(distance.As32(), U8(32))
	JB(LabelRef("under32"))
	copyLoop("by32", 1, YMM(), s.t, s.out, length, s.a)
	finish()

	Label("under32")
	CMPL(distance.As32(), U8(16))
	JB(LabelRef("pattern"))
	copyLoop("by16", 1, XMM(), s.t, s.out, length, s.a)
	finish()

	Label("pattern")
	x := XMM()
	VMOVDQU(at(s.t, 0), x)
	IMUL3Q(U8(32), distance, s.t)
	ADDQ(s.patterns, s.t)
	VPSHUFB(at(s.t, 0), x, x)
	XORL(s.a.As32(), s.a.As32())
	Label("repeat")
	VMOVDQU(x, sum(s.out, s.a, 0))
	ADDQ(at(s.t, 16), s.a)
	CMPQ(s.a, length)
	JB(LabelRef("repeat"))
	finish()

	Label("lessOne")
	MOVL(s.recent[1].As32(), distance.As32())
	DECL(distance.As32())
	JNZ(LabelRef("match"))
	JMP(LabelRef("invalid"))
}
