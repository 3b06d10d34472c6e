package ipc

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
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
	t = storageOf(t)
	switch t.ID() {
	case arrow.STRING_VIEW:
		return arrow.BinaryTypes.String
	case arrow.BINARY_VIEW:
		return arrow.BinaryTypes.Binary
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
