package optimise

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// pushFilters merges adjacent filters, and applies each condition as early as keeps its meaning.
func pushFilters(o *optimiser, root *plan.Node) *plan.Node { return o.filtered(root, nil) }

// mostRestated bounds how often conditions pass a select, since in a long chain each would pass all those below.
const mostRestated = 50_000

// filtered returns n with the conditions applied.
func (o *optimiser) filtered(n *plan.Node, conditions []expr.Expr) *plan.Node {
	below := make([][]expr.Expr, len(n.Inputs))
	switch s := n.Step.(type) {
	case plan.Filter:
		return o.filtered(n.Inputs[0], append(tree.Conjuncts(s.Condition), conditions...))
	case plan.Select:
		defined := s.Outputs.Definitions()
		free, held := o.holdBack(conditions, func(condition expr.Expr) bool { return readsVolatile(defined, condition) })
		o.restated += len(free)
		if o.restated > mostRestated {
			break
		}
		if moved, ok := o.inline(s.Outputs, free); ok && o.may(n) {
			below[0], conditions = moved, held
		}
	case plan.Scan:
		if o.on {
			s.Filter, conditions = o.catalog.Conjunction(conditions), nil
			n.Step = s
		}
	case plan.Match:
		if o.may(n) {
			return o.filteredMatch(n, s, conditions)
		}
	case plan.FilterPasser:
		// Below any other step, a condition that can fail would meet rows that never reach it here.
		sameRows := len(n.Inputs) == 1 && n.Step.Gives().Rows == plan.SameRows
		free, held := o.holdBack(conditions, tree.IsVolatile) // it would draw for other rows
		conditions = slices.DeleteFunc(free, func(condition expr.Expr) bool {
			if !o.may(n) || !sameRows && o.catalog.CanFail(condition) {
				return false
			}
			passed, stays := s.PassFilter(n, condition)
			for i, e := range passed {
				if !e.IsZero() {
					below[i] = append(below[i], e)
				}
			}
			return !stays
		})
		conditions = append(conditions, held...)
	}
	for i, input := range o.visited.Inputs(n) {
		n.Inputs[i] = o.filtered(input, below[i])
	}
	if len(conditions) == 0 {
		return n
	}
	return n.Then(plan.Filter{Condition: o.catalog.Conjunction(conditions)})
}

// holdBack sets aside the conditions that must stay, and with them any that can fail for a row that they rule out.
func (o *optimiser) holdBack(conditions []expr.Expr, mustStay func(expr.Expr) bool) (free, held []expr.Expr) {
	some := slices.ContainsFunc(conditions, mustStay)
	for _, condition := range conditions {
		if some && (mustStay(condition) || o.catalog.CanFail(condition)) {
			held = append(held, condition)
		} else {
			free = append(free, condition)
		}
	}
	return free, held
}

// readsVolatile reports whether e reads a column whose definition would give other values in its place.
func readsVolatile(defined map[plan.ID]expr.Expr, e expr.Expr) bool {
	return slices.ContainsFunc(plan.Reads(e), func(id plan.ID) bool { return tree.IsVolatile(defined[id]) })
}
