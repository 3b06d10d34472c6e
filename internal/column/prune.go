package column

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column/variant"
)

// Outline ends a path that needs only to know where a value is null, and how long a list is.
const Outline = ""

// The steps of a path from a map.
const (
	KeyStep   = "key"
	ValueStep = "value"
)

// Prune keeps, in their order, the columns that the paths start with, and of each what [PruneType] does.
// Unknown names are ignored.
func Prune(schema *arrow.Schema, paths [][]string) *arrow.Schema {
	return SchemaLike(schema, pruneFields(schema.Fields(), paths, func(name string) string { return name }), schema.Metadata())
}

// SchemaLike returns the schema of the fields and the metadata. That is like itself if it has just those,
// which saves megabytes at each step of a query of thousands of columns.
func SchemaLike(like *arrow.Schema, fields []arrow.Field, metadata arrow.Metadata) *arrow.Schema {
	identical := func(a, b arrow.Metadata) bool {
		return slices.Equal(a.Keys(), b.Keys()) && slices.Equal(a.Values(), b.Values())
	}
	same := like != nil && like.NumFields() == len(fields) && like.IsNativeEndian() && identical(like.Metadata(), metadata)
	for i := 0; same && i < len(fields); i++ {
		a, b := like.Field(i), fields[i]
		same = a.Name == b.Name && a.Nullable == b.Nullable && identical(a.Metadata, b.Metadata) && isSameValue(a.Type, b.Type)
	}
	if same {
		return like
	}
	return arrow.NewSchema(fields, &metadata)
}

// isSameValue is == for types, some of which, as a user's extensions may be, cannot be compared.
func isSameValue(a, b arrow.DataType) bool {
	return reflect.TypeOf(a).Kind() == reflect.Pointer && a == b
}

// PruneType keeps the struct fields that the paths name. A path goes through a list without a step.
// One that ends, or goes into a VARIANT or another type, keeps all that is there. The values of a map
// that no path goes into get the null type. It returns t itself if it keeps all.
//
// A struct keeps a field in all its spellings, so that [Convert] matches them as it would unpruned.
func PruneType(t arrow.DataType, paths [][]string) arrow.DataType {
	if slices.ContainsFunc(paths, func(path []string) bool { return len(path) == 0 }) {
		return t
	}
	switch t := t.(type) {
	case *arrow.StructType:
		if variant.Is(t) || t.NumFields() == 0 {
			return t
		}
		kept := pruneFields(t.Fields(), paths, strings.ToLower)
		if len(kept) == 0 { // one stays, to say which rows are null
			field := slices.MinFunc(t.Fields(), func(a, b arrow.Field) int { return cmp.Compare(weight(a.Type), weight(b.Type)) })
			field.Type = PruneType(field.Type, nil)
			kept = append(kept, field)
		}
		if !slices.EqualFunc(kept, t.Fields(), func(a, b arrow.Field) bool { return a.Type == b.Type }) {
			return arrow.StructOf(kept...)
		}
	case *arrow.MapType:
		value := arrow.Field{Name: ValueStep, Type: t.ItemType()}
		if kept := pruneFields([]arrow.Field{value}, paths, strings.ToLower); len(kept) > 0 {
			value = t.ItemField()
			value.Type = kept[0].Type
		} else {
			value.Type, value.Nullable = arrow.Null, true
		}
		if key := t.KeyField(); value.Type != t.ItemType() && !key.Nullable {
			return arrow.MapOfFields(key, value)
		}
	case arrow.ListLikeType:
		item := t.ElemField()
		item.Type = PruneType(item.Type, paths)
		if item.Type != t.Elem() {
			return withItem(t, item)
		}
	}
	return t
}

func pruneFields(fields []arrow.Field, paths [][]string, fold func(string) string) (kept []arrow.Field) {
	kept = slices.Grow(kept, min(len(fields), len(paths)))
	below := make(map[string][][]string, len(paths))
	for _, path := range paths {
		if len(path) > 0 {
			below[fold(path[0])] = append(below[fold(path[0])], path[1:])
		}
	}
	for _, field := range fields {
		if rests, ok := below[fold(field.Name)]; ok {
			field.Type = PruneType(field.Type, rests)
			kept = append(kept, field)
		}
	}
	return kept
}

// weight ranks types by what a column of them is likely to take in a file.
func weight(t arrow.DataType) int {
	const text, nested = 64, 128
	switch {
	case arrow.IsNested(storage(t).ID()):
		return nested
	case IsText(t):
		return text
	}
	return Width(t)
}

// Holding returns the type of a struct, a list or a map like t, but with the types that the children have.
func Holding(t arrow.DataType, children []arrow.ArrayData) arrow.DataType {
	fields, same := t.(arrow.NestedType).Fields(), true
	for i, child := range children {
		same = same && SameType(fields[i].Type, child.DataType())
		fields[i].Type = child.DataType()
	}
	switch {
	case same:
		return t
	case t.ID() == arrow.STRUCT:
		return arrow.StructOf(fields...)
	case t.ID() == arrow.MAP:
		entry := fields[0].Type.(*arrow.StructType)
		key := entry.Field(0)
		key.Nullable = false
		return arrow.MapOfFields(key, entry.Field(1))
	}
	return withItem(t.(arrow.ListLikeType), fields[0])
}

// withItem returns a list in t's layout.
func withItem(t arrow.ListLikeType, item arrow.Field) arrow.DataType {
	switch t.ID() {
	case arrow.LARGE_LIST:
		return arrow.LargeListOfField(item)
	case arrow.LIST_VIEW:
		return arrow.ListViewOfField(item)
	case arrow.LARGE_LIST_VIEW:
		return arrow.LargeListViewOfField(item)
	case arrow.FIXED_SIZE_LIST:
		return arrow.FixedSizeListOfField(int32(childRows(t)), item)
	}
	return arrow.ListOfField(item)
}

// Narrow returns arr without the parts that [PruneType] has dropped from t. It copies nothing.
func Narrow(alloc memory.Allocator, arr arrow.Array, t arrow.DataType) (arrow.Array, error) {
	return toArray(narrow(alloc, arr.Data(), t))
}

func narrow(alloc memory.Allocator, data arrow.ArrayData, to arrow.DataType) (arrow.ArrayData, error) {
	from, isNested := data.DataType().(arrow.NestedType)
	switch {
	case to.ID() == arrow.NULL:
		return nulls(alloc, to, data.Len())
	case !isNested || from.ID() != to.ID() || SameType(from, to) || FamilyOf(to) == Other:
		return convert(alloc, data, to, false)
	}
	var children []arrow.ArrayData
	defer func() { ReleaseAll(children) }()
	for _, field := range to.(arrow.NestedType).Fields() {
		i, found := 0, true
		if record, ok := from.(*arrow.StructType); ok {
			i, found = record.FieldIdx(field.Name)
		}
		if !found {
			return convert(alloc, data, to, false)
		}
		child, err := narrow(alloc, data.Children()[i], field.Type)
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	return array.NewData(to, data.Len(), data.Buffers(), children, data.NullN(), data.Offset()), nil
}
