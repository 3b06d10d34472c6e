package exec

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// conditionsBelow returns the conditions that hold, in the same words, for the rows of n's inputs
// that matter. It goes by names alone, and leaves out whatever is in doubt.
func conditionsBelow(n *node, conditions []expr.Expr) []expr.Expr {
	passing := func(columns []expr.Expr, others bool) []expr.Expr {
		return slices.DeleteFunc(slices.Clone(conditions), func(condition expr.Expr) bool {
			names := tree.Columns(condition)
			return slices.ContainsFunc(names, func(name string) bool { return !passes(columns, name, others) })
		})
	}
	switch s := n.step.(type) {
	case filterStep:
		return append(slices.DeleteFunc(conjuncts(s.Condition), tree.HasAggregate), conditions...)
	case selectStep:
		return passing(s.Columns, slices.ContainsFunc(s.Columns, tree.IsStar))
	case unionStep, repartitionStep, unorderedStep:
		return conditions
	}
	switch s := n.shorthand.(type) {
	case derive:
		return passing(s, true)
	case aggregation:
		if len(s.keys) > 0 {
			return passing(slices.Concat(s.keys, s.aggregates), slices.ContainsFunc(s.keys, tree.IsStar))
		}
	case ordering:
		return conditions
	}
	return nil
}

// conditionsOnLeft is conditionsBelow for the left side of a join.
func (s joinStep) conditionsOnLeft(conditions []expr.Expr, right *arrow.Schema) []expr.Expr {
	if s.How == RightJoin || s.How == FullJoin {
		return nil
	}
	ofRight := func(name string) bool {
		return strings.Contains(strings.ToLower(name), "_right") ||
			slices.ContainsFunc(namesOf(right), func(column string) bool { return strings.EqualFold(column, name) })
	}
	return slices.DeleteFunc(slices.Clone(conditions), func(condition expr.Expr) bool {
		names := tree.Columns(condition)
		return slices.ContainsFunc(names, ofRight)
	})
}

// passes reports whether a name means the same above a list of columns as below it.
// Others says whether the columns that are not listed pass.
func passes(columns []expr.Expr, name string, others bool) bool {
	for _, column := range columns {
		if strings.EqualFold(column.Name(), name) {
			if from, ok := tree.Column(tree.Unalias(column)); !ok || from != name || column.Name() != name {
				return false
			}
			others = true
		}
	}
	return others
}

func conjuncts(condition expr.Expr) (parts []expr.Expr) {
	if condition = tree.Unalias(condition); tree.Op(condition) != "and" {
		return []expr.Expr{condition}
	}
	for _, arg := range tree.Args(condition) {
		parts = append(parts, conjuncts(arg)...)
	}
	return parts
}

// allOf returns the zero Expr for no conditions.
func allOf(conditions []expr.Expr) expr.Expr {
	switch len(conditions) {
	case 0:
		return expr.Expr{}
	case 1:
		return conditions[0]
	}
	return expr.And(conditions...)
}
