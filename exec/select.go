package exec

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// A projection is a resolved list of columns, each an expression on the input with its name.
type projection []expr.Expr

func project(columns []expr.Expr, input *arrow.Schema) (projection, []*expr.Bound, *arrow.Schema, error) {
	bound, schema, err := binding.List(columns, input)
	if err != nil {
		return nil, nil, nil, err
	}
	p := make(projection, len(bound))
	for i, b := range bound {
		p[i] = named(binding.Expr(b), schema.Field(i).Name)
	}
	return p, bound, schemaLike(input, schema.Fields()), nil
}

// definition returns what the column of that name is computed as, or the zero Expr.
func (p projection) definition(name string) expr.Expr {
	if i := slices.IndexFunc(p, func(e expr.Expr) bool { return e.Name() == name }); i >= 0 {
		return tree.Unalias(p[i])
	}
	return expr.Expr{}
}

// origin returns the input column that an output column is a copy of.
func (p projection) origin(name string) (string, bool) { return tree.Column(p.definition(name)) }

// inline rewrites an expression on p's result into one on its input.
func (p projection) inline(e expr.Expr) expr.Expr {
	return tree.Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
		if name, ok := tree.Column(part); ok {
			if definition := p.definition(name); !definition.IsZero() {
				return definition, true
			}
		}
		return part, false
	})

}

func (p projection) only(wanted columnSet) projection {
	return slices.DeleteFunc(append(projection{}, p...), func(e expr.Expr) bool { return !wanted[e.Name()] })
}

// hintBelow restates for the input what a hint says of the columns that are mere copies.
func (p projection) hintBelow(h flow.Hint) flow.Hint {
	below := flow.Hint{BatchRows: h.BatchRows}
	copied := func(name string) bool { _, ok := p.origin(name); return ok }
	if names := tree.Columns(h.Keep); !slices.ContainsFunc(names, func(name string) bool { return !copied(name) }) {
		below.Keep = p.inline(h.Keep)
	}
	for _, name := range h.Codes {
		// Another copy of the same column would arrive as codes too.
		if from, ok := p.origin(name); ok && !slices.ContainsFunc(p, func(e expr.Expr) bool {
			other, ok := tree.Column(tree.Unalias(e))
			return ok && other == from && !slices.Contains(h.Codes, e.Name())
		}) {
			below.Codes = append(below.Codes, from)
		}
	}
	return below
}

// orderAbove returns as much of the input's order as the result shows.
func (p projection) orderAbove(keys []flow.SortKey) (above []flow.SortKey) {
	for _, key := range keys {
		i := slices.IndexFunc(p, func(e expr.Expr) bool { return tree.Unalias(e).Equal(expr.Col(key.Column)) })
		if i < 0 {
			break
		}
		key.Column = p[i].Name()
		above = append(above, key)
	}
	return above
}

// unusedName returns name, or a variant of it, that no column has.
func (p projection) unusedName(name string) string {
	for n, base := 2, name; !p.definition(name).IsZero(); n++ {
		name = fmt.Sprintf("%s#%d", base, n)
	}
	return name
}

// add returns the name of a column that is computed as e, which it appends if there is none.
func (p *projection) add(e expr.Expr) string {
	if i := slices.IndexFunc(*p, func(other expr.Expr) bool { return tree.Unalias(other).Equal(e) }); i >= 0 {
		return (*p)[i].Name()
	}
	name := p.unusedName(e.Name())
	*p = append(*p, named(e, name))
	return name
}

type selectStep struct{ Columns projection }

func (selectStep) kind() string { return "select" }

func (s selectStep) String() string {
	if len(s.Columns) == 0 {
		return "none"
	}
	return listOf(s.Columns)
}

func (s selectStep) resolve(inputs []*arrow.Schema) (step, *arrow.Schema, error) {
	columns, _, schema, err := project(s.Columns, inputs[0])
	return selectStep{columns}, schema, err
}

func (s selectStep) prune(_ *node, wanted columnSet) (step, []columnSet) {
	columns := s.Columns.only(wanted)
	return selectStep{columns}, []columnSet{columnSet{}.with(columns...)}
}

func (s selectStep) sortedBy(n *node) []flow.SortKey {
	return s.Columns.orderAbove(sortedBy(n.inputs[0]))
}

func (s selectStep) open(env *flow.Env, n *node, inputs []flow.Stream) (flow.Stream, error) {
	_, bound, _, err := project(s.Columns, n.inputs[0].schema)
	if err != nil {
		return nil, err
	}
	return flow.Map(inputs[0], n.schema, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		out, err := column.MapColumns(n.schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
			if name, ok := tree.Column(tree.Unalias(s.Columns[i])); ok {
				arr := batch.Column(batch.Schema().FieldIndices(name)[0])
				arr.Retain()
				return arr, nil
			}
			return bound[i].Eval(env.Allocator, batch)
		})
		if err != nil {
			return err
		}
		defer out.Release()
		return emit(out)
	}, s.Columns.hintBelow), nil
}

// derive is shorthand for a select that lists the other columns too.
type derive []expr.Expr

func (derive) kind() string { return "derive" }

func (d derive) expand(input *node) (*node, error) {
	columns := projection(expr.Cols(namesOf(input.schema)...))
	var added projection
	seen := columnSet{}
	for _, e := range d {
		name := e.Name()
		if tree.IsStar(e) {
			return nil, tree.Errorf(e, "* is not a new column: the others are kept anyway")
		}
		if seen[name] {
			return nil, tree.Errorf(e, "two columns are named %q", name)
		}
		seen[name], e = true, added.inline(tree.Unalias(e)).As(name)
		if i := input.schema.FieldIndices(name); len(i) > 0 {
			columns[i[0]] = e
		} else {
			added = append(added, e)
		}
	}
	return resolved(selectStep{append(columns, added...)}, input)
}
