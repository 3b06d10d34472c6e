package statement

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// setOperation puts all the rows together first, so that they have one type, and then groups them.
func (b *binder) setOperation(set *syntax.SetOperation, c *correlation, with *commonTables) relation {
	var inputs []relation
	for _, q := range operandsOf(set) {
		inputs = append(inputs, b.query(q, c, with))
	}
	at := set.Op
	if at.Text == "UNION" {
		r := b.union(at, inputs, set.ByName)
		if set.All {
			return r
		}
		return r.with(b.apply(at, plan.GroupBy{Keys: expr.Cols(r.names()...)}, r.Relation))
	}
	for i, input := range inputs {
		input, names := b.derive(at, input, syntax.New(syntax.Alias, "on_right", literal(i == 1)))
		inputs[i] = b.keep(input, append(slices.Clip(input.columns), column{as: names[0]}))
	}
	if got, want := len(inputs[1].columns), len(inputs[0].columns); got != want {
		refuse(at, "the sides of %s have %d and %d columns", at.Text, want-1, got-1)
	}
	r := b.union(at, inputs, false)
	onRight := r.columns[len(r.columns)-1].as
	r.columns = r.columns[:len(r.columns)-1]
	keys := append(uniqueNames(r.columns), r.domain...)
	if set.All { // the nth copy of a row on the left meets the nth on the right
		var number *node
		r, number = b.numbered(at, r, append(slices.Clip(keys), onRight), nil)
		keys = append(keys, number.Text)
	}
	some, all := b.unique("some_on_right"), b.unique("all_on_right")
	r = r.with(b.apply(at, plan.GroupBy{Keys: expr.Cols(keys...),
		Aggregates: []expr.Expr{expr.BoolOr(onRight).As(some), expr.BoolAnd(onRight).As(all)}}, r.Relation))
	if at.Text == "EXCEPT" {
		return b.filter(r, syntax.Op("not", ref(some)))
	}
	return b.filter(r, ref(some), syntax.Op("not", ref(all)))
}

// operandsOf returns the queries of a chain of like unions, or else the two sides.
func operandsOf(set *syntax.SetOperation) []*syntax.Query {
	left := set.Left.Set
	if left != nil && left.Op.Text == "UNION" && set.Op.Text == "UNION" && left.All == set.All && left.ByName == set.ByName {
		return append(operandsOf(left), set.Right)
	}
	return []*syntax.Query{set.Left, set.Right}
}

// union gives the rows of each input in turn. Each has just its columns and its domain.
func (b *binder) union(at *node, inputs []relation, byName bool) relation {
	out := relation{domain: inputs[0].domain}
	rows := make([]*plan.Relation, len(inputs))
	for n, input := range inputs {
		if !byName && len(input.columns) != len(inputs[0].columns) {
			refuse(at, "the sides of %s have %d and %d columns", at.Text, len(inputs[0].columns), len(input.columns))
		}
		names := make([]string, len(input.columns))
		for i, own := range input.columns {
			place := i
			if byName {
				place = slices.IndexFunc(out.columns, func(c column) bool { return sameName(c.name, own.name) })
			}
			if place < 0 || place == len(out.columns) {
				place, out.columns = len(out.columns), append(out.columns, column{name: own.name, as: own.as})
			}
			if byName && slices.Contains(names, out.columns[place].as) {
				refuse(at, "UNION BY NAME cannot match two columns that are both named %q", own.name)
			}
			names[i] = out.columns[place].as
		}
		rows[n] = input.Renamed(append(names, out.domain...))
	}
	return out.with(b.apply(at, plan.UnionAll{}, rows...))
}
