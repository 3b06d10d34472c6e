package expr

import (
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// Extract is e -> path: the JSON at a key, an index, a JSONPath or a JSON pointer of JSON text or a VARIANT.
func (e Expr) Extract(path any) Expr { return op(syntax.Extract, e, path) }

// ExtractString is e ->> path: [Expr.Extract] as text, in which a string has no quotes.
func (e Expr) ExtractString(path any) Expr { return op(syntax.ExtractText, e, path) }

// CastJSON is e::JSON. It checks text and marks it as JSON, and spells any other value as that.
func (e Expr) CastJSON() Expr {
	return wrap(syntax.NewCastAs("cast", e.root().Unalias(), cell.JSONField()))
}
