package tree

import (
	"slices"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// A Call is an aggregate or a window function, taken apart.
type Call struct {
	Func                  string
	Args                  []expr.Expr // that of count(*) is *
	Distinct, IgnoreNulls bool
	OrderBy               []Key     // within the parentheses
	Filter                expr.Expr // or zero
	Over                  *Window   // or nil
}

// A Key is one key of an ORDER BY.
type Key struct {
	By                     expr.Expr
	Descending, NullsFirst bool
}

// A Window is what follows OVER, with the default frame filled in.
type Window struct {
	PartitionBy []expr.Expr
	OrderBy     []Key
	Frame       expr.Expr // for errors to point at; zero if it is the default
	Unit        string    // these are constants of package syntax
	Start, End  Edge
	Exclude     string
}

// An Edge is one end of a frame.
type Edge struct {
	Kind   string
	Offset expr.Expr // of syntax.Preceding and syntax.Following
}

// CallOf takes apart an e for which [IsAggregate] or [IsWindow] holds.
func CallOf(e expr.Expr) Call {
	n := root(e)
	parts := n.Parts()
	call := Call{Func: n.Text, Args: wrapAll(parts.Args), Distinct: n.Distinct, IgnoreNulls: n.IgnoreNulls,
		OrderBy: keysOf(parts.OrderBy), Filter: wrap(parts.Filter)}
	if over := parts.Over; over != nil {
		call.Over = &Window{PartitionBy: wrapAll(over.PartitionBy), OrderBy: keysOf(over.OrderBy), Frame: wrap(over.Frame),
			Unit: syntax.Range, Start: Edge{Kind: syntax.UnboundedPreceding}, End: Edge{Kind: syntax.CurrentRow}, Exclude: over.Exclude}
		if frame := over.Frame; frame != nil {
			call.Over.Unit, call.Over.Start, call.Over.End = frame.Text, edgeOf(frame.Args[0]), edgeOf(frame.Args[1])
		}
	}
	return call
}

func wrapAll(nodes []*syntax.Node) (exprs []expr.Expr) {
	for _, n := range nodes {
		exprs = append(exprs, wrap(n))
	}
	return exprs
}

func keysOf(written []syntax.Key) (keys []Key) {
	for _, key := range written {
		keys = append(keys, Key{wrap(key.By), key.Descending, key.NullsFirst})
	}
	return keys
}

func edgeOf(n *syntax.Node) Edge {
	if len(n.Args) == 0 {
		return Edge{Kind: n.Text}
	}
	return Edge{n.Text, wrap(n.Args[0])}
}

// IsWindow reports whether e itself is a call with OVER. It is not an aggregate, even if its function is.
func IsWindow(e expr.Expr) bool { return root(e).IsKind(syntax.Window) }

// HasWindow reports whether e has a call with OVER anywhere.
func HasWindow(e expr.Expr) bool { return IsWindow(e) || slices.ContainsFunc(Args(e), HasWindow) }
