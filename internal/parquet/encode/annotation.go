package encode

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/expr/calendar"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// restore stores a leaf as the Parquet file that it came from did.
func (l *Leaf) restore(e *pq.SchemaElement, a foreign.Annotation) {
	if !a.IsOrdered() {
		l.order = undefined
	}
	switch a.Kind {
	case foreign.Enum:
		annotate(e, &pq.EnumType{}, deprecated.Enum)
	case foreign.BSON:
		annotate(e, &pq.BsonType{}, deprecated.Bson)
	case foreign.TimeInUTC:
		e.LogicalType.Value.(*pq.TimeType).IsAdjustedToUTC = true
	case foreign.LegacyTimestamp:
		e.LogicalType.Value = nil
	case foreign.Interval:
		e.ConvertedType.Set(deprecated.Interval) // it has no newer form
	case foreign.Geometry:
		annotate(e, &pq.GeometryType{CRS: a.CRS}, noConvertedType)
	case foreign.Geography:
		annotate(e, &pq.GeographyType{CRS: a.CRS, Algorithm: pq.EdgeInterpolationAlgorithm(a.Algorithm)}, noConvertedType)
	case foreign.Int96:
		// Spark takes an INT96 for an instant, and most others for a wall clock. No INT64 is both.
		l.physical, l.width = pq.Int96, 12
		*e = pq.SchemaElement{Name: e.Name, RepetitionType: e.RepetitionType, FieldID: e.FieldID}
	}
}

// annotateVariant annotates a struct that was a VARIANT in Parquet, or is one in Arrow.
func annotateVariant(e *pq.SchemaElement, field arrow.Field) {
	t := valueType(field.Type)
	version, ok := variant.Version(t)
	name := extensionName(field)
	if !ok && (name == "arrow.parquet.variant" || name == "parquet.variant") {
		version, ok = 1, variant.Fits(t)
	}
	if ok && version != variant.Unannotated {
		annotate(e, &pq.VariantType{SpecificationVersion: int8(version)}, noConvertedType)
	}
}

// toInt96 stores each timestamp as the nanoseconds since midnight, and then the Julian day.
func toInt96(out []byte, ticks []int64, unit arrow.TimeUnit, s selection) error {
	const epochJulianDay, secondsPerDay = 2440588, 86400
	perDay := secondsPerDay * cell.PerSecond(unit)
	for i := range s.n {
		value := ticks[s.at(i)]
		day := calendar.FloorDiv(value, perDay) + epochJulianDay
		if day < math.MinInt32 || day > math.MaxInt32 {
			return errors.New("overflow: a timestamp does not fit in an INT96")
		}
		binary.LittleEndian.PutUint64(out[12*i:], uint64(calendar.FloorMod(value, perDay)*int64(unit.Multiplier())))
		binary.LittleEndian.PutUint32(out[12*i+8:], uint32(day))
	}
	return nil
}
