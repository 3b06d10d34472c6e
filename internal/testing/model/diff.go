package model

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Leeway is a difference that [Diff] overlooks.
type Leeway int

const (
	// AnyOrder overlooks the order of the rows.
	AnyOrder Leeway = iota
	// AnyTypes overlooks the columns' types: numbers and times compare by their exact values.
	AnyTypes
	// AnyZero takes 0 and -0 for the same.
	AnyZero
	// CloseFloats lets floats differ by one part in a billion, or by a billionth. It implies AnyZero.
	CloseFloats
)

// Diff describes the first few differences between two tables, or returns "" if there is none.
// NaN equals NaN. Metadata and nullability are not compared. A table with no schema, which is
// what [Collect] makes of no batch, equals any table with no rows.
func Diff(want, got *Table, leeway ...Leeway) string {
	if want.Schema == nil || got.Schema == nil {
		if len(want.Rows) != len(got.Rows) {
			return fmt.Sprintf("got %d rows, want %d", len(got.Rows), len(want.Rows))
		}
		return ""
	}
	d := differ(leeway)
	if !slices.EqualFunc(want.Schema.Fields(), got.Schema.Fields(), d.sameField) {
		return fmt.Sprintf("columns differ:\n got %s\nwant %s", describe(got.Schema), describe(want.Schema))
	}
	wanted, found := want.Rows, got.Rows
	if d.allows(AnyOrder) {
		wanted, found = d.sorted(want), d.sorted(got)
	}
	var lines []string
	if len(wanted) != len(found) {
		lines = append(lines, fmt.Sprintf("got %d rows, want %d", len(found), len(wanted)))
	}
	const enough = 4
	for i := 0; i < max(len(wanted), len(found)) && len(lines) < enough; i++ {
		switch {
		case i >= len(found):
			lines = append(lines, fmt.Sprintf("row %d is missing: %s", i, Show(wanted[i])))
		case i >= len(wanted):
			lines = append(lines, fmt.Sprintf("row %d is extra: %s", i, Show(found[i])))
		default:
			for c := range wanted[i] {
				field := want.Schema.Field(c)
				if !d.same(wanted[i][c], found[i][c], field.Type, got.Schema.Field(c).Type) {
					lines = append(lines, fmt.Sprintf("row %d, %s (%v): got %s, want %s\n   got %s\n  want %s",
						i, field.Name, field.Type, Show(found[i][c]), Show(wanted[i][c]), Show(found[i]), Show(wanted[i])))
					break
				}
			}
		}
	}
	return strings.Join(lines, "\n")
}

// DiffValues is Diff for one array and the values of type t that it should hold.
func DiffValues(t arrow.DataType, want []any, got arrow.Array, leeway ...Leeway) string {
	table := func(t arrow.DataType, values []any) *Table {
		empty := &Table{Schema: arrow.NewSchema(nil, nil), Rows: make([]Row, len(values))}
		return empty.With(arrow.Field{Name: "value", Type: t}, values)
	}
	return Diff(table(t, want), table(got.DataType(), Values(got)), leeway...)
}

type differ []Leeway

func (d differ) allows(l Leeway) bool { return slices.Contains(d, l) }

func (d differ) sameField(a, b arrow.Field) bool {
	return a.Name == b.Name && (d.allows(AnyTypes) || sameType(a.Type, b.Type))
}

// sameType overlooks what writers choose freely: the names of lists' and maps' inner fields.
func sameType(a, b arrow.DataType) bool {
	nested, ok := a.(arrow.NestedType)
	if !ok || a.ID() != b.ID() {
		return arrow.TypeEqual(a, b)
	}
	return slices.EqualFunc(nested.Fields(), b.(arrow.NestedType).Fields(), func(x, y arrow.Field) bool {
		return (a.ID() != arrow.STRUCT || x.Name == y.Name) && sameType(x.Type, y.Type)
	})
}

// sorted orders rows by their floats last, so that a small error in one does not reorder them.
func (d differ) sorted(t *Table) []Row {
	var exact, floats []int
	for c, field := range t.Schema.Fields() {
		if isFloat(plain(field.Type)) {
			floats = append(floats, c)
		} else {
			exact = append(exact, c)
		}
	}
	columns := append(exact, floats...)
	return slices.SortedStableFunc(slices.Values(t.Rows), func(a, b Row) int {
		for _, c := range columns {
			if order := Compare(a[c], b[c]); order != 0 {
				return order
			}
		}
		return strings.Compare(Show(a), Show(b)) // tells the zeros apart
	})
}

func (d differ) same(a, b any, ta, tb arrow.DataType) bool {
	ta, tb = plain(ta), plain(tb)
	switch a := a.(type) {
	case nil, bool, string:
		return a == b
	case []any:
		b, ok := b.([]any)
		if !ok || len(a) != len(b) {
			return false
		}
		for i := range a {
			if !d.same(a[i], b[i], childType(ta, i), childType(tb, i)) {
				return false
			}
		}
		return true
	case float64:
		if b, ok := b.(float64); ok {
			return d.sameFloat(a, b)
		}
	}
	switch b.(type) {
	case nil, bool, string, []any:
		return false
	}
	if a == b && arrow.TypeEqual(ta, tb) { // spares the large tables the fractions
		return true
	}
	x, y := Exact(a, ta), Exact(b, tb)
	return x != nil && y != nil && x.Cmp(y) == 0
}

func (d differ) sameFloat(a, b float64) bool {
	switch {
	case math.IsNaN(a) || math.IsNaN(b):
		return math.IsNaN(a) && math.IsNaN(b)
	case d.allows(CloseFloats) && !math.IsInf(a, 0):
		return math.Abs(a-b) <= 1e-9*max(1, math.Abs(a))
	}
	return a == b && (d.allows(AnyZero) || math.Signbit(a) == math.Signbit(b))
}

func childType(t arrow.DataType, i int) arrow.DataType {
	if t, ok := t.(*arrow.StructType); ok {
		return t.Field(i).Type
	}
	return t.(arrow.ListLikeType).Elem()
}
