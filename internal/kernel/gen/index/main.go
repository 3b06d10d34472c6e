// Command index writes the four-byte probe of the substring search.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!purego")
	TEXT("indexProbeAVX2", NOSPLIT, "func(haystack, needle *byte, places *[4]int, blocks int) (skipped int, found uint64)")
	arg := func(name string) reg.Register { return Load(Param(name), GP64()) }
	haystack, needle, places, blocks := arg("haystack"), arg("needle"), arg("places"), arg("blocks")
	var starts [4]reg.GPVirtual
	var wanted [4]reg.VecVirtual
	for p := range starts {
		starts[p], wanted[p] = GP64(), YMM()
		MOVQ(Mem{Base: places, Disp: 8 * p}, starts[p])
		VPBROADCASTB(Mem{Base: needle, Index: starts[p], Scale: 1}, wanted[p])
		ADDQ(haystack, starts[p])
	}
	at, found := GP64(), GP64()
	XORL(at.As32(), at.As32())
	XORL(found.As32(), found.As32())

	Label("block")
	var halves [2]reg.VecVirtual
	for i := range halves {
		for p, start := range starts {
			equal := YMM()
			VPCMPEQB(Mem{Base: start, Index: at, Scale: 1, Disp: 32 * i}, wanted[p], equal)
			if p > 0 {
				VPAND(halves[i], equal, equal)
			}
			halves[i] = equal
		}
	}
	either := YMM()
	VPOR(halves[0], halves[1], either)
	VPTEST(either, either)
	JNZ(LabelRef("found"))
	ADDQ(U8(64), at)
	DECQ(blocks)
	JNZ(LabelRef("block"))
	JMP(LabelRef("done"))

	Label("found")
	upper := GP64()
	VPMOVMSKB(halves[0], found.As32())
	VPMOVMSKB(halves[1], upper.As32())
	SHLQ(U8(32), upper)
	ORQ(upper, found)

	Label("done")
	Store(at, Return("skipped"))
	Store(found, Return("found"))
	VZEROUPPER()
	RET()
	Generate()
}
