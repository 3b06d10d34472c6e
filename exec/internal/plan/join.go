package plan

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

// A Join matches the rows of two inputs.
type Join struct {
	How string // the name of its Kind
	join.Kind
	Keys    [][2]ID // the last is the as-of column, if there is one
	AsOf    *join.AsOf
	Outputs []JoinColumn
}

// A JoinColumn takes its values from a column of the left side, of the right, or of whichever a row has.
type JoinColumn struct {
	ID
	From [2]ID
	Left ID // the left column in whose place it is, if any
}

// EqualKeys returns the keys without the as-of column.
func (s Join) EqualKeys() [][2]ID {
	if s.AsOf != nil {
		return s.Keys[:len(s.Keys)-1]
	}
	return s.Keys
}

func (s Join) Columns(*Node) []ID {
	return mapped(s.Outputs, func(out JoinColumn) ID { return out.ID })
}
func (Join) Gives() Gives { return Gives{Rows: AddsRows, Order: OwnOrder} }

func (s Join) Prune(used Set) Step {
	s.Outputs = without(s.Outputs, func(out JoinColumn) bool { return !used[out.ID] })
	for _, key := range s.Keys {
		used.Add(key[:]...)
	}
	for _, out := range s.Outputs {
		used.Add(out.From[:]...)
	}
	return s
}

// Needs splits by the equality keys alone: a row's nearest time may be in any range of times.
func (s Join) Needs(side int) Needs {
	needs := Needs{Partitioning: ByRange, Order: BreaksTies, Stores: true}
	needs.Keys = mapped(s.EqualKeys(), func(key [2]ID) SortKey { return SortKey{ID: key[side]} })
	if len(needs.Keys) == 0 {
		needs.Partitioning = OneTask
	}
	if side == join.Right && !s.Pairs {
		needs.Order = IgnoresOrder
	} else if side == join.Right && s.AsOf != nil {
		needs.Order = NeedsOrder // it picks among tied times
	}
	return needs
}

// PassFilter moves a condition to a side that nulls never stand in for, unless it is the right of an
// as-of join, where a dropped row would give its turn to another. A condition on equality keys
// alone drops whole groups, and goes to both sides of any join.
func (s Join) PassFilter(n *Node, condition expr.Expr) (below []expr.Expr, stays bool) {
	read := Set{}.Add(Reads(condition)...)
	if len(read) == 0 {
		return nil, true
	}
	outputs := without(s.Outputs, func(out JoinColumn) bool { return !read[out.ID] })
	for side := range n.Inputs {
		own, twins := map[ID]ID{}, map[ID]ID{}
		for _, out := range outputs {
			if !s.Unmatched[1-side] && (side == join.Left || s.AsOf == nil) {
				own[out.ID] = out.From[side]
			}
			twins[out.ID] = s.TwinKey(n.Catalog, out.Left)[side]
		}
		below = append(below, cmp.Or(restate(condition, twins), restate(condition, own)))
	}
	return below, below[join.Left].IsZero() && below[join.Right].IsZero()
}

// TwinKey returns the first equality key of a left column, if no expression can tell its two sides
// apart where they match, as it can 0 and -0. Otherwise it returns zeros.
func (s Join) TwinKey(c *Catalog, id ID) (twin [2]ID) {
	k := slices.IndexFunc(s.EqualKeys(), func(key [2]ID) bool { return key[join.Left] == id })
	if k < 0 {
		return twin
	}
	if Interchangeable(c.pair(s.Keys[k])) {
		return s.Keys[k]
	}
	return twin
}

// Interchangeable reports whether any expression gives the same for two columns, where they are equal.
func Interchangeable(a, b arrow.Field) bool {
	t := column.Decoded(a.Type)
	return arrow.TypeEqual(t, column.Decoded(b.Type)) && cell.IsUUID(a) == cell.IsUUID(b) && cell.IsJSON(a) == cell.IsJSON(b) &&
		!join.IsFloat(t) && !arrow.IsNested(t.ID()) && column.IsNumericText(a) == column.IsNumericText(b) && column.SameDriftMarks(a, b)
}

func (s Join) SortedBy(n *Node, _ []SortKey) (by []SortKey) {
	unused := map[ID]ID{}
	for _, out := range s.Outputs {
		unused[out.Left] = out.ID
	}
	for _, key := range s.Keys {
		// Digits that face a number are in the order of numbers, not of text.
		left, right := n.Catalog.pair(key)
		if column.FamilyOf(left.Type) != column.FamilyOf(right.Type) || unused[key[join.Left]] == 0 {
			break
		}
		by, unused[key[join.Left]] = append(by, SortKey{ID: unused[key[join.Left]]}), 0
	}
	return by
}
