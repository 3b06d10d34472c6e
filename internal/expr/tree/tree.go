// Package tree takes expressions apart and rewrites them, for the planner. It is apart from package
// expr so that the shape of the tree is promised to nobody.
package tree

import (
	"errors"
	"slices"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

func root(e expr.Expr) *syntax.Node { return syntax.Tree(e).Root() }

func wrap(n *syntax.Node) expr.Expr { return expr.Expr(syntax.TreeOf(n)) }

// Unalias returns e without its AS name.
func Unalias(e expr.Expr) expr.Expr { return wrap(root(e).Unalias()) }

// Column returns the name, as written, if e is just a column or a double-quoted word.
// In an expression that has been bound it is the schema's spelling, and never stands for text.
func Column(e expr.Expr) (name string, ok bool) {
	if n := root(e); n.IsKind(syntax.Column, syntax.Word) {
		return n.Text, true
	}
	return "", false
}

// Columns returns the names, as written and without repeats, of the columns and double-quoted
// words in e. There are none in *.
func Columns(e expr.Expr) (names []string) {
	seen := map[string]bool{}
	Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
		if name, ok := Column(part); ok && !seen[name] {
			seen[name], names = true, append(names, name)
		}
		return part, false
	})
	return names
}

// Conjuncts returns the conditions that must all be true for one to be.
func Conjuncts(condition expr.Expr) (parts []expr.Expr) {
	condition = Unalias(condition)
	if Op(condition) != "and" {
		return []expr.Expr{condition}
	}
	for _, arg := range Args(condition) {
		parts = append(parts, Conjuncts(arg)...)
	}
	return parts
}

// IsStar reports whether e is *, with or without EXCLUDE.
func IsStar(e expr.Expr) bool { return root(e).IsKind(syntax.AllCols) }

// Op returns e's operator or function in lower case, such as "and", "<=", "is null", "cast" or "sum".
// It is "as" for a named expression, "." for a struct field, and empty for a column, a literal or *.
// It is "over" for a window, and "clause" for a part of a call other than an argument.
func Op(e expr.Expr) string {
	switch n := root(e); {
	case n.IsKind(syntax.Call, syntax.Cast):
		return n.Text
	case n.IsKind(syntax.Window):
		return "over"
	case n.IsKind(syntax.Clause):
		return "clause"
	case n.IsKind(syntax.Alias):
		return "as"
	case n.IsKind(syntax.Field):
		return "."
	}
	return ""
}

// Args returns the operands of [Op]. That of count(*) is *. Those of an aggregate or a window end with its
// clauses, such as FILTER, which [CallOf] tells apart.
func Args(e expr.Expr) (args []expr.Expr) {
	if Op(e) == "" {
		return nil
	}
	for _, n := range root(e).Args {
		args = append(args, wrap(n))
	}
	return args
}

// IsAggregate reports whether e itself calls an aggregate function.
func IsAggregate(e expr.Expr) bool { return root(e).IsAggregate() }

// HasAggregate reports whether e calls an aggregate function anywhere.
func HasAggregate(e expr.Expr) bool {
	return IsAggregate(e) || slices.ContainsFunc(Args(e), HasAggregate)
}

// IsDistinct reports whether e is a call such as count(DISTINCT x).
func IsDistinct(e expr.Expr) bool { return !e.IsZero() && root(e).Distinct }

// IgnoresNulls reports whether e is a call such as last(x IGNORE NULLS).
func IgnoresNulls(e expr.Expr) bool { return !e.IsZero() && root(e).IgnoreNulls }

// Rewrite offers e to replace, and then, unless replace returned true, each of its operands
// in the same way. It returns e with the replacements made. A large part that e shares is offered once.
func Rewrite(e expr.Expr, replace func(expr.Expr) (expr.Expr, bool)) expr.Expr {
	if e.IsZero() {
		return e
	}
	return rewrite(e, replace, map[expr.Expr]expr.Expr{})
}

func rewrite(e expr.Expr, replace func(expr.Expr) (expr.Expr, bool), done map[expr.Expr]expr.Expr) expr.Expr {
	if root(e).Size() >= syntax.Large && !done[e].IsZero() {
		return done[e]
	}
	if replaced, ok := replace(e); ok {
		return replaced
	}
	var args []*syntax.Node
	for _, arg := range Args(e) {
		args = append(args, root(rewrite(arg, replace, done)).Unalias())
	}
	result := e
	if args != nil && !slices.Equal(args, root(e).Args) {
		result = wrap(root(e).WithArgs(args))
	}
	if root(e).Size() >= syntax.Large {
		done[e] = result
	}
	return result
}

// Size returns about how many terms e has when it is written out.
func Size(e expr.Expr) int { return root(e).Size() }

// Errorf returns an [*expr.Error] that points at e.
func Errorf(e expr.Expr, format string, args ...any) error {
	if e.IsZero() {
		e = wrap(syntax.Fail(""))
	}
	return Public(root(e).Errorf(format, args...))
}

// Public returns a node's error as an [*expr.Error], and any other as it is.
func Public(err error) error {
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return (*expr.Error)(fault)
	}
	return err
}
