package typed

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

func arithmetic() map[string]function {
	operator := func(op string) function {
		return function{params: takes(anything, anything), optional: int(vector.Bit(op == "-")), follows: op == "+" || op == "-" || op == "*", bind: func(s site, args []*Node) *Node {
			if len(args) == 1 {
				return s.minus(args[0])
			}
			return s.arithmetic(op, args[0], args[1])
		}}
	}
	return map[string]function{
		"+": operator("+"), "-": operator("-"), "*": operator("*"), "/": operator("/"), "//": operator("//"), "%, mod": operator("%"),
	}
}

func (s site) arithmetic(op string, a, b *Node) *Node {
	switch {
	case a.family == vector.Null && b.family.Is(vector.Number|vector.Null):
		return s.arithmetic(op, nullAs(a, intType), b)
	case b.family == vector.Null && a.family.Is(vector.Number):
		b = nullAs(b, intType)
	}
	switch both := a.family | b.family; {
	case both&^vector.Number != 0:
		if n := s.timeArithmetic(op, a, b); n != nil {
			return n
		}
		hint := ""
		if op == "+" && both == vector.Text {
			hint = "; join text with ||"
		}
		refuse(s.at, "cannot apply %s here: %s, and %s%s", op, describe(a), describe(b), hint)
	case op == "/" || both.Is(vector.Float):
		return s.floatArithmetic(op, s.convert(a, floatType), s.convert(b, floatType))
	}
	return s.exactArithmetic(op, a, b)
}

func (s site) exactArithmetic(op string, a, b *Node) *Node {
	whole, scale := max(wholeDigitsOf(a), wholeDigitsOf(b)), max(scaleOf(a.Type), scaleOf(b.Type))
	result := func(whole, scale int32) arrow.DataType {
		switch both := a.family | b.family; {
		case both == vector.Unsigned:
			return uintType
		case !both.Is(vector.Decimal) || op == "//":
			return intType
		case scale > widest:
			refuse(s.at, "overflow: the result would have %d digits after the point, and the limit is %d; cast an operand to DOUBLE", scale, widest)
		}
		t, _ := decimalResult(whole, scale, a, b)
		return t
	}
	if op == "*" {
		return s.exactIfFits(opMultiply, a, b, result(wholeDigitsOf(a)+wholeDigitsOf(b), scaleOf(a.Type)+scaleOf(b.Type)))
	}
	x, y := s.align(a, b)
	switch t := result(whole, scale); op {
	case "+":
		return s.exactIfFits(opAdd, x, y, result(whole+1, scale))
	case "-":
		return s.exactIfFits(opSubtract, x, y, result(whole+1, scale))
	case "%":
		return s.exact(opRemainder, x, y, t, a.Type.ID() == arrow.UINT64 && t.ID() == arrow.INT64 && !b.isConst())
	default:
		if y.isConst() && y.value.Exact.Clamp() != 0 {
			return s.exactIfFits(opTruncate, x, y, t)
		}
		return s.exact(opTruncate, x, y, t, true)
	}
}

func (s site) floatArithmetic(op string, a, b *Node) *Node {
	n := Node{Type: floatType, args: []*Node{a, b}, monotone: always}
	if op == "/" || op == "//" {
		n.monotone = divisorKeepsSign
	}
	n.run = func(c *call) {
		out := vector.Alloc[float64](c.Scratch, c.out.Len)
		x, y := c.args[0].Floats[:len(out)], c.args[1].Floats[:len(out)]
		c.out.Floats = out
		switch op {
		case "+":
			for i := range out {
				out[i] = x[i] + y[i]
			}
		case "-":
			for i := range out {
				out[i] = x[i] - y[i]
			}
		case "*":
			for i := range out {
				out[i] = x[i] * y[i]
			}
		case "/":
			for i := range out {
				out[i] = x[i] / y[i]
			}
		default:
			for i := range vector.Rows(c.out.Valid) {
				if y[i] == 0 {
					vector.Clear(c.out.Valid, i)
				} else if op == "%" {
					out[i] = math.Mod(x[i], y[i])
				} else {
					out[i] = math.Trunc(x[i] / y[i])
				}
			}
		}
	}
	switch op {
	case "%":
		n.monotone = nil
	case "//":
		return s.convert(s.step(n), intType)
	}
	return s.step(n)
}

func (s site) minus(n *Node) *Node {
	switch {
	case n.isConst() && n.interval != nil:
		return intervalLiteral(s.at, n.interval.Times(-1))
	case n.family == vector.Float:
		return s.loopFloats(n, n.Type, always, func(out, x []float64) {
			for i, f := range x[:len(out)] {
				out[i] = -f
			}
		})
	case n.family.Is(vector.Int):
		return s.exactIfFits(opSubtract, integer(0), n, intType)
	case !n.family.Is(vector.Decimal | vector.Duration):
		refuse(s.at, "- needs a number, but %s", describe(n))
	}
	return s.asDays(s.exactIfFits(opSubtract, integer(0), n, n.Type), n.wholeDays)
}

// concatenation is the operator ||, which spells a side that is not text.
func (s site) concatenation(args []*Node) *Node {
	t := textType
	switch both := args[0].family | args[1].family; {
	case both.Is(vector.Bool) && !both.Is(vector.Bytes):
		refuse(s.at, "%s", syntax.UseOr)
	case args[0].uuid || args[1].uuid:
	case both.Is(vector.Binary) && both&^(vector.Bytes|vector.Null) == 0:
		t = binaryType
	}
	return s.step(Node{Type: t, args: []*Node{s.convert(args[0], t), s.convert(args[1], t)}, run: func(c *call) {
		joinTexts(c.Scratch, c.out, nil, c.args)
	}})
}
