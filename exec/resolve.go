package exec

import (
	"context"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// resolveWritten copies a plan as written into resolved steps. The conditions, still unresolved, are
// those that the steps above will apply to n's rows. A scan needs them first, because they decide
// which file gives its schema.
func resolveWritten(ctx context.Context, n *node, conditions []expr.Expr) (*node, error) {
	if n == nil {
		return nil, errNoPlan
	}
	if scan, ok := n.step.(scanStep); ok {
		settled, err := scan.settle(ctx, allOf(conditions))
		if err != nil {
			return nil, err
		}
		return resolved(settled)
	}
	inputs := make([]*node, len(n.inputs))
	for i, input := range slices.Backward(n.inputs) {
		below := conditionsBelow(n, conditions)
		if s, ok := n.step.(joinStep); ok && i == join.Left {
			below = s.conditionsOnLeft(conditions, inputs[join.Right].schema)
		}
		var err error
		if inputs[i], err = resolveWritten(ctx, input, below); err != nil {
			return nil, err
		}
	}
	s, short := referringTo(inputs[0], n)
	var out *node
	var err error
	if short != nil {
		if out, err = short.expand(inputs[0]); err != nil {
			return nil, &StepError{n.number(), short.kind(), err}
		}
	} else if out, err = resolved(s, inputs...); err != nil {
		return nil, &StepError{n.number(), s.kind(), err}
	}
	_, out.selects = s.(selectStep)
	out.grouped = groupedAfter(inputs[0].grouped, s, short)
	return out, nil
}

// groupedAfter returns the keys and aggregates that can be referred to after a step: those of the
// latest grouping whose columns have not been replaced.
func groupedAfter(grouped []expr.Expr, s step, short shorthand) []expr.Expr {
	var columns []expr.Expr
	if s, ok := s.(selectStep); ok {
		columns = s.Columns
	}
	switch short := short.(type) {
	case derive:
		columns = short
	case aggregation:
		if len(short.aggregates) > 0 {
			return slices.Concat(short.keys, short.aggregates)
		}
		grouped = slices.Concat(short.keys, grouped)
	}
	return slices.DeleteFunc(slices.Clone(grouped), func(e expr.Expr) bool { return !passes(columns, e.Name(), true) })
}

// number counts the steps as written from From up to n, by way of the first inputs.
func (n *node) number() (steps int) {
	for ; n != nil && len(n.inputs) > 0; n = n.inputs[0] {
		steps++
	}
	return steps
}

// referringTo returns n's step with each repetition of an aggregate or a computed key of its input
// replaced by its column, as SQL has it in HAVING and ORDER BY.
func referringTo(input, n *node) (step, shorthand) {
	if len(input.grouped) == 0 {
		return n.step, n.shorthand
	}
	replace := func(e expr.Expr) expr.Expr {
		return tree.Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
			i := slices.IndexFunc(input.grouped, func(g expr.Expr) bool { return tree.Unalias(g).Equal(part) })
			if _, plain := tree.Column(part); i < 0 || plain || tree.IsStar(part) {
				return part, false
			}
			if _, err := expr.Bind(part, input.schema); err == nil {
				return part, false
			}
			return expr.Col(input.grouped[i].Name()), true
		})
	}
	columns := func(exprs []expr.Expr) []expr.Expr {
		exprs = slices.Clone(exprs)
		for i, e := range exprs {
			if replaced := replace(tree.Unalias(e)); !replaced.Equal(tree.Unalias(e)) {
				exprs[i] = replaced.As(e.Name())
			}
		}
		return exprs
	}
	switch s := n.step.(type) {
	case filterStep:
		return filterStep{replace(s.Condition)}, nil
	case selectStep:
		return selectStep{columns(s.Columns)}, nil
	}
	switch s := n.shorthand.(type) {
	case derive:
		return nil, derive(columns(s))
	case ordering:
		s = slices.Clone(s)
		for i := range s {
			s[i].by = replace(s[i].by)
		}
		return nil, s
	}
	return n.step, n.shorthand
}
