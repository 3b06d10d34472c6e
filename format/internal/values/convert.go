package values

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

// A Misfit is a cell that its column's type cannot hold.
type Misfit struct {
	Index  int
	Text   string
	Type   arrow.DataType
	advice error
}

func (m *Misfit) Error() string {
	message := fmt.Sprintf("cannot read %q as %s", m.Text, cell.TypeName(m.Type))
	if m.advice != nil {
		message += "; " + m.advice.Error()
	}
	return message
}

func (m *Misfit) Unwrap() error { return m.advice }

// IsText reports whether an empty cell is a value of the type, and not a null.
func IsText(t arrow.DataType) bool {
	id := cell.Plain(t).ID()
	return arrow.IsBaseBinary(id) || id == arrow.STRING_VIEW || id == arrow.BINARY_VIEW
}

// A conversion is one call of Convert.
type conversion struct {
	*Column
	alloc    memory.Allocator
	text     []byte
	cells    []Cell
	validity Validity
	numeral  numeral
	zone     *time.Location
	err      error
}

// Convert returns the cells as an array of the column's type. Its errors include a *Misfit.
func (c *Column) Convert(alloc memory.Allocator, text []byte, cells []Cell) (arrow.Array, error) {
	v := &conversion{Column: c, alloc: alloc, text: text, cells: cells}
	if t, ok := c.Type.(*arrow.TimestampType); ok && t.TimeZone != "" {
		if v.zone, v.err = cell.Location(t.TimeZone); v.err != nil {
			return nil, v.err
		}
	}
	buffers := v.buffers()
	if buffers == nil {
		return v.anyType()
	}
	data := v.validity.NewData(c.Type, len(cells), buffers, nil)
	defer data.Release()
	if v.err != nil {
		return nil, v.err
	}
	return array.MakeFromData(data), nil
}

func (v *conversion) misfit(i int) *Misfit {
	s, advice := v.cells[i].In(v.text), v.advice
	m := moment{firstYear: v.FirstYear}
	if isMoment(v.Type) && m.scan(s, false) && m.lacksCentury() {
		advice = errAdviseCentury
	}
	if !strings.ContainsAny(s, ".,/-' ") {
		advice = nil
	}
	return &Misfit{Index: i, Text: Excerpt(s), Type: v.Type, advice: advice}
}

// Fit returns a *Misfit unless the cells can be read as a type, with some decimal mark and order of
// dates that the dialect allows.
func Fit(t arrow.DataType, dialect Dialect, text []byte, cells []Cell) (err error) {
	for i, order := range []Order{MonthFirst, DayFirst} {
		c := Column{Type: t, Dialect: dialect}
		c.Point, c.Order = cmp.Or(c.Point, points[i]), cmp.Or(c.Order, order)
		var converted arrow.Array
		if converted, err = c.Convert(mem.Recycler, text, cells); err == nil {
			converted.Release()
			break
		}
	}
	return err
}

// buffers returns all the array's buffers but the validity, or nil for a type that is rarely asked for.
func (v *conversion) buffers() []*memory.Buffer {
	var values *memory.Buffer
	switch t := v.Type.(type) {
	case *arrow.StringType:
		return v.strings()
	case *arrow.BooleanType:
		values = v.booleans()
	case *arrow.Int64Type:
		values = integers[int64](v)
	case *arrow.Int32Type:
		values = integers[int32](v)
	case *arrow.Int16Type:
		values = integers[int16](v)
	case *arrow.Int8Type:
		values = integers[int8](v)
	case *arrow.Uint64Type:
		values = integers[uint64](v)
	case *arrow.Uint32Type:
		values = integers[uint32](v)
	case *arrow.Uint16Type:
		values = integers[uint16](v)
	case *arrow.Uint8Type:
		values = integers[uint8](v)
	case *arrow.Float64Type:
		values = v.floats()
	case *arrow.Float32Type:
		values = each(v, func(s string) (float32, bool) {
			f, ok := v.float(s, 32)
			return float32(f), ok
		})
	case *arrow.Decimal128Type:
		values = v.decimals(t)
	case *arrow.Date32Type:
		values = v.dates()
	case *arrow.TimestampType:
		values = v.timestamps(t)
	case *arrow.Time64Type:
		values = each(v, func(s string) (int64, bool) { return v.clock(s, t.Unit) })
	default:
		return nil
	}
	return []*memory.Buffer{values}
}

// Validity is a validity bitmap that takes no memory until there is a null.
type Validity struct {
	bitmap *memory.Buffer
	nulls  int
}

// SetNull marks one of so many rows as null.
func (v *Validity) SetNull(alloc memory.Allocator, row, rows int) {
	if v.bitmap == nil {
		v.bitmap, _ = column.NewBuffer[byte](alloc, (rows+7)/8)
		memory.Set(v.bitmap.Bytes(), 0xFF)
	}
	bitutil.ClearBit(v.bitmap.Bytes(), row)
	v.nulls++
}

// NewData makes an array's data of the bitmap and the other buffers, all of which it takes over.
func (v *Validity) NewData(t arrow.DataType, rows int, buffers []*memory.Buffer, children []arrow.ArrayData) arrow.ArrayData {
	buffers = append([]*memory.Buffer{v.bitmap}, buffers...)
	defer memory.ReleaseBuffers(buffers)
	return array.NewData(t, rows, buffers, children, v.nulls, 0)
}

// general converts a cell that the tight loop has left: to a null, a value or an error.
func general[T any](v *conversion, i int, parse func(string) (T, bool)) (value T) {
	if s := v.cells[i].In(v.text); s != "" && !v.isNullWord(s) {
		value, ok := parse(s)
		if !ok && v.err == nil {
			v.err = v.misfit(i)
		}
		return value
	}
	v.validity.SetNull(v.alloc, i, len(v.cells))
	return value
}

func each[T float32 | int64](v *conversion, parse func(string) (T, bool)) *memory.Buffer {
	buffer, out := column.NewBuffer[T](v.alloc, len(v.cells))
	for i := range out {
		out[i] = general(v, i, parse)
	}
	return buffer
}

func (v *conversion) strings() []*memory.Buffer {
	offsetBuffer, offsets := column.NewBuffer[int32](v.alloc, len(v.cells)+1)
	offsets[0], offsets = 0, offsets[1:][:len(v.cells)]
	size := int32(0)
	for i, c := range v.cells {
		if c.Len < 0 {
			v.validity.SetNull(v.alloc, i, len(v.cells))
		} else {
			size += c.Len
		}
		offsets[i] = size
	}
	const short = 16 // copied whole, which is faster than finding how much is needed
	dataBuffer, data := column.NewBuffer[byte](v.alloc, int(size)+short)
	text, at := v.text, 0
	for i, c := range v.cells {
		if c.Len <= short {
			*(*[short]byte)(data[at:]) = *(*[short]byte)(text[c.Start:])
		} else {
			copy(data[at:], text[c.Start:c.Start+c.Len])
		}
		at = int(offsets[i])
	}
	return []*memory.Buffer{offsetBuffer, dataBuffer}
}

func (v *conversion) booleans() *memory.Buffer {
	buffer, bitmap := column.NewBuffer[byte](v.alloc, (len(v.cells)+7)/8)
	clear(bitmap)
	for i := range v.cells {
		bitmap[i/8] |= general(v, i, func(s string) (byte, bool) {
			if s == "0" || s == "1" {
				return s[0] & 1, true
			}
			word := booleanWord(s)
			return byte(word & 1), word >= 0
		}) << (i % 8)
	}
	return buffer
}

func (v *conversion) scanNumber(s string) bool { return v.numeral.scan(s, v.Point, !v.NoThousands) }

func integers[T arrow.IntType | arrow.UintType](v *conversion) *memory.Buffer {
	parse := func(s string) (T, bool) {
		if !v.scanNumber(s) {
			return 0, false
		}
		digits := v.numeral.String()
		if !v.numeral.integer {
			whole, ok := cell.ParseDecimal(digits, decimal128.MaxPrecision, 0)
			digits = whole.ToString(0)
			if !ok {
				return 0, false
			}
		}
		if digits[0] == '-' {
			n, err := strconv.ParseInt(digits, 10, 64)
			return T(n), err == nil && int64(T(n)) == n && T(n) <= 0
		}
		n, err := strconv.ParseUint(digits, 10, 64)
		return T(n), err == nil && uint64(T(n)) == n && T(n) >= 0
	}
	buffer, out := column.NewBuffer[T](v.alloc, len(v.cells))
	text, out := v.text, out[:len(v.cells)]
	for i, c := range v.cells {
		var n int64
		ok := false
		if uint32(c.Len-1) < 8 {
			word := digitWord(text, c.Start, c.Len)
			n, ok = int64(wordValue(word)), notDigits(word) == 0
		}
		if !ok && c.Len > 0 {
			p, isPlain := plainNumber(text, c, v.Point)
			n, ok = int64(p.digits), isPlain && p.scale == 0
			if p.negative {
				n = -n
			}
		}
		out[i] = T(n)
		if !ok || int64(T(n)) != n || (T(n) < 0) != (n < 0) {
			out[i] = general(v, i, parse)
		}
	}
	return buffer
}

func (v *conversion) float(s string, bits int) (float64, bool) {
	if !v.scanNumber(s) {
		return 0, false
	}
	f, err := strconv.ParseFloat(v.numeral.String(), bits)
	return f, err == nil
}

func (v *conversion) floats() *memory.Buffer {
	buffer, out := column.NewBuffer[float64](v.alloc, len(v.cells))
	for i, c := range v.cells {
		// Both sides of the division are exact, so its result is the nearest float.
		if p, ok := plainNumber(v.text, c, v.Point); ok && p.digits <= 1<<53 {
			f := float64(int64(p.digits)) / float64(int64(powersOfTen[p.scale]))
			out[i] = f
			if p.negative {
				out[i] = -f
			}
		} else {
			out[i] = general(v, i, func(s string) (float64, bool) { return v.float(s, 64) })
		}
	}
	return buffer
}

func (v *conversion) decimals(t *arrow.Decimal128Type) *memory.Buffer {
	buffer, out := column.NewBuffer[decimal128.Num](v.alloc, len(v.cells))
	for i, c := range v.cells {
		if p, ok := plainNumber(v.text, c, v.Point); ok && p.scale <= t.Scale && p.whole+t.Scale <= min(t.Precision, maxPlainDigits) {
			out[i] = decimal128.FromU64(p.digits * powersOfTen[t.Scale-p.scale])
			if p.negative {
				out[i] = out[i].Negate()
			}
			continue
		}
		out[i] = general(v, i, func(s string) (decimal128.Num, bool) {
			if !v.scanNumber(s) {
				return decimal128.Num{}, false
			}
			n, ok := cell.ParseDecimal(v.numeral.String(), t.Precision, t.Scale)
			return cell.Narrow(n), ok
		})
	}
	return buffer
}

func (v *conversion) dates() *memory.Buffer {
	buffer, out := column.NewBuffer[int32](v.alloc, len(v.cells))
	for i, c := range v.cells {
		days, ok := plainDate(v.text, c.Start)
		out[i] = days
		if !ok || c.Len != dateBytes {
			out[i] = general(v, i, v.date)
		}
	}
	return buffer
}

func (v *conversion) date(s string) (int32, bool) {
	m := moment{firstYear: v.FirstYear}
	if !m.scan(s, false) {
		return cell.ParseDate(s)
	}
	days, ok := m.days(v.Order)
	return int32(days), ok && m.nanos == 0 && m.offset == 0
}

func (v *conversion) timestamps(t *arrow.TimestampType) *memory.Buffer {
	parse := func(s string) (int64, bool) {
		m := moment{firstYear: v.FirstYear}
		var instant cell.Instant
		ok := m.scan(s, false)
		if ok {
			var days int64
			days, ok = m.days(v.Order)
			instant = cell.Instant{Seconds: days*86400 + m.nanos/1e9 - m.offset, Nanos: m.nanos % 1e9, Zoned: m.traits&zoned != 0}
		} else {
			instant, ok = cell.ParseTimestamp(s)
		}
		if v.zone != nil {
			instant = instant.In(v.zone)
		}
		ticks, exact, fits := instant.Ticks(t.Unit)
		return ticks, ok && exact && fits && instant.Zoned == (v.zone != nil)
	}
	wanted := unzoned
	if v.zone != nil {
		wanted = zoned
	}
	if t.Unit != arrow.Microsecond {
		wanted = 0
	}
	buffer, out := column.NewBuffer[int64](v.alloc, len(v.cells))
	for i, c := range v.cells {
		micros, found := plainMoment(v.text, c)
		out[i] = micros
		if found&wanted == 0 {
			out[i] = general(v, i, parse)
		}
	}
	return buffer
}

func (v *conversion) clock(s string, unit arrow.TimeUnit) (int64, bool) {
	var m moment
	ok, tick := m.scan(s, false), 1e9/cell.PerSecond(unit)
	return m.nanos / tick, ok && m.traits&hasDate == 0 && m.nanos%tick == 0
}

// anyType converts to the types that are never inferred, a value at a time.
func (v *conversion) anyType() (arrow.Array, error) {
	parsed, t := make([]any, len(v.cells)), cell.Plain(v.Type)
	numeric := arrow.IsFloating(t.ID()) || arrow.IsDecimal(t.ID())
	for i, c := range v.cells {
		s := c.In(v.text)
		if c.Len < 0 || !IsText(t) && (s == "" || v.isNullWord(s)) {
			continue
		}
		if numeric && v.scanNumber(s) {
			s = v.numeral.String()
		}
		var err error
		if parsed[i], err = cell.Parse(strings.Clone(s), t); err != nil {
			return nil, v.misfit(i)
		}
	}
	// Encoding is a step of its own, since the values may be too many for a narrow index.
	decoded := column.FromValues(v.alloc, column.Decoded(v.Type), parsed)
	defer decoded.Release()
	return column.Convert(v.alloc, decoded, v.Type)
}
