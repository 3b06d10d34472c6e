package tree

import (
	"slices"
	"time"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// IsVolatile reports whether e gives other values each time that it is evaluated. It must then be
// evaluated once for each row, at the place where it was written.
func IsVolatile(e expr.Expr) bool { return !e.IsZero() && isVolatile(root(e)) }

func isVolatile(n *syntax.Node) bool {
	return n.Is("random") || slices.ContainsFunc(n.Args, isVolatile)
}

// AtTime returns e with literals for current_date and current_timestamp, unless isColumn holds for
// their names. An action does this first, so that it prunes and computes by one time.
func AtTime(e expr.Expr, now time.Time, isColumn func(name string) bool) expr.Expr {
	return Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
		literal := root(part).Clock(now)
		if literal == nil || root(part).Kind == syntax.Column && isColumn(root(part).Text) {
			return part, false
		}
		return wrap(literal), true
	})
}

// ColumnsAtTime is [AtTime] for a list of columns, which keep their names.
func ColumnsAtTime(columns []expr.Expr, now time.Time, isColumn func(name string) bool) []expr.Expr {
	columns = slices.Clone(columns)
	for i, e := range columns {
		if fixed := AtTime(e, now, isColumn); fixed != e {
			columns[i] = fixed.As(e.Name())
		}
	}
	return columns
}
