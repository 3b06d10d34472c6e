package structs

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column/variant"
)

// A rowType is a Go type that takes a whole row.
type rowType struct {
	fields *shape // of a struct; nil for a type that takes whatever columns there are
	bind   func(b *binding, schema *arrow.Schema, arrayOf func(int) arrow.Array) (filler, error)
}

var anyType = reflect.TypeFor[any]()

func rowTypeOf(t reflect.Type) (rowType, error) {
	switch {
	case isRecord(t) || t.Kind() == reflect.Pointer && isRecord(t.Elem()):
		root, err := shapeOf(t)
		return rowType{root, func(b *binding, schema *arrow.Schema, arrayOf func(int) arrow.Array) (filler, error) {
			fill, err := b.fields(root, "", "", schema.Fields(), arrayOf)
			if t.Kind() == reflect.Pointer {
				fill = fillPointers(fill, newSlab(root.goType))
			}
			return fill, err
		}}, err
	case t.Kind() == reflect.Map && t.Key() == reflect.TypeFor[string]() && t.Elem() == anyType:
		return rowType{bind: func(b *binding, schema *arrow.Schema, arrayOf func(int) arrow.Array) (filler, error) {
			get, err := b.byName("", schema.Fields(), arrayOf)
			return fillFrom(get), err
		}}, nil
	case t.Kind() == reflect.Slice && t.Elem() == anyType:
		return rowType{bind: func(b *binding, schema *arrow.Schema, arrayOf func(int) arrow.Array) (filler, error) {
			columns, err := b.getters("", schema.Fields(), arrayOf)
			return fillFrom(func(row int) ([]any, error) { return inOrder(columns, row) }), err
		}}, nil
	}
	return singleValue(t)
}

// isRecord tells a struct of columns from one that is a value, as time.Time and sql.NullString are.
func isRecord(t reflect.Type) bool { return hasColumns(t) && !isSQLNull(t) }

func singleValue(t reflect.Type) (_ rowType, err error) {
	var value *shape
	if t != anyType {
		holder := &shape{kind: record}
		if value, err = holder.add("", "the value", t, tag{}, nil); err != nil {
			return rowType{}, err
		}
	}
	return rowType{bind: func(b *binding, schema *arrow.Schema, arrayOf func(int) arrow.Array) (filler, error) {
		if schema.NumFields() != 1 {
			return nil, fmt.Errorf("the type %s %w a row of %d columns: select one, or use a struct, map[string]any or []any", t, ErrType, schema.NumFields())
		}
		field := schema.Field(0)
		if value == nil {
			get, err := b.getter(field.Name, field, arrayOf(0))
			return fillFrom(get), err
		}
		return b.value(value, sourceOf(arrayOf(0), field.Name, field))
	}}, nil
}

func fillFrom[T any](get func(row int) (T, error)) filler {
	return func(start, n int, dst unsafe.Pointer, stride uintptr) *fault {
		for i := range n {
			value, err := get(start + i)
			if err != nil {
				return &fault{start + i, err}
			}
			*(*T)(nth(dst, i, stride)) = value
		}
		return nil
	}
}

// projection asks for the fields of a struct that cannot be null one by one, as the columns "a.b" and
// so on, so that its other fields are not read. A column that is not among those given is null if its field
// allows that. Otherwise it is asked for under the name that spell gives, since other files may have it.
func (s *shape) projection(given []arrow.Field, of expr.Expr, prefix string, spell func(string) string) (columns []expr.Expr, err error) {
	found, err := s.locate(given, "")
	if err != nil {
		return nil, err
	}
	for i, child := range s.children {
		name, within := child.name, []arrow.Field(nil)
		if found[i] >= 0 {
			name = given[found[i]].Name
			if t, ok := given[found[i]].Type.(*arrow.StructType); ok && !variant.Is(t) {
				within = t.Fields()
			}
		} else if child.untagged {
			name = spell(name)
		}
		column := expr.Col(name)
		if !of.IsZero() {
			column = of.Field(name)
		}
		switch {
		case found[i] < 0 && child.mayBeAbsent && given != nil:
			columns = append(columns, expr.Lit(nil).As(prefix+child.name))
		case child.kind == record && !child.optional:
			inner, err := child.projection(within, column, prefix+child.name+".", spell)
			if err != nil {
				return nil, err
			}
			columns = append(columns, inner...)
		default:
			columns = append(columns, column.As(prefix+child.name))
		}
	}
	return columns, nil
}
