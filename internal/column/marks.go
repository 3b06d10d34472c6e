package column

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
)

// A drift mark says what a type that holds several sources no longer does: [MixedZones] of a
// timestamp, or [NarrowerFloats] of a float. It is in the column's metadata, under this key and then
// the path within the column. The marks stay out of nested types, so that they come and go
// without changing a type.
const driftKey = "dsscan:drift"

// ItemStep is the step of a mark's path from a list or a map to its items.
const ItemStep = "[]"

// FieldStep returns the step of a mark's path from a struct to a field, in any spelling.
func FieldStep(name string) string { return strconv.Quote(strings.ToLower(name)) }

// MixedZonesWithin is [MixedZones] for any of the timestamps in a nested column.
func MixedZonesWithin(field arrow.Field) (sources string) {
	for _, mark := range DriftMarks(field) {
		if strings.Trim(mark, "0123456789 ") != "" { // a float's is its widths
			sources = max(sources, mark)
		}
	}
	return sources
}

// MixedZones returns the sources that differ in the zone of a timestamp, or "" if none do.
func MixedZones(field arrow.Field) string {
	if FamilyOf(field.Type) != Instants {
		return ""
	}
	sources, _ := field.Metadata.GetValue(driftKey)
	return sources
}

// NarrowerFloats returns the bits of the narrower floats that some of a float's sources have.
func NarrowerFloats(field arrow.Field) (widths []int) {
	mark, _ := field.Metadata.GetValue(driftKey)
	for _, bits := range []int{16, 32} {
		if bits < FloatBits(cell.Plain(field.Type)) && strings.Contains(mark, strconv.Itoa(bits)) {
			widths = append(widths, bits)
		}
	}
	return widths
}

// DriftMarks returns a field's marks by their paths. That of the field itself is empty.
func DriftMarks(field arrow.Field) (marks map[string]string) {
	for i, key := range field.Metadata.Keys() {
		if path, ok := strings.CutPrefix(key, driftKey); ok {
			if marks == nil {
				marks = map[string]string{}
			}
			marks[path] = field.Metadata.Values()[i]
		}
	}
	return marks
}

// WithDriftMarks returns the field with these marks and no others.
func WithDriftMarks(field arrow.Field, marks map[string]string) arrow.Field {
	if maps.Equal(DriftMarks(field), marks) {
		return field
	}
	entries := field.Metadata.ToMap()
	maps.DeleteFunc(entries, func(key, _ string) bool { return strings.HasPrefix(key, driftKey) })
	for path, mark := range marks {
		entries[driftKey+path] = mark
	}
	field.Metadata = arrow.MetadataFrom(entries)
	return field
}

// InheritDriftMarks returns a struct's field with the marks that the struct has for it.
func InheritDriftMarks(field, parent arrow.Field) arrow.Field {
	marks := map[string]string{}
	for path, mark := range DriftMarks(parent) {
		if rest, ok := strings.CutPrefix(path, FieldStep(field.Name)); ok {
			marks[rest] = mark
		}
	}
	return WithDriftMarks(field, marks)
}

// SameDriftMarks reports whether the same parts of two fields are marked.
func SameDriftMarks(a, b arrow.Field) bool {
	return maps.EqualFunc(DriftMarks(a), DriftMarks(b), func(_, _ string) bool { return true })
}

// WithoutDriftMarks returns the schema for a file, which has one type for each column.
func WithoutDriftMarks(schema *arrow.Schema) *arrow.Schema {
	fields := schema.Fields()
	if !slices.ContainsFunc(fields, func(field arrow.Field) bool { return DriftMarks(field) != nil }) {
		return schema
	}
	for i, field := range fields {
		fields[i] = WithDriftMarks(field, nil)
	}
	return arrow.NewSchema(fields, new(schema.Metadata()))
}
