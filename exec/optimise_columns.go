package exec

import (
	"slices"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// prune drops the columns that nothing above uses.
func (o *optimiser) prune(n *node, wanted columnSet) {
	var needs []columnSet
	n.step, needs = n.step.prune(n, wanted)
	for i, input := range n.inputs {
		o.prune(input, needs[i])
		// What only a step below needed is dropped before the rows are stored.
		if isWide(n) && o.err == nil {
			columns := projection(expr.Cols(namesOf(input.schema)...)).only(needs[i])
			if len(columns) < input.schema.NumFields() {
				n.inputs[i] = o.above(selectStep{columns}, input)
			}
		}
	}
	o.refresh(n)
}

// fuse merges each select into the select or the scan below it, and drops those that do nothing.
func (o *optimiser) fuse(n *node) *node {
	for i, input := range n.inputs {
		n.inputs[i] = o.fuse(input)
	}
	for o.err == nil {
		s, ok := n.step.(selectStep)
		if !ok {
			break
		}
		input := n.inputs[0]
		if slices.EqualFunc(s.Columns, expr.Cols(namesOf(input.schema)...), expr.Expr.Equal) {
			return input
		}
		switch inner := input.step.(type) {
		case selectStep:
			columns, ok := o.compose(s.Columns, input)
			if !ok {
				return n
			}
			n.step, n.inputs = selectStep{columns}, input.inputs
			o.refresh(n)
		case scanStep:
			stored := &node{schema: inner.source.listing.Schema}
			columns, ok := o.compose(s.Columns, &node{step: selectStep{inner.Columns}, inputs: []*node{stored}, schema: input.schema})
			if !ok || o.off {
				return n
			}
			inner.Columns = columns
			input.step = inner
			return o.refresh(input)
		default:
			return n
		}
	}
	return n
}

// compose returns outer's columns in terms of the input of the select n, if one step is better than two.
func (o *optimiser) compose(outer projection, n *node) (projection, bool) {
	inner, uses := n.step.(selectStep).Columns, map[string]int{}
	for _, e := range outer {
		tree.Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
			if name, ok := tree.Column(part); ok {
				uses[name]++
			}
			return part, false
		})
	}
	repeats := slices.ContainsFunc(inner, func(e expr.Expr) bool {
		_, plain := tree.Column(tree.Unalias(e))
		return !plain && uses[e.Name()] > 1
	})
	if (o.off || repeats) && !canFail(n.inputs[0], inner...) {
		return nil, false
	}
	columns, ok := inlined(n, outer)
	for i := range columns {
		columns[i] = named(columns[i], outer[i].Name())
	}
	return columns, ok
}
