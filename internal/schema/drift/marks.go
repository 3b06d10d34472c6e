package drift

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

// Marks finds the [column.DriftMarks] of one column from its sources. The zero value works.
// Its maps go by the path within the column.
type Marks struct {
	marks  map[string]string
	zones  map[string]zoneSource // the first of each timestamp
	floats map[string][]int      // the bits of each float that has under 64
}

type zoneSource struct{ origin, zone string }

// Add keeps the marks of one more source, and marks the timestamps whose zones now differ.
func (m *Marks) Add(origin string, field arrow.Field) {
	for path, mark := range column.DriftMarks(field) {
		if m.marks[path] == "" {
			put(&m.marks, path, mark)
		}
	}
	visitLeaves(field.Type, "", func(path string, t arrow.DataType) {
		stamp, ok := t.(*arrow.TimestampType)
		if !ok || stamp.TimeZone == "" || m.marks[path] != "" {
			return
		}
		switch first, known := m.zones[path]; {
		case !known:
			put(&m.zones, path, zoneSource{origin, stamp.TimeZone})
		case first.origin != origin && !cell.SameZone(first.zone, stamp.TimeZone):
			put(&m.marks, path, fmt.Sprintf("%s in %s, and %s in %s", first.zone, first.origin, stamp.TimeZone, origin))
		}
	})
}

// addFloats notes the narrow floats of a source that a filter could leave alone.
func (m *Marks) addFloats(field arrow.Field) {
	visitLeaves(field.Type, "", func(path string, t arrow.DataType) {
		if bits := column.FloatBits(t); 0 < bits && bits < 64 && !slices.Contains(m.floats[path], bits) {
			put(&m.floats, path, append(m.floats[path], bits))
		}
	})
}

// Apply returns the field that holds all the sources, with its marks.
func (m *Marks) Apply(field arrow.Field) arrow.Field {
	var marks map[string]string
	visitLeaves(field.Type, "", func(path string, t arrow.DataType) {
		mark := m.marks[path]
		for _, bits := range m.floats[path] {
			if bits < column.FloatBits(t) {
				mark = strings.TrimSpace(mark + " " + strconv.Itoa(bits))
			}
		}
		if mark != "" {
			put(&marks, path, mark)
		}
	})
	return column.WithDriftMarks(field, marks)
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// visitLeaves shows the timestamps and floats in a type.
func visitLeaves(t arrow.DataType, path string, visit func(path string, t arrow.DataType)) {
	switch t := cell.Plain(t).(type) {
	case *arrow.StructType:
		for i := range t.NumFields() {
			if field := t.Field(i); mayBeMarked(field.Type) {
				visitLeaves(field.Type, path+column.FieldStep(field.Name), visit)
			}
		}
	case arrow.ListLikeType:
		visitLeaves(t.Elem(), path+column.ItemStep, visit)
	default:
		visit(path, t)
	}
}

func mayBeMarked(t arrow.DataType) bool {
	id := cell.Plain(t).ID()
	return id == arrow.TIMESTAMP || arrow.IsFloating(id) || arrow.IsNested(id)
}

type marksByColumn map[string]*Marks

func (all marksByColumn) add(origin string, schema *arrow.Schema) {
	for i := range schema.NumFields() {
		if field := schema.Field(i); mayBeMarked(field.Type) {
			if all[field.Name] == nil {
				all[field.Name] = &Marks{}
			}
			all[field.Name].Add(origin, field)
			all[field.Name].addFloats(field)
		}
	}
}

func (all marksByColumn) apply(fields []arrow.Field) []arrow.Field {
	fields = slices.Clone(fields)
	for i, field := range fields {
		if marks := all[field.Name]; marks != nil {
			fields[i] = marks.Apply(field)
		}
	}
	return fields
}
