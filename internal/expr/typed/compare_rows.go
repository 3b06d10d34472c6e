package typed

import (
	"cmp"
	"math"
	"math/bits"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/expr/vector"
)

// compareRows compares two sides that both vary.
func (s site) compareRows(r relation, a, b *Node) *Node {
	sign := func(c *call, i int) (int, bool) { return vector.Compare(c.args[0].Value(i), c.args[1].Value(i)), true }
	aligned := false
	switch both := a.family | b.family; {
	case both == vector.Float, both == vector.Bool:
	case both.Is(vector.Bytes):
		sign = func(c *call, i int) (int, bool) { return strings.Compare(c.args[0].Text(i), c.args[1].Text(i)), true }
	case both.Is(vector.Float) && fitsFloat(a) && fitsFloat(b):
		a, b = s.convert(a, floatType), s.convert(b, floatType)
	case both.Is(vector.Float):
		sign = compareMixed(a.Type, b.Type)
	default:
		if x, y := s.align(a, b); x.canFail == a.canFail && y.canFail == b.canFail && !x.fails && !y.fails {
			a, b, aligned = x, y, true
		} else {
			sign = compareMixed(a.Type, b.Type)
		}
	}
	stepA, _ := stepOf(a.Type).Float64()
	stepB, _ := stepOf(b.Type).Float64()
	direct := a.family == vector.Float || stepOf(a.Type).Cmp(stepOf(b.Type)) == 0 && b.family != vector.Float
	n := Node{Type: boolType, args: []*Node{a, b}, monotone: always, run: func(c *call) {
		holds := func(i int) bool {
			order, ordered := sign(c, i)
			return ordered && r.holds(order) || !ordered && r&unordered != 0
		}
		switch x, y := c.args[0], c.args[1]; {
		case x.Floats != nil && y.Floats != nil:
			c.out.Bits = c.Copy(c.out.Valid)
			keepRelated(c.out.Bits, r, x.Floats, y.Floats)
		case x.Ints != nil && y.Ints != nil && (direct || aligned):
			c.out.Bits = c.Copy(c.out.Valid)
			keepRelated(c.out.Bits, r, x.Ints, y.Ints)
		case x.Ints != nil && y.Floats != nil:
			c.out.Bits = c.Copy(c.out.Valid)
			keepMixed(c.out.Bits, r, x.Ints, stepA, y.Floats, holds)
		case x.Floats != nil && y.Ints != nil:
			c.out.Bits = c.Copy(c.out.Valid)
			keepMixed(c.out.Bits, r.mirrored(), y.Ints, stepB, x.Floats, holds)
		default:
			c.booleans(holds)
		}
	}}
	if r == equal || r&unordered != 0 {
		// Equality moves one way only while the sides stay apart.
		alike := direct && (a.family == vector.Float) == (b.family == vector.Float)
		n.monotone = func(args []span) bool {
			return alike && (vector.Compare(args[0].hi, args[1].lo) < 0 || vector.Compare(args[1].hi, args[0].lo) < 0)
		}
	}
	return s.step(n)
}

// fitsFloat reports whether a float holds every value of n's type.
func fitsFloat(n *Node) bool {
	return n.family == vector.Float || n.family.Is(vector.Int) && vector.BitWidth(n.Type) <= 32
}

// keepRelated keeps the rows where x is in relation r to y.
func keepRelated[T int64 | float64](keep []uint64, r relation, x, y []T) {
	if r&(below|above) == above {
		r, x, y = r.mirrored(), y, x
	}
	var lastX, lastY [64]T
	for w, word := range keep {
		if word == 0 {
			continue
		}
		xs, ys := &lastX, &lastY
		if w*64+64 <= len(x) {
			xs, ys = (*[64]T)(x[w*64:]), (*[64]T)(y[w*64:])
		} else {
			copy(xs[:], x[w*64:])
			copy(ys[:], y[w*64:])
		}
		var holds uint64
		switch r {
		case below:
			for i := 60; i >= 0; i -= 4 {
				holds = holds<<4 + vector.Bit(xs[i] < ys[i]) + 2*vector.Bit(xs[i+1] < ys[i+1]) + 4*vector.Bit(xs[i+2] < ys[i+2]) + 8*vector.Bit(xs[i+3] < ys[i+3])
			}
		case below | equal:
			for i := 60; i >= 0; i -= 4 {
				holds = holds<<4 + vector.Bit(xs[i] <= ys[i]) + 2*vector.Bit(xs[i+1] <= ys[i+1]) + 4*vector.Bit(xs[i+2] <= ys[i+2]) + 8*vector.Bit(xs[i+3] <= ys[i+3])
			}
		default:
			for i := 60; i >= 0; i -= 4 {
				holds = holds<<4 + vector.Bit(xs[i] == ys[i]) + 2*vector.Bit(xs[i+1] == ys[i+1]) + 4*vector.Bit(xs[i+2] == ys[i+2]) + 8*vector.Bit(xs[i+3] == ys[i+3])
			}
			holds ^= -vector.Bit(r != equal)
		}
		keep[w] = word & holds
	}
}

// keepMixed is keepRelated for exact numbers of some step, and floats. It asks holds of the near ties and of NaN.
func keepMixed(keep []uint64, r relation, exact []int64, step float64, floats []float64, holds func(row int) bool) {
	ifBelow, ifAbove := -vector.Bit(r&below != 0), -vector.Bit(r&above != 0)
	for w, word := range keep {
		var less, more uint64
		for i := min(w*64+64, len(exact)) - 1; i >= w*64 && word != 0; i-- {
			x := float64(exact[i]) * step
			gap, margin := x-floats[i], nearTie*math.Abs(x)
			less, more = 2*less+vector.Bit(-gap > margin), 2*more+vector.Bit(gap > margin)
		}
		keep[w] = word & (less&ifBelow | more&ifAbove)
		for open := word &^ (less | more); open != 0; open &= open - 1 {
			keep[w] |= open & -open & -vector.Bit(holds(w*64+bits.TrailingZeros64(open)))
		}
	}
}

// nearTie is the share by which two floats must differ to be in the order of the numbers that they stand for.
const nearTie = 1e-14

// compareMixed compares numbers of any two types exactly. Floats settle all but the near ties.
func compareMixed(a, b arrow.DataType) func(c *call, i int) (sign int, ordered bool) {
	stepA, _ := stepOf(a).Float64()
	stepB, _ := stepOf(b).Float64()
	// exact is set where the float is the value itself.
	estimate := func(v *vector.Vector, i int, step float64) (f float64, exact bool) {
		if v.Floats != nil {
			return v.Floats[i], true
		}
		f = v.Exact(i).Estimate()
		return f * step, f == 0 || step == 1 && math.Abs(f) < 1<<53
	}
	return func(c *call, i int) (int, bool) {
		x, exactX := estimate(c.args[0], i, stepA)
		y, exactY := estimate(c.args[1], i, stepB)
		switch {
		case math.IsNaN(x) || math.IsNaN(y):
			return 0, false
		case exactX && exactY, math.IsInf(x, 0) || math.IsInf(y, 0), math.Abs(x-y) > nearTie*math.Abs(x):
			return cmp.Compare(x, y), true
		}
		return rationalOf(c.args[0].Value(i), a).Cmp(rationalOf(c.args[1].Value(i), b)), true
	}
}
