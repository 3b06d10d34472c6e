package exec

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// A projection is a resolved list of columns, each an expression on the input with its name.
type projection []expr.Expr

func project(columns []expr.Expr, input *arrow.Schema) (projection, []*expr.Bound, *arrow.Schema, error) {
	bound, schema, err := binding.List(columns, input)
	if err != nil {
		return nil, nil, nil, err
	}
	p := make(projection, len(bound))
	var computed []string
	for i, b := range bound {
		name := schema.Field(i).Name
		p[i] = named(binding.ColumnExpr(b), name)
		if origin, ok := tree.Column(tree.Unalias(p[i])); !ok || origin != name {
			computed = append(computed, name)
		}
	}
	return p, bound, foreign.Replaced(schemaLike(input, schema.Fields()), computed), nil
}

// definitions holds what each column of a projection is computed as, by its name.
type definitions map[string]expr.Expr

func (p projection) definitions() definitions {
	d := make(definitions, len(p))
	for _, e := range p {
		d[e.Name()] = tree.Unalias(e)
	}
	return d
}

// origin returns the input column that an output column is a copy of.
func (d definitions) origin(name string) (string, bool) { return tree.Column(d[name]) }

// inline rewrites an expression on the projection's result into one on its input.
func (d definitions) inline(e expr.Expr) expr.Expr {
	return tree.Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
		if name, ok := tree.Column(part); ok && !d[name].IsZero() {
			return d[name], true
		}
		return part, false
	})
}

func (p projection) only(wanted columnSet) projection {
	return slices.DeleteFunc(append(projection{}, p...), func(e expr.Expr) bool { return !wanted[e.Name()] })
}

// hintBelow restates for the input what a hint says of the columns that are mere copies.
func (p projection) hintBelow(h flow.Hint) flow.Hint {
	below, defined := flow.Hint{BatchRows: h.BatchRows}, p.definitions()
	copied := func(name string) bool { _, ok := defined.origin(name); return ok }
	if names := tree.Columns(h.Keep); !slices.ContainsFunc(names, func(name string) bool { return !copied(name) }) {
		below.Keep = defined.inline(h.Keep)
	}
	// Another copy of the same column would arrive as codes too.
	coded, spelled := setOf(h.Codes...), columnSet{}
	for name := range defined {
		if from, ok := defined.origin(name); ok && !coded[name] {
			spelled[from] = true
		}
	}
	for _, name := range h.Codes {
		if from, ok := defined.origin(name); ok && !spelled[from] {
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

// A draft is a projection that columns are still added to.
type draft struct {
	columns projection
	names   columnSet
	nameOf  map[string]string // by the text of a definition
}

func newDraft(columns projection) *draft {
	d := &draft{columns: slices.Clone(columns), names: columnSet{}, nameOf: map[string]string{}}
	for _, e := range slices.Backward(columns) {
		d.names[e.Name()], d.nameOf[tree.Unalias(e).String()] = true, e.Name()
	}
	return d
}

// add returns the name of a column that is computed as e, which it appends if there is none.
func (d *draft) add(e expr.Expr) string {
	text := e.String()
	name, ok := d.nameOf[text]
	if !ok {
		name = d.names.claim(e.Name())
		d.columns, d.nameOf[text] = append(d.columns, named(e, name)), name
	}
	return name
}
