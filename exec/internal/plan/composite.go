package plan

import (
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
)

// A Composite is a clause that finds its own inputs, as a statement of SQL does.
type Composite func(ctx context.Context, now time.Time, input BindInput) (*Relation, error)

// BindInput binds a query, of whose rows only those matter that meet the conditions, and of those only so many.
// The conditions are in the query's own names, and any that it lacks count as unknown.
type BindInput func(q *Query, conditions []expr.Expr, rows int64) (*Relation, error)

// Bind implements [Clause]. The binder itself calls a composite, since that takes a context.
func (Composite) Bind([]*Relation) (*Relation, error) { return nil, errors.ErrUnsupported }

func (b *binder) compose(ctx context.Context, c Composite) (*Relation, error) {
	return c(ctx, b.clock.now, func(q *Query, conditions []expr.Expr, rows int64) (*Relation, error) {
		return b.bind(ctx, q, demand{conditions, rows})
	})
}

// Over returns r's columns on another node, which has the same ones.
func (r *Relation) Over(n *Node) *Relation { return &Relation{Node: n, Schema: r.Schema, ids: r.ids} }

// Renamed returns r with other names for its columns, in their order.
func (r *Relation) Renamed(names []string) *Relation {
	outputs := Passing(r.ids)
	for i, name := range names {
		field := r.Schema.Field(i)
		field.Name = name
		outputs[i] = r.Node.Catalog.output(field, outputs[i].Expr)
	}
	return r.Then(Select{outputs})
}

// beside returns the columns of two relations as one, to bind expressions in. It has no rows.
func beside(left, right *Relation) *Relation {
	return &Relation{Node: left.Node, Schema: arrow.NewSchema(append(left.Schema.Fields(), right.Schema.Fields()...), nil),
		ids: append(left.ids[:len(left.ids):len(left.ids)], right.ids...)}
}
