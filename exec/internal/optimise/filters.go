package optimise

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
)

// pushFilters merges adjacent filters, and applies each condition as early as keeps its meaning.
func pushFilters(o *optimiser, root *plan.Node) *plan.Node { return o.filtered(root, nil) }

// filtered returns n with the conditions applied.
func (o *optimiser) filtered(n *plan.Node, conditions []expr.Expr) *plan.Node {
	below := make([][]expr.Expr, len(n.Inputs))
	switch s := n.Step.(type) {
	case plan.Filter:
		return o.filtered(n.Inputs[0], append(plan.Conjuncts(s.Condition), conditions...))
	case plan.Select:
		if moved, ok := o.inline(s.Outputs, conditions); ok && o.may(n) {
			below[0], conditions = moved, nil
		}
	case plan.Scan:
		if o.on {
			s.Filter, conditions = o.catalog.Conjunction(conditions), nil
			n.Step = s
		}
	case plan.FilterPasser:
		// Below any other step, a condition that can fail would meet rows that never reach it here.
		sameRows := len(n.Inputs) == 1 && n.Step.Gives().Rows == plan.SameRows
		conditions = slices.DeleteFunc(slices.Clone(conditions), func(condition expr.Expr) bool {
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
	}
	for i, input := range n.Inputs {
		n.Inputs[i] = o.filtered(input, below[i])
	}
	if len(conditions) == 0 {
		return n
	}
	return n.Then(plan.Filter{Condition: o.catalog.Conjunction(conditions)})
}
