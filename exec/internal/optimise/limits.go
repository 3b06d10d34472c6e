package optimise

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
)

// pushLimits merges adjacent limits, and applies each as early as keeps its meaning.
func pushLimits(o *optimiser, root *plan.Node) *plan.Node { return o.limited(root, plan.AllRows) }

// limited returns n with a limit applied.
func (o *optimiser) limited(n *plan.Node, limit plan.Limit) *plan.Node {
	below := plan.AllRows
	switch s := n.Step.(type) {
	case plan.Limit:
		return o.limited(n.Inputs[0], s.Then(limit))
	case plan.Scan:
		if o.on {
			s.Limit, limit = limit, plan.AllRows
			n.Step = s
		}
	case plan.Sort:
		if deferred := o.limitBeforeFailing(n, s, limit); deferred != nil {
			return deferred
		}
	case plan.Union:
		if o.may(n) {
			below.Count = limit.End()
		}
	default:
		if n.RowByRow() && o.may(n) {
			below, limit = limit, plan.AllRows
		}
	}
	for i, input := range o.visited.Inputs(n) {
		n.Inputs[i] = o.limited(input, below)
	}
	if limit == plan.AllRows {
		return n
	}
	return n.Then(limit)
}

// limitBeforeFailing applies a limit to the sort n, and moves above it the selects below n that
// can fail, so that they see only the rows of the result. It returns nil if none needs to move.
func (o *optimiser) limitBeforeFailing(n *plan.Node, sorted plan.Sort, limit plan.Limit) *plan.Node {
	var lowest *plan.Node
	var below, keys []expr.Expr // on the input of at, and of lowest
	for _, key := range sorted.Keys {
		below = append(below, key.Ref())
	}
	for at := n.Inputs[0]; limit != plan.AllRows; at = at.Inputs[0] {
		s, ok := at.Step.(plan.Select)
		if ok {
			below, ok = o.inline(s.Outputs, below)
		}
		if !ok {
			break
		}
		// What a key uses is computed for every row anyway.
		if slices.ContainsFunc(s.Outputs, func(out plan.Output) bool {
			return !slices.ContainsFunc(below, out.Expr.Equal) && o.catalog.CanFail(out.Expr)
		}) {
			lowest, keys = at, below
		}
	}
	if lowest == nil {
		return nil
	}
	columns := plan.NewBuilder(o.catalog, plan.Passing(lowest.Inputs[0].Columns()))
	sorted.Keys = slices.Clone(sorted.Keys)
	for i, key := range keys {
		id, err := columns.Add(key)
		if err != nil {
			return nil
		}
		sorted.Keys[i].ID = id
	}
	moved := o.limited(lowest.Inputs[0], plan.AllRows).Then(plan.Select{Outputs: columns.Projection}).Then(sorted)
	moved.Unordered = false
	lowest.Inputs[0] = moved.Then(limit)
	return n.Inputs[0]
}

// topK lets a sort below a limit keep only the rows that the limit needs.
func topK(_ *optimiser, n *plan.Node) *plan.Node {
	if limit, ok := n.Step.(plan.Limit); ok && limit.Count > 0 {
		if s, ok := n.Inputs[0].Step.(plan.Sort); ok {
			s.Top = limit.End()
			n.Inputs[0].Step = s
		}
	}
	return n
}

// stopDistinct lets a grouping below a limit stop when it has enough groups, if they have no aggregates to finish.
func stopDistinct(_ *optimiser, n *plan.Node) *plan.Node {
	if limit, ok := n.Step.(plan.Limit); ok && limit.Count != plan.NoLimit {
		if s, ok := n.Inputs[0].Step.(plan.Group); ok && len(s.Keys) > 0 {
			s.Enough = limit.End()
			n.Inputs[0].Step = s
		}
	}
	return n
}

// liftLimit takes the limit and the columns out of a scan that only selects come after, if any of
// them can fail. Many tasks can then look for the rows, where otherwise one would have to.
func liftLimit(o *optimiser, root *plan.Node) *plan.Node {
	if !o.Staged {
		return root
	}
	n, fails := root, root.CanFail()
	for n.RowByRow() {
		n = n.Inputs[0]
		fails = fails || n.CanFail()
	}
	if s, ok := n.Step.(plan.Scan); ok && fails && s.Limit != plan.AllRows {
		whole := *n
		whole.Step = s.Bare()
		*n = *whole.Then(s.Limit).Then(plan.Select{Outputs: s.Outputs})
	}
	return root
}
