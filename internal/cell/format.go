// Package cell turns one value into text and back, and does the same for the names of types.
// It builds no arrays.
package cell

import (
	"strconv"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// An Appender appends the text of row i to dst. It is valid for as long as its array is.
type Appender = func(dst []byte, i int) []byte

// Formatter spells the rows of arr that are not null, without quotes. Nested values are JSON.
func Formatter(arr arrow.Array) Appender {
	return FieldFormatter(arrow.Field{Type: arr.DataType()}, arr)
}

// FieldFormatter is [Formatter] for the values of a field, which says where they hold UUIDs.
func FieldFormatter(field arrow.Field, arr arrow.Array) Appender {
	switch a := arr.(type) {
	case *array.Boolean:
		return func(dst []byte, i int) []byte { return strconv.AppendBool(dst, a.Value(i)) }
	case *array.Int8:
		return signed(a.Int8Values())
	case *array.Int16:
		return signed(a.Int16Values())
	case *array.Int32:
		return signed(a.Int32Values())
	case *array.Int64:
		return signed(a.Int64Values())
	case *array.Uint8:
		return signed(a.Uint8Values())
	case *array.Uint16:
		return signed(a.Uint16Values())
	case *array.Uint32:
		return signed(a.Uint32Values())
	case *array.Uint64:
		return func(dst []byte, i int) []byte { return strconv.AppendUint(dst, a.Value(i), 10) }
	case *array.Float16:
		return func(dst []byte, i int) []byte { return AppendFloat(dst, HalfValue(a.Value(i)), 16) }
	case *array.Float32:
		return func(dst []byte, i int) []byte { return AppendFloat(dst, float64(a.Value(i)), 32) }
	case *array.Float64:
		return func(dst []byte, i int) []byte { return AppendFloat(dst, a.Value(i), 64) }
	case *array.Decimal32:
		return decimals(a, func(i int) decimal128.Num { return decimal128.FromI64(int64(a.Value(i))) })
	case *array.Decimal64:
		return decimals(a, func(i int) decimal128.Num { return decimal128.FromI64(int64(a.Value(i))) })
	case *array.Decimal128:
		return decimals(a, a.Value)
	case *array.Decimal256:
		scale := a.DataType().(arrow.DecimalType).GetScale()
		return func(dst []byte, i int) []byte { return AppendDecimal256(dst, a.Value(i), scale) }
	case array.ExtensionArray:
		return FieldFormatter(withExtension(field, a), a.Storage())
	case array.StringLike:
		return func(dst []byte, i int) []byte { return append(dst, a.Value(i)...) }
	case interface{ Value(int) []byte }:
		if IsUUID(field) {
			return func(dst []byte, i int) []byte { return AppendUUID(dst, a.Value(i)) }
		}
		return func(dst []byte, i int) []byte { return appendBinary(dst, a.Value(i)) }
	}
	if values, index := indirect(arr); values != nil {
		inner := FieldFormatter(field, values)
		return func(dst []byte, i int) []byte {
			i = index(i)
			if isNull(values, i) {
				return dst
			}
			return inner(dst, i)
		}
	}
	if f := temporal(arr); f != nil {
		return f
	}
	return FieldJSONFormatter(field, arr)
}

// withExtension returns the field of arr's storage, which no longer says what it holds.
func withExtension(field arrow.Field, arr array.ExtensionArray) arrow.Field {
	if own := (arrow.Field{Type: arr.DataType()}); IsUUID(own) || IsJSON(own) {
		return own
	}
	return field
}

// fieldsWithin returns the fields of a nested array's children. The array's own type is second
// choice, since types that differ only in their fields' metadata pass for each other.
func fieldsWithin(field arrow.Field, arr arrow.Array) []arrow.Field {
	own := arr.DataType().(arrow.NestedType)
	if t, ok := Plain(field.Type).(arrow.NestedType); ok && t.ID() == own.ID() && t.NumFields() == own.NumFields() {
		return t.Fields()
	}
	return own.Fields()
}

// indirect returns, for an array that only points at its values, those values and each row's place.
func indirect(arr arrow.Array) (values arrow.Array, index func(int) int) {
	switch a := arr.(type) {
	case *array.Dictionary:
		if a.Len() == 0 {
			return array.NewNull(0), a.GetValueIndex
		}
		// Dictionary() fills a cache without a lock, so this makes its own view. The view needs no
		// reference of its own, since arr keeps the data alive.
		data := a.Data().Dictionary()
		values = array.MakeFromData(data)
		if len(data.Children()) > 0 || data.DataType().ID() == arrow.EXTENSION {
			values.Release()
			return a.Dictionary(), a.GetValueIndex
		}
		data.Release()
		return values, a.GetValueIndex
	case *array.RunEndEncoded:
		return a.Values(), a.GetPhysicalIndex
	}
	return nil, nil
}

func isNull(arr arrow.Array, i int) bool { return arr.IsNull(i) || arr.DataType().ID() == arrow.NULL }

func signed[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](values []T) Appender {
	return func(dst []byte, i int) []byte { return strconv.AppendInt(dst, int64(values[i]), 10) }
}

func decimals(arr arrow.Array, value func(int) decimal128.Num) Appender {
	scale := arr.DataType().(arrow.DecimalType).GetScale()
	return func(dst []byte, i int) []byte { return AppendDecimal(dst, value(i), scale) }
}

func temporal(arr arrow.Array) Appender {
	switch a := arr.(type) {
	case *array.Date32:
		return func(dst []byte, i int) []byte { return appendDate(dst, int64(a.Value(i))) }
	case *array.Date64:
		return func(dst []byte, i int) []byte {
			days, _ := floorDiv(int64(a.Value(i)), secondsPerDay*1000)
			return appendDate(dst, days)
		}
	case *array.Time32:
		return clocks(a.Time32Values(), a.DataType())
	case *array.Time64:
		return clocks(a.Time64Values(), a.DataType())
	case *array.Duration:
		return clocks(a.DurationValues(), a.DataType())
	case *array.Timestamp:
		t := a.DataType().(*arrow.TimestampType)
		zone := spellingZone(t.TimeZone)
		return func(dst []byte, i int) []byte { return appendTimestamp(dst, int64(a.Value(i)), t.Unit, zone) }
	case *array.MonthInterval:
		return func(dst []byte, i int) []byte { return appendInterval(dst, int32(a.Value(i)), 0, 0) }
	case *array.DayTimeInterval:
		return func(dst []byte, i int) []byte {
			v := a.Value(i)
			return appendInterval(dst, 0, v.Days, int64(v.Milliseconds)*1e6)
		}
	case *array.MonthDayNanoInterval:
		return func(dst []byte, i int) []byte {
			v := a.Value(i)
			return appendInterval(dst, v.Months, v.Days, v.Nanoseconds)
		}
	}
	return nil
}

func clocks[T ~int32 | ~int64](values []T, t arrow.DataType) Appender {
	unit := t.(arrow.TemporalWithUnit).TimeUnit()
	return func(dst []byte, i int) []byte { return appendTime(dst, int64(values[i]), unit) }
}

const hexDigits = "0123456789ABCDEF"

// appendBinary keeps printable ASCII, other than quotes and backslashes, and spells the rest as \xFE.
func appendBinary(dst, value []byte) []byte {
	for _, b := range value {
		if b < ' ' || b > '~' || b == '\\' || b == '\'' || b == '"' {
			dst = append(dst, '\\', 'x', hexDigits[b>>4], hexDigits[b&15])
		} else {
			dst = append(dst, b)
		}
	}
	return dst
}

func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
