package typed

import (
	"cmp"
	"strconv"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// A literal is rounded to the width of the float that it meets, and a filter may keep only the files
// in which a column is narrow. So that x = 0.1 holds for the same rows either way, a literal also equals
// the narrow float that is spelled like it. One that merely rounds to it, as 0.99999999 does to 1,
// was meant to differ.

// roundings returns the literal c in the width of a column, and then in its files' narrower widths.
// It returns nil if those are all the same.
func roundings(c, operand *Node) (values []*Node) {
	if operand.kind != kindColumn || operand.family != vector.Float || !c.isWeak() || !c.family.Is(vector.Number) {
		return nil
	}
	narrower := column.NarrowerFloats(operand.field)
	if narrower == nil {
		return nil
	}
	width := vector.BitWidth(operand.Type)
	own, exact := placeAmongFloats(c, width)
	if !exact {
		return nil
	}
	for _, bits := range narrower {
		v, _ := placeAmongFloats(c, bits)
		spelled, _ := strconv.ParseFloat(string(cell.AppendFloat(nil, v.Float, bits)), 64)
		if v != own && cell.RoundFloat(spelled, width) == own.Float {
			values = append(values, constantOf(floatType, v))
		}
	}
	if values == nil {
		return nil
	}
	return append([]*Node{constantOf(floatType, own)}, values...)
}

// compareRoundings compares a column with the first of a literal's roundings, and takes the others for equal.
func (s site) compareRoundings(r relation, operand *Node, values []*Node) *Node {
	terms, k, op := []*Node{s.compare(r.String(), operand, values[0])}, kindAnd, "<>"
	if r&equal != 0 {
		k, op = kindOr, "="
	}
	for _, other := range values[1:] {
		if r.holds(cmp.Compare(other.value.Float, values[0].value.Float)) != r.holds(0) {
			terms = append(terms, s.compare(op, operand, other))
		}
	}
	return junction(k, terms)
}
