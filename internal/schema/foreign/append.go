package foreign

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column/variant"
)

// Appended returns the field in which to store new values of a dataset's column: the dataset's,
// but that a VARIANT which is shredded another way is stored unshredded, and an INT96 keeps its nanoseconds.
// It fails if the values mean something else. The error reads on from "the dataset's".
func Appended(stored, values arrow.Field) (arrow.Field, error) {
	if stored.Type == nil {
		return stored, nil
	}
	d := Clash(stored, values)
	if d != nil {
		return stored, fmt.Errorf("%q holds %.200s, and theirs holds %.200s", d.Name, d.A, d.B)
	}
	var err error
	field := rewrite(stored, values, func(stored, values arrow.Field) arrow.Field {
		if values.Type == nil {
			return stored
		}
		kind := AnnotationOf(stored).Kind
		isEncoded := kind == Geometry || kind == Geography || kind == BSON || kind == Interval || has(stored, geoColumnKey)
		switch {
		case isEncoded && plainName(values.Type) == "utf8":
			err = fmt.Errorf("%q holds %.200s, and theirs holds text", stored.Name, meaningOf(stored))
		case variant.Is(stored.Type) && values.Type.ID() != arrow.NULL && !variant.Fits(values.Type):
			err = fmt.Errorf("%q is a VARIANT, and theirs is not", stored.Name)
		case kind == Int96 && AnnotationOf(values).Kind == Int96:
			own, _ := stored.Type.(*arrow.TimestampType)
			if theirs, ok := values.Type.(*arrow.TimestampType); ok && own != nil && theirs.Unit > own.Unit {
				stored.Type = &arrow.TimestampType{Unit: theirs.Unit, TimeZone: own.TimeZone}
			}
		case variant.ShreddedApart(stored.Type, values.Type) && variant.IsShredded(stored.Type):
			stored.Type = variant.Unshredded(stored.Type, values.Type)
		}
		return stored
	})
	return field, err
}

// Joining returns the schema of rows that join a dataset. A reader takes the schemas of Spark and
// of GeoParquet from any one file, so these must be the dataset's and not the source's.
func Joining(source, dataset *arrow.Schema) *arrow.Schema {
	entries := deleted(source.Metadata(), sparkKey, geoKey).ToMap()
	stored := edit(dataset, geoKey, dropExtents).Metadata()
	for _, key := range []string{sparkKey, sparkVersionKey, geoKey} {
		if value, ok := stored.GetValue(key); ok {
			entries[key] = value
		}
	}
	return arrow.NewSchema(rewriteAll(source.Fields(), Unmarked), new(arrow.MetadataFrom(entries)))
}

// IsTiedToType reports whether what a field's metadata says of its values would be false in a wider type.
func IsTiedToType(field arrow.Field) bool {
	return meaningOf(field) != "" || AnnotationOf(field).Kind != "" && AnnotationOf(field).Kind != Int96
}

// WithoutIDs returns the field with no field id, at any depth.
func WithoutIDs(field arrow.Field) arrow.Field {
	return rewrite(field, arrow.Field{}, func(a, _ arrow.Field) arrow.Field { return without(a, FieldIDKey) })
}
