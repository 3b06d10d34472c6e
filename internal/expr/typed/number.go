package typed

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/expr/vector"
)

func numberFunctions() map[string]function {
	return map[string]function{
		"abs":           {params: takes(vector.Number | vector.Duration), follows: true, bind: site.abs},
		"sign":          {params: takes(vector.Number), bind: site.sign},
		"round":         rounding(opRound),
		"floor":         rounding(opFloor),
		"ceil, ceiling": rounding(opCeil),
		"trunc":         rounding(opTruncate),

		// Only sqrt is rounded correctly, and so monotone to the last bit.
		"sqrt": {params: takes(vector.Number), bind: func(s site, args []*Node) *Node {
			return s.loopFloats(s.convert(args[0], floatType), floatType, always, func(out, x []float64) {
				for i, f := range x[:len(out)] {
					out[i] = math.Sqrt(f)
				}
			})
		}},
		"cbrt":       floatFunction(math.Cbrt, nil),
		"exp":        floatFunction(math.Exp, nil),
		"ln":         floatFunction(math.Log, nil),
		"log2":       floatFunction(math.Log2, nil),
		"log10":      floatFunction(log10, nil),
		"sin":        floatFunction(math.Sin, nil),
		"cos":        floatFunction(math.Cos, nil),
		"tan":        floatFunction(math.Tan, nil),
		"asin":       floatFunction(math.Asin, nil),
		"acos":       floatFunction(math.Acos, nil),
		"atan":       floatFunction(math.Atan, nil),
		"degrees":    floatFunction(func(f float64) float64 { return f * (180 / math.Pi) }, always),
		"radians":    floatFunction(func(f float64) float64 { return f * (math.Pi / 180) }, always),
		"atan2":      floatFunction2(math.Atan2),
		"pow, power": floatFunction2(pow),
		"log": {params: takes(vector.Number, vector.Number), optional: 1, bind: func(s site, args []*Node) *Node {
			if len(args) == 1 {
				return floatFunction(log10, nil).bind(s, args)
			}
			return floatFunction2(func(base, f float64) float64 { return log10(f) / log10(base) }).bind(s, args)
		}},
		"pi": {bind: func(site, []*Node) *Node { return constantOf(floatType, vector.Value{Float: math.Pi}) }},

		"isnan":    floatTest(everyValue(vector.Float), true),
		"isinf":    floatTest(newValueSet([]vector.Value{{Float: math.Inf(-1)}, {Float: math.Inf(1)}}, vector.Float), false),
		"isfinite": floatTest(&valueRange{family: vector.Float, lo: vector.Value{Float: -math.MaxFloat64}, hi: vector.Value{Float: math.MaxFloat64}}, false),
	}
}

// log10 is exact for the powers of ten, where the standard library's may be one step off.
func log10(f float64) float64 {
	result := math.Log10(f)
	if nearest := math.Round(result); math.Abs(nearest) <= 308 && math.Pow10(int(nearest)) == f {
		return nearest
	}
	return result
}

func pow(x, y float64) float64 {
	if y == 2 {
		return x * x
	}
	return math.Pow(x, y)
}

// loopFloats is a step that computes every row, valid or not.
func (s site) loopFloats(n *Node, t arrow.DataType, monotone func([]span) bool, loop func(out, x []float64)) *Node {
	return s.step(Node{Type: t, args: []*Node{n}, monotone: monotone, run: func(c *call) { loop(c.newFloats(), c.args[0].Floats) }})
}

func floatFunction(fn func(float64) float64, monotone func([]span) bool) function {
	return function{params: takes(vector.Number), bind: func(s site, args []*Node) *Node {
		return s.step(Node{Type: floatType, args: []*Node{s.convert(args[0], floatType)}, monotone: monotone, costly: true, run: func(c *call) {
			out, x := c.newFloats(), c.args[0].Floats
			for i := range vector.Rows(c.out.Valid) {
				out[i] = fn(x[i])
			}
		}})
	}}
}

func floatFunction2(fn func(x, y float64) float64) function {
	return function{params: takes(vector.Number, vector.Number), bind: func(s site, args []*Node) *Node {
		return s.step(Node{Type: floatType, args: []*Node{s.convert(args[0], floatType), s.convert(args[1], floatType)}, costly: true, run: func(c *call) {
			c.floats(func(i int) float64 { return fn(c.args[0].Floats[i], c.args[1].Floats[i]) })
		}})
	}}
}

func floatTest(p predicate, not bool) function {
	return function{params: takes(vector.Number), bind: func(s site, args []*Node) *Node {
		if args[0].family != vector.Float {
			args[0] = s.convert(args[0], floatType)
		}
		return test(args[0], p, not)
	}}
}

func (s site) sign(args []*Node) *Node {
	return s.step(Node{Type: intType, args: args, monotone: always, run: func(c *call) {
		out := c.newInts()
		for i, f := range c.args[0].Floats {
			out[i] = int64(vector.Bit(f > 0) - vector.Bit(f < 0))
		}
		if c.args[0].Floats == nil {
			for i, n := range c.ints(0) {
				out[i] = int64(vector.Bit(n > 0) - vector.Bit(n < 0))
			}
		}
	}})
}

func (s site) abs(args []*Node) *Node {
	n, t := args[0], args[0].Type
	keepsSign := func(args []span) bool {
		return vector.Compare(args[0].lo, vector.Value{}) >= 0 || vector.Compare(args[0].hi, vector.Value{}) <= 0
	}
	switch n.family {
	case vector.Float:
		return s.loopFloats(n, t, keepsSign, func(out, x []float64) {
			for i, f := range x[:len(out)] {
				out[i] = math.Abs(f)
			}
		})
	case vector.Unsigned:
		return s.convert(n, uintType)
	case vector.Signed:
		t = intType
	}
	fails, limits := n.Type.ID() == arrow.INT64 || n.family == vector.Duration, limitsOf(t)
	return s.step(Node{Type: t, args: args, monotone: keepsSign, fails: fails, run: func(c *call) {
		out, all := c.newInts(), int64(0)
		for i, n := range c.args[0].Ints {
			out[i] = int64(magnitude(n))
			all |= out[i]
		}
		if c.args[0].Ints != nil && all >= 0 {
			return
		}
		for i := range vector.Rows(c.out.Valid) {
			x := c.args[0].Exact(i)
			if x.Negative() {
				x = x.Neg()
			}
			c.out.SetExact(c.Scratch, i, x)
		}
		if fails {
			c.holdTo(limits)
		}
	}})
}

// rounding makes a function of a number and, optionally, the digits to keep after the point.
func rounding(op exactOp) function {
	return function{params: takes(vector.Number, vector.Int), optional: 1, bind: func(s site, args []*Node) *Node {
		n, digits := args[0], int64(0)
		if len(args) == 2 {
			digits = s.fixed(args, 1).Exact.Clamp()
		}
		switch {
		case n.family != vector.Float:
			return s.roundExact(n, op, int32(min(max(digits, -widest), widest)))
		case digits == 0:
			return s.loopFloats(n, n.Type, always, op.roundFloats)
		}
		digits = min(max(digits, -308), 308)
		factor := math.Pow10(int(magnitude(digits)))
		isFinite := func(args []span) bool { return max(-args[0].lo.Float, args[0].hi.Float)*factor <= math.MaxFloat64 }
		return s.loopFloats(n, floatType, isFinite, func(out, x []float64) { op.roundScaled(out, x, factor, digits < 0) })
	}}
}

// roundScaled rounds to a multiple of the factor if coarser is set, and otherwise of its inverse.
func (op exactOp) roundScaled(out, x []float64, factor float64, coarser bool) {
	for i, f := range x[:len(out)] {
		if coarser {
			out[i] = f / factor
		} else {
			out[i] = f * factor
		}
	}
	op.roundFloats(out, out)
	for i, f := range out {
		switch {
		case coarser:
			out[i] = f * factor
		case math.Abs(f) > math.MaxFloat64:
			out[i] = x[i]
		default:
			out[i] = f / factor
		}
	}
}

func (op exactOp) roundFloats(out, x []float64) {
	x = x[:len(out)]
	switch op {
	case opFloor:
		for i, f := range x {
			out[i] = math.Floor(f)
		}
	case opCeil:
		for i, f := range x {
			out[i] = math.Ceil(f)
		}
	case opTruncate:
		for i, f := range x {
			out[i] = math.Trunc(f)
		}
	default:
		const underHalf = 0.5 - 0x1p-54 // a half itself would carry the float just below a half up to one
		for i, f := range x {
			out[i] = math.Trunc(f + math.Copysign(underHalf, f))
		}
	}
}

func (s site) roundExact(n *Node, op exactOp, digits int32) *Node {
	t, scale := n.Type, scaleOf(n.Type)
	switch n.family {
	case vector.Signed:
		t = intType
	case vector.Unsigned:
		t = uintType
	}
	if digits >= scale {
		return s.convert(n, t)
	}
	if n.family == vector.Decimal {
		t, _ = decimalResult(wholeDigitsOf(n)+1, max(digits, 0), n)
	}
	divisor := bigInteger(vector.Pow10(min(scale-digits, widest)))
	if digits >= 0 {
		return s.exactIfFits(op, n, divisor, t)
	}
	steps := s.exact(op, n, divisor, decimalType(digitsOf(n), 0), false)
	return s.exactIfFits(opMultiply, steps, bigInteger(vector.Pow10(-digits)), t)
}
