package write

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/structs"
)

// respelled gives the input's columns the names that they have in a dataset: the same in another case,
// or for a Go field that no tag names, the one that reading would fill it from.
func respelled(input *arrow.Schema, storage map[string]structs.Storage, stored []arrow.Field) (*arrow.Schema, map[string]structs.Storage, error) {
	fields, storage, err := respellFields(input.Fields(), storage, stored)
	return arrow.NewSchema(fields, new(input.Metadata())), storage, err
}

func respellFields(fields []arrow.Field, storage map[string]structs.Storage, stored []arrow.Field) ([]arrow.Field, map[string]structs.Storage, error) {
	own := arrow.NewSchema(fields, nil)
	spellings, renamed := column.SpellingsIn(arrow.NewSchema(stored, nil), own), make(map[string]structs.Storage, len(storage))
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = spellings.Of(field.Name)
	}
	for i, field := range fields {
		how, isGo := storage[field.Name]
		at := dataset.FieldNamed(stored, names[i])
		var err error
		if at < 0 && how.Untagged {
			if at, err = structs.FindLoosely(stored, field.Name, names); at >= 0 {
				names[i] = stored[at].Name
			}
		}
		if err == nil && at >= 0 && isGo {
			fields[i].Type, how.Fields, err = respellType(field.Type, how.Fields, cell.Plain(stored[at].Type))
		}
		if err != nil {
			return fields, nil, err
		}
		fields[i].Name = names[i]
		if isGo {
			renamed[names[i]] = how
		}
	}
	return fields, renamed, nil
}

// respellType takes the type of a Go value.
func respellType(t arrow.DataType, storage map[string]structs.Storage, stored arrow.DataType) (arrow.DataType, map[string]structs.Storage, error) {
	if column.FamilyOf(t) != column.FamilyOf(stored) {
		return t, storage, nil
	}
	below := func(name string, field arrow.Field, stored arrow.DataType) (arrow.Field, map[string]structs.Storage, error) {
		field.Name = name
		fields, own, err := respellFields([]arrow.Field{field}, storage, []arrow.Field{{Name: name, Type: stored}})
		if key, ok := storage["key"]; ok && err == nil {
			own["key"] = key
		}
		return fields[0], own, err
	}
	switch t := t.(type) {
	case *arrow.StructType:
		fields, storage, err := respellFields(t.Fields(), storage, stored.(*arrow.StructType).Fields())
		return arrow.StructOf(fields...), storage, err
	case *arrow.MapType:
		value, storage, err := below("value", t.ItemField(), stored.(*arrow.MapType).ItemType())
		return arrow.MapOfFields(t.KeyField(), value), storage, err
	case *arrow.ListType:
		item, storage, err := below("element", t.ElemField(), stored.(arrow.ListLikeType).Elem())
		return arrow.ListOfField(item), storage, err
	}
	return t, storage, nil
}

// renamed returns the data under a type that differs only in the names of its fields.
func renamed(data arrow.ArrayData, t arrow.DataType) arrow.ArrayData {
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = renamed(child, t.(arrow.NestedType).Fields()[i].Type)
		defer children[i].Release()
	}
	return array.NewData(t, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
