package plan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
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
	s, catalog, both := Match{How: c.How}, left.Node.Catalog, beside(left, right)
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
	used.Add(Reads(s.Condition)...)
	return s
}

func (Match) Needs(int) Needs { return Needs{Partitioning: OneTask, Order: IgnoresOrder, Stores: true} }
func (Match) Gives() Gives    { return Gives{Rows: AddsRows} }

func (s Match) CanFail(c *Catalog) bool { return !s.Condition.IsZero() && c.CanFail(s.Condition) }

// PassFilter moves a condition to a side that nulls never stand in for.
func (s Match) PassFilter(n *Node, condition expr.Expr) (below []expr.Expr, stays bool) {
	below, read := make([]expr.Expr, 2), Reads(condition)
	for side, input := range n.Inputs {
		own := Set{}.Add(input.Columns()...)
		if len(read) > 0 && !slices.ContainsFunc(read, func(id ID) bool { return !own[id] }) {
			below[side] = condition
			return below, false
		}
	}
	return nil, true
}
