package ipcmeta

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// MapSchema replaces each type in a schema, at any depth, by what replace makes of it.
func MapSchema(schema *arrow.Schema, replace func(arrow.DataType) arrow.DataType) *arrow.Schema {
	metadata := schema.Metadata()
	return arrow.NewSchema(MapFields(schema.Fields(), replace), &metadata)
}

// MapFields is [MapSchema] for a list of fields.
func MapFields(fields []arrow.Field, replace func(arrow.DataType) arrow.DataType) []arrow.Field {
	return MapByField(fields, func(field arrow.Field) arrow.DataType { return replace(field.Type) })
}

// MapByField is [MapFields] for a choice that depends on a field's metadata too.
func MapByField(fields []arrow.Field, replace func(arrow.Field) arrow.DataType) []arrow.Field {
	mapped := make([]arrow.Field, len(fields))
	for i, field := range fields {
		extension, wasExtension := field.Type.(arrow.ExtensionType)
		field.Type = mapType(field, replace)
		if wasExtension && field.Type.ID() != arrow.EXTENSION {
			metadata := field.Metadata.ToMap()
			metadata[ipc.ExtensionTypeKeyName] = extension.ExtensionName()
			metadata[ipc.ExtensionMetadataKeyName] = extension.Serialize()
			field.Metadata = arrow.MetadataFrom(metadata)
		}
		mapped[i] = field
	}
	return mapped
}

func mapType(field arrow.Field, replace func(arrow.Field) arrow.DataType) arrow.DataType {
	t := replace(field)
	fields := MapByField(FieldsOf(t), replace)
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return &arrow.DictionaryType{IndexType: t.IndexType, ValueType: mapType(arrow.Field{Type: t.ValueType}, replace), Ordered: t.Ordered}
	case *arrow.StructType:
		return arrow.StructOf(fields...)
	case *arrow.ListType:
		return arrow.ListOfField(fields[0])
	case *arrow.LargeListType:
		return arrow.LargeListOfField(fields[0])
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOfField(t.Len(), fields[0])
	case *arrow.ListViewType:
		return arrow.ListViewOfField(fields[0])
	case *arrow.LargeListViewType:
		return arrow.LargeListViewOfField(fields[0])
	case *arrow.MapType:
		entry := fields[0].Type.(*arrow.StructType)
		mapped := arrow.MapOfFields(entry.Field(0), entry.Field(1))
		mapped.KeysSorted = t.KeysSorted
		return mapped
	case *arrow.RunEndEncodedType:
		return arrow.RunEndEncodedOf(t.RunEnds(), fields[1].Type)
	case arrow.UnionType:
		return arrow.UnionOf(t.Mode(), fields, t.TypeCodes())
	}
	return t
}

// FieldsOf returns the fields of a nested type, and nil for any other.
func FieldsOf(t arrow.DataType) []arrow.Field {
	if nested, ok := t.(arrow.NestedType); ok {
		return nested.Fields()
	}
	return nil
}
