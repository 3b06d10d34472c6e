package plan

import (
	"fmt"
	"maps"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// GroupBy is three steps: compute the keys and the aggregates' arguments, group, and compute the
// expressions over the aggregates.
type GroupBy struct{ Keys, Aggregates []expr.Expr }

func (c GroupBy) Bind(inputs []*Relation) (*Relation, error) {
	for _, key := range c.Keys {
		if _, err := strconv.ParseUint(key.String(), 10, 64); err == nil { // in SQL it is a column's position
			return nil, tree.Errorf(key, "a number groups nothing: name a column")
		}
	}
	input, catalog := inputs[0], inputs[0].Node.Catalog
	keys, err := input.projection(c.Keys)
	if err != nil {
		return nil, err
	}
	g := &grouper{input: input, keys: keys, before: NewBuilder(catalog, keys), keyNames: nameSet{}, calls: map[string]string{}}
	var after []expr.Expr
	for _, key := range keys {
		field := catalog.Field(key.ID)
		if err := checkComparable(field); err != nil {
			return nil, err
		}
		field.Type = column.Decoded(field.Type)
		g.step.Keys, g.step.As = append(g.step.Keys, key.ID), append(g.step.As, catalog.Add(field))
		g.keyNames[field.Name], after = true, append(after, expr.Col(field.Name))
	}
	g.names = maps.Clone(g.keyNames)
	for _, e := range c.Aggregates {
		if e.IsZero() {
			return nil, errNoExpression
		}
		if tree.IsStar(e) {
			return nil, tree.Errorf(e, "* is not an aggregate: did you mean count(*)?")
		}
		after = append(after, tree.Rewrite(tree.Unalias(e), g.replace).As(e.Name()))
		if g.err != nil {
			return nil, g.err
		}
	}
	return input.project(g.before.Projection).Then(g.step).selecting(after)
}

func checkComparable(key arrow.Field) error {
	if !rowkey.Supports(key.Type) {
		return fmt.Errorf("column %q cannot be a key: values of type %s cannot be compared", key.Name, cell.TypeName(key.Type))
	}
	return nil
}

// A grouper is the state of GroupBy.Bind.
type grouper struct {
	input           *Relation
	keys            Projection
	before          *Builder
	step            Group
	keyNames, names nameSet           // of the grouping's keys, and of all its columns
	calls           map[string]string // the name of each, by its arguments and options
	err             error
}

// replace turns an aggregate or a key into the name of the grouping's column that holds it.
func (g *grouper) replace(e expr.Expr) (expr.Expr, bool) {
	if g.err != nil {
		return e, true
	}
	if tree.IsAggregate(e) {
		var name string
		name, g.err = g.call(e)
		return expr.Col(name), true
	}
	if len(tree.Columns(e)) == 0 || tree.HasAggregate(e) {
		return e, false
	}
	name, isColumn := tree.Column(e)
	if isColumn && g.keyNames[name] {
		return e, true
	}
	bound, err := expr.Bind(e, g.input.Schema)
	if err != nil {
		if binding.IsUnknownCall(e) {
			g.err = err
		}
		return e, false // it may use a key's name; if not, the last step reports it
	}
	computed := g.input.withIDs(binding.ColumnExpr(bound))
	for _, key := range g.keys {
		if key.Expr.Equal(computed) {
			return expr.Col(g.input.Node.Catalog.Field(key.ID).Name), true
		}
	}
	if isColumn {
		g.err = tree.Errorf(e, "column %q is neither a group key nor inside an aggregate, such as first(%s)", name, e)
	}
	return e, isColumn
}

// call returns the name of the column that holds an aggregate, which it adds if it is new.
func (g *grouper) call(e expr.Expr) (string, error) {
	call, field, err := g.input.bindCall(e, g.before)
	if err != nil {
		return "", err
	}
	signature := CallText(call.Call, func(i int) string { return call.Of[i].Ref().Name() })
	if name, ok := g.calls[signature]; ok {
		return name, nil
	}
	field.Name = g.names.claim(field.Name)
	call.ID = g.input.Node.Catalog.Add(field)
	g.step.Calls, g.calls[signature] = append(g.step.Calls, call), field.Name
	return field.Name, nil
}
