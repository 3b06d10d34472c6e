package expr

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/expr/typed"
)

// Bind checks the names and types of e against a schema. A fault is an [*Error].
func Bind(e Expr, schema *arrow.Schema) (*Bound, error) { return bind(e, schema, false) }

// BindFilter is [Bind] for a condition. For the zero Expr it returns nil, which keeps every row.
func BindFilter(e Expr, schema *arrow.Schema) (*Bound, error) {
	if e.IsZero() {
		return nil, nil
	}
	return bind(e, schema, true)
}

func bind(e Expr, schema *arrow.Schema, condition bool) (*Bound, error) {
	if schema == nil {
		schema = arrow.NewSchema(nil, nil)
	}
	n, err := typed.Bind(e.root(), schema, condition)
	return bound(n), public(err)
}
