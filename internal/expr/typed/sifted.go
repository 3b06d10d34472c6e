package typed

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column/sieve"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// sifted is true of the integers, dates or ticks in a sieve, and may be true of any other. So only a hint can use it.
type sifted struct{ *sieve.Sieve }

func sieveFunction(s *sieve.Sieve) function {
	return function{params: takes(vector.Exact), bind: func(_ site, args []*Node) *Node { return test(args[0], sifted{s}, false) }}
}

func (s sifted) filter(_ *vector.Scratch, v *vector.Vector, keep []uint64, not bool) {
	if v.Ints != nil && !not {
		sieve.Sift(s.Sieve, keep, v.Ints)
	}
}

func (s sifted) filterArray(arr arrow.Array, keep []uint64, not bool) bool {
	if id := arr.DataType().ID(); not || id != arrow.INT32 && id != arrow.DATE32 {
		return false
	}
	sieve.Sift(s.Sieve, keep, vector.Raw[int32](arr))
	return true
}

func (s sifted) outcomes(sp *span) (in, out bool) {
	return s.PassesAny(sp.lo.Exact.Clamp(), sp.hi.Exact.Clamp()), true
}
