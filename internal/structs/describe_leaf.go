package structs

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// numberType returns the type that lies in memory as a Go kind does, or nil.
func numberType(k reflect.Kind) arrow.DataType {
	if k == reflect.Int || k == reflect.Uint {
		return numberNamed(k.String() + strconv.Itoa(strconv.IntSize))
	}
	return numberNamed(k.String())
}

func numberNamed(name string) arrow.DataType {
	p := arrow.PrimitiveTypes
	for _, t := range []arrow.DataType{p.Int8, p.Int16, p.Int32, p.Int64, p.Uint8, p.Uint16, p.Uint32, p.Uint64, p.Float32, p.Float64} {
		if t.Name() == name {
			return t
		}
	}
	return nil
}

func (s *shape) describeLeaf() error {
	known := s.describeUntagged()
	switch {
	case s.logical == "json" && s.kind != text && s.kind != bytes:
		s.kind, s.spelling = spelled, jsonSpelling(s.goType)
	case !known && s.logical != "":
		return s.refuse("its tag %s does not suit it", s.logical)
	case !known:
		return s.refuse(`its type has no counterpart; tag it "-" or json`)
	}
	if s.logical != "" && !s.applyTag() {
		usage := map[string]string{
			"decimal":   "; use decimal(SCALE:PRECISION), with up to 38 digits",
			"timestamp": "; use timestamp(millisecond, microsecond or nanosecond), with :utc or :local if you wish",
		}
		return s.refuse("its tag %s does not suit it%s", s.logical, usage[s.logical])
	}
	if s.stored == nil {
		return s.refuse("it needs the tag decimal(SCALE:PRECISION)")
	}
	return nil
}

func (s *shape) describeUntagged() (known bool) {
	switch t := s.goType; {
	case t == timeType:
		s.kind, s.stored = instant, &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "UTC"}
	case t == durationType:
		s.kind, s.held, s.stored = number, arrow.FixedWidthTypes.Duration_ns, arrow.FixedWidthTypes.Duration_ns
	case t == decimalType:
		s.kind = decimal
	case t.Kind() == reflect.Struct && hasText(t):
		s.kind, s.stored, s.spelling = spelled, arrow.BinaryTypes.String, textSpelling(t)
	case t.Kind() == reflect.Bool:
		s.kind, s.stored = boolean, arrow.FixedWidthTypes.Boolean
	case t.Kind() == reflect.String:
		s.kind, s.stored = text, arrow.BinaryTypes.String
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		s.kind, s.stored = bytes, arrow.BinaryTypes.Binary
	case t.Kind() == reflect.Array && t.Elem().Kind() == reflect.Uint8 && t.Len() > 0:
		s.kind, s.stored = byteArray, &arrow.FixedSizeBinaryType{ByteWidth: t.Len()}
		if t.Len() == uuidBytes && t.Name() == "UUID" {
			s.extension = uuidExtension
		}
	default:
		s.kind, s.held = number, numberType(t.Kind())
		s.stored = s.held
		if t.Kind() == reflect.Int || t.Kind() == reflect.Uint {
			s.stored = numberNamed(t.Kind().String() + "64") // the same file on every machine
		}
		return s.held != nil
	}
	return true
}

const (
	uuidBytes     = 16
	uuidExtension = "arrow.uuid"
	jsonExtension = "arrow.json"
)

// applyTag reports whether the tag suits the type.
func (s *shape) applyTag() bool {
	isBytes := s.kind == text || s.kind == bytes
	switch s.logical {
	case "string", "enum":
		s.stored = arrow.BinaryTypes.String
		return isBytes || s.kind == spelled
	case "bytes":
		s.stored = arrow.BinaryTypes.Binary
		return isBytes
	case "json":
		s.stored, s.extension = arrow.BinaryTypes.String, jsonExtension
		return true
	case "uuid":
		if s.kind == text {
			s.kind, s.spelling = spelled, textSpelling(s.goType)
		}
		s.stored, s.extension = &arrow.FixedSizeBinaryType{ByteWidth: uuidBytes}, uuidExtension
		return s.kind == spelled || s.kind == byteArray && s.goType.Len() == uuidBytes
	case "int", "uint":
		s.stored = numberNamed(s.logical + strings.Join(s.args, ":"))
		return s.stored != nil && s.held != nil && arrow.IsInteger(s.held.ID())
	case "decimal":
		return s.applyDecimal(s.args)
	case "date":
		return s.holdAs(arrow.FixedWidthTypes.Date32, arrow.INT32)
	}
	unit, utc, ok := timeArgs(s.args)
	switch {
	case !ok:
		return false
	case s.logical == "timestamp" && utc:
		return s.holdAs(&arrow.TimestampType{Unit: unit, TimeZone: "UTC"}, arrow.INT64)
	case s.logical == "timestamp":
		return s.holdAs(&arrow.TimestampType{Unit: unit}, arrow.INT64)
	case s.goType == durationType:
		if len(s.args) == 0 {
			unit = arrow.Nanosecond
		}
		s.held, s.stored = arrow.FixedWidthTypes.Time64ns, timeOfDay(unit)
		return true
	case unit == arrow.Millisecond:
		return s.kind != instant && s.holdAs(timeOfDay(unit), arrow.INT32)
	}
	return s.kind != instant && s.holdAs(timeOfDay(unit), arrow.INT64)
}

// holdAs makes a time.Time, or an integer of the right width, a value of type t.
func (s *shape) holdAs(t arrow.DataType, integer arrow.Type) bool {
	s.stored = t
	if s.kind == instant {
		return true
	}
	suits := s.held != nil && s.held.ID() == integer
	s.held = t
	return suits
}

func timeOfDay(unit arrow.TimeUnit) arrow.DataType {
	if unit == arrow.Millisecond {
		return &arrow.Time32Type{Unit: unit}
	}
	return &arrow.Time64Type{Unit: unit}
}

func timeArgs(args []string) (unit arrow.TimeUnit, utc, ok bool) {
	if len(args) == 0 {
		return arrow.Millisecond, true, true
	}
	unit, ok = map[string]arrow.TimeUnit{"millisecond": arrow.Millisecond, "microsecond": arrow.Microsecond, "nanosecond": arrow.Nanosecond}[args[0]]
	zone := strings.Join(args[1:], ":")
	return unit, zone != "local", ok && (zone == "" || zone == "utc" || zone == "local")
}

func (s *shape) applyDecimal(args []string) bool {
	if len(args) != 2 {
		return false
	}
	scale, scaleErr := strconv.ParseInt(args[0], 10, 32)
	precision, err := strconv.ParseInt(args[1], 10, 32)
	if err != nil || scaleErr != nil || scale < 0 || precision < max(scale, 1) || precision > 38 {
		return false
	}
	s.stored, s.extension = &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}, ""
	switch {
	case s.kind == text:
		s.kind, s.spelling = spelled, textSpelling(s.goType)
	case s.kind == bytes, s.kind == byteArray, s.kind == number && (s.held.ID() == arrow.INT32 || s.held.ID() == arrow.INT64):
		s.kind = decimal
	}
	return s.kind == decimal || s.kind == spelled || s.kind == number && arrow.IsFloating(s.held.ID())
}
