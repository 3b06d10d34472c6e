package optimise

import (
	"math"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// A guess is the likely size of a result. It takes conditions to be independent, and the values of
// a key on one side of a join to be among those on the other.
type guess struct {
	rows    float64
	before  float64 // any filter
	columns func(plan.ID) profile
}

// unknownColumns describes columns that may have another value in each row.
func unknownColumns(rows float64) func(plan.ID) profile {
	return func(plan.ID) profile { return profile{distinct: rows} }
}

// expect guesses at n's result, and sets its Expected.
func (o *optimiser) expect(n *plan.Node) guess {
	g, known := o.guesses[n]
	if !known {
		g = o.guessAt(n)
		g.rows = max(g.rows, 1)
		if most := n.Step.Gives().Most; most != nil {
			g.rows = min(g.rows, max(float64(*most), 1))
		}
		g.before = max(g.before, g.rows)
		o.guesses[n], n.Expected = g, g.rows
	}
	return g
}

func (o *optimiser) guessAt(n *plan.Node) guess {
	if s, ok := n.Step.(plan.Scan); ok {
		stored := o.profileScan(s)
		stored.rows *= o.selectivity(s.Filter, stored.columns)
		return projected(stored, s.Outputs)
	}
	g := o.expect(n.Inputs[0])
	switch s := n.Step.(type) {
	case plan.Select:
		return projected(g, s.Outputs)
	case plan.Filter:
		g.rows *= o.selectivity(s.Condition, g.columns)
	case plan.Group:
		return grouped(g, s)
	case plan.Match:
		return o.matched(n, s)
	default:
		for _, input := range n.Inputs[1:] {
			g.rows += o.expect(input).rows
			g.columns = unknownColumns(g.rows)
		}
	}
	return g
}

func projected(g guess, outputs plan.Projection) guess {
	defined, below := outputs.Definitions(), g.columns
	g.columns = func(id plan.ID) profile {
		if own := plan.IDOf(defined[id]); own != 0 {
			return below(own)
		}
		return profile{distinct: distinctOf(defined[id], below, g.before)}
	}
	return g
}

// distinctOf guesses at the values of an expression.
func distinctOf(e expr.Expr, columns func(plan.ID) profile, rows float64) float64 {
	values := 1.0
	for _, id := range plan.Reads(e) {
		values = min(values*columns(id).distinct, rows)
	}
	return values
}

func grouped(g guess, s plan.Group) guess {
	groups := 1.0
	for _, key := range s.Keys {
		groups = min(groups*g.columns(key).distinct, g.before)
	}
	// Of that many groups, these many are likely to have a row.
	return guess{rows: groups * -math.Expm1(-g.rows/groups), before: groups, columns: func(id plan.ID) profile {
		if i := slices.Index(s.As, id); i >= 0 {
			return g.columns(s.Keys[i])
		}
		return profile{distinct: groups}
	}}
}

func (o *optimiser) matched(n *plan.Node, s plan.Match) guess {
	sides, left, right := plan.SidesOf(n), o.expect(n.Inputs[join.Left]), o.expect(n.Inputs[join.Right])
	inputs := func(id plan.ID) profile {
		if sides[join.Right][id] {
			return right.columns(id)
		}
		return left.columns(id)
	}
	keys, others := 1.0, 1.0
	for _, condition := range conditionsOf(s) {
		if key, ok := sides.Equality(condition); ok {
			keys *= max(1, min(distinctOf(key.Of[join.Left], inputs, left.before), distinctOf(key.Of[join.Right], inputs, right.before)))
		} else {
			others *= o.selectivity(condition, inputs)
		}
	}
	partners := right.rows * others / min(keys, left.before, right.before) // of each left row
	g := guess{rows: left.rows * partners, before: max(left.before, right.before)}
	found := -math.Expm1(-partners)
	switch {
	case s.Pairs:
		for side, own := range []guess{left, right} {
			if s.Unmatched[side] {
				g.rows = max(g.rows, own.rows)
			}
		}
	case s.Mark != 0:
		g = left
	case s.Matched:
		g.rows, g.before = left.rows*found, left.before
	default:
		g.rows, g.before = left.rows*max(1-found, 0.1), left.before
	}
	g.columns = func(id plan.ID) profile {
		if i := slices.IndexFunc(s.Outputs, func(out plan.MatchColumn) bool { return out.ID == id }); i >= 0 {
			return inputs(s.Outputs[i].From)
		}
		return profile{distinct: 2}
	}
	return g
}

func conditionsOf(s plan.Match) []expr.Expr {
	if s.Condition.IsZero() {
		return nil
	}
	return tree.Conjuncts(s.Condition)
}

// selectivity guesses at the share of rows that a condition keeps.
func (o *optimiser) selectivity(condition expr.Expr, columns func(plan.ID) profile) float64 {
	if condition.IsZero() {
		return 1
	}
	read := plan.Reads(condition)
	if len(read) == 1 {
		if share, ok := o.shareOfColumn(condition, read[0], columns(read[0])); ok {
			return share
		}
	}
	switch args := tree.Args(condition); tree.Op(condition) {
	case "and":
		return o.selectivityOfAll(args, columns)
	case "or":
		missed := 1.0
		for _, arg := range args {
			missed *= 1 - o.selectivity(arg, columns)
		}
		return 1 - missed
	case "not":
		return 1 - o.selectivity(args[0], columns)
	case "=":
		return 1 / max(distinctOf(args[0], columns, math.MaxFloat64), distinctOf(args[1], columns, math.MaxFloat64))
	case "<>", "is distinct from":
		return 0.9
	case "<", "<=", ">", ">=":
		return 0.35
	}
	return 0.15
}

// selectivityOfAll takes the conditions on one column together, since they may be the two ends of a range.
func (o *optimiser) selectivityOfAll(conditions []expr.Expr, columns func(plan.ID) profile) float64 {
	share, byColumn := 1.0, map[plan.ID][]expr.Expr{}
	var order []plan.ID
	for _, condition := range conditions {
		read := plan.Reads(condition)
		if len(read) != 1 || columns(read[0]).least == nil {
			share *= o.selectivity(condition, columns)
			continue
		}
		if byColumn[read[0]] == nil {
			order = append(order, read[0])
		}
		byColumn[read[0]] = append(byColumn[read[0]], condition)
	}
	for _, id := range order {
		own, ok := o.shareOfColumn(expr.And(byColumn[id]...), id, columns(id))
		if !ok {
			own = 0.15
		}
		share *= own
	}
	return share
}
