// Package uuid spells the columns that hold UUIDs. As files are read, such a column is 16 plain
// bytes, and only its field's metadata says what they are.
package uuid

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/internal/cell"
)

const (
	nameKey   = "ARROW:extension:name"
	extension = "arrow.uuid"
)

// Mark returns the metadata of a field of UUIDs.
func Mark() arrow.Metadata {
	return arrow.NewMetadata([]string{nameKey, "ARROW:extension:metadata"}, []string{extension, ""})
}

// Fits reports whether a type is that of a UUID's bytes.
func Fits(t arrow.DataType) bool {
	fixed, ok := cell.Plain(t).(*arrow.FixedSizeBinaryType)
	return ok && fixed.ByteWidth == 16
}

// Is reports whether a field holds UUIDs, by its type or by its [Mark].
func Is(field arrow.Field) bool {
	name, _ := field.Metadata.GetValue(nameKey)
	if t, ok := field.Type.(arrow.ExtensionType); ok {
		name = t.ExtensionName()
	}
	return name == extension && Fits(field.Type)
}

func marked(field arrow.Field, arr arrow.Array) (*array.FixedSizeBinary, bool) {
	values, ok := arr.(*array.FixedSizeBinary)
	return values, ok && Is(field)
}

// Formatter is [cell.Formatter] for the values of a field that may hold UUIDs.
func Formatter(field arrow.Field, arr arrow.Array) cell.Appender {
	values, ok := marked(field, arr)
	if !ok {
		return cell.Formatter(arr)
	}
	return func(dst []byte, i int) []byte { return cell.AppendUUID(dst, values.Value(i)) }
}

// JSONFormatter is the same for [cell.JSONFormatter].
func JSONFormatter(field arrow.Field, arr arrow.Array) cell.Appender {
	values, ok := marked(field, arr)
	if !ok {
		return cell.JSONFormatter(arr)
	}
	return func(dst []byte, i int) []byte {
		if values.IsNull(i) {
			return append(dst, "null"...)
		}
		return append(cell.AppendUUID(append(dst, '"'), values.Value(i)), '"')
	}
}
