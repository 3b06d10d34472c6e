package typed

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// An exactOp works on the integers that hold integers, decimals and times. It runs on 64 bits
// while the values fit, and on big integers for the rows where they do not.
type exactOp uint8

const (
	opAdd exactOp = iota
	opSubtract
	opMultiply
	// These give null for a divisor of zero.
	opTruncate
	opFloor
	opCeil
	opRound // halves away from zero
	opRemainder
	opModulo // has the divisor's sign
)

// exact returns a step of type t. If fails is set, a result outside t is an overflow.
func (s site) exact(op exactOp, a, b *Node, t arrow.DataType, fails bool) *Node {
	n := Node{Type: t, args: []*Node{a, b}, fails: fails, monotone: always}
	switch {
	case op >= opRemainder:
		n.monotone = nil
	case op >= opTruncate:
		n.monotone = divisorKeepsSign
	}
	limits := limitsOf(t)
	var by *divisor
	if op >= opTruncate && b.isConst() && b.value.Exact.IsInt64() && b.value.Exact.Clamp() >= 2 {
		by = new(newDivisor(b.value.Exact.Clamp()))
	}
	n.run = func(c *call) {
		switch out, x, y := c.newInts(), c.args[0].Ints, c.args[1].Ints; {
		case x != nil && by != nil:
			by.all(op, out, x)
		case x == nil || y == nil || !op.all(out, x, y):
			op.each(c)
		}
		if fails {
			c.holdTo(limits)
		}
	}
	return s.step(n)
}

func divisorKeepsSign(args []span) bool {
	return vector.Compare(args[1].lo, vector.Value{}) > 0 || vector.Compare(args[1].hi, vector.Value{}) < 0
}

func limitsOf(t arrow.DataType) *valueRange {
	r := &valueRange{family: vector.Signed}
	r.lo.Exact, r.hi.Exact = vector.Limits(t)
	return r
}

// holdTo fails the rows whose results lie outside the limits.
func (c *call) holdTo(limits *valueRange) {
	if c.out.Ints != nil && limits.lo.Exact.Clamp() == math.MinInt64 {
		return
	}
	outside := c.Copy(c.out.Valid)
	limits.filter(c.Scratch, c.out, outside, true)
	for i := range vector.Rows(outside) {
		c.fail(i, ErrOverflow)
	}
}

// all computes every row, and reports whether that went well for all of them.
func (op exactOp) all(out, x, y []int64) bool {
	switch op {
	case opAdd:
		return kernel.CheckedAdd(out, x, y)
	case opSubtract:
		return kernel.CheckedSubtract(out, x, y)
	case opMultiply:
		return kernel.CheckedMultiply(out, x, y)
	}
	return false
}

func (op exactOp) each(c *call) {
	x, y := c.args[0], c.args[1]
	var a, b, rest big.Int
	for i := range vector.Rows(c.out.Valid) {
		if op >= opTruncate && y.Int(i) == 0 {
			vector.Clear(c.out.Valid, i)
			continue
		}
		if x.Ints != nil && y.Ints != nil && c.out.Ints != nil {
			if result, fits := op.small(x.Ints[i], y.Ints[i]); fits {
				c.out.Ints[i] = result
				continue
			}
		}
		if result, fits := op.wide(x.Exact(i), y.Exact(i)); fits {
			c.out.SetExact(c.Scratch, i, result)
			continue
		}
		c.out.SetBig(c.Scratch, i, op.big(x.Exact(i).Big(&a), y.Exact(i).Big(&b), &rest))
	}
}

func magnitude(n int64) uint64 { return uint64((n ^ n>>63) - n>>63) }

func (op exactOp) small(a, b int64) (result int64, fits bool) {
	switch op {
	case opAdd:
		return a + b, (a+b > a) == (b > 0)
	case opSubtract:
		return a - b, (a-b < a) == (b > 0)
	case opMultiply:
		high, low := bits.Mul64(magnitude(a), magnitude(b))
		return a * b, high == 0 && low <= math.MaxInt64
	}
	quotient, rest := a/b, a%b
	away := int64(vector.Bit(rest != 0)) * ((a^b)>>63 | 1) // the direction of what was cut off
	switch {
	case op == opRemainder, op == opModulo && away >= 0:
		return rest, true
	case op == opModulo:
		return rest + b, true
	case op == opFloor && away < 0, op == opCeil && away > 0, op == opRound && 2*magnitude(rest) >= magnitude(b):
		quotient += away
	}
	return quotient, a != math.MinInt64 || b != -1
}

// wide adds, subtracts or multiplies integers of up to 128 bits.
func (op exactOp) wide(a, b vector.Int256) (result vector.Int256, fits bool) {
	if !a.IsInt128() || !b.IsInt128() {
		return result, false
	}
	switch op {
	case opAdd:
		return a.Add(b), true
	case opSubtract:
		return a.Add(b.Neg()), true
	case opMultiply:
		if !b.IsInt64() {
			a, b = b, a
		}
		return a.Times(int64(b[0])), b.IsInt64()
	}
	return result, false
}

// big may overwrite its arguments.
func (op exactOp) big(a, b, rest *big.Int) *big.Int {
	switch op {
	case opAdd:
		return a.Add(a, b)
	case opSubtract:
		return a.Sub(a, b)
	case opMultiply:
		return rest.Mul(a, b)
	}
	a.QuoRem(a, b, rest)
	switch away := rest.Sign() * b.Sign(); {
	case op == opRemainder, op == opModulo && away >= 0:
		return rest
	case op == opModulo:
		return rest.Add(rest, b)
	case op == opFloor && away < 0, op == opCeil && away > 0, op == opRound && rest.Lsh(rest, 1).CmpAbs(b) >= 0:
		a.Add(a, b.SetInt64(int64(away)))
	}
	return a
}

// scaled returns the integer of n times a factor, for a later step to use. It is wide enough to
// overflow only with the widest decimals.
func (s site) scaled(n *Node, factor *big.Int) *Node {
	if factor.IsInt64() && factor.Int64() == 1 {
		return n
	}
	digits := digitsOf(n) + int32(len(new(big.Int).Sub(factor, big.NewInt(1)).String()))
	scale := scaleOf(n.Type)
	if n.family.Is(vector.Number) {
		scale += int32(len(factor.String()) - 1)
	}
	return s.exact(opMultiply, n, bigInteger(factor), decimalType(digits, scale), digits > widest)
}

// align returns the integers of two exact nodes in the finer of their steps.
func (s site) align(a, b *Node) (_, _ *Node) {
	ratio := new(big.Rat).Quo(stepOf(a.Type), stepOf(b.Type))
	return s.scaled(a, ratio.Num()), s.scaled(b, ratio.Denom())
}

// rescale converts between exact types, dividing with op if the new step is coarser.
func (s site) rescale(n *Node, to arrow.DataType, op exactOp) *Node {
	ratio := new(big.Rat).Quo(stepOf(n.Type), stepOf(to))
	factor := ratio.Denom()
	if ratio.IsInt() {
		op, factor = opMultiply, ratio.Num()
	}
	return s.exactIfFits(op, n, bigInteger(factor), to)
}

// exactIfFits is exact for a monotone op, working out from the operands' types whether it can overflow.
func (s site) exactIfFits(op exactOp, a, b *Node, t arrow.DataType) *Node {
	extremes := func(n *Node) []vector.Int256 {
		if n.isConst() {
			return []vector.Int256{n.value.Exact}
		}
		lo, hi := vector.Limits(n.Type)
		return []vector.Int256{lo, hi}
	}
	limits, fails := limitsOf(t), false
	for _, x := range extremes(a) {
		for _, y := range extremes(b) {
			result := op.big(x.Big(new(big.Int)), y.Big(new(big.Int)), new(big.Int))
			fails = fails || !limits.has(vector.Value{Exact: vector.FromBig(result)})
		}
	}
	return s.exact(op, a, b, t, fails)
}

// retype gives n's values another type that holds them.
func (s site) retype(n *Node, to arrow.DataType) *Node {
	return s.step(Node{Type: to, args: []*Node{n}, run: (*call).same, bounds: func(args []span) span { return args[0] }})
}
