package aggregate

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

type counter struct{}

func (counter) words() int { return 1 }

func (counter) update(s slots, groups []uint32, _ []rowkey.Column, _ Place) {
	for _, group := range groups {
		*state[int64](s, group)++
	}
}

func (counter) merge(s slots, groups []uint32, from source) {
	for i, group := range groups {
		*state[int64](s, group) += *stored[int64](&from, i)
	}
}

func finishCount(alloc memory.Allocator, s slots, lo, hi int) (arrow.Array, error) {
	return firstWords(alloc, arrow.PrimitiveTypes.Int64, s, lo, hi), nil
}

type floatSum struct{ in reader }

type floatSumState struct {
	sum float64
	n   int64
}

func (s floatSumState) total() (float64, bool) { return s.sum, s.n > 0 }
func (s floatSumState) mean() (float64, bool)  { return s.sum / float64(s.n), s.n > 0 }

func (*floatSum) words() int { return 2 }

func (a *floatSum) update(s slots, groups []uint32, args []rowkey.Column, _ Place) {
	for i, value := range a.in.floats(&args[0])[:len(groups)] {
		p := state[floatSumState](s, groups[i])
		p.sum += value
		p.n++
	}
}

func (*floatSum) merge(s slots, groups []uint32, from source) {
	for i, group := range groups {
		p, q := state[floatSumState](s, group), stored[floatSumState](&from, i)
		p.sum += q.sum
		p.n += q.n
	}
}

// An exactSum adds integers or decimals in more bits than they can fill, so that only the total
// can overflow, whatever the order of the rows.
type exactSum struct{ in reader }

// An exactState is followed by as many limbs as a value has, which hold high.
// The sum is low + high·2⁶⁴, and high is nearly always 0.
//
// Values of up to 32 bits have no limb. MostRows of them cannot fill low, so only a merge carries,
// and it carries so little that the top of n has room.
type exactState struct{ low, n int64 }

const countBits = 47

func (a *exactSum) limbs() int { return a.in.width / 8 }
func (a *exactSum) words() int { return 2 + a.limbs() }

func (p *exactState) count() int64 { return p.n & (1<<countBits - 1) }

func (p *exactState) high(limbs int) []uint64 {
	if limbs == 0 {
		return nil
	}
	return unsafe.Slice((*uint64)(unsafe.Add(unsafe.Pointer(p), unsafe.Sizeof(*p))), limbs)
}

// add adds value to low, and returns what that carries into high.
func (p *exactState) add(value int64) int64 {
	sum := p.low + value
	wrapped := (sum^p.low)&(sum^value) < 0
	p.low = sum
	if wrapped {
		return value>>63 | 1
	}
	return 0
}

// addSum adds the sum of some values, but does not count them.
func (p *exactState) addSum(sum int64, limbs int) {
	if carry := p.add(sum); carry != 0 {
		addLimbs(p.high(limbs), uint64(carry))
	}
}

// addLimbs adds a two's complement number to one that is at least as long.
func addLimbs(dst []uint64, value ...uint64) {
	var carry uint64
	for i := range dst {
		limb := uint64(int64(value[len(value)-1]) >> 63)
		if i < len(value) {
			limb = value[i]
		}
		dst[i], carry = bits.Add64(dst[i], limb, carry)
	}
}

func (a *exactSum) update(s slots, groups []uint32, args []rowkey.Column, _ Place) {
	a.add(s, groups, a.in.raw(&args[0]))
}

func (a *exactSum) add(s slots, groups []uint32, raw []byte) {
	switch a.in.width {
	case 16:
		sumDecimals(s, groups, raw)
	case 32:
		for i, value := range column.Cast[[4]uint64](raw) {
			state[exactState](s, groups[i]).addWide(value[:])
		}
	default:
		byInteger(&a.in, sumNarrow[int8], sumNarrow[int16], sumNarrow[int32], sumWords[int64],
			sumNarrow[uint8], sumNarrow[uint16], sumNarrow[uint32], sumWords[uint64])(s, groups, raw)
	}
}

func sumNarrow[T integer](s slots, groups []uint32, raw []byte) {
	for i, value := range column.Cast[T](raw)[:len(groups)] {
		p := state[exactState](s, groups[i])
		p.low += int64(value)
		p.n++
	}
}

func sumWords[T int64 | uint64](s slots, groups []uint32, raw []byte) {
	for i, value := range column.Cast[T](raw)[:len(groups)] {
		p := state[exactState](s, groups[i])
		p.n++
		if carry := p.add(int64(value)); carry != 0 {
			p.high(1)[0] += uint64(carry)
		}
		if ^T(0) > 0 && int64(value) < 0 { // a uint64 that int64 takes for 2⁶⁴ less
			p.high(1)[0]++
		}
	}
}

func sumDecimals(s slots, groups []uint32, raw []byte) {
	values := column.Cast[[2]uint64](raw)[:len(groups)]
	for i := 0; i < len(groups); i++ {
		// The inner loop makes no call, so that it keeps everything in registers.
		for ; i < len(groups); i++ {
			p, value := state[exactState](s, groups[i]), int64(values[i][0])
			sum := p.low + value
			if int64(values[i][1]) != value>>63 || (sum^p.low)&(sum^value) < 0 {
				break
			}
			p.low = sum
			p.n++
		}
		if i < len(groups) {
			state[exactState](s, groups[i]).addWide(values[i][:])
		}
	}
}

func (p *exactState) addWide(value []uint64) {
	high := p.high(len(value))
	addLimbs(high, value[1:]...)
	addLimbs(high, uint64(p.add(int64(value[0])))+value[0]>>63)
	p.n++
}

func (a *exactSum) merge(s slots, groups []uint32, from source) {
	limbs := a.limbs()
	for i := 0; i < len(groups); i++ {
		if from.picks == nil && limbs <= 2 {
			i += mergeSmall(s, groups[i:], slots{unsafe.Pointer(stored[exactState](&from, i)), 8 * uintptr(from.stride)}, limbs)
			if i == len(groups) {
				return
			}
		}
		p, q := state[exactState](s, groups[i]), stored[exactState](&from, i)
		p.n += q.n
		if carry := p.add(q.low); limbs == 0 {
			p.n += carry << countBits
		} else if carry != 0 || !q.small(limbs) {
			addLimbs(p.high(limbs), q.high(limbs)...)
			addLimbs(p.high(limbs), uint64(carry))
		}
	}
}

// mergeSmall merges states of up to two limbs, until one needs those. It returns how many it merged.
func mergeSmall(s slots, groups []uint32, from slots, limbs int) int {
	for i, group := range groups {
		p, q := state[exactState](s, group), state[exactState](from, uint32(i))
		sum := p.low + q.low
		if (sum^p.low)&(sum^q.low) < 0 || limbs > 0 && q.limb(0)|q.limb(limbs-1) != 0 {
			return i
		}
		p.low, p.n = sum, p.n+q.n
	}
	return len(groups)
}

func (p *exactState) limb(i int) uint64 {
	return *(*uint64)(unsafe.Add(unsafe.Pointer(p), int(unsafe.Sizeof(*p))+8*i))
}

// allSmall reports whether each of the groups [lo, hi) has values, and a sum that is in low and is no less than least.
func (a *exactSum) allSmall(s slots, lo, hi int, least int64) bool {
	limbs := a.limbs()
	for group := lo; group < hi && limbs <= 2; group++ {
		p := state[exactState](s, uint32(group))
		if uint64(p.n-1) >= 1<<countBits-1 || p.low < least || limbs > 0 && p.limb(0)|p.limb(limbs-1) != 0 {
			return false
		}
	}
	return limbs <= 2
}

// small reports whether low is the sum.
func (p *exactState) small(limbs int) bool {
	set := uint64(p.n >> countBits)
	for _, limb := range p.high(limbs) {
		set |= limb
	}
	return set == 0
}

func (p *exactState) big(limbs int) *big.Int {
	sum := big.NewInt(p.n >> countBits)
	if limbs > 0 {
		sum = bigOf(p.high(limbs))
	}
	return sum.Lsh(sum, 64).Add(sum, big.NewInt(p.low))
}

func (a *exactSum) finishMean(alloc memory.Allocator, s slots, lo, hi int) (arrow.Array, error) {
	return results(alloc, arrow.PrimitiveTypes.Float64, lo, hi, func(group uint32) (float64, bool) {
		p := state[exactState](s, group)
		sum := float64(p.low)
		if !p.small(a.limbs()) {
			sum, _ = p.big(a.limbs()).Float64()
		}
		return sum / (float64(p.count()) * a.in.unit), p.count() > 0
	}), nil
}

func (a *exactSum) finishSum(t arrow.DataType) finisher {
	switch t := t.(type) {
	case *arrow.Decimal128Type:
		return finishExact(a, t, math.MinInt64, decimal128.FromI64, belowDigits(t.Precision), decimal128.FromBigInt)
	case *arrow.Decimal256Type:
		return finishExact(a, t, math.MinInt64, decimal256.FromI64, belowDigits(t.Precision), decimal256.FromBigInt)
	case *arrow.Uint64Type:
		return finishExact(a, t, 0, func(v int64) uint64 { return uint64(v) }, (*big.Int).IsUint64, (*big.Int).Uint64)
	}
	return finishExact(a, t, math.MinInt64, func(v int64) int64 { return v }, (*big.Int).IsInt64, (*big.Int).Int64)
}

func belowDigits(digits int32) func(*big.Int) bool {
	limit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil)
	return func(n *big.Int) bool { return n.CmpAbs(limit) < 0 }
}

// finishExact makes sums of type t. A small sum of at least the least always fits.
func finishExact[T any](a *exactSum, t arrow.DataType, least int64, fromSmall func(int64) T, fits func(*big.Int) bool, fromBig func(*big.Int) T) finisher {
	return func(alloc memory.Allocator, s slots, lo, hi int) (arrow.Array, error) {
		if a.allSmall(s, lo, hi, least) {
			return firstWords(alloc, t, s, lo, hi), nil
		}
		overflow := false
		arr := results(alloc, t, lo, hi, func(group uint32) (none T, _ bool) {
			p := state[exactState](s, group)
			if p.small(a.limbs()) && p.low >= least {
				return fromSmall(p.low), p.count() > 0
			}
			if sum := p.big(a.limbs()); fits(sum) {
				return fromBig(sum), true
			}
			overflow = true
			return none, false
		})
		if overflow {
			arr.Release()
			return nil, fmt.Errorf("%w: a sum does not fit in %s; cast its values to a wider decimal or to DOUBLE", expr.ErrOverflow, cell.TypeName(t))
		}
		return arr, nil
	}
}
