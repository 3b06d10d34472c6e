package typed

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// A predicate is a fixed set of values of one type. NaN is in none.
type predicate interface {
	// filter clears the bits of keep whose values are not in the set or, if not is set, that are.
	// keep has no bit set for a null.
	filter(s *vector.Scratch, v *vector.Vector, keep []uint64, not bool)
	// filterArray is filter without loading the array, for the types where that is faster.
	filterArray(arr arrow.Array, keep []uint64, not bool) (done bool)
	// outcomes reports whether a value between the bounds of a span can be in the set, and out of it.
	// When in doubt it says yes.
	outcomes(sp *span) (in, out bool)
}

// A valueRange is the values from lo to hi, both included.
type valueRange struct {
	family vector.Family
	lo, hi vector.Value
	// Text has no greatest value, and none just before another.
	noHi, hiExcluded bool
}

func everyValue(f vector.Family) *valueRange {
	r := &valueRange{family: f}
	switch {
	case f == vector.Float:
		r.lo.Float, r.hi.Float = math.Inf(-1), math.Inf(1)
	case f.Is(vector.Bytes):
		r.noHi = true
	default:
		r.lo.Exact, r.hi.Exact = vector.Lowest, vector.Highest
	}
	return r
}

func (r *valueRange) excludeLo() {
	switch {
	case r.family.Is(vector.Bytes):
		r.lo.Text += "\x00"
	case r.family != vector.Float:
		r.lo.Exact = r.lo.Exact.Plus(1)
	case math.IsInf(r.lo.Float, 1):
		r.hi.Float = 0 // empty
	default:
		r.lo.Float = math.Nextafter(r.lo.Float, math.Inf(1))
	}
}

func (r *valueRange) excludeHi() {
	switch {
	case r.family.Is(vector.Bytes):
		r.hiExcluded = true
	case r.family != vector.Float:
		r.hi.Exact = r.hi.Exact.Plus(-1)
	case math.IsInf(r.hi.Float, -1):
		r.lo.Float = 0 // empty
	default:
		r.hi.Float = math.Nextafter(r.hi.Float, math.Inf(-1))
	}
}

func (r *valueRange) intersect(other *valueRange) {
	if vector.Compare(other.lo, r.lo) > 0 {
		r.lo = other.lo
	}
	if !other.noHi && r.reaches(other.hi) {
		r.hi, r.noHi, r.hiExcluded = other.hi, false, other.hiExcluded
	}
}

// reaches reports whether v is not past the upper end.
func (r *valueRange) reaches(v vector.Value) bool {
	return r.noHi || vector.Compare(v, r.hi) < 1-int(vector.Bit(r.hiExcluded))
}

func (r *valueRange) has(v vector.Value) bool { return vector.Compare(r.lo, v) <= 0 && r.reaches(v) }

func (r *valueRange) outcomes(sp *span) (in, out bool) {
	in = r.reaches(r.lo) && r.reaches(sp.lo) && (sp.noHi || vector.Compare(r.lo, sp.hi) <= 0)
	return in, !r.has(sp.lo) || !r.noHi && (sp.noHi || !r.reaches(sp.hi))
}

func (r *valueRange) filter(_ *vector.Scratch, v *vector.Vector, keep []uint64, not bool) {
	switch {
	case v.Ints != nil:
		if lo, hi, some := r.within(intType, keep, not); some {
			kernel.Between64(keep, column.Cast[uint64](v.Ints), lo[0], hi[0], not)
		}
	case v.Floats != nil:
		kernel.BetweenFloat64(keep, v.Floats, r.lo.Float, r.hi.Float, not)
	case v.Offsets != nil:
		lo, hi := r.lo.Text, r.hi.Text
		vector.Keep(keep, func(i int) bool {
			s := v.Text(i)
			return (s >= lo && (r.noHi || s < hi || !r.hiExcluded && s == hi)) != not
		})
	default:
		vector.Keep(keep, func(i int) bool { return r.has(v.Value(i)) != not })
	}
}

// within cuts the range to what a type can store. If nothing is left it settles keep.
func (r *valueRange) within(t arrow.DataType, keep []uint64, not bool) (lo, hi vector.Int256, some bool) {
	lo, hi = vector.Storage(t)
	if lo.Compare(r.lo.Exact) < 0 {
		lo = r.lo.Exact
	}
	if hi.Compare(r.hi.Exact) > 0 {
		hi = r.hi.Exact
	}
	some = lo.Compare(hi) <= 0
	if !some && !not {
		clear(keep)
	}
	return lo, hi, some
}

func (r *valueRange) filterArray(arr arrow.Array, keep []uint64, not bool) bool {
	t := arr.DataType()
	if t.ID() == arrow.FLOAT32 {
		lo, hi := float32(r.lo.Float), float32(r.hi.Float)
		if float64(lo) < r.lo.Float {
			lo = math.Nextafter32(lo, float32(math.Inf(1)))
		}
		if float64(hi) > r.hi.Float {
			hi = math.Nextafter32(hi, float32(math.Inf(-1)))
		}
		kernel.BetweenFloat32(keep, vector.Raw[float32](arr), lo, hi, not)
		return true
	}
	if !vector.FamilyOf(t).Is(vector.Exact) || vector.BitWidth(t) < 32 || vector.BitWidth(t) > 128 {
		return false
	}
	switch lo, hi, some := r.within(t, keep, not); {
	case !some:
	case vector.BitWidth(t) == 32:
		kernel.Between32(keep, vector.Raw[uint32](arr), uint32(lo[0]), uint32(hi[0]), not)
	case vector.BitWidth(t) == 64:
		kernel.Between64(keep, vector.Raw[uint64](arr), lo[0], hi[0], not)
	default:
		kernel.Between128(keep, vector.Raw[[2]uint64](arr), [2]uint64(lo[:2]), [2]uint64(hi[:2]), not)
	}
	return true
}
