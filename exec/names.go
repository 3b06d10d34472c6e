package exec

import (
	"fmt"
	"maps"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// named returns e as the column of that name.
func named(e expr.Expr, name string) expr.Expr {
	e = tree.Unalias(e)
	if column, ok := tree.Column(e); ok && column == name {
		return e
	}
	return e.As(name)
}

func namesOf(schema *arrow.Schema) []string {
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = schema.Field(i).Name
	}
	return names
}

func fieldOf(schema *arrow.Schema, name string) arrow.Field {
	return schema.Field(schema.FieldIndices(name)[0])
}

// sameType reports whether an expression means the same on either field.
func sameType(a, b arrow.Field) bool {
	return arrow.TypeEqual(a.Type, b.Type) && cell.IsUUID(a) == cell.IsUUID(b)
}

// sharedMetadata returns the metadata of a column that takes values from both fields.
func sharedMetadata(a, b arrow.Field) arrow.Metadata {
	switch {
	case a.Metadata.Equal(b.Metadata):
		return a.Metadata
	case cell.IsUUID(a) && (cell.IsUUID(b) || b.Type.ID() == arrow.NULL), cell.IsUUID(b) && a.Type.ID() == arrow.NULL:
		return cell.UUIDMark()
	}
	if a.Type.ID() == arrow.NULL {
		return foreign.Marks(b)
	}
	return foreign.Marks(foreign.Shared(a, b))
}

// schemaLike returns a schema of the fields, with the metadata of another.
func schemaLike(other *arrow.Schema, fields []arrow.Field) *arrow.Schema {
	metadata := other.Metadata()
	return arrow.NewSchema(fields, &metadata)
}

// columnNamed returns the schema's spelling of a column's name.
func columnNamed(schema *arrow.Schema, name string) (string, error) {
	bound, err := expr.Bind(expr.Col(name), schema)
	if err != nil {
		return "", err
	}
	return binding.Expr(bound).Name(), nil
}

func listOf[T interface{ String() string }](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, ", ")
}

func indicesOf(schema *arrow.Schema, names []string) []int {
	indices := make([]int, len(names))
	for i, name := range names {
		indices[i] = schema.FieldIndices(name)[0]
	}
	return indices
}

// A columnSet holds column names.
type columnSet map[string]bool

func setOf(names ...string) columnSet {
	set := columnSet{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// claim adds name to the set, or a variant of it if it is there already, and returns what it added.
func (s columnSet) claim(name string) string {
	for n, base := 2, name; s[name]; n++ {
		name = fmt.Sprintf("%s#%d", base, n)
	}
	s[name] = true
	return name
}

// with returns the set along with the columns that the resolved expressions use.
func (s columnSet) with(exprs ...expr.Expr) columnSet {
	set := columnSet{}
	maps.Copy(set, s)
	for _, e := range exprs {
		names := tree.Columns(e)
		maps.Copy(set, setOf(names...))
	}
	return set
}
