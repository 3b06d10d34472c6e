package optimise

import (
	"cmp"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

func givesPairs(n *plan.Node) bool {
	s, ok := n.Step.(plan.Match)
	return ok && s.Pairs && !s.Condition.IsZero() && !tree.IsVolatile(s.Condition)
}

// groupBeforeJoin aggregates the larger side of a join, if it has all the calls' columns, by what the join and the keys read of it.
// The other side's columns are then fetched and compared once for each subtotal, and not for each row.
func groupBeforeJoin(o *optimiser, n *plan.Node) *plan.Node {
	g := o.groupingOf(n, givesPairs)
	if g == nil {
		return n
	}
	side := join.Left
	if o.expect(g.input.Inputs[join.Right]).rows > o.expect(g.input.Inputs[join.Left]).rows {
		side = join.Right
	}
	match, large := g.input.Step.(plan.Match), g.input.Inputs[side]
	own, padded := plan.Set{}.Add(large.Columns()...), match.Unmatched[1-side]
	if padded && !g.withoutPadding(match, own) {
		return n
	}
	for _, e := range slices.Concat(g.columns...) {
		if o.catalog.CanFail(e) || slices.ContainsFunc(plan.Reads(e), func(id plan.ID) bool { return !own[id] }) {
			return n // it would meet rows that have no partner, or needs the other side
		}
	}
	subtotals, restated := o.subtotalsBy(own, append([]expr.Expr{match.Condition}, g.keys...))
	if subtotals == nil {
		return n
	}
	step := g.from(subtotals)
	grouped := subtotals.On(large)
	if grouped == nil || subtotals.Keys() == 0 || !o.subtotalsPay(g, large, grouped) {
		return n
	}

	passed := grouped.Columns()
	if padded { // the calls' columns may be null already, and no key is read above
		passed = passed[subtotals.Keys():]
	}
	others := slices.DeleteFunc(slices.Clone(match.Outputs), func(out plan.MatchColumn) bool { return own[out.From] })
	match.Condition, match.Outputs = restated(match.Condition), append(others, plan.Kept(passed)...)
	joined := &plan.Node{Step: match, Inputs: slices.Clone(g.input.Inputs), Catalog: o.catalog, Rows: -1}
	joined.Inputs[side] = grouped

	columns, failed := plan.NewBuilder(o.catalog, plan.Passing(joined.Columns())), false
	add := func(e expr.Expr) plan.ID {
		id, err := columns.Add(e)
		failed = failed || err != nil
		return id
	}
	for _, key := range g.keys {
		step.Keys = append(step.Keys, add(restated(key)))
	}
	for i, call := range g.Calls {
		if padded && len(call.Args) == 0 { // count(*) counts a row that has no partner
			step.Calls[i].Of = []plan.ID{add(expr.Call("coalesce", step.Calls[i].Of[0].Ref(), 1))}
		}
	}
	if !failed {
		o.expect(joined)
		n.Step, n.Inputs[0] = step, joined.Then(plan.Select{Outputs: columns.Projection})
	}
	return n
}

// subtotalsBy starts a grouping of a join's side by the columns of it that exprs read, and returns a function
// that restates one of them on the groups. It returns nil if grouping would change such a column.
func (o *optimiser) subtotalsBy(side plan.Set, exprs []expr.Expr) (_ *plan.Subtotals, restated func(expr.Expr) expr.Expr) {
	subtotals, keyOf := plan.NewSubtotals(o.catalog), map[plan.ID]plan.ID{}
	for _, e := range exprs {
		for _, id := range slices.DeleteFunc(plan.Reads(e), func(id plan.ID) bool { return !side[id] }) {
			if !o.survivesGrouping(id) {
				return nil, nil
			}
			keyOf[id] = subtotals.Key(id.Ref())
		}
	}
	return subtotals, func(e expr.Expr) expr.Expr {
		return plan.Replace(e, func(id plan.ID) expr.Expr { return cmp.Or(keyOf[id], id).Ref() })
	}
}

// withoutPadding restates the calls on a side that nulls may stand in for. It reports whether
// they are all of its plain columns, and so pass over those nulls, and no key reads it.
func (g *grouping) withoutPadding(match plan.Match, side plan.Set) bool {
	original := map[plan.ID]plan.ID{}
	for _, out := range match.Outputs {
		if side[out.From] {
			original[out.ID] = out.From
		}
	}
	for i, call := range g.Calls {
		for j, e := range g.columns[i] {
			if call.Filter != nil || original[plan.IDOf(e)] == 0 {
				return false
			}
			g.columns[i][j] = original[plan.IDOf(e)].Ref()
		}
	}
	return !slices.ContainsFunc(g.keys, func(key expr.Expr) bool {
		return slices.ContainsFunc(plan.Reads(key), func(id plan.ID) bool { return original[id] != 0 })
	})
}

// subtotalsPay guesses that they are far fewer than the join's rows, that it keeps a good share of
// the large side, and that they are not many more than the groups, which had to be made anyway.
func (o *optimiser) subtotalsPay(g *grouping, large, grouped *plan.Node) bool {
	const factor = 4
	subtotals, joined := o.expect(grouped).rows, o.expect(g.input).rows
	return subtotals*factor <= joined && o.expect(large).rows <= joined*factor && subtotals <= o.expect(g.node).rows*factor
}
