package exec

import (
	"slices"

	"github.com/dsscan/dsscan/expr"
)

// pushFilters returns n with the conditions applied, each as early as keeps its meaning.
func (o *optimiser) pushFilters(n *node, conditions []expr.Expr) *node {
	below := make([][]expr.Expr, len(n.inputs))
	switch s := n.step.(type) {
	case filterStep:
		return o.pushFilters(n.inputs[0], append(conjuncts(s.Condition), conditions...))
	case selectStep:
		if !o.off || canFail(n.inputs[0], s.Columns...) || feedsOnNarrow(n) {
			if moved, ok := inlined(n, conditions); ok {
				below[0], conditions = moved, nil
			}
		}
	case scanStep:
		if !o.off {
			s.Filter, conditions = allOf(conditions), nil
			n.step = s
			o.refresh(n)
		}
	case sortStep, repartitionStep, unorderedStep:
		if !o.off {
			below[0], conditions = conditions, nil
		}
	case filterPasser:
		conditions = slices.DeleteFunc(slices.Clone(conditions), func(condition expr.Expr) bool {
			if o.off || canFail(n, condition) {
				return false
			}
			passed, stays := s.passFilter(n, condition)
			for i, e := range passed {
				if !e.IsZero() {
					below[i] = append(below[i], e)
				}
			}
			return !stays
		})
	}
	for i, input := range n.inputs {
		n.inputs[i] = o.pushFilters(input, below[i])
	}
	if len(conditions) == 0 {
		return n
	}
	return o.above(filterStep{allOf(conditions)}, n)
}

// feedsOnNarrow reports whether a filter or a select lies just below n.
func feedsOnNarrow(n *node) bool {
	switch n.inputs[0].step.(type) {
	case filterStep, selectStep:
		return true
	}
	return false
}
