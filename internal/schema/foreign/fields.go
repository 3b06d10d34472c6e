package foreign

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
)

// with returns the field with an entry of metadata.
func with(field arrow.Field, key, value string) arrow.Field {
	entries := field.Metadata.ToMap()
	entries[key] = value
	field.Metadata = arrow.MetadataFrom(entries)
	return field
}

// without returns the field without some entries of metadata.
func without(field arrow.Field, keys ...string) arrow.Field {
	field.Metadata = deleted(field.Metadata, keys...)
	return field
}

func deleted(metadata arrow.Metadata, keys ...string) arrow.Metadata {
	if !slices.ContainsFunc(keys, func(key string) bool { return metadata.FindKey(key) >= 0 }) {
		return metadata
	}
	entries := metadata.ToMap()
	for _, key := range keys {
		delete(entries, key)
	}
	return arrow.MetadataFrom(entries)
}

func has(field arrow.Field, key string) bool { return field.Metadata.FindKey(key) >= 0 }

func anyHas(fields []arrow.Field, key string) bool {
	return slices.ContainsFunc(fields, func(field arrow.Field) bool { return has(field, key) })
}

func entry(metadata arrow.Metadata, key string) string {
	value, _ := metadata.GetValue(key)
	return value
}

// childrenOf returns a struct's fields, a list's item, or a map's entry.
func childrenOf(t arrow.DataType) []arrow.Field {
	switch t := t.(type) {
	case *arrow.StructType:
		return t.Fields()
	case arrow.ListLikeType:
		return []arrow.Field{t.ElemField()}
	}
	return nil
}

// withChildren is the reverse of [childrenOf].
func withChildren(t arrow.DataType, children []arrow.Field) arrow.DataType {
	switch t := t.(type) {
	case *arrow.StructType:
		return arrow.StructOf(children...)
	case *arrow.MapType:
		pair := children[0].Type.(*arrow.StructType)
		rebuilt := arrow.MapOfFields(pair.Field(0), pair.Field(1))
		rebuilt.KeysSorted = t.KeysSorted
		return rebuilt
	case *arrow.LargeListType:
		return arrow.LargeListOfField(children[0])
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOfField(t.Len(), children[0])
	case *arrow.ListViewType:
		return arrow.ListViewOfField(children[0])
	case *arrow.LargeListViewType:
		return arrow.LargeListViewOfField(children[0])
	}
	return arrow.ListOfField(children[0])
}

// rewrite applies change to a and then to each field within it, along with the field of b in the
// same place. Where b is the zero field, so are those. It leaves out what a struct of b lacks.
func rewrite(a, b arrow.Field, change func(a, b arrow.Field) arrow.Field) arrow.Field {
	before := a.Type
	a = change(a, b)
	if a.Type != before {
		return a
	}
	children, changed := childrenOf(a.Type), false
	var spellings column.Spellings
	if own, ok := a.Type.(*arrow.StructType); ok && b.Type != nil && b.Type.ID() == arrow.STRUCT {
		spellings = column.SpellingsIn(b.Type.(*arrow.StructType), own)
	}
	for i, child := range children {
		var other arrow.Field
		switch t := b.Type.(type) {
		case *arrow.StructType:
			other, _ = t.FieldByName(spellings.Of(child.Name))
			if other.Type == nil {
				continue
			}
		case arrow.ListLikeType:
			other = t.ElemField()
		case *arrow.NullType:
			continue
		}
		children[i] = rewrite(child, other, change)
		changed = changed || children[i].Type != child.Type || !children[i].Metadata.Equal(child.Metadata)
	}
	if changed {
		a.Type = withChildren(a.Type, children)
	}
	return a
}

// rewriteAll applies change to each field at any depth.
func rewriteAll(fields []arrow.Field, change func(arrow.Field) arrow.Field) []arrow.Field {
	for i := range fields {
		fields[i] = rewrite(fields[i], arrow.Field{}, func(a, _ arrow.Field) arrow.Field { return change(a) })
	}
	return fields
}
