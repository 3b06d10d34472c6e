// Command zstd generates the inner loops of the Zstandard decoder. They are declared, with their
// real types, in internal/zstd.
package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:staticcheck // avo is meant to read like assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:staticcheck // likewise
	"github.com/mmcloughlin/avo/reg"
)

func at(base reg.Register, disp int) Mem { return Mem{Base: base, Disp: disp} }

func sum(base, index reg.Register, disp int) Mem {
	return Mem{Base: base, Index: index, Scale: 1, Disp: disp}
}

func arg(name string) reg.GPVirtual {
	r := GP64()
	Load(Param(name), r)
	return r
}

// slot is where an argument lies, for those that get no register.
func slot(name string) Mem {
	basic, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

func main() {
	ConstraintExpr("!purego")
	huffmanLoop()
	sequenceLoop()
	Generate()
}
