package exec

import (
	"slices"
	"strings"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// A demand is what the steps above a node ask of its rows, in their own, unresolved words. A scan
// needs it first, because it decides which files give the schema.
type demand struct {
	conditions []expr.Expr // no other row matters
	rows       int64       // of those that meet them, only so many of the first do; or noLimit
}

var everything = demand{rows: noLimit}

// below returns the demand on n's inputs.
func (d demand) below(n *node) demand {
	below := demand{conditionsBelow(n, d.conditions), noLimit}
	var columns []expr.Expr
	switch s := n.step.(type) {
	case limitStep:
		if len(d.conditions) == 0 {
			s = s.then(limitStep{Limit: d.rows})
		}
		if min(s.Offset, s.Limit) >= 0 {
			below.rows = s.end()
		}
		return below
	case filterStep:
		if !tree.HasAggregate(s.Condition) {
			below.rows = d.rows
		}
		return below
	case unionStep: // a condition may mean something else in each input
		if len(d.conditions) == 0 {
			below.rows = d.rows
		}
		return below
	case unorderedStep:
		return d
	case selectStep:
		columns = s.Columns
	default:
		derived, ok := n.shorthand.(derive)
		if !ok {
			return below
		}
		columns = derived
	}
	if len(below.conditions) == len(d.conditions) {
		below.rows = d.rows
	} else if inlined, ok := d.inlining(n, columns); ok && d.rows != noLimit {
		return inlined
	}
	return below
}

// inlining puts the computed columns of a select or a derive in place of their names, if that
// leaves no condition in doubt.
func (d demand) inlining(n *node, columns []expr.Expr) (_ demand, ok bool) {
	_, derives := n.shorthand.(derive)
	passesOthers := derives || slices.ContainsFunc(columns, tree.IsStar)
	ok = true
	inline := func(part expr.Expr) (expr.Expr, bool) {
		name, isName := tree.Column(part)
		if !isName || passes(columns, name, passesOthers) {
			return part, false
		}
		named := slices.DeleteFunc(slices.Clone(columns), func(e expr.Expr) bool { return !strings.EqualFold(e.Name(), name) })
		if ok = ok && len(named) == 1 && named[0].Name() == name && part.Equal(expr.Col(name)); !ok {
			return part, true
		}
		// A constant would take another type from its new place, and a derive may use its own columns.
		uses := tree.Columns(named[0])
		others := slices.DeleteFunc(slices.Clone(columns), named[0].Equal)
		ok = len(uses) > 0 && !(derives && slices.ContainsFunc(uses, func(use string) bool { return !passes(others, use, true) }))
		return tree.Unalias(named[0]), true
	}
	conditions := make([]expr.Expr, len(d.conditions))
	for i, condition := range d.conditions {
		conditions[i] = tree.Rewrite(condition, inline)
	}
	return demand{conditions, d.rows}, ok
}
