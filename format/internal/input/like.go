package input

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/column/variant"
)

// Like returns the type that each name has among some fields, matched as by [Options.Declared], and in the
// form that text is read in. It is nil where there is none, or none that text spells.
func Like(fields []arrow.Field, names []string) []arrow.DataType {
	readable := make([]arrow.Field, len(fields))
	for i, field := range fields {
		readable[i] = arrow.Field{Name: field.Name}
		if t := cell.Plain(field.Type); t.ID() != arrow.NULL && !variant.Is(t) && (!isBytes(t) || cell.IsUUID(field)) {
			readable[i].Type = readableType(t)
		}
	}
	return Options{OpenOptions: format.OpenOptions{Types: readable}}.Declared(names)
}

func isBytes(t arrow.DataType) bool {
	text, ok := t.(arrow.BinaryDataType)
	return column.IsText(t) && (!ok || !text.IsUtf8())
}

func readableType(t arrow.DataType) arrow.DataType {
	switch t := cell.Plain(t).(type) {
	case *arrow.StructType:
		fields := t.Fields()
		for i, field := range fields {
			fields[i].Type, fields[i].Nullable = readableType(field.Type), true
		}
		return arrow.StructOf(fields...)
	case *arrow.MapType:
		return arrow.MapOf(readableType(t.KeyType()), readableType(t.ItemType()))
	case arrow.ListLikeType:
		item := t.ElemField()
		item.Type, item.Nullable = readableType(item.Type), true
		return arrow.ListOfField(item)
	case *arrow.LargeStringType, *arrow.StringViewType:
		return arrow.BinaryTypes.String
	default:
		return t
	}
}
