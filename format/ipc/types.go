package ipc

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
)

func storageOf(t arrow.DataType) arrow.DataType {
	if extension, ok := t.(arrow.ExtensionType); ok {
		return extension.StorageType()
	}
	return t
}

func withoutDictionary(t arrow.DataType) arrow.DataType {
	if t.ID() == arrow.DICTIONARY {
		return column.Decoded(t)
	}
	return t
}

// asRead is the type that a stored one is read as.
func asRead(t arrow.DataType) arrow.DataType {
	switch t = storageOf(t); t.ID() {
	case arrow.STRING_VIEW:
		return arrow.BinaryTypes.String
	case arrow.BINARY_VIEW:
		return arrow.BinaryTypes.Binary
	}
	return t
}

// mapSchema replaces each type in a schema, at any depth, by what replace makes of it.
func mapSchema(schema *arrow.Schema, replace func(arrow.DataType) arrow.DataType) *arrow.Schema {
	metadata := schema.Metadata()
	return arrow.NewSchema(mapFields(schema.Fields(), replace), &metadata)
}

func mapFields(fields []arrow.Field, replace func(arrow.DataType) arrow.DataType) []arrow.Field {
	mapped := make([]arrow.Field, len(fields))
	for i, field := range fields {
		extension, wasExtension := field.Type.(arrow.ExtensionType)
		if field.Type = mapType(field.Type, replace); wasExtension && field.Type.ID() != arrow.EXTENSION {
			metadata := field.Metadata.ToMap()
			metadata[arrowipc.ExtensionTypeKeyName] = extension.ExtensionName()
			metadata[arrowipc.ExtensionMetadataKeyName] = extension.Serialize()
			field.Metadata = arrow.MetadataFrom(metadata)
		}
		mapped[i] = field
	}
	return mapped
}

func mapType(t arrow.DataType, replace func(arrow.DataType) arrow.DataType) arrow.DataType {
	t = replace(t)
	fields := mapFields(fieldsOf(t), replace)
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return &arrow.DictionaryType{IndexType: t.IndexType, ValueType: mapType(t.ValueType, replace), Ordered: t.Ordered}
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

// decodeDictionaries returns data as the type to, which is its own type without dictionaries.
func decodeDictionaries(data arrow.ArrayData, to arrow.DataType) (arrow.ArrayData, error) {
	if arrow.TypeEqual(data.DataType(), to) {
		data.Retain()
		return data, nil
	}
	if data.DataType().ID() == arrow.DICTIONARY {
		codes := array.MakeFromData(data)
		defer codes.Release()
		values, err := column.TryDecode(memory.DefaultAllocator, codes)
		if err != nil {
			return nil, err
		}
		defer values.Release()
		return decodeDictionaries(values.Data(), to)
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, field := range to.(arrow.NestedType).Fields() {
		child, err := decodeDictionaries(data.Children()[i], field.Type)
		if err != nil {
			return nil, err
		}
		defer child.Release()
		children[i] = child
	}
	return array.NewData(to, data.Len(), data.Buffers(), children, data.NullN(), data.Offset()), nil
}
