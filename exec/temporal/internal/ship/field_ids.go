package ship

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/column"
)

// A fieldID is a [format.FieldID] as plain data.
type fieldID struct {
	ID          int32
	Name        string
	StoredAs    []string
	ByName      bool
	Fields      []fieldID
	DefaultType Schema // of one column; nil if there is no default
	Default     value
}

// A value is what [column.Value] gives, as plain data.
type value struct {
	Flat   any
	Nested bool
	Items  []value
}

func packIDs(ids []format.FieldID) []fieldID {
	packed := make([]fieldID, len(ids))
	for i, id := range ids {
		packed[i] = fieldID{ID: id.ID, Name: id.Name, StoredAs: id.StoredAs, ByName: id.ByName, Fields: packIDs(id.Fields)}
		if id.Default != nil {
			packed[i].DefaultType.Arrow = arrow.NewSchema([]arrow.Field{{Type: id.Default.DataType(), Nullable: true}}, nil)
			packed[i].Default = packValue(column.Value(id.Default, 0))
		}
	}
	return packed
}

// unpackIDs never returns nil, which would leave the stored names.
func unpackIDs(packed []fieldID) []format.FieldID {
	ids := make([]format.FieldID, len(packed))
	for i, p := range packed {
		ids[i] = format.FieldID{ID: p.ID, Name: p.Name, StoredAs: p.StoredAs, ByName: p.ByName, Fields: unpackIDs(p.Fields)}
		if p.DefaultType.Arrow != nil {
			ids[i].Default = column.Constant(memory.DefaultAllocator, p.DefaultType.Arrow.Field(0).Type, p.Default.unpack(), 1)
		}
	}
	return ids
}

func packValue(v any) value {
	items, nested := v.([]any)
	packed := value{Flat: toWire(v), Nested: nested}
	for _, item := range items {
		packed.Items = append(packed.Items, packValue(item))
	}
	return packed
}

func (v value) unpack() any {
	if !v.Nested {
		return fromWire(v.Flat)
	}
	items := make([]any, len(v.Items))
	for i, item := range v.Items {
		items[i] = item.unpack()
	}
	return items
}
