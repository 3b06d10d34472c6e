package plan

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// An ID is a column, whatever its name and its place. One step makes it, and those above pass it on.
// The zero ID is no column.
type ID int

// Ref returns the expression that stands for the column in a plan.
func (id ID) Ref() expr.Expr { return expr.Col("#" + strconv.Itoa(int(id))) }

// IDOf returns the column that an expression of a plan is just a reference to, or else zero.
func IDOf(e expr.Expr) ID {
	name, ok := tree.Column(e)
	if !ok {
		return 0
	}
	id, _ := strconv.Atoi(name[1:])
	return ID(id)
}

// Reads returns the columns in an expression of a plan, without repeats.
func Reads(e expr.Expr) []ID {
	return mapped(tree.Columns(e), func(name string) ID { return IDOf(expr.Col(name)) })
}

// Replace returns e with each column replaced by what with gives for it.
func Replace(e expr.Expr, with func(ID) expr.Expr) expr.Expr {
	return tree.Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
		if id := IDOf(part); id != 0 {
			return with(id), true
		}
		return part, false
	})
}

// restate returns e on other columns, unless one of its own has no counterpart.
func restate(e expr.Expr, counterpart map[ID]ID) expr.Expr {
	if slices.ContainsFunc(Reads(e), func(id ID) bool { return counterpart[id] == 0 }) {
		return expr.Expr{}
	}
	return Replace(e, func(id ID) expr.Expr { return counterpart[id].Ref() })
}

// A Set holds columns.
type Set map[ID]bool

// Add puts columns in the set, and returns it.
func (s Set) Add(ids ...ID) Set {
	for _, id := range ids {
		s[id] = true
	}
	return s
}

// A Catalog knows the type of each column of one plan, and the name to print for it.
type Catalog struct {
	fields []arrow.Field
	shares int // the latest Key of a [Shared]
}

// Add returns a new column.
func (c *Catalog) Add(field arrow.Field) ID {
	c.fields = append(c.fields, field)
	return ID(len(c.fields))
}

// Field describes a column.
func (c *Catalog) Field(id ID) arrow.Field { return c.fields[id-1] }

// Retype gives a column a type with fewer leaves.
func (c *Catalog) Retype(id ID, t arrow.DataType) { c.fields[id-1].Type = t }

// FieldOf describes the values of an expression of the plan.
func (c *Catalog) FieldOf(e expr.Expr) (arrow.Field, error) {
	_, schema, err := binding.List([]expr.Expr{e}, c.scope(e))
	if err != nil {
		return arrow.Field{}, err
	}
	return schema.Field(0), nil
}

// scope returns the schema in which e binds.
func (c *Catalog) scope(e expr.Expr) *arrow.Schema {
	return arrow.NewSchema(mapped(Reads(e), func(id ID) arrow.Field {
		field := c.Field(id)
		field.Name = id.Ref().Name()
		return field
	}), nil)
}

// Bind gives an expression of the plan its type.
func (c *Catalog) Bind(e expr.Expr) (*expr.Bound, error) { return expr.Bind(e, c.scope(e)) }

// CanFail reports whether a row can make the expression raise an error.
func (c *Catalog) CanFail(e expr.Expr) bool {
	if IDOf(e) != 0 {
		return false
	}
	bound, err := c.Bind(e)
	return err != nil || binding.CanFail(bound)
}

// Conjunction returns the conditions as one, with its constants folded; or the zero Expr for none.
func (c *Catalog) Conjunction(conditions []expr.Expr) expr.Expr {
	all := tree.AllOf(conditions)
	bound, err := expr.BindFilter(all, c.scope(all))
	switch {
	case err != nil || all.IsZero():
		return all // the step reports it when it is opened, with the columns' names
	case bound == nil:
		return expr.Lit(true)
	}
	return binding.Expr(bound)
}

// Spell returns e with the names of its columns.
func (c *Catalog) Spell(e expr.Expr) expr.Expr {
	return Replace(e, func(id ID) expr.Expr { return expr.Col(c.Field(id).Name) })
}

// Names spells the columns of one result, no two alike.
type Names map[ID]string

// Names returns the columns' own names, with a number after one that is taken.
func (c *Catalog) Names(ids []ID) Names {
	names, taken := make(Names, len(ids)), make(nameSet, len(ids))
	for _, id := range ids {
		names[id] = taken.claim(c.Field(id).Name)
	}
	return names
}

// Of returns the names of some of the columns.
func (names Names) Of(ids []ID) []string { return mapped(ids, func(id ID) string { return names[id] }) }

// Expr returns e on a batch whose columns have these names.
func (names Names) Expr(e expr.Expr) expr.Expr {
	return Replace(e, func(id ID) expr.Expr { return expr.Col(names[id]) })
}

// Keys returns the keys on such a batch.
func (names Names) Keys(by []SortKey) []flow.SortKey {
	return mapped(by, func(key SortKey) flow.SortKey {
		return flow.SortKey{Column: names[key.ID], Descending: key.Descending, NullsFirst: key.NullsFirst}
	})
}

type nameSet map[string]bool

// claim adds name to the set, or a variant of it if it is there already, and returns what it added.
func (s nameSet) claim(name string) string {
	for n, base := 2, name; s[name]; n++ {
		name = fmt.Sprintf("%s#%d", base, n)
	}
	s[name] = true
	return name
}

// sameType reports whether an expression means the same on either field.
func sameType(a, b arrow.Field) bool {
	return arrow.TypeEqual(a.Type, b.Type) && cell.IsUUID(a) == cell.IsUUID(b) && cell.IsJSON(a) == cell.IsJSON(b)
}

// sharedMetadata returns the metadata of a column that takes values from both fields.
func sharedMetadata(a, b arrow.Field) arrow.Metadata {
	switch {
	case a.Metadata.Equal(b.Metadata):
		return a.Metadata
	case cell.IsUUID(a) && (cell.IsUUID(b) || b.Type.ID() == arrow.NULL), cell.IsUUID(b) && a.Type.ID() == arrow.NULL:
		return cell.UUIDMark()
	case cell.IsJSON(a) && (cell.IsJSON(b) || b.Type.ID() == arrow.NULL), cell.IsJSON(b) && a.Type.ID() == arrow.NULL:
		return cell.JSONField().Metadata
	}
	if a.Type.ID() == arrow.NULL {
		return foreign.Marks(b)
	}
	return foreign.Marks(foreign.Shared(a, b))
}
