package tree

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// IsVolatile reports whether e gives other values each time that it is evaluated. It must then be
// evaluated once for each row, at the place where it was written.
func IsVolatile(e expr.Expr) bool { return !e.IsZero() && isVolatile(root(e)) }

func isVolatile(n *syntax.Node) bool {
	return n.Is("random") || slices.ContainsFunc(n.Args, isVolatile)
}

// AtTime returns e with literals for current_date and current_timestamp, unless a schema has a
// column of that name. An action does this first, so that it prunes and computes by one time.
func AtTime(e expr.Expr, now time.Time, schemas ...*arrow.Schema) expr.Expr {
	return Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
		literal := root(part).Clock(now)
		if literal == nil || root(part).Kind == syntax.Column && hasColumn(schemas, root(part).Text) {
			return part, false
		}
		return wrap(literal), true
	})
}

func hasColumn(schemas []*arrow.Schema, name string) bool {
	return slices.ContainsFunc(schemas, func(schema *arrow.Schema) bool {
		return slices.ContainsFunc(schema.Fields(), func(field arrow.Field) bool { return strings.EqualFold(field.Name, name) })
	})
}

// ColumnsAtTime is [AtTime] for a list of columns, which keep their names.
func ColumnsAtTime(columns []expr.Expr, now time.Time, schemas ...*arrow.Schema) []expr.Expr {
	columns = slices.Clone(columns)
	for i, e := range columns {
		if fixed := AtTime(e, now, schemas...); fixed != e {
			columns[i] = fixed.As(e.Name())
		}
	}
	return columns
}
