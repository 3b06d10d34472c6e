package plan

import (
	"slices"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// Where is a filter as written.
type Where struct{ Condition expr.Expr }

func (c Where) Bind(inputs []*Relation) (*Relation, error) {
	bound, err := expr.BindFilter(c.Condition, inputs[0].Schema)
	if err != nil {
		return nil, err
	}
	if bound == nil {
		return inputs[0].Then(Filter{Condition: expr.Lit(true)}), nil
	}
	return inputs[0].Then(Filter{Condition: inputs[0].withIDs(binding.Expr(bound))}), nil
}

// A Filter keeps the rows where its condition is true.
type Filter struct {
	SameColumns
	Condition expr.Expr
}

func (Filter) Needs(int) Needs           { return Needs{Partitioning: AnyTask, Order: PassesOrder} }
func (Filter) Gives() Gives              { return Gives{Rows: DropsRows, Order: InputOrder} }
func (s Filter) CanFail(c *Catalog) bool { return c.CanFail(s.Condition) }

func (s Filter) Prune(used Set) Step {
	used.Add(Reads(s.Condition)...)
	return s
}

// A SelectList is a select as written.
type SelectList []expr.Expr

func (c SelectList) Bind(inputs []*Relation) (*Relation, error) {
	input, outputs, err := inputs[0].computing(c)
	if err != nil {
		return nil, err
	}
	out := input.project(outputs)
	out.selectedFrom = input
	return out, nil
}

// mostCopied bounds the terms of a derived column that is written into later ones, since each can double them.
const mostCopied = 4096

// Derive is a select that lists the other columns too.
type Derive []expr.Expr

func (c Derive) Bind(inputs []*Relation) (*Relation, error) {
	input := inputs[0]
	columns, added, seen := expr.Cols(inputs[0].names()...), map[string]expr.Expr{}, nameSet{}
	inline := func(part expr.Expr) (expr.Expr, bool) {
		if name, ok := tree.Column(part); ok && !added[name].IsZero() {
			return added[name], true
		}
		return part, false
	}
	unnests := slices.ContainsFunc(c, binding.HasUnnest)
	for len(c) > 0 {
		e := c[0]
		c = c[1:]
		if binding.MaySpread(e) && !tree.HasWindow(e) {
			fields, err := binding.Spread(tree.Rewrite(e, inline), input.Schema)
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(fields, binding.MaySpread) {
				c = slices.Concat(fields, c)
				continue
			}
		}
		name := e.Name()
		switch {
		case e.IsZero():
			return nil, errNoExpression
		case tree.IsStar(e):
			return nil, tree.Errorf(e, "* is not a new column: the others are kept anyway")
		case seen[name]:
			return nil, tree.Errorf(e, "two columns are named %q", name)
		case slices.ContainsFunc(tree.Columns(e), func(used string) bool { return tree.IsVolatile(added[used]) }):
			return nil, tree.Errorf(e, "beside an unnest, a column of random values can only be used in a later step")
		}
		widened, rest, err := input.windowed([]expr.Expr{tree.Rewrite(tree.Unalias(e), inline).As(name)})
		if err != nil {
			return nil, err
		}
		seen[name], input, e = true, widened, rest[0]
		switch i := inputs[0].Schema.FieldIndices(name); {
		case len(i) > 0:
			columns[i[0]] = e
		case !unnests && (tree.IsVolatile(e) || tree.Size(e) > mostCopied): // a copy in a later column would draw again
			if input, err = input.selecting(append(expr.Cols(input.names()...), e)); err != nil {
				return nil, err
			}
			columns = append(columns, expr.Col(name))
		default:
			columns, added[name] = append(columns, e), tree.Unalias(e)
		}
	}
	return input.selecting(columns)
}

// projection binds a list of columns as the user wrote it.
func (r *Relation) projection(columns []expr.Expr) (Projection, error) {
	bound, schema, err := binding.List(columns, r.Schema)
	outputs := make(Projection, len(bound))
	for i, b := range bound {
		outputs[i] = r.Node.Catalog.output(schema.Field(i), r.withIDs(binding.ColumnExpr(b)))
	}
	return outputs, err
}

// computing binds a list of columns, and returns r with the steps that their windows and then their unnests need.
func (r *Relation) computing(columns []expr.Expr) (*Relation, Projection, error) {
	r, columns, err := r.windowed(columns)
	if err == nil {
		r, columns, err = r.unnesting(columns)
	}
	if err != nil {
		return nil, nil, err
	}
	outputs, err := r.projection(columns)
	return r, outputs, err
}

func (r *Relation) selecting(columns []expr.Expr) (*Relation, error) {
	r, outputs, err := r.computing(columns)
	if err != nil {
		return nil, err
	}
	return r.project(outputs), nil
}

func (r *Relation) project(outputs Projection) *Relation {
	out := r.Then(Select{outputs})
	computed := without(outputs, func(o Output) bool { return IDOf(o.Expr) == o.ID })
	out.Schema = foreign.Replaced(out.Schema, mapped(computed, func(o Output) string { return r.Node.Catalog.Field(o.ID).Name }))
	return out
}

// A Select computes the columns of its result.
type Select struct{ Outputs Projection }

func (s Select) Columns(*Node) []ID                          { return s.Outputs.IDs() }
func (s Select) Prune(used Set) Step                         { return Select{s.Outputs.prune(used)} }
func (Select) Needs(int) Needs                               { return Needs{Partitioning: AnyTask, Order: PassesOrder} }
func (Select) Gives() Gives                                  { return Gives{Rows: SameRows, Order: InputOrder} }
func (s Select) CanFail(c *Catalog) bool                     { return s.Outputs.CanFail(c) }
func (s Select) SortedBy(_ *Node, input []SortKey) []SortKey { return s.Outputs.sortedBy(input) }
