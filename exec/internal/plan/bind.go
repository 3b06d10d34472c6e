package plan

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// A Query is a clause with its inputs, as written. It never changes, so any number of others can build on it.
type Query struct {
	Clause Clause
	Inputs []*Query
	// Blame says where in the user's text or program a mistake in the clause is.
	Blame func(error) error
}

// A Clause is what a user writes for one step or for several.
type Clause interface {
	// Bind checks it against its inputs, and returns the steps on top of them.
	Bind(inputs []*Relation) (*Relation, error)
}

// ErrEmpty is the error of a nil query.
var ErrEmpty = errors.New("the plan is empty: start one with exec.From")

var errNoExpression = errors.New("there is no expression")

// A Relation is a node, along with the names by which the next clause may call its columns.
type Relation struct {
	Node   *Node
	Schema *arrow.Schema
	ids    []ID // in the order of the schema

	selectedFrom *Relation // its input, if it is a select as written
	// grouped is the latest grouping's keys and aggregates, as written, for the clauses after it to refer to.
	grouped []expr.Expr
}

// Then returns the relation of a step on r and on the others.
func (r *Relation) Then(s Step, others ...*Relation) *Relation {
	n := r.Node.Then(s)
	for _, other := range others {
		n.Inputs = append(n.Inputs, other.Node)
	}
	for i, input := range n.Inputs {
		if s.Needs(i).Order == NeedsPositions {
			n.Inputs[i] = inFixedOrder(input, Visited{})
		}
	}
	out := &Relation{Node: n, Schema: r.Schema, ids: n.Columns()}
	if !slices.Equal(out.ids, r.ids) {
		out.Schema = arrow.NewSchema(mapped(out.ids, n.Catalog.Field), new(r.Schema.Metadata()))
	}
	if s.Gives().Order != InputOrder {
		out.Schema = foreign.Rearranged(out.Schema)
	}
	return out
}

// inFixedOrder gives n's rows an order that no number of threads or tasks changes: wherever a step
// promises none, its rows are sorted by all the columns, and by the text of those that have no order.
func inFixedOrder(n *Node, visited Visited) *Node {
	for i, input := range visited.Inputs(n) {
		n.Inputs[i] = inFixedOrder(input, visited)
	}
	if _, frees := n.Step.(Unordered); frees {
		return n.Inputs[0]
	}
	if n.Step.Gives().Order != NoOrder {
		return n
	}
	columns, by := n.Columns(), n.Columns()
	if len(by) == 0 {
		return n
	}
	for i, id := range columns {
		if field := n.Catalog.Field(id); !order.CanSort(field.Type) {
			by[i] = n.Catalog.Add(arrow.Field{Name: field.Name + " as text", Type: arrow.BinaryTypes.LargeBinary})
			n = n.Then(Spell{Of: id, Text: by[i]})
		}
	}
	return n.Then(Sort{Keys: ascending(by), Top: NoLimit}).Then(Select{Passing(columns)})
}

// Column returns the column that the user calls by a name.
func (r *Relation) Column(name string) (ID, error) {
	e, err := r.Expr(expr.Col(name))
	return IDOf(e), err
}

// Expr binds what the user wrote, and returns it as an expression of the plan.
func (r *Relation) Expr(e expr.Expr) (expr.Expr, error) {
	bound, err := expr.Bind(e, r.Schema)
	return r.withIDs(binding.Expr(bound)), err
}

// withIDs takes an expression that has been bound, so that its names are exact.
func (r *Relation) withIDs(e expr.Expr) expr.Expr {
	return tree.Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
		if name, ok := tree.Column(part); ok {
			return r.ids[r.Schema.FieldIndices(name)[0]].Ref(), true
		}
		return part, false
	})
}

func (r *Relation) names() []string {
	return mapped(r.Schema.Fields(), func(field arrow.Field) string { return field.Name })
}

// Settings says how to list the datasets.
type Settings struct {
	Threads    int
	NoPushdown bool
	// ReadRows lets it look for the rows of a limit. Otherwise it reads the footer of every file that is kept.
	ReadRows bool
}

// Bind returns the logical plan of a query. It starts again whenever a name that it misses is found
// in a file that the plan does not read.
func Bind(ctx context.Context, q *Query, settings Settings) (*Relation, error) {
	b := &binder{Settings: settings, clock: clock{now: time.Now()}}
	for {
		b.catalog, b.clock.misread = new(Catalog), false
		r, fault := b.bind(ctx, q, everything)
		if b.clock.misread {
			continue
		}
		if found, err := b.lookFor(ctx, fault); err != nil {
			return nil, err
		} else if !found {
			return r, fault
		}
	}
}

type binder struct {
	Settings
	catalog *Catalog
	settled []settledScan
	clock   clock
}

func (b *binder) bind(ctx context.Context, q *Query, d demand) (_ *Relation, err error) {
	if q == nil {
		return nil, ErrEmpty
	}
	if from, ok := q.Clause.(*From); ok {
		return b.scan(ctx, from, d)
	}
	if c, ok := q.Clause.(Composite); ok {
		return b.compose(ctx, c)
	}
	inputs := make([]*Relation, len(q.Inputs))
	for i, input := range slices.Backward(q.Inputs) {
		below := d.below(b.clock.assume(q.Clause))
		if c, ok := q.Clause.(JoinOn); ok && i == join.Left {
			below.conditions = c.conditionsOnLeft(d.conditions, inputs[join.Right].names())
		}
		if inputs[i], err = b.bind(ctx, input, below); err != nil {
			return nil, err
		}
	}
	clause := referringTo(inputs[0], b.clock.read(q.Clause, inputs[0]))
	out, err := clause.Bind(inputs)
	if err != nil {
		return nil, q.Blame(err)
	}
	out.grouped = groupedAfter(inputs[0].grouped, clause)
	return out, nil
}

// groupedAfter returns the keys and aggregates that can be referred to after a clause: those of the
// latest grouping whose columns have not been replaced.
func groupedAfter(grouped []expr.Expr, clause Clause) []expr.Expr {
	var columns []expr.Expr
	switch c := clause.(type) {
	case SelectList:
		columns = c
	case Derive:
		columns = c
	case GroupBy:
		if len(c.Aggregates) > 0 {
			return slices.Concat(c.Keys, c.Aggregates)
		}
		grouped = slices.Concat(c.Keys, grouped)
	}
	return without(grouped, func(e expr.Expr) bool { return !passes(columns, e.Name(), true) })
}

// referringTo returns the clause with each repetition of an aggregate or a computed key of its input
// replaced by its column, as SQL has it in HAVING and ORDER BY.
func referringTo(input *Relation, clause Clause) Clause {
	if len(input.grouped) == 0 {
		return clause
	}
	replace := func(e expr.Expr) expr.Expr {
		return tree.Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
			if _, plain := tree.Column(part); plain || tree.IsStar(part) {
				return part, false
			}
			i := slices.IndexFunc(input.grouped, func(g expr.Expr) bool { return tree.Unalias(g).Equal(part) })
			if i < 0 {
				return part, false
			}
			if _, err := expr.Bind(part, input.Schema); err == nil {
				return part, false
			}
			return expr.Col(input.grouped[i].Name()), true
		})
	}
	replaceColumn := func(e expr.Expr) expr.Expr {
		if replaced := replace(tree.Unalias(e)); !replaced.Equal(tree.Unalias(e)) {
			return replaced.As(e.Name())
		}
		return e
	}
	switch c := clause.(type) {
	case Where:
		return Where{replace(c.Condition)}
	case SelectList:
		return SelectList(mapped(c, replaceColumn))
	case Derive:
		return Derive(mapped(c, replaceColumn))
	case OrderBy:
		return OrderBy(mapped(c, func(key OrderKey) OrderKey { return OrderKey{replace(key.By), key.Descending, key.NullsFirst} }))
	}
	return clause
}
