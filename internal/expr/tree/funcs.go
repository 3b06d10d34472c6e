package tree

import (
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// Funcs returns the caller's own functions that e calls, once for each call.
func Funcs(e expr.Expr) []*syntax.Func {
	if e.IsZero() {
		return nil
	}
	return appendFuncs(nil, root(e))
}

func appendFuncs(funcs []*syntax.Func, n *syntax.Node) []*syntax.Func {
	if n.Func != nil {
		funcs = append(funcs, n.Func)
	}
	for _, arg := range n.Args {
		funcs = appendFuncs(funcs, arg)
	}
	return funcs
}
