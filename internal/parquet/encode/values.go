package encode

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/parquet-go/bitpack/unsafecast"
	pq "github.com/parquet-go/parquet-go/format"
)

// padding is the room after byte values that lets two words be loaded from the start of any.
const padding = 16

// values holds a leaf's values back to back, in their physical type.
type values struct {
	n      int
	width  int // 0 if it varies
	data   []byte
	starts []int // if the width varies: where each value starts in data, and where the last ends
}

func (v *values) reset(width int) {
	*v = values{width: width, data: v.data[:0], starts: append(v.starts[:0], 0)}
}

func (v *values) start(i int) int {
	if v.width > 0 {
		return i * v.width
	}
	return v.starts[i]
}

func (v *values) at(i int) []byte { return v.data[v.start(i):v.start(i+1)] }

// padded returns the data with [padding] bytes of arbitrary content after it.
func (v *values) padded() []byte {
	v.data = slices.Grow(v.data, padding)
	return v.data[:len(v.data)+padding]
}

// plainBytes returns the size of the values [from, to) in the plain encoding, or more for booleans.
func (v *values) plainBytes(from, to int) int {
	if v.width > 0 {
		return (to - from) * v.width
	}
	return v.starts[to] - v.starts[from] + 4*(to-from)
}

// stride returns the plain size that each of the values [from, to) seems to have, or 0.
func (v *values) stride(from, to int) int {
	if from == to || v.plainBytes(from, to) != (to-from)*v.plainBytes(from, from+1) {
		return 0
	}
	return v.plainBytes(from, from+1)
}

func (v *values) appendBytes(value []byte) {
	var added []byte
	v.data, added = extend(v.data, len(value))
	copy(added, value)
	if v.width == 0 {
		v.starts = append(v.starts, len(v.data))
	}
}

// room adds n fixed-width values and returns them to be filled in.
func room[T any](v *values, n int) []T {
	var added []byte
	v.data, added = extend(v.data, n*v.width)
	return unsafecast.Slice[T](added)
}

// A selection is some of an array's elements, or all n of them if rows is nil.
type selection struct {
	rows []int
	n    int
}

func (s selection) at(i int) int {
	if s.rows == nil {
		return i
	}
	return s.rows[i]
}

// append adds the given elements of a flat array, or all if rows is nil. None is null.
func (v *values) append(leaf *Leaf, data arrow.ArrayData, rows []int) error {
	s := selection{rows, len(rows)}
	if rows == nil {
		s.n = data.Len()
	}
	v.n += s.n
	switch t := storageType(data.DataType()).(type) {
	case *arrow.BooleanType:
		bits, out := rawBuffer(data, 1), room[uint8](v, s.n)
		for i := range out {
			at := data.Offset() + s.at(i)
			out[i] = bits[at/8] >> (at % 8) & 1
		}
	case *arrow.Int8Type:
		convert(room[int32](v, s.n), buffer[int8](data, 1), s)
	case *arrow.Int16Type:
		convert(room[int32](v, s.n), buffer[int16](data, 1), s)
	case *arrow.Uint8Type:
		convert(room[int32](v, s.n), buffer[uint8](data, 1), s)
	case *arrow.Uint16Type:
		convert(room[int32](v, s.n), buffer[uint16](data, 1), s)
	case *arrow.StringType, *arrow.BinaryType:
		appendBinary(v, buffer[int32](data, 1), rawBuffer(data, 2), s)
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		appendBinary(v, buffer[int64](data, 1), rawBuffer(data, 2), s)
	case *arrow.StringViewType, *arrow.BinaryViewType:
		v.appendViews(data, s)
	case *arrow.Date64Type:
		return toDays(room[int32](v, s.n), buffer[int64](data, 1), s)
	case *arrow.Time32Type:
		v.appendFixed(data, s)
		if t.Unit == arrow.Second {
			return toMilliseconds(unsafecast.Slice[int32](v.data)[v.n-s.n:], math.MaxInt32)
		}
	case *arrow.TimestampType:
		if leaf.physical == pq.Int96 {
			return toInt96(room[byte](v, s.n), buffer[int64](data, 1), t.Unit, s)
		}
		v.appendFixed(data, s)
		if t.Unit == arrow.Second {
			return toMilliseconds(unsafecast.Slice[int64](v.data)[v.n-s.n:], math.MaxInt64)
		}
	case arrow.DecimalType:
		if !v.appendDecimals(data, t.BitWidth()/8, leaf.physical == pq.FixedLenByteArray, s) {
			return fmt.Errorf("overflow: a value has too many digits for %s", t)
		}
	default:
		v.appendFixed(data, s)
	}
	return nil
}

func convert[To, From integer](out []To, in []From, s selection) {
	for i := range out {
		out[i] = To(in[s.at(i)])
	}
}

func (v *values) appendFixed(data arrow.ArrayData, s selection) {
	in := rawBuffer(data, 1)[data.Offset()*v.width:]
	switch {
	case s.rows == nil:
		v.appendBytes(in[:s.n*v.width])
	case v.width == 4:
		convert(room[uint32](v, s.n), buffer[uint32](data, 1), s)
	case v.width == 8:
		convert(room[uint64](v, s.n), buffer[uint64](data, 1), s)
	default:
		for _, row := range s.rows {
			v.appendBytes(in[row*v.width:][:v.width])
		}
	}
}

func appendBinary[T int32 | int64](v *values, offsets []T, text []byte, s selection) {
	if s.rows != nil {
		for _, row := range s.rows {
			v.appendBytes(text[offsets[row]:offsets[row+1]])
		}
		return
	}
	var ends []int
	v.starts, ends = extend(v.starts, s.n)
	shift := len(v.data) - int(offsets[0])
	for i, end := range offsets[1:][:len(ends)] {
		ends[i] = int(end) + shift
	}
	var added []byte
	v.data, added = extend(v.data, int(offsets[s.n]-offsets[0]))
	copy(added, text[offsets[0]:])
}

func (v *values) appendViews(data arrow.ArrayData, s selection) {
	views := buffer[arrow.ViewHeader](data, 1)
	for i := range s.n {
		view := &views[s.at(i)]
		if view.IsInline() {
			v.appendBytes(view.InlineBytes())
		} else {
			v.appendBytes(rawBuffer(data, 2+int(view.BufferIndex()))[view.BufferOffset():][:view.Len()])
		}
	}
}

func toDays(out []int32, milliseconds []int64, s selection) error {
	const day = 24 * 60 * 60 * 1000
	for i := range out {
		value := milliseconds[s.at(i)]
		out[i] = int32(value / day)
		if int64(out[i])*day != value {
			return fmt.Errorf("the date64 value %d is not a whole day that Parquet can hold", value)
		}
	}
	return nil
}

func toMilliseconds[T int32 | int64](seconds []T, largest T) error {
	for i, value := range seconds {
		if value > largest/1000 || value < -largest/1000 {
			return errors.New("overflow: a time in seconds does not fit in milliseconds, Parquet's coarsest unit")
		}
		seconds[i] *= 1000
	}
	return nil
}

// appendDecimals narrows little-endian integers of size bytes, and reports whether all fit.
func (v *values) appendDecimals(data arrow.ArrayData, size int, bigEndian bool, s selection) bool {
	if size == v.width && !bigEndian {
		v.appendFixed(data, s)
		return true
	}
	if size == 16 && v.width == 8 && !bigEndian {
		in, out, excess := buffer[[2]int64](data, 1), room[int64](v, s.n), int64(0)
		for i := range out {
			value := in[s.at(i)]
			out[i] = value[0]
			excess |= value[1] ^ value[0]>>63
		}
		return excess == 0
	}
	in, out, excess := rawBuffer(data, 1)[data.Offset()*size:], room[byte](v, s.n), byte(0)
	for i := range s.n {
		value, narrow := in[s.at(i)*size:][:size], out[i*v.width:][:v.width]
		sign := byte(int8(value[v.width-1]) >> 7)
		for _, b := range value[v.width:] {
			excess |= b ^ sign
		}
		copy(narrow, value)
		if bigEndian {
			slices.Reverse(narrow)
		}
	}
	return excess == 0
}

// appendPlain appends the values [from, to) in the plain encoding.
func (v *values) appendPlain(dst []byte, physical pq.Type, from, to int) []byte {
	switch physical {
	case pq.Boolean:
		dst, bits := extend(dst, int(bitutil.BytesForBits(int64(to-from))))
		clear(bits)
		for i, bit := range v.data[from:to] {
			bits[i/8] |= bit << (i % 8)
		}
		return dst
	case pq.ByteArray:
		dst, out := extend(dst, v.plainBytes(from, to)+padding)
		data, start, at := v.padded(), v.starts[from], 0
		for _, end := range v.starts[from+1 : to+1] {
			binary.LittleEndian.PutUint32(out[at:], uint32(end-start))
			if end-start <= padding { // a copy of fixed size is two instructions, and no call
				*(*[padding]byte)(out[at+4:]) = [padding]byte(data[start:])
			} else {
				copy(out[at+4:], data[start:end])
			}
			at += 4 + end - start
			start = end
		}
		return dst[:len(dst)-padding]
	}
	return append(dst, v.data[from*v.width:to*v.width]...)
}
