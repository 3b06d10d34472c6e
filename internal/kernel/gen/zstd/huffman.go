package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:staticcheck // avo is meant to read like assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:staticcheck // likewise
	"github.com/mmcloughlin/avo/reg"
)

const symbolsAt = 1 << 11 // in a huffmanCode, after the lengths

func huffmanLoop() {
	TEXT("huffmanLoop", NOSPLIT, "func(h *struct{}, dst *byte, quarter int, frame *byte, pos *[4]int, rounds, shift int)")
	code, shift, dst, quarter := arg("h"), arg("shift"), arg("dst"), arg("quarter")
	secondHalf, row, t := GP64(), GP64(), GP64()
	LEAQ(Mem{Base: dst, Index: quarter, Scale: 2}, secondHalf)
	outputs := [4]Mem{at(dst, 0), sum(dst, quarter, 0), at(secondHalf, 0), sum(secondHalf, quarter, 0)}

	// A stream is the address, in bits, of its next bit, and a word with that bit at the top.
	var next, word [4]reg.GPVirtual
	refill := func(i int) {
		MOVQ(next[i], t)
		SHRQ(U8(3), t)
		MOVQ(at(t, -7), word[i])
		MOVL(next[i].As32(), t.As32())
		NOTL(t.As32())
		ANDL(U8(7), t.As32())
		SHLXQ(t, word[i], word[i])
	}
	origin := func() {
		Load(Param("pos"), row)
		Load(Param("frame"), t)
		SHLQ(U8(3), t)
		DECQ(t)
	}
	for i := range next {
		next[i], word[i] = GP64(), GP64()
		origin()
		MOVQ(at(row, 8*i), next[i])
		ADDQ(t, next[i])
		refill(i)
	}

	Label("round")
	var symbols [4]reg.VecVirtual
	for i := range symbols {
		symbols[i] = XMM()
		VPXOR(symbols[i], symbols[i], symbols[i])
	}
	for n := range 4 {
		for i := range next {
			SHRXQ(shift, word[i], row)
			if n == 0 { // The old word has bits for a fifth symbol, whose lookup hides the refill.
				refill(i)
			}
			MOVBLZX(sum(code, row, 0), t.As32())
			SHLXQ(t, word[i], word[i])
			SUBQ(t, next[i])
			VPINSRB(U8(n), sum(code, row, symbolsAt), symbols[i], symbols[i])
		}
	}
	for i, output := range outputs {
		VMOVD(symbols[i], output)
	}
	ADDQ(U8(4), dst)
	ADDQ(U8(4), secondHalf)
	DECQ(slot("rounds"))
	JNZ(LabelRef("round"))

	origin()
	for i := range next {
		SUBQ(t, next[i])
		MOVQ(next[i], at(row, 8*i))
	}
	RET()
}
