// Package variant recognises Parquet's VARIANT in Arrow types, and undoes its shredding.
//
// A VARIANT is a struct of the binary fields metadata and value. A writer may shred it: it moves
// the parts that have some type into a third field, typed_value. Each file chooses its own, and
// merging two such structs field by field would hide values from readers.
package variant

import (
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
)

const (
	metadataField = cell.VariantMetadata
	valueField    = cell.VariantValue
	typedField    = cell.VariantTyped
)

// The value of MarkKey is the version in Parquet's annotation, or [Unannotated].
const MarkKey = cell.VariantKey

// Unannotated is the version of a VARIANT that only Spark's schema calls so, as in files of Spark 4.0.
const Unannotated = -1

// Fits reports whether t has the fields of a VARIANT, and no others.
func Fits(t arrow.DataType) bool {
	record, ok := t.(*arrow.StructType)
	if !ok || record.NumFields() < 2 || record.NumFields() > 3 || len(record.FieldIndices(metadataField)) != 1 ||
		len(record.FieldIndices(valueField)) > 1 || len(record.FieldIndices(typedField)) > 1 {
		return false
	}
	return !slices.ContainsFunc(record.Fields(), func(f arrow.Field) bool {
		return f.Name != typedField && (f.Name != metadataField && f.Name != valueField || !isBinary(f.Type))
	})
}

func isBinary(t arrow.DataType) bool {
	id := cell.Plain(t).ID()
	return id == arrow.BINARY || id == arrow.LARGE_BINARY || id == arrow.BINARY_VIEW
}

// Mark returns the metadata of a VARIANT's field with the mark, if it is the field that bears it.
func Mark(field arrow.Field, version int) arrow.Metadata {
	if field.Name != metadataField {
		return field.Metadata
	}
	entries := field.Metadata.ToMap()
	entries[MarkKey] = strconv.Itoa(version)
	return arrow.MetadataFrom(entries)
}

// Version reports whether t is marked as a VARIANT, and of which version.
func Version(t arrow.DataType) (version int, ok bool) {
	record, ok := t.(*arrow.StructType)
	if !ok {
		return 0, false
	}
	field, _ := record.FieldByName(metadataField)
	text, ok := field.Metadata.GetValue(MarkKey)
	if !ok || !Fits(t) {
		return 0, false
	}
	version, err := strconv.Atoi(text)
	return version, err == nil
}

// Is reports whether t is marked as a VARIANT.
func Is(t arrow.DataType) bool {
	_, ok := Version(t)
	return ok
}

// ShreddedApart reports whether a and b are VARIANTs that are not shredded alike. One mark is enough.
func ShreddedApart(a, b arrow.DataType) bool {
	if !Is(a) && !Is(b) || !Fits(a) || !Fits(b) {
		return false
	}
	return !sameShape(a, b)
}

// sameShape ignores the order of fields, nullability and layouts in memory.
func sameShape(a, b arrow.DataType) bool {
	a, b = cell.Plain(a), cell.Plain(b)
	switch a := a.(type) {
	case *arrow.StructType:
		b, ok := b.(*arrow.StructType)
		return ok && a.NumFields() == b.NumFields() && !slices.ContainsFunc(a.Fields(), func(field arrow.Field) bool {
			other, ok := b.FieldByName(field.Name)
			return !ok || !sameShape(field.Type, other.Type)
		})
	case arrow.ListLikeType:
		b, ok := b.(arrow.ListLikeType)
		return ok && sameShape(a.Elem(), b.Elem())
	case arrow.BinaryDataType:
		b, ok := b.(arrow.BinaryDataType)
		return ok && a.IsUtf8() == b.IsUtf8()
	}
	return arrow.TypeEqual(a, b)
}

// IsShredded reports whether a type that [Fits] has a typed_value.
func IsShredded(t arrow.DataType) bool {
	_, ok := t.(*arrow.StructType).FieldIdx(typedField)
	return ok
}

// Unshredded returns the type that holds the values of any VARIANT, marked as the first of like that has a mark.
func Unshredded(like ...arrow.DataType) *arrow.StructType {
	metadata := arrow.Field{Name: metadataField, Type: arrow.BinaryTypes.Binary}
	if i := slices.IndexFunc(like, Is); i >= 0 {
		version, _ := Version(like[i])
		metadata.Metadata = Mark(metadata, version)
	}
	return arrow.StructOf(metadata, arrow.Field{Name: valueField, Type: arrow.BinaryTypes.Binary})
}
