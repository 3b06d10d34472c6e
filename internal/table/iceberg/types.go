package iceberg

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

const mostFixedBytes = 16 << 20

// primitive returns a field with no name, of the type that the Parquet reader gives such a column.
func primitive(spelled string) (arrow.Field, error) {
	name, args := cutArguments(spelled)
	of := func(t arrow.DataType) (arrow.Field, error) { return arrow.Field{Type: t}, nil }
	number := func(i, least, most int) (int, bool) {
		n, err := strconv.Atoi(args[i])
		return n, err == nil && least <= n && n <= most
	}
	switch t := plainType(name); {
	case t != nil && len(args) == 0:
		return of(t)
	case name == "uuid" && len(args) == 0:
		return cell.UUIDField(), nil
	case name == "fixed" && len(args) == 1:
		if width, ok := number(0, 1, mostFixedBytes); ok {
			return of(&arrow.FixedSizeBinaryType{ByteWidth: width})
		}
	case name == "decimal" && len(args) == 2:
		precision, ok := number(0, 1, 38)
		if scale, scaled := number(1, -38, 38); ok && scaled {
			return of(&arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)})
		}
	case name == "geometry" && len(args) <= 1, name == "geography" && len(args) <= 2:
		shape := foreign.Annotation{Kind: foreign.Kind(strings.ToUpper(name))}
		if len(args) > 0 && !strings.EqualFold(args[0], "OGC:CRS84") {
			shape.CRS = args[0]
		}
		if len(args) > 1 {
			shape.Algorithm = foreign.Algorithm(strings.ToLower(args[1]))
		}
		if shape.Algorithm >= 0 {
			return shape.On(arrow.Field{Type: arrow.BinaryTypes.Binary}), nil
		}
	}
	return arrow.Field{}, fmt.Errorf("%w: the type %.80q", format.ErrUnsupported, spelled)
}

// cutArguments takes apart the name of a type or a transform, such as decimal(9, 2) or bucket[16].
func cutArguments(spelled string) (name string, args []string) {
	open := strings.IndexAny(spelled, "([")
	if open < 0 || !strings.HasSuffix(spelled, ")") && !strings.HasSuffix(spelled, "]") {
		return strings.ToLower(spelled), nil
	}
	for arg := range strings.SplitSeq(spelled[open+1:len(spelled)-1], ",") {
		args = append(args, strings.Trim(arg, " '"))
	}
	return strings.ToLower(strings.TrimSpace(spelled[:open])), args
}

func plainType(name string) arrow.DataType {
	switch name {
	case "unknown":
		return arrow.Null
	case "boolean":
		return arrow.FixedWidthTypes.Boolean
	case "int":
		return arrow.PrimitiveTypes.Int32
	case "long":
		return arrow.PrimitiveTypes.Int64
	case "float":
		return arrow.PrimitiveTypes.Float32
	case "double":
		return arrow.PrimitiveTypes.Float64
	case "date":
		return arrow.PrimitiveTypes.Date32
	case "time":
		return arrow.FixedWidthTypes.Time64us
	case "timestamp":
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case "timestamptz":
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	case "timestamp_ns":
		return &arrow.TimestampType{Unit: arrow.Nanosecond}
	case "timestamptz_ns":
		return &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "UTC"}
	case "string":
		return arrow.BinaryTypes.String
	case "binary":
		return arrow.BinaryTypes.Binary
	case "variant":
		parts := variant.Unshredded().Fields()
		for i, part := range parts {
			parts[i].Metadata = variant.Mark(part, 1)
		}
		return arrow.StructOf(parts...)
	}
	return nil
}

// parseValue turns a default, as JSON has it, into what [column.Value] gives.
func (f *field) parseValue(tree any) (any, error) {
	if tree == nil {
		return nil, nil
	}
	o, isObject := tree.(object)
	list, isList := tree.([]any)
	keys, _ := o["keys"].([]any)
	values, _ := o["values"].([]any)
	switch t := f.arrow.Type; {
	case t.ID() == arrow.STRUCT && isObject && !variant.Is(t):
		return parseEach(len(f.children), func(i int) (any, error) {
			if given, ok := o[strconv.Itoa(int(f.children[i].id))]; ok {
				return f.children[i].parseValue(given)
			}
			return f.children[i].initial, nil
		})
	case t.ID() == arrow.LIST && isList:
		return parseEach(len(list), func(i int) (any, error) { return f.children[0].parseValue(list[i]) })
	case t.ID() == arrow.MAP && isObject && len(keys) == len(values) && !slices.Contains(keys, nil):
		return parseEach(len(keys), func(i int) (any, error) {
			return parseEach(2, func(j int) (any, error) { return f.children[j].parseValue([]any{keys[i], values[i]}[j]) })
		})
	case !isObject && !isList:
		if value, ok := parseFlat(fmt.Sprint(tree), f.arrow); ok {
			return value, nil
		}
	}
	spelled, _ := json.Marshal(tree)
	return nil, corruptf("its default, %.80s, is no %s", spelled, cell.FieldTypeName(f.arrow))
}

func parseEach(n int, parse func(i int) (any, error)) (_ any, err error) {
	items := make([]any, n)
	for i := 0; i < n && err == nil; i++ {
		items[i], err = parse(i)
	}
	return items, err
}

func parseFlat(text string, f arrow.Field) (any, bool) {
	if id := f.Type.ID(); (id == arrow.BINARY || id == arrow.FIXED_SIZE_BINARY) && !cell.IsUUID(f) {
		raw, err := hex.DecodeString(text)
		return string(raw), err == nil && (id == arrow.BINARY || len(raw) == column.Width(f.Type))
	}
	value, err := cell.Parse(text, f.Type)
	return value, err == nil
}

// decodeValue reads a value of a type, or of one that was promoted to it, from the bytes of a bound.
// It is in the Go type of [expr.Facts], and nil if the bytes are no such value.
func decodeValue(raw []byte, t arrow.DataType) any {
	switch id, size := t.ID(), len(raw); {
	case id == arrow.STRING || id == arrow.BINARY || id == arrow.FIXED_SIZE_BINARY:
		return string(raw)
	case id == arrow.BOOL && size == 1:
		return raw[0] != 0
	case id == arrow.DECIMAL128:
		return decodeDecimal(raw)
	case arrow.IsFloating(id) && size == 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(raw)))
	case arrow.IsFloating(id) && size == 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(raw))
	case !isWhole(t):
	case size == 4:
		return fromInt32(int32(binary.LittleEndian.Uint32(raw)), t)
	case size == 8:
		return int64(binary.LittleEndian.Uint64(raw))
	}
	return nil
}

// isWhole reports whether a type's values are int64s.
func isWhole(t arrow.DataType) bool {
	id := t.ID()
	return id == arrow.INT32 || id == arrow.INT64 || id == arrow.DATE32 || id == arrow.TIME64 || id == arrow.TIMESTAMP
}

// fromInt32 takes the number for a date if the column has since become a timestamp.
func fromInt32(n int32, t arrow.DataType) any {
	if t.ID() != arrow.TIMESTAMP {
		return int64(n)
	}
	return times(int64(n), ticksPerDay(t))
}

// ticksPerDay is for a date or a timestamp.
func ticksPerDay(t arrow.DataType) int64 {
	if stamp, ok := t.(*arrow.TimestampType); ok {
		return 24 * 60 * 60 * cell.PerSecond(stamp.Unit)
	}
	return 1
}

// times returns nil if the product overflows. by is positive.
func times(n, by int64) any {
	if n > math.MaxInt64/by || n < math.MinInt64/by {
		return nil
	}
	return n * by
}

func decodeDecimal(raw []byte) any {
	if len(raw) == 0 || len(raw) > 16 {
		return nil
	}
	var whole [16]byte
	for i := range whole {
		whole[i] = byte(int8(raw[0]) >> 7)
	}
	copy(whole[16-len(raw):], raw)
	return decimal128.New(int64(binary.BigEndian.Uint64(whole[:])), binary.BigEndian.Uint64(whole[8:]))
}

// fromAvro turns a partition's value, which is not null, into one of a type as decodeValue does. It shares no memory.
func fromAvro(value any, t arrow.DataType) any {
	switch v := value.(type) {
	case bool:
		if t.ID() == arrow.BOOL {
			return v
		}
	case int32:
		if isWhole(t) {
			return fromInt32(v, t)
		}
	case int64:
		if isWhole(t) && (column.Width(t) == 8 || v == int64(int32(v))) {
			return v
		}
	case float32:
		return fromAvro(float64(v), t)
	case float64:
		if arrow.IsFloating(t.ID()) {
			return v
		}
	case string:
		if t.ID() == arrow.FIXED_SIZE_BINARY && len(v) != column.Width(t) { // a UUID, spelled out
			parsed, _ := cell.Parse(v, t)
			return parsed
		}
		return fromAvro([]byte(v), t)
	case []byte:
		if id := t.ID(); id == arrow.BINARY || id == arrow.DECIMAL128 || id == arrow.STRING && utf8.Valid(v) ||
			id == arrow.FIXED_SIZE_BINARY && len(v) == column.Width(t) {
			return decodeValue(v, t)
		}
	}
	return nil
}
