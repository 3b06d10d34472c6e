package column

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// A timestamp whose sources differ in zone has instants, but no wall clock. Its column's metadata
// marks it: the key is this and then the path within the column, and the value names two sources.
// The marks stay out of nested types, so that they come and go without changing a type.
const mixedZonesKey = "dsscan:mixed_zones"

// ItemStep is the step of a mark's path from a list or a map to its items.
const ItemStep = "[]"

// FieldStep returns the step of a mark's path from a struct to a field, in any spelling.
func FieldStep(name string) string { return strconv.Quote(strings.ToLower(name)) }

// MixedZones returns the sources that differ in the zone of a timestamp, or "" if none do.
func MixedZones(field arrow.Field) string {
	sources, _ := field.Metadata.GetValue(mixedZonesKey)
	return sources
}

// ZoneMarks returns a field's marks by their paths. That of the field itself is empty.
func ZoneMarks(field arrow.Field) (marks map[string]string) {
	for i, key := range field.Metadata.Keys() {
		if path, ok := strings.CutPrefix(key, mixedZonesKey); ok {
			if marks == nil {
				marks = map[string]string{}
			}
			marks[path] = field.Metadata.Values()[i]
		}
	}
	return marks
}

// WithZoneMarks returns the field with these marks and no others.
func WithZoneMarks(field arrow.Field, marks map[string]string) arrow.Field {
	if maps.Equal(ZoneMarks(field), marks) {
		return field
	}
	entries := field.Metadata.ToMap()
	maps.DeleteFunc(entries, func(key, _ string) bool { return strings.HasPrefix(key, mixedZonesKey) })
	for path, sources := range marks {
		entries[mixedZonesKey+path] = sources
	}
	field.Metadata = arrow.MetadataFrom(entries)
	return field
}

// InheritZoneMarks returns a struct's field with the marks that the struct has for it.
func InheritZoneMarks(field, parent arrow.Field) arrow.Field {
	marks := map[string]string{}
	for path, sources := range ZoneMarks(parent) {
		if rest, ok := strings.CutPrefix(path, FieldStep(field.Name)); ok {
			marks[rest] = sources
		}
	}
	return WithZoneMarks(field, marks)
}

// SameZoneMarks reports whether the same parts of two fields have no wall clock.
func SameZoneMarks(a, b arrow.Field) bool {
	return maps.EqualFunc(ZoneMarks(a), ZoneMarks(b), func(_, _ string) bool { return true })
}

// WithoutZoneMarks returns the schema for a file, which has one zone for each column.
func WithoutZoneMarks(schema *arrow.Schema) *arrow.Schema {
	fields := schema.Fields()
	if !slices.ContainsFunc(fields, func(field arrow.Field) bool { return ZoneMarks(field) != nil }) {
		return schema
	}
	for i, field := range fields {
		fields[i] = WithZoneMarks(field, nil)
	}
	return arrow.NewSchema(fields, new(schema.Metadata()))
}
