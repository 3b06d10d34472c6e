package cell

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/google/uuid"
)

// A VariantSpeller spells the rows of a VARIANT as JSON. The zero value is ready.
type VariantSpeller struct {
	reader VariantReader
	text   jsonBuilder
}

// Append appends what [VariantReader.Read] gives, or nothing if that fails.
func (s *VariantSpeller) Append(dst []byte, arr *array.Struct, row int, keys []string) ([]byte, error) {
	s.text = jsonBuilder{dst, len(dst)}
	if err := s.reader.Read(&s.text, arr, row, keys); err != nil {
		return dst, err
	}
	return s.text.buf, nil
}

// jsonVariant shows a row that cannot be read as it is stored, so that nothing is lost.
func jsonVariant(arr *array.Struct, stored Appender) Appender {
	var speller VariantSpeller
	return func(dst []byte, i int) []byte {
		dst, err := speller.Append(dst, arr, i, nil)
		if err != nil {
			return stored(dst, i)
		}
		return dst
	}
}

// A jsonBuilder is a variant.ValueBuilder that spells each type as a column of it is spelled.
type jsonBuilder struct {
	buf   []byte
	start int
}

// next returns the text so far, with a comma if the next value or key needs one.
func (b *jsonBuilder) next() []byte {
	if len(b.buf) == b.start || strings.IndexByte("[{:", b.buf[len(b.buf)-1]) >= 0 {
		return b.buf
	}
	return append(b.buf, ',')
}

// quoted adds text that needs no escapes.
func (b *jsonBuilder) quoted(text func(dst []byte) []byte) {
	b.buf = append(text(append(b.next(), '"')), '"')
}

func (b *jsonBuilder) float(f float64, bits int) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		b.quoted(func(dst []byte) []byte { return AppendFloat(dst, f, bits) })
		return
	}
	start := len(b.buf)
	b.buf = AppendFloat(b.next(), f, bits)
	if !strings.ContainsAny(asString(b.buf[start:]), ".e") { // it must not pass for an integer
		b.buf = append(b.buf, ".0"...)
	}
}

func (b *jsonBuilder) timestamp(ticks int64, unit arrow.TimeUnit, zone *time.Location) {
	b.quoted(func(dst []byte) []byte { return appendTimestamp(dst, ticks, unit, zone) })
}

func (b *jsonBuilder) Null()             { b.buf = append(b.next(), "null"...) }
func (b *jsonBuilder) Bool(v bool)       { b.buf = strconv.AppendBool(b.next(), v) }
func (b *jsonBuilder) Int8(v int8)       { b.Int64(int64(v)) }
func (b *jsonBuilder) Int16(v int16)     { b.Int64(int64(v)) }
func (b *jsonBuilder) Int32(v int32)     { b.Int64(int64(v)) }
func (b *jsonBuilder) Int64(v int64)     { b.buf = strconv.AppendInt(b.next(), v, 10) }
func (b *jsonBuilder) Float(v float32)   { b.float(float64(v), 32) }
func (b *jsonBuilder) Double(v float64)  { b.float(v, 64) }
func (b *jsonBuilder) String(v string)   { b.buf = appendJSONString(b.next(), v) }
func (b *jsonBuilder) Binary(v []byte)   { b.String(asString(appendBinary(nil, v))) }
func (b *jsonBuilder) BeginObject()      { b.buf = append(b.next(), '{') }
func (b *jsonBuilder) Field(name string) { b.buf = append(appendJSONString(b.next(), name), ':') }
func (b *jsonBuilder) EndObject()        { b.buf = append(b.buf, '}') }
func (b *jsonBuilder) BeginArray()       { b.buf = append(b.next(), '[') }
func (b *jsonBuilder) EndArray()         { b.buf = append(b.buf, ']') }
func (b *jsonBuilder) Err() error        { return nil }

func (b *jsonBuilder) Timestamp(ticks int64)         { b.timestamp(ticks, arrow.Microsecond, time.UTC) }
func (b *jsonBuilder) TimestampNTZ(ticks int64)      { b.timestamp(ticks, arrow.Microsecond, nil) }
func (b *jsonBuilder) TimestampNanos(ticks int64)    { b.timestamp(ticks, arrow.Nanosecond, time.UTC) }
func (b *jsonBuilder) TimestampNTZNanos(ticks int64) { b.timestamp(ticks, arrow.Nanosecond, nil) }

func (b *jsonBuilder) Date(days int32) {
	b.quoted(func(dst []byte) []byte { return appendDate(dst, int64(days)) })
}

func (b *jsonBuilder) Time(micros int64) {
	b.quoted(func(dst []byte) []byte { return appendTime(dst, micros, arrow.Microsecond) })
}

func (b *jsonBuilder) UUID(v uuid.UUID) {
	b.quoted(func(dst []byte) []byte { return AppendUUID(dst, v[:]) })
}

func (b *jsonBuilder) Decimal4(unscaled int32, scale byte) { b.Decimal8(int64(unscaled), scale) }

func (b *jsonBuilder) Decimal8(unscaled int64, scale byte) {
	b.buf = AppendDecimal(b.next(), decimal128.FromI64(unscaled), int32(scale))
}

func (b *jsonBuilder) Decimal16(unscaled [16]byte, scale byte) {
	low, high := binary.LittleEndian.Uint64(unscaled[:]), binary.LittleEndian.Uint64(unscaled[8:])
	b.buf = AppendDecimal(b.next(), decimal128.New(int64(high), low), int32(scale))
}
