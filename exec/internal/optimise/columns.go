package optimise

import (
	"maps"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// pruneColumns drops the columns that nothing uses.
func pruneColumns(o *optimiser, root *plan.Node) *plan.Node {
	if !o.may(root) {
		return root
	}
	used, shared := plan.Set{}.Add(root.Columns()...), map[int]*plan.Node{}
	prune(root, used, shared)
	// Shared rows wait until all their uses are known. Those within have lower keys.
	for len(shared) > 0 {
		key := slices.Max(slices.Collect(maps.Keys(shared)))
		pruneInputs(shared[key], used, shared)
		delete(shared, key)
	}
	return root
}

// prune goes from the top down, so used holds just what the steps above read.
func prune(n *plan.Node, used plan.Set, shared map[int]*plan.Node) {
	if s, ok := n.Step.(plan.Shared); ok {
		shared[s.Key] = n
		return
	}
	n.Step = n.Step.Prune(used)
	pruneInputs(n, used, shared)
}

func pruneInputs(n *plan.Node, used plan.Set, shared map[int]*plan.Node) {
	for i, input := range n.Inputs {
		if !n.Step.Needs(i).Stores {
			prune(input, used, shared)
			continue
		}
		// What only a step below needs is dropped before the rows are stored.
		stored := slices.DeleteFunc(input.Columns(), func(id plan.ID) bool { return !used[id] })
		prune(input, used, shared)
		if len(stored) < len(input.Columns()) {
			n.Inputs[i] = input.Then(plan.Select{Outputs: plan.Passing(stored)})
		}
	}
}

// mergeSelects merges a select into the select or the scan below it.
func mergeSelects(o *optimiser, n *plan.Node) *plan.Node {
	outer, ok := n.Step.(plan.Select)
	if !ok {
		return n
	}
	input := n.Inputs[0]
	switch inner := input.Step.(type) {
	case plan.Select:
		if outputs, ok := o.compose(outer.Outputs, inner.Outputs); ok {
			n.Step, n.Inputs = plan.Select{Outputs: outputs}, input.Inputs
			return mergeSelects(o, n)
		}
	case plan.Scan:
		if outputs, ok := o.compose(outer.Outputs, inner.Outputs); ok && o.on {
			inner.Outputs = outputs
			input.Step = inner
			return input
		}
	}
	return n
}

// compose returns outer's columns in terms of inner's input, if one step is better than two.
// It always is where inner can fail, since outer may use that value only for some rows.
func (o *optimiser) compose(outer, inner plan.Projection) (plan.Projection, bool) {
	exprs, uses := make([]expr.Expr, len(outer)), map[plan.ID]int{}
	for i, out := range outer {
		exprs[i] = out.Expr
		tree.Rewrite(out.Expr, func(part expr.Expr) (expr.Expr, bool) {
			uses[plan.IDOf(part)]++
			return part, false
		})
	}
	repeats := slices.ContainsFunc(inner, func(out plan.Output) bool { return plan.IDOf(out.Expr) == 0 && uses[out.ID] > 1 })
	if (!o.on || repeats) && !inner.CanFail(o.catalog) {
		return nil, false
	}
	exprs, ok := o.inline(inner, exprs)
	composed := slices.Clone(outer)
	for i, e := range exprs {
		composed[i].Expr = e
	}
	return composed, ok
}

// dropIdleSelect drops a select that gives its input as it is.
func dropIdleSelect(_ *optimiser, n *plan.Node) *plan.Node {
	if _, ok := n.Step.(plan.Select); ok && slices.Equal(n.Columns(), n.Inputs[0].Columns()) {
		return n.Inputs[0]
	}
	return n
}
