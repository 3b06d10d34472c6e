package delta

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column/variant"
)

// namedType returns a type that the log gives by its name alone.
func namedType(name string) (arrow.DataType, error) {
	switch word, _, _ := strings.Cut(name, "("); word {
	case "string", "char", "varchar":
		return arrow.BinaryTypes.String, nil
	case "binary":
		return arrow.BinaryTypes.Binary, nil
	case "boolean":
		return arrow.FixedWidthTypes.Boolean, nil
	case "byte":
		return arrow.PrimitiveTypes.Int8, nil
	case "short":
		return arrow.PrimitiveTypes.Int16, nil
	case "integer":
		return arrow.PrimitiveTypes.Int32, nil
	case "long":
		return arrow.PrimitiveTypes.Int64, nil
	case "float":
		return arrow.PrimitiveTypes.Float32, nil
	case "double":
		return arrow.PrimitiveTypes.Float64, nil
	case "date":
		return arrow.FixedWidthTypes.Date32, nil
	case "timestamp":
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}, nil
	case "timestamp_ntz":
		return &arrow.TimestampType{Unit: arrow.Microsecond}, nil
	case "void":
		return arrow.Null, nil
	case "variant":
		fields := variant.Unshredded().Fields()
		fields[0].Metadata = variant.Mark(fields[0], 1)
		return arrow.StructOf(fields...), nil
	case "decimal":
		d := &arrow.Decimal128Type{Precision: 10}
		_, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &d.Precision, &d.Scale)
		if name == word || err == nil && d.Precision >= 1 && d.Precision <= 38 && d.Scale >= 0 && d.Scale <= d.Precision {
			return d, nil
		}
	case "interval year", "interval month", "interval year to month": // months, as in Spark's Parquet files
		return arrow.PrimitiveTypes.Int32, nil
	default:
		if strings.HasPrefix(word, "interval ") { // microseconds
			return arrow.PrimitiveTypes.Int64, nil
		}
	}
	return nil, fmt.Errorf("%w: the type %.60q", format.ErrUnsupported, name)
}

// widens reports whether the protocol allows a change of type.
func widens(fromName, toName string) bool {
	from, err := namedType(fromName)
	to, toErr := namedType(toName)
	if err != nil || toErr != nil {
		return false
	}
	isInteger := arrow.IsSignedInteger(from.ID())
	switch to := to.(type) {
	case *arrow.Float64Type:
		return arrow.IsFloating(from.ID()) || isInteger && from.ID() != arrow.INT64
	case *arrow.TimestampType:
		return from.ID() == arrow.DATE32 && to.TimeZone == "" || arrow.TypeEqual(from, to)
	case *arrow.Decimal128Type:
		narrow, ok := from.(*arrow.Decimal128Type)
		if from.ID() == arrow.INT64 {
			narrow, ok = &arrow.Decimal128Type{Precision: 20}, true
		} else if isInteger {
			narrow, ok = &arrow.Decimal128Type{Precision: 10}, true
		}
		return ok && to.Scale >= narrow.Scale && to.Precision-to.Scale >= narrow.Precision-narrow.Scale
	}
	bits := func(t arrow.DataType) int { return t.(arrow.FixedWidthDataType).BitWidth() }
	return arrow.TypeEqual(from, to) || from.ID() == arrow.NULL || isInteger && arrow.IsSignedInteger(to.ID()) && bits(from) < bits(to)
}

// parseKeys returns a file's partition values. A timestamp without an offset is in UTC, since the log does not record its writer's zone.
func (s *schema) parseKeys(values []string) (keys map[string]any, err error) {
	if len(values) > 0 {
		keys = make(map[string]any, len(values))
	}
	for i, key := range s.keys {
		switch text := strings.Clone(values[i]); {
		case text == "":
			keys[key.Name] = nil
		case key.Type.ID() == arrow.BINARY:
			keys[key.Name] = unescapeBytes(text)
		default:
			if keys[key.Name], err = cell.Parse(text, key.Type); err != nil {
				return nil, fmt.Errorf("%w: its value of the partition column %q: %w", format.ErrCorrupt, key.Name, err)
			}
		}
	}
	return keys, nil
}

// unescapeBytes undoes the spelling of delta-rs, which has \u00XX for every byte. Spark's is the bytes themselves.
func unescapeBytes(text string) string {
	var value []byte
	for rest := text; rest != ""; rest = rest[6:] {
		if len(rest) < 6 || !strings.HasPrefix(rest, `\u00`) {
			return text
		}
		b, err := strconv.ParseUint(rest[4:6], 16, 8)
		if err != nil {
			return text
		}
		value = append(value, byte(b))
	}
	return string(value)
}
