package foreign

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column/variant"
)

// What a Parquet file says of a column, and no Arrow type does, travels in these entries of the
// field's metadata. So it follows the column through renames and joins, and a computed column has none.
const (
	annotationKey  = "dsscan:parquet"    // an [Annotation]
	sparkColumnKey = "dsscan:spark"      // the column's entry in Spark's schema, if the types do not imply it
	geoColumnKey   = "dsscan:geoparquet" // the column's entry in GeoParquet's metadata
)

// zoneKey holds the zone of an INT96 in a stored Arrow schema whose type for it has none.
const zoneKey = "dsscan:zone"

// A Kind is a way to store values in Parquet for which Arrow has no type.
type Kind string

// The kinds.
const (
	BSON      Kind = "BSON"
	Enum      Kind = "ENUM"
	Geography Kind = "GEOGRAPHY"
	Geometry  Kind = "GEOMETRY"
	Int96     Kind = "INT96"
	Interval  Kind = "INTERVAL"
	JSON      Kind = "JSON" // only where no Arrow schema calls it text; otherwise arrow.json says all
	TimeInUTC Kind = "TIME_UTC"

	// LegacyTimestamp has only the old annotation, which DuckDB and Polars take for a wall clock.
	LegacyTimestamp Kind = "TIMESTAMP_LEGACY"
)

// An Annotation says how a leaf was stored, so that it can be stored so again.
type Annotation struct {
	Kind Kind `json:"-"`

	CRS       string `json:"crs,omitempty"`
	Projjson  string `json:"projjson,omitempty"` // the footer's entry that a CRS of "projjson:KEY" refers to
	Algorithm int    `json:"algorithm,omitempty"`

	// Recorded is what the file's Arrow schema said, if it has one: the unit of a timestamp, or "text" for an ENUM.
	Recorded string `json:"recorded,omitempty"`
}

// ProjjsonKey returns the key of the footer's entry that defines the CRS, if there is one.
func (a Annotation) ProjjsonKey() (string, bool) { return strings.CutPrefix(a.CRS, "projjson:") }

// IsOrdered reports whether Parquet defines an order for the values, and so allows bounds.
func (a Annotation) IsOrdered() bool {
	return a.Kind != Geometry && a.Kind != Geography && a.Kind != Interval && a.Kind != Int96
}

// On returns the field with this annotation and no other. The zero annotation is none.
func (a Annotation) On(field arrow.Field) arrow.Field {
	switch {
	case !a.suits(field.Type):
		return without(field, annotationKey)
	case a == Annotation{Kind: a.Kind}:
		return with(field, annotationKey, string(a.Kind))
	}
	parameters, _ := json.Marshal(a) // strings and a number
	return with(field, annotationKey, string(a.Kind)+" "+string(parameters))
}

// AnnotationOf returns the zero annotation if the field has none that suits its type.
func AnnotationOf(field arrow.Field) (a Annotation) {
	text, ok := field.Metadata.GetValue(annotationKey)
	if !ok {
		return Annotation{}
	}
	kind, parameters, ok := strings.Cut(text, " ")
	a.Kind = Kind(kind)
	if !a.suits(field.Type) || ok && json.Unmarshal([]byte(parameters), &a) != nil {
		return Annotation{}
	}
	return a
}

func (a Annotation) suits(t arrow.DataType) bool {
	if a.Kind == "" {
		return false
	}
	t = cell.Plain(t)
	switch a.Kind {
	case BSON, Geography, Geometry:
		return plainName(t) == "binary"
	case Enum, JSON:
		return plainName(t) == "utf8"
	case Int96:
		return t.ID() == arrow.TIMESTAMP
	case LegacyTimestamp:
		stamp, ok := t.(*arrow.TimestampType)
		return ok && stamp.TimeZone != "" && stamp.Unit != arrow.Nanosecond
	case Interval:
		return arrow.TypeEqual(t, &arrow.FixedSizeBinaryType{ByteWidth: 12})
	case TimeInUTC:
		return t.ID() == arrow.TIME32 || t.ID() == arrow.TIME64
	}
	return false
}

// Unmarked returns the field without what a Parquet file said of it, for values that are computed.
func Unmarked(field arrow.Field) arrow.Field {
	return without(field, annotationKey, sparkColumnKey, geoColumnKey)
}

// Retyped returns a column in the type that the user has given it, which has no marks. Only an
// INT96 in nanoseconds stays one, since Spark can read those in no other form.
func Retyped(stored, given arrow.Field) arrow.Field {
	return rewrite(given, stored, func(given, stored arrow.Field) arrow.Field {
		stamp, ok := given.Type.(*arrow.TimestampType)
		a := AnnotationOf(stored)
		if ok && stamp.Unit == arrow.Nanosecond && a.Kind == Int96 {
			return a.On(given)
		}
		return given
	})
}

// HasInt96 reports whether a field, or one within it, is to be stored as INT96.
func HasInt96(field arrow.Field) bool {
	return AnnotationOf(field).Kind == Int96 || slices.ContainsFunc(childrenOf(field.Type), HasInt96)
}

// IsMarked reports whether [Unmarked] would change the field.
func IsMarked(field arrow.Field) bool {
	return has(field, annotationKey) || has(field, sparkColumnKey) || has(field, geoColumnKey)
}

// Marks returns only what a Parquet file said of the field.
func Marks(field arrow.Field) arrow.Metadata {
	return deleted(field.Metadata, Unmarked(field).Metadata.Keys()...)
}

// Described returns the schema with what its metadata says of each column as marks on that column.
// Where the columns have such marks already, it believes those.
func Described(schema *arrow.Schema) *arrow.Schema {
	metadata := schema.Metadata()
	if metadata.FindKey(sparkKey) < 0 && metadata.FindKey(geoKey) < 0 {
		return schema
	}
	return arrow.NewSchema(DescribedBy(metadata, schema.Fields()), &metadata)
}

// DescribedBy is [Described] for a schema's parts. It changes the fields in place.
func DescribedBy(metadata arrow.Metadata, fields []arrow.Field) []arrow.Field {
	if !anyHas(fields, sparkColumnKey) {
		markSpark(fields, metadata)
	}
	if !anyHas(fields, geoColumnKey) {
		markGeo(fields, metadata)
	}
	return fields
}

// Recorded returns the fields as a Parquet file's Arrow schema should have them. That leaves out
// the marks, which the footer says in its own way, and keeps the types that Polars read. Polars goes
// by that schema, and without one takes an INT96 for nanoseconds, an ENUM or JSON for bytes, and a
// [LegacyTimestamp] for a wall clock.
func Recorded(fields []arrow.Field) []arrow.Field {
	return rewriteAll(fields, func(field arrow.Field) arrow.Field {
		a := AnnotationOf(field)
		field = without(Unmarked(field), variant.MarkKey)
		if (a.Kind == Enum || a.Kind == JSON) && a.Recorded == "" {
			field.Type = arrow.BinaryTypes.Binary
			return without(field, ipc.ExtensionTypeKeyName, ipc.ExtensionMetadataKeyName)
		}
		stamp, ok := field.Type.(*arrow.TimestampType)
		if ok && a.Kind == LegacyTimestamp && a.Recorded == "" && stamp.TimeZone == "UTC" {
			field.Type = &arrow.TimestampType{Unit: stamp.Unit}
		}
		if a.Kind != Int96 || !ok {
			return field
		}
		for _, unit := range arrow.TimeUnitValues {
			if unit.String() == a.Recorded {
				field.Type = &arrow.TimestampType{Unit: unit, TimeZone: stamp.TimeZone}
				return field
			}
		}
		field.Type = &arrow.TimestampType{Unit: arrow.Nanosecond}
		if stamp.TimeZone != "" {
			return with(field, zoneKey, stamp.TimeZone)
		}
		return field
	})
}

// TakeZone removes from a field the zone that [Recorded] left in its metadata, and returns it.
func TakeZone(field *arrow.Field) string {
	zone := entry(field.Metadata, zoneKey)
	*field = without(*field, zoneKey)
	return zone
}

// Definitions adds to a footer's entries those that the fields' coordinate systems refer to. It
// returns the fields with a definition in place of each reference whose key is taken.
func Definitions(fields []arrow.Field, entries map[string]string) []arrow.Field {
	return rewriteAll(fields, func(field arrow.Field) arrow.Field {
		a := AnnotationOf(field)
		key, ok := a.ProjjsonKey()
		if !ok || a.Projjson == "" {
			return field
		}
		if taken, ok := entries[key]; ok && taken != a.Projjson {
			a.CRS, a.Projjson = a.Projjson, ""
			return a.On(field)
		}
		entries[key] = a.Projjson
		return field
	})
}

// FieldIDKey holds a field's id.
const FieldIDKey = "PARQUET:field_id"

// DistinctIDs returns the fields without each id that an earlier field has, as after a join.
func DistinctIDs(fields []arrow.Field) []arrow.Field {
	seen := map[string]bool{}
	return rewriteAll(fields, func(field arrow.Field) arrow.Field {
		id, ok := field.Metadata.GetValue(FieldIDKey)
		if ok && seen[id] {
			return without(field, FieldIDKey)
		}
		seen[id] = ok
		return field
	})
}
