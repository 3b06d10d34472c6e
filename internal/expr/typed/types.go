package typed

import (
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/calendar"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// The digits of the two decimals that results have.
const (
	usual  = 38
	widest = 76
)

const dayNanos = calendar.Day * 1e9

func decimalType(precision, scale int32) arrow.DataType {
	if precision <= usual {
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}
	}
	return &arrow.Decimal256Type{Precision: min(precision, widest), Scale: scale}
}

// decimalResult returns the type for a result that may need the given digits, and whether it is
// too narrow for that. It has 256 bits only if an operand has, or if the scale needs them.
func decimalResult(whole, scale int32, operands ...*Node) (t arrow.DataType, narrow bool) {
	limit := int32(usual)
	for _, n := range operands {
		if n.Type.ID() == arrow.DECIMAL256 || scale > usual {
			limit = widest
		}
	}
	return decimalType(max(min(whole+scale, limit), 1), scale), whole+scale > limit
}

func scaleOf(t arrow.DataType) int32 {
	if d, ok := t.(arrow.DecimalType); ok {
		return d.GetScale()
	}
	return 0
}

// digitsOf returns the most digits in the integer that holds a value of n.
func digitsOf(n *Node) int32 {
	if d, ok := n.Type.(arrow.DecimalType); ok {
		return d.GetPrecision()
	}
	_, hi := vector.Limits(n.Type)
	if n.isConst() {
		hi = n.value.Exact
	}
	magnitude := hi.Big(new(big.Int))
	return int32(len(magnitude.Abs(magnitude).String()))
}

func wholeDigitsOf(n *Node) int32 { return digitsOf(n) - scaleOf(n.Type) }

// tickOf returns the nanoseconds in one step of a type of time.
func tickOf(t arrow.DataType) int64 {
	switch t.ID() {
	case arrow.DATE32:
		return dayNanos
	case arrow.DATE64:
		return 1e6
	}
	return int64(unitOf(t).Multiplier())
}

// unitOf returns a type's time unit, or for a date the coarsest one.
func unitOf(t arrow.DataType) arrow.TimeUnit {
	if t, ok := t.(arrow.TemporalWithUnit); ok {
		return t.TimeUnit()
	}
	return arrow.Second
}

func zoneOf(t arrow.DataType) string {
	if t, ok := t.(*arrow.TimestampType); ok {
		return t.TimeZone
	}
	return ""
}

// stepOf returns what adding one to the integer of an exact type adds to its value.
func stepOf(t arrow.DataType) *big.Rat {
	switch scale := scaleOf(t); {
	case vector.FamilyOf(t).Is(vector.Exact &^ vector.Number):
		return big.NewRat(tickOf(t), 1)
	case scale > 0:
		return new(big.Rat).SetFrac(big.NewInt(1), vector.Pow10(scale))
	case scale < 0:
		return new(big.Rat).SetInt(vector.Pow10(-scale))
	}
	return big.NewRat(1, 1)
}

// kinOf returns the families that one can be compared with and stand in for.
func kinOf(f vector.Family) vector.Family {
	for _, kin := range []vector.Family{vector.Number, vector.Bytes, vector.Instant} {
		if f.Is(kin) {
			return kin
		}
	}
	return f & vector.Flat
}

// unify converts the nodes to one type that holds them all.
func (s site) unify(nodes []*Node) []*Node {
	if slices.ContainsFunc(nodes, func(n *Node) bool { return n.family == vector.Other }) {
		refuseMonths(s.at, nodes...)
		return s.unifyNested(nodes)
	}
	t := arrow.Null
	var first *Node
	// Literals come second, since they can adapt to the others.
	for _, weak := range []bool{false, true} {
		for i, n := range nodes {
			if n.isWeak() != weak || n.family == vector.Null {
				continue
			}
			n = reread(s.at, n, t)
			if first == nil {
				first, t = n, n.Type
			}
			if !n.family.Is(kinOf(first.family)) {
				refuse(s.at, "these values have no common type: %s, and %s", describe(first), describe(n))
			}
			nodes[i], t = n, commonType(t, n)
		}
	}
	for i, n := range nodes {
		nodes[i] = s.convert(n, t)
	}
	return nodes
}

func commonType(t arrow.DataType, n *Node) arrow.DataType {
	switch both := vector.FamilyOf(t) | n.family; {
	case both == vector.Text:
		return textType
	case cell.FitsUUID(n.Type) && (t.ID() == arrow.NULL || cell.FitsUUID(t)):
		return n.Type
	case both.Is(vector.Binary):
		return binaryType
	case arrow.TypeEqual(t, n.Type):
		return t
	case both.Is(vector.Float):
		return floatType
	case both == vector.Unsigned, t.ID() == arrow.UINT64 && n.isWeak() && n.family == vector.Signed && !n.value.Exact.Negative():
		return uintType
	case both&^vector.Int == 0 && t.ID() != arrow.UINT64 && n.Type.ID() != arrow.UINT64:
		return intType
	case both.Is(vector.Number):
		other := &Node{Type: t}
		t, _ = decimalResult(max(wholeDigitsOf(other), wholeDigitsOf(n)), max(scaleOf(t), scaleOf(n.Type)), other, n)
		return t
	case both == vector.Date:
		return dateType
	case both == vector.Time:
		return &arrow.Time64Type{Unit: max(unitOf(t), unitOf(n.Type), arrow.Microsecond)}
	case both == vector.Duration:
		return &arrow.DurationType{Unit: max(unitOf(t), unitOf(n.Type))}
	}
	zone := zoneOf(t)
	if isLiteral := n.isConst() && n.written != nil; zone == "" && (!isLiteral || vector.FamilyOf(t) == vector.Date) {
		zone = zoneOf(n.Type)
	}
	return &arrow.TimestampType{Unit: max(unitOf(t), unitOf(n.Type)), TimeZone: zone}
}
