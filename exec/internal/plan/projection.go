package plan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// An Output is a column, and what it is computed as. One that is only passed on is a reference to itself.
type Output struct {
	ID
	Expr expr.Expr
}

// A Projection lists the columns of a result.
type Projection []Output

// Passing returns the projection that passes the columns on.
func Passing(ids []ID) Projection {
	return mapped(ids, func(id ID) Output { return Output{id, id.Ref()} })
}

// IDs returns its columns.
func (p Projection) IDs() []ID { return mapped(p, func(out Output) ID { return out.ID }) }

// Definitions returns what each column is computed as.
func (p Projection) Definitions() map[ID]expr.Expr {
	defined := make(map[ID]expr.Expr, len(p))
	for _, out := range p {
		defined[out.ID] = out.Expr
	}
	return defined
}

// CanFail reports whether some column may raise an error for a row.
func (p Projection) CanFail(c *Catalog) bool {
	return slices.ContainsFunc(p, func(out Output) bool { return c.CanFail(out.Expr) })
}

// Named returns the projection of a batch of the input's columns, each expression with its own name.
func (p Projection) Named(c *Catalog, input []ID) []expr.Expr {
	below, above := c.Names(input), c.Names(p.IDs())
	return mapped(p, func(out Output) expr.Expr {
		if id := IDOf(out.Expr); id != 0 && below[id] == above[out.ID] {
			return expr.Col(below[id])
		}
		return below.Expr(out.Expr).As(above[out.ID])
	})
}

func (p Projection) prune(used Set) Projection {
	kept := without(p, func(out Output) bool { return !used[out.ID] })
	for _, out := range kept {
		used.Add(Reads(out.Expr)...)
	}
	return kept
}

// sortedBy returns as much of the input's order as the result shows.
func (p Projection) sortedBy(input []SortKey) (above []SortKey) {
	for _, key := range input {
		i := slices.IndexFunc(p, func(out Output) bool { return IDOf(out.Expr) == key.ID })
		if i < 0 {
			break
		}
		key.ID = p[i].ID
		above = append(above, key)
	}
	return above
}

// A Builder is a projection that columns are still added to.
type Builder struct {
	Projection
	catalog *Catalog
	names   nameSet
	byText  map[string]ID // of a definition
}

// NewBuilder starts from some columns.
func NewBuilder(c *Catalog, columns Projection) *Builder {
	b := &Builder{slices.Clone(columns), c, nameSet{}, map[string]ID{}}
	for _, out := range slices.Backward(columns) {
		b.names[c.Field(out.ID).Name], b.byText[out.Expr.String()] = true, out.ID
	}
	return b
}

// Add returns a column that is computed as e, which it appends if there is none.
func (b *Builder) Add(e expr.Expr) (ID, error) {
	text := e.String()
	// Two calls of random are two columns, and so are those of two functions that have one name.
	if id, ok := b.byText[text]; ok && !tree.IsVolatile(e) && b.defines(id, e) {
		return id, nil
	}
	bound, schema, err := binding.List([]expr.Expr{e}, b.catalog.scope(e))
	if err != nil {
		return 0, err
	}
	field := schema.Field(0)
	field.Name = b.names.claim(b.catalog.Spell(e).Name())
	out := b.catalog.output(field, binding.ColumnExpr(bound[0]))
	b.Projection, b.byText[text] = append(b.Projection, out), out.ID
	return out.ID, nil
}

func (b *Builder) defines(id ID, e expr.Expr) bool {
	return slices.ContainsFunc(b.Projection, func(out Output) bool { return out.ID == id && slices.Equal(tree.Funcs(out.Expr), tree.Funcs(e)) })
}

// output returns a new column, unless e is one of that name already.
func (c *Catalog) output(field arrow.Field, e expr.Expr) Output {
	if id := IDOf(e); id != 0 && c.Field(id).Name == field.Name {
		return Output{id, e}
	}
	return Output{c.Add(field), e}
}
