package statement

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// OnTable returns an expression that has no subquery in the exact names of a table's columns, as a delete needs it.
func OnTable(e *syntax.Node, t *syntax.Table, schema *arrow.Schema, env Env) (_ expr.Expr, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			err = r.error
		default:
			panic(r)
		}
	}()
	columns := mapped(schema.Fields(), func(field arrow.Field) column { return column{name: field.Name, as: field.Name} })
	own := relation{columns: aliased(columns, ref(nameOf(t)), t.Columns)}
	e = scope{binder: &binder{Env: env, now: time.Now()}, relation: own, outer: &correlation{}}.resolve(e)
	refuseRowSets(e, "WHERE")
	return wrap(e), nil
}
