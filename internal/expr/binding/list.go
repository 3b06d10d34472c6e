package binding

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/expr/typed"
)

// List binds the columns of a projection, with * and s.* expanded, and returns their schema.
// A plain column keeps its field. Two columns of one name are an error.
func List(exprs []expr.Expr, schema *arrow.Schema) ([]*expr.Bound, *arrow.Schema, error) {
	var (
		list   = make([]*expr.Bound, 0, len(exprs))
		output = make([]arrow.Field, 0, len(exprs))
		taken  = make(map[string]bool, len(exprs))
		binder = typed.NewList(schema)
	)
	defer binder.Close()
	for _, e := range exprs {
		columns, err := expand(binder, syntax.Tree(e).Root(), schema)
		if err != nil {
			return nil, nil, tree.Public(err)
		}
		for _, c := range columns {
			n, field := c.node, c.field
			if taken[field.Name] {
				return nil, nil, tree.Errorf(e, "two columns are named %q; rename one with AS", field.Name)
			}
			taken[field.Name], list, output = true, append(list, wrap(n)), append(output, field)
		}
	}
	return list, column.SchemaLike(schema, output, schema.Metadata()), nil
}

type outputColumn struct {
	node  *typed.Node
	field arrow.Field
}

func expand(binder *typed.List, e *syntax.Node, schema *arrow.Schema) (columns []outputColumn, err error) {
	if !e.IsKind(syntax.AllCols) {
		fields, err := spread(e, schema)
		for _, at := range fields {
			n, err := binder.Bind(at)
			if err != nil {
				return nil, err
			}
			columns = append(columns, outputColumn{n, outputField(expr.Expr(syntax.TreeOf(at)), n)})
		}
		return columns, err
	}
	excluded := map[string]bool{}
	for _, column := range e.Args {
		n, err := typed.Bind(column, schema, false)
		if err != nil {
			return nil, err
		}
		n.Columns(func(path []string) { excluded[path[0]] = true })
	}
	for _, field := range schema.Fields() {
		if !excluded[field.Name] {
			columns = append(columns, outputColumn{typed.ColumnOf(field), field})
		}
	}
	return columns, nil
}

func outputField(e expr.Expr, n *typed.Node) arrow.Field {
	_, field, isColumn := n.Column()
	if !isColumn {
		field = n.Field()
		field.Name = e.Name()
		return field
	}
	if !syntax.Tree(e).Root().IsKind(syntax.Column, syntax.Word, syntax.Field) {
		field.Name = e.Name()
	}
	return field
}
