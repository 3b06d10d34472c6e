package drift

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

// Zones finds the timestamps of one column whose sources differ in zone. The zero value works.
type Zones struct {
	first map[string]zoneSource // by the path within the column
	marks map[string]string
}

type zoneSource struct{ origin, zone string }

// Add notes the zones that one more source has for the column.
func (z *Zones) Add(origin string, field arrow.Field) {
	for path, sources := range column.ZoneMarks(field) {
		z.mark(path, sources)
	}
	z.add(origin, "", field.Type)
}

func (z *Zones) add(origin, path string, t arrow.DataType) {
	switch t := cell.Plain(t).(type) {
	case *arrow.TimestampType:
		first, known := z.first[path]
		switch {
		case t.TimeZone == "" || z.marks[path] != "":
		case !known:
			if z.first == nil {
				z.first = map[string]zoneSource{}
			}
			z.first[path] = zoneSource{origin, t.TimeZone}
		case first.origin != origin && !cell.SameZone(first.zone, t.TimeZone):
			z.mark(path, fmt.Sprintf("%s in %s, and %s in %s", first.zone, first.origin, t.TimeZone, origin))
		}
	case *arrow.StructType:
		for i := range t.NumFields() {
			if field := t.Field(i); mayHaveZone(field.Type) {
				z.add(origin, path+column.FieldStep(field.Name), field.Type)
			}
		}
	case arrow.ListLikeType:
		z.add(origin, path+column.ItemStep, t.Elem())
	}
}

func mayHaveZone(t arrow.DataType) bool {
	id := cell.Plain(t).ID()
	return id == arrow.TIMESTAMP || arrow.IsNested(id)
}

func (z *Zones) mark(path, sources string) {
	if z.marks == nil {
		z.marks = map[string]string{}
	}
	if z.marks[path] == "" {
		z.marks[path] = sources
	}
}

// Mark returns the field that holds all the sources, with its [column.ZoneMarks].
func (z *Zones) Mark(field arrow.Field) arrow.Field { return column.WithZoneMarks(field, z.marks) }

// zonesByColumn has the Zones of each column that may hold a timestamp.
type zonesByColumn map[string]*Zones

func (all zonesByColumn) add(origin string, schema *arrow.Schema) {
	for i := range schema.NumFields() {
		if field := schema.Field(i); mayHaveZone(field.Type) {
			if all[field.Name] == nil {
				all[field.Name] = &Zones{}
			}
			all[field.Name].Add(origin, field)
		}
	}
}

func (all zonesByColumn) mark(fields []arrow.Field) []arrow.Field {
	marked := make([]arrow.Field, len(fields))
	for i, field := range fields {
		if zones := all[field.Name]; zones != nil {
			field = zones.Mark(field)
		}
		marked[i] = field
	}
	return marked
}
