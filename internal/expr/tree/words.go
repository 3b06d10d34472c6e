package tree

import (
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// WordsAsNames returns e with each double-quoted word as a column's name, so that none can be taken for text.
func WordsAsNames(e expr.Expr) expr.Expr {
	return Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
		word := root(part)
		if word.Kind != syntax.Word {
			return part, false
		}
		name := syntax.New(syntax.Column, word.Text)
		name.Source, name.Pos = word.Source, word.Pos
		return wrap(name), true
	})
}
