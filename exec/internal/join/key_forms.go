package join

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
)

// A KeyForm makes, of one side's decoded column, a column that compares with the other side's.
type KeyForm struct {
	Type arrow.DataType
	Make func(arrow.Array) (arrow.Array, error)
}

// KeyForms returns the columns by which the join orders one side of an equality key.
func KeyForms(sides [2]arrow.Field, side int) (forms []KeyForm) {
	types := [2]arrow.DataType{comparedAs(sides[Left], sides[Right]), comparedAs(sides[Right], sides[Left])}
	for _, f := range formsOf(types[Left], types[Right], false) {
		if column.FamilyOf(column.Decoded(sides[side].Type)) != column.FamilyOf(types[side]) {
			f = f.ofDigits()
		}
		forms = append(forms, KeyForm{f.t, f.make})
	}
	return forms
}
