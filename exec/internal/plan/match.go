package plan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// MatchOn is a join on any condition, as written. No column of one side has a name of the other's.
type MatchOn struct {
	How       string    // as for [JoinKind]
	Condition expr.Expr // zero for every pair
	// Mark, if set, makes a semi join keep every left row, and names a column that says whether it has a match.
	Mark string
}

func (c MatchOn) Bind(inputs []*Relation) (_ *Relation, err error) {
	left, right := inputs[join.Left], inputs[join.Right]
	s, catalog, both := Match{How: c.How, Build: join.Right}, left.Node.Catalog, beside(left, right)
	if s.Kind, err = JoinKind(c.How); err != nil {
		return nil, err
	}
	bound, err := expr.BindFilter(c.Condition, both.Schema)
	if err != nil {
		return nil, err
	}
	s.Condition = both.withIDs(binding.Expr(bound))
	for side, input := range inputs {
		for _, id := range input.ids {
			out := MatchColumn{ID: id, From: id}
			if field := catalog.Field(id); s.Unmatched[1-side] {
				field.Nullable = true
				out.ID = catalog.Add(field)
			}
			if side == join.Left || s.Pairs {
				s.Outputs = append(s.Outputs, out)
			}
		}
	}
	if c.Mark != "" {
		s.How, s.Unmatched[join.Left] = "mark", true
		s.Mark = catalog.Add(arrow.Field{Name: c.Mark, Type: arrow.FixedWidthTypes.Boolean})
	}
	return left.Then(s, right), nil
}

// A Match is a join on any condition. Unlike a [Join], it promises no order, and keeps the keys of both sides.
type Match struct {
	How string // the name of its Kind
	join.Kind
	Condition expr.Expr // on the columns of both inputs; zero for every pair
	Outputs   []MatchColumn
	Mark      ID // if not zero, a last column that says whether the left row has a match

	// The optimiser sets the rest.
	Keys  []MatchKey // that it has taken out of the condition
	Build int        // the side to hold
}

// A MatchKey is a column of each side.
type MatchKey struct {
	Of         [2]ID
	NullsMatch bool // and NaNs
}

// A MatchColumn is a column of an input. It is a new one only if nulls may stand in for that input's rows.
type MatchColumn struct{ ID, From ID }

func (s Match) Columns(*Node) []ID {
	ids := mapped(s.Outputs, func(out MatchColumn) ID { return out.ID })
	if s.Mark != 0 {
		ids = append(ids, s.Mark)
	}
	return ids
}

func (s Match) Prune(used Set) Step {
	s.Outputs = without(s.Outputs, func(out MatchColumn) bool { return !used[out.ID] })
	for _, out := range s.Outputs {
		used.Add(out.From)
	}
	for _, key := range s.Keys {
		used.Add(key.Of[:]...)
	}
	used.Add(Reads(s.Condition)...)
	return s
}

// Needs splits by ranges, since those are alike for keys of any two types that compare.
func (s Match) Needs(side int) Needs {
	needs := Needs{Partitioning: ByRange, Order: IgnoresOrder, Stores: true}
	for _, key := range s.Keys {
		if !key.NullsMatch {
			needs.Keys = append(needs.Keys, SortKey{ID: key.Of[side]})
		}
	}
	if needs.Keys == nil {
		needs.Partitioning = OneTask
	}
	return needs
}

func (Match) Gives() Gives { return Gives{Rows: AddsRows} }

func (s Match) CanFail(c *Catalog) bool { return !s.Condition.IsZero() && c.CanFail(s.Condition) }

// IsInner reports whether it gives just the pairs that match.
func (s Match) IsInner() bool { return s.Kind == join.Kind{Pairs: true} }

// Kept returns outputs that are the columns as they are.
func Kept(ids []ID) []MatchColumn {
	return mapped(ids, func(id ID) MatchColumn { return MatchColumn{id, id} })
}

// Sides has the columns of each input of a join.
type Sides [2]Set

// SidesOf returns those of n.
func SidesOf(n *Node) Sides {
	return Sides{Set{}.Add(n.Inputs[join.Left].Columns()...), Set{}.Add(n.Inputs[join.Right].Columns()...)}
}

// Of returns the side that has all the columns of e, or -1 if neither has, or e has none.
func (s Sides) Of(e expr.Expr) int {
	read := Reads(e)
	return slices.IndexFunc(s[:], func(own Set) bool {
		return len(read) > 0 && !slices.ContainsFunc(read, func(id ID) bool { return !own[id] })
	})
}

// An Equality is a condition by which rows can be looked up.
type Equality struct {
	Of         [2]expr.Expr // on each side
	NullsMatch bool         // it is IS NOT DISTINCT FROM
}

// Equality reports whether a condition equates something of one side with something of the other.
func (s Sides) Equality(condition expr.Expr) (key Equality, ok bool) {
	if key.Of, key.NullsMatch, ok = EqualOperands(condition); !ok {
		return key, false
	}
	if s.Of(key.Of[join.Left]) == join.Right {
		slices.Reverse(key.Of[:])
	}
	return key, s.Of(key.Of[join.Left]) == join.Left && s.Of(key.Of[join.Right]) == join.Right
}

// Identical is the function that says whether two values would be in one group.
const Identical = "identical"

// EqualOperands takes apart a = b, a IS NOT DISTINCT FROM b, or a call of [Identical].
func EqualOperands(condition expr.Expr) (operands [2]expr.Expr, nullsMatch, ok bool) {
	want := "="
	switch tree.Op(condition) {
	case "not":
		want, condition, nullsMatch = "is distinct from", tree.Args(condition)[0], true
	case Identical:
		want, nullsMatch = Identical, true
	}
	if tree.Op(condition) != want || tree.IsVolatile(condition) {
		return operands, false, false
	}
	return [2]expr.Expr(tree.Args(condition)), nullsMatch, true
}
