package expr

import "github.com/dsscan/dsscan/internal/expr/syntax"

// An Expr is an expression that has not yet met a schema. It is an immutable value.
// The zero Expr stands for no expression, such as the filter that keeps every row.
//
// Building never fails: a mistake, such as a literal of an unsupported Go type,
// is reported by [Bind].
type Expr syntax.Tree

func wrap(n *syntax.Node) Expr { return Expr(syntax.TreeOf(n)) }

func (e Expr) root() *syntax.Node { return syntax.Tree(e).Root() }

// Parse reads one expression, which may end in AS name. A fault is an [*Error].
func Parse(text string) (Expr, error) {
	nodes, err := syntax.Parse(text, false)
	if err != nil {
		return Expr{}, public(err)
	}
	return wrap(nodes[0]), nil
}

// ParseList reads expressions separated by commas, as in "a, b + 1 AS c, *".
func ParseList(text string) ([]Expr, error) {
	nodes, err := syntax.Parse(text, true)
	var list []Expr
	for _, n := range nodes {
		list = append(list, wrap(n))
	}
	return list, public(err)
}

// MustParse is [Parse] for text that is part of the program. It panics on a fault.
func MustParse(text string) Expr {
	e, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return e
}

// IsZero reports whether e is the zero Expr.
func (e Expr) IsZero() bool { return e.root() == nil }

// Equal reports whether two expressions are the same tree.
func (e Expr) Equal(other Expr) bool { return syntax.Equal(e.root(), other.root()) }

// String returns text that [Parse] turns back into e. It is empty for the zero Expr.
func (e Expr) String() string {
	if e.IsZero() {
		return ""
	}
	return e.root().String()
}

// MarshalText returns the text of [Expr.String].
func (e Expr) MarshalText() ([]byte, error) {
	if e.root().IsKind(syntax.Invalid) {
		return nil, &Error{Message: e.root().Text}
	}
	return []byte(e.String()), nil
}

// UnmarshalText parses text into e. Empty text gives the zero Expr.
func (e *Expr) UnmarshalText(text []byte) (err error) {
	*e = (Expr{})
	if len(text) > 0 {
		*e, err = Parse(string(text))
	}
	return err
}

// Name returns the name of e's output column: the one given with AS, that of the column or
// struct field that e is, or else e's text.
func (e Expr) Name() string {
	if e.root().IsKind(syntax.Alias, syntax.Column, syntax.Word, syntax.Field) {
		return e.root().Text
	}
	return e.String()
}
