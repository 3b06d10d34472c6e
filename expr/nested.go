package expr

import "github.com/dsscan/dsscan/internal/expr/syntax"

// Index is e[key]: an item of a list or a character of text, counted from 1 or from -1 at the end;
// the value of a map; or the field of a struct.
func (e Expr) Index(key any) Expr { return op(syntax.Index, e, key) }

// Slice is e[from:to], of a list or of text. It includes both ends, which count as for [Expr.Index].
func (e Expr) Slice(from, to any) Expr { return op(syntax.Slice, e, from, to) }

// Spread is e.*: in a list of columns, one for each field of the struct e but the excluded ones.
func (e Expr) Spread(excluded ...string) Expr {
	return op(syntax.Spread, spread([]any{e}, []any{excluded})...)
}

// Unnest is unnest(e). In a plan's Select or Derive it gives a row for each item of the list e,
// or a column for each field of the struct e.
func (e Expr) Unnest() Expr { return op(syntax.Unnest, e) }

// ListOf is the list [a, b, ...]. A slice among the items, other than []byte, stands for its elements.
func ListOf(items ...any) Expr { return op(syntax.ListValue, spread(nil, items)...) }

// StructOf is a struct of the fields. Each is a column or a struct's field, or is named with [Expr.As].
func StructOf(fields ...Expr) Expr {
	nodes := make([]*syntax.Node, len(fields))
	for i, field := range fields {
		nodes[i] = field.root()
	}
	return wrap(syntax.NewStruct(nodes))
}

// Lambda is the second argument of list_transform or list_filter. In body, the column named by the
// first of params is the item, and that named by the second, if any, is its position from 1.
//
//	Call("list_filter", Col("scores"), Lambda(Col("x").Gt(50), "x"))
func Lambda(body Expr, params ...string) Expr {
	return wrap(syntax.NewLambda(params, body.root().Unalias()))
}
