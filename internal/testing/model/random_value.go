package model

import (
	"github.com/apache/arrow-go/v18/arrow"
)

// value returns a column under up to depth operators and functions. It uses only those whose
// result the documented rules settle: it does no arithmetic on narrow floats, for one.
func (g *exprGenerator) value(depth int) *Expr {
	if depth == 0 {
		return Pick(g.r, g.columns...)
	}
	e := g.value(depth - 1)
	switch t := e.Type; {
	case g.oneIn(5):
		return g.choice(e, depth)
	case (isText(t) || isInteger(t) || t.ID() == arrow.TIMESTAMP) && g.oneIn(5):
		return g.ofAny(e)
	case arrow.IsInteger(t.ID()):
		return g.ofInteger(e)
	case t.ID() == arrow.FLOAT64:
		return g.ofFloat(e)
	case isFloat(t):
		return cast(e, arrow.PrimitiveTypes.Float64, "DOUBLE")
	case t.ID() == arrow.DECIMAL128:
		return g.ofDecimal(e)
	case isText(t):
		return g.ofText(e)
	case t.ID() == arrow.DATE32 || t.ID() == arrow.DATE64:
		return call(arrow.PrimitiveTypes.Int64, Pick(g.r, "year", "month", "day"), e)
	case t.ID() == arrow.TIMESTAMP:
		return g.ofTimestamp(e)
	}
	return e
}

// choice returns e, another value of its type, or null.
func (g *exprGenerator) choice(e *Expr, depth int) *Expr {
	other := g.column(func(t arrow.DataType) bool { return arrow.TypeEqual(t, e.Type) })
	if t := e.Type; g.oneIn(2) && (arrow.IsSignedInteger(t.ID()) || t.ID() == arrow.FLOAT64 || isText(t)) {
		other = literal(g.sample(e), t)
	}
	switch {
	case other == nil || g.oneIn(5):
		return call(e.Type, "CASE", g.condition(depth-1), e)
	case g.oneIn(2):
		return call(e.Type, "CASE", g.condition(depth-1), e, other)
	}
	return call(e.Type, Pick(g.r, "coalesce", "coalesce", "nullif"), e, other)
}

// either puts two operands in either order.
func (g *exprGenerator) either(t arrow.DataType, op string, a, b *Expr) *Expr {
	if g.oneIn(4) {
		a, b = b, a
	}
	return call(t, op, a, b)
}

// operand returns a column of a fitting type, or else the literal.
func (g *exprGenerator) operand(fits func(arrow.DataType) bool, fallback *Expr) *Expr {
	if column := g.column(fits); column != nil && g.oneIn(2) {
		return column
	}
	return fallback
}

func isInteger(t arrow.DataType) bool { return arrow.IsInteger(t.ID()) }

func (g *exprGenerator) ofInteger(e *Expr) *Expr {
	p := arrow.PrimitiveTypes
	unsigned := arrow.IsUnsignedInteger(e.Type.ID())
	other := g.operand(isInteger, integer(g.r.Int64N(14)-3))
	switch g.r.IntN(12) {
	case 0:
		return Pick(g.r, cast(e, p.Int8, "TINYINT"), cast(e, p.Int32, "INTEGER"), cast(e, p.Int64, "BIGINT"), cast(e, p.Uint16, "USMALLINT"))
	case 1:
		return Pick(g.r, cast(e, p.Float64, "DOUBLE"), cast(e, arrow.BinaryTypes.String, "VARCHAR"))
	case 2:
		return g.either(p.Float64, "/", e, other)
	case 3:
		return g.ofDecimal(e)
	case 4:
		if !unsigned {
			return call(p.Int64, Pick(g.r, "-", "abs"), e)
		}
	}
	t := p.Int64
	if unsigned && other.op == "literal" {
		e = cast(e, p.Int64, "BIGINT") // whether a literal counts as unsigned is left open
	} else if unsigned && arrow.IsUnsignedInteger(other.Type.ID()) {
		t = p.Uint64
	}
	return g.either(t, Pick(g.r, "+", "+", "-", "*", "//", "%"), e, other)
}

func (g *exprGenerator) ofFloat(e *Expr) *Expr {
	if g.oneIn(3) {
		return call(e.Type, Pick(g.r, "-", "abs", "round", "floor", "ceil"), e)
	}
	fits := func(t arrow.DataType) bool { return isFloat(t) || isInteger(t) }
	other := g.operand(fits, Pick(g.r, g.smallDecimal(), integer(g.r.Int64N(14)-3)))
	return g.either(e.Type, Pick(g.r, "+", "-", "*", "/"), e, other)
}

func (g *exprGenerator) ofDecimal(e *Expr) *Expr {
	other := g.smallDecimal()
	if isDecimal(e.Type) {
		switch g.r.IntN(8) {
		case 0:
			return call(e.Type, Pick(g.r, "-", "abs"), e)
		case 1:
			return call(decimalOf(0), "round", e)
		}
		other = g.operand(func(t arrow.DataType) bool { return t.ID() == arrow.DECIMAL128 || isInteger(t) }, other)
	}
	a, b := scaleOf(e.Type), scaleOf(other.Type)
	if a+b <= 30 && g.oneIn(3) {
		return g.either(decimalOf(a+b), "*", e, other)
	}
	return g.either(decimalOf(max(a, b)), Pick(g.r, "+", "-"), e, other)
}

func (g *exprGenerator) ofText(e *Expr) *Expr {
	t := arrow.BinaryTypes.String
	switch g.r.IntN(6) {
	case 0:
		return call(arrow.PrimitiveTypes.Int64, "length", e)
	case 1:
		return g.either(t, "||", e, g.operand(isText, text(Pick(g.r, "", "a", "é"))))
	case 2:
		return call(t, "substring", e, integer(1+g.r.Int64N(3)), integer(g.r.Int64N(5)))
	case 3:
		return call(t, "replace", e, text(Pick(g.r, "a", "ab", "é")), text(Pick(g.r, "", "b", "long")))
	}
	return call(t, Pick(g.r, "lower", "upper", "trim"), e)
}

func (g *exprGenerator) ofTimestamp(e *Expr) *Expr {
	switch g.r.IntN(4) {
	case 0:
		return cast(e, arrow.PrimitiveTypes.Date32, "DATE")
	case 1:
		return call(e.Type, "date_trunc", text(Pick(g.r, "year", "month", "day")), e)
	}
	return call(arrow.PrimitiveTypes.Int64, Pick(g.r, "year", "year", "month", "day", "hour", "minute"), e)
}
