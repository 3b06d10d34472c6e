package exec

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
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
