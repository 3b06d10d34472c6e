// Package binding is what scans and plans need of a bound expression beyond package expr: to bind
// projections and partial filters, and to split a filter into what each reader can use.
// Here too a nil filter keeps every row.
package binding

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/typed"
)

func root(b *expr.Bound) *typed.Node { return (*typed.Bound)(b).Root() }

func wrap(n *typed.Node) *expr.Bound { return (*expr.Bound)(typed.BoundOf(n)) }

// Partial binds a filter when only some columns are known, such as the partition keys of a
// directory. A condition that needs others, or does not fit these, may be true for any row.
// The result is for [expr.Bound.Simplify].
func Partial(filter expr.Expr, known *arrow.Schema) *expr.Bound {
	if filter.IsZero() {
		return nil
	}
	return wrap(typed.BindPartial(syntax.Tree(filter).Root(), known))
}

// IsUnknownCall reports whether e calls a function that does not exist.
func IsUnknownCall(e expr.Expr) bool { return typed.IsUnknownCall(syntax.Tree(e).Root()) }

// Expr returns b with its names resolved and its constants folded, and without an AS name.
// It binds to the same again.
func Expr(b *expr.Bound) expr.Expr {
	if b == nil {
		return expr.Expr{}
	}
	return expr.Expr(syntax.TreeOf(root(b).Syntax()))
}

// ColumnExpr is [Expr] for a computed column, and means the same where it stands in for that column.
func ColumnExpr(b *expr.Bound) expr.Expr { return expr.Expr(syntax.TreeOf(root(b).ColumnSyntax())) }

// Column returns the path, if b is just a column or a struct's field.
func Column(b *expr.Bound) (expr.Path, bool) {
	if b == nil {
		return nil, false
	}
	path, _, ok := root(b).Column()
	return slices.Clone(path), ok
}

// Constant returns b's value, if it is the same for every row: nil for null, and otherwise
// in one of the Go types of [expr.Facts].
func Constant(b *expr.Bound) (any, bool) {
	if b == nil {
		return true, true
	}
	return root(b).Constant()
}

// CanFail reports whether a row can raise an error, by overflow or a cast.
func CanFail(b *expr.Bound) bool { return b != nil && root(b).CanFail() }

// IsVolatile reports whether b gives other values each time, and so must be evaluated once for each row.
func IsVolatile(b *expr.Bound) bool { return b != nil && root(b).IsVolatile() }

// With replaces columns by constants, and folds what that settles. A value is nil for null,
// and otherwise in the Go type that [expr.Facts] gives for the column. The result keeps b's type.
func With(b *expr.Bound, constants map[string]any) *expr.Bound {
	if b == nil || len(constants) == 0 {
		return b
	}
	return (*expr.Bound)((*typed.Bound)(b).With(constants))
}

// Conjuncts returns the conditions that must all be true for the filter to be. The bounds on one
// column are one condition. Errors are held back only within one Bound, so a caller that matches
// the conjuncts one at a time joins those that [CanFail] with [AllOf], and matches them last.
func Conjuncts(filter *expr.Bound) (conjuncts []*expr.Bound) {
	if filter == nil {
		return nil
	}
	for _, n := range root(filter).Conjuncts() {
		conjuncts = append(conjuncts, wrap(n))
	}
	return conjuncts
}

// Disjuncts returns the conditions of which one must be true for the filter, which is not nil, to be.
func Disjuncts(filter *expr.Bound) (disjuncts []*expr.Bound) {
	for _, n := range root(filter).Disjuncts() {
		disjuncts = append(disjuncts, wrap(n))
	}
	return disjuncts
}

// AllOf returns the conjunction of filters, or nil if there are none.
func AllOf(filters ...*expr.Bound) *expr.Bound {
	var terms []*typed.Node
	for _, b := range filters {
		if b != nil {
			terms = append(terms, root(b))
		}
	}
	if terms == nil {
		return nil
	}
	return wrap(typed.And(terms))
}

// Candidates reports whether the filter is true only where one column equals one of some values, as
// with = and IN. They are in the Go type that [expr.Facts] gives for the column; a float's zero is
// there with both signs. There are none if the column's type has no such value.
func Candidates(filter *expr.Bound) (column expr.Path, values []any, ok bool) {
	if filter == nil {
		return nil, nil, false
	}
	path, values, ok := root(filter).Candidates()
	return slices.Clone(path), values, ok
}

// Substring reports whether the filter is true only where one column contains some text, which is
// not empty.
func Substring(filter *expr.Bound) (column expr.Path, text string, ok bool) {
	if filter == nil {
		return nil, "", false
	}
	path, text, ok := root(filter).Substring()
	return slices.Clone(path), text, ok
}
