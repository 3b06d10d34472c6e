package exec

import (
	"slices"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// pushLimits returns n with a window applied, as early as keeps its meaning.
func (o *optimiser) pushLimits(n *node, window limitStep) *node {
	all := limitStep{Limit: noLimit}
	below := all
	switch s := n.step.(type) {
	case limitStep:
		return o.pushLimits(n.inputs[0], s.then(window))
	case selectStep:
		_, sorted := n.inputs[0].step.(sortStep) // what can fail may lie below it
		if !o.off || canFail(n.inputs[0], s.Columns...) || feedsOnNarrow(n) || sorted {
			below, window = window, all
		}
	case scanStep:
		if !o.off {
			s.Window, window = window, all
			n.step = s
		}
	case sortStep:
		if !o.plain && window.Limit > 0 {
			s.Top = window.end()
			n.step = s
		}
		if window != all {
			if deferred := o.limitBeforeFailing(n, window); deferred != nil {
				return deferred
			}
		}
	case groupStep:
		if !o.plain && window.Limit != noLimit && len(s.Keys) > 0 {
			s.Enough = window.end()
			n.step = s
		}
	case unionStep:
		if !o.off {
			below.Limit = window.end()
		}
	}
	for i, input := range n.inputs {
		n.inputs[i] = o.pushLimits(input, below)
	}
	if window == all {
		return n
	}
	return o.above(window, n)
}

// limitBeforeFailing applies a window to the sort n, and moves above it the selects below n that
// can fail, so that they see only the rows of the result. It returns nil if none needs to move.
func (o *optimiser) limitBeforeFailing(n *node, window limitStep) *node {
	sort := n.step.(sortStep)
	var lowest *node
	var keys []expr.Expr // on the input of lowest
	for at, below := n.inputs[0], expr.Cols(sort.columns()...); ; at = at.inputs[0] {
		s, ok := at.step.(selectStep)
		if ok {
			below, ok = inlined(at, below)
		}
		if !ok {
			break
		}
		// What a key uses is computed for every row anyway.
		others := slices.DeleteFunc(slices.Clone(s.Columns), func(e expr.Expr) bool { return slices.ContainsFunc(below, tree.Unalias(e).Equal) })
		if canFail(at.inputs[0], others...) {
			lowest, keys = at, below
		}
	}
	if lowest == nil {
		return nil
	}
	input := o.pushLimits(lowest.inputs[0], limitStep{Limit: noLimit})
	draft := newDraft(expr.Cols(namesOf(input.schema)...))
	sort.Keys = slices.Clone(sort.Keys)
	for i, key := range keys {
		sort.Keys[i].Column = draft.add(key)
	}
	sorted := o.above(sort, o.above(selectStep{draft.columns}, input))
	sorted.unordered = false
	lowest.inputs[0] = o.above(window, sorted)
	return n.inputs[0]
}
