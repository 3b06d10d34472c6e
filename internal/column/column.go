// Package column copies, builds and converts Arrow arrays of any type.
//
// Flat types have loops of their own. Every type, those included, can also go through one plain
// path, which copies spans of rows from several arrays into a new one.
//
// An allocator may hand out buffers that are not zeroed. Returned arrays are the caller's to release.
package column

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// ErrTooLarge says that the values do not fit one array: its offsets or its codes would overflow.
var ErrTooLarge = errors.New("too much data for one batch")

// Values returns the rows of a fixed-width array as T, which must have their width. For a
// dictionary array these are the codes. What a null row holds is arbitrary.
func Values[T any](arr arrow.Array) []T { return valuesOf[T](arr.Data()) }

// Parts returns the rows of a fixed-width array as Ts, one or more to a row.
func Parts[T any](data arrow.ArrayData) []T {
	if data.Len() == 0 {
		return nil
	}
	width := Width(data.DataType())
	return Cast[T](bytesOf(data, 1)[data.Offset()*width:][:data.Len()*width])
}

func valuesOf[T any](data arrow.ArrayData) []T { return bufferOf[T](data, 1, data.Len()) }

// bufferOf returns n elements of a buffer, from the array's offset on.
func bufferOf[T any](data arrow.ArrayData, buffer, n int) []T {
	if data.Len() == 0 {
		return nil
	}
	return Cast[T](bytesOf(data, buffer))[data.Offset() : data.Offset()+n]
}

// offsetsOf returns one more offset than there are rows.
func offsetsOf[O offset](data arrow.ArrayData) []O {
	if data.Len() == 0 {
		return make([]O, 1)
	}
	return bufferOf[O](data, 1, data.Len()+1)
}

type offset interface{ int32 | int64 }

func bytesOf(data arrow.ArrayData, buffer int) []byte {
	if buffers := data.Buffers(); buffer < len(buffers) && buffers[buffer] != nil {
		return buffers[buffer].Bytes()
	}
	return nil
}

// Cast returns the memory of a slice as another element type. Neither may hold pointers.
func Cast[To, From any](s []From) []To {
	n := len(s) * int(unsafe.Sizeof(*new(From))) / int(unsafe.Sizeof(*new(To)))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), n)
}

// NewBuffer returns a buffer of n elements of arbitrary content, and those elements.
func NewBuffer[T any](alloc memory.Allocator, n int) (*memory.Buffer, []T) {
	buf := memory.NewResizableBuffer(alloc)
	buf.Resize(n * int(unsafe.Sizeof(*new(T))))
	return buf, Cast[T](buf.Bytes())
}

// newBitmap returns a cleared bitmap of n bits, in whole words.
func newBitmap(alloc memory.Allocator, n int) (*memory.Buffer, []uint64) {
	buf, words := NewBuffer[uint64](alloc, (n+63)/64)
	clear(words)
	return buf, words
}

// Bits is a bitmap that may start within a byte. The zero value has every bit set.
type Bits struct {
	bytes  []byte
	offset int
}

// Validity returns the bits that say which rows are not null. It does not look into a dictionary,
// and does not know the null type.
func Validity(data arrow.ArrayData) Bits {
	if data.NullN() == 0 || data.Len() == 0 {
		return Bits{}
	}
	return Bits{bytesOf(data, 0), data.Offset()}
}

// Booleans returns the values of a boolean array.
func Booleans(data arrow.ArrayData) Bits { return Bits{bytesOf(data, 1), data.Offset()} }

// Full reports whether all bits are known to be set.
func (b Bits) Full() bool { return len(b.bytes) == 0 }

// Bit returns bit i, as 0 or 1.
func (b Bits) Bit(i int) uint64 {
	if len(b.bytes) == 0 {
		return 1
	}
	at := uint(b.offset + i)
	return uint64(b.bytes[at/8]) >> (at % 8) & 1
}

// Has reports whether bit i is set.
func (b Bits) Has(i int) bool { return b.Bit(i) != 0 }

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// storage returns the type that gives t its layout.
func storage(t arrow.DataType) arrow.DataType {
	if ext, ok := t.(arrow.ExtensionType); ok {
		return storage(ext.StorageType())
	}
	return t
}

// dictionaryOf returns nil for an empty array that lacks its dictionary.
func dictionaryOf(data arrow.ArrayData) arrow.ArrayData {
	if dictionary, _ := data.Dictionary().(*array.Data); dictionary != nil {
		return dictionary
	}
	return nil
}

// retype returns the same buffers under a type of the same layout.
func retype(data arrow.ArrayData, t arrow.DataType) arrow.ArrayData {
	result := array.NewData(t, data.Len(), data.Buffers(), data.Children(), data.NullN(), data.Offset())
	result.SetDictionary(dictionaryOf(data))
	return result
}

// Width returns the bytes that a row of t takes, or 0 if that varies or is less than one.
// A dictionary's rows are its codes.
func Width(t arrow.DataType) int {
	if fixed, ok := storage(t).(arrow.FixedWidthDataType); ok {
		return fixed.BitWidth() / 8
	}
	return 0
}

// MapColumns returns a batch with the given schema and rows, whose columns come from build.
// A field takes the type of its column, should that differ.
func MapColumns(schema *arrow.Schema, rows int, build func(i int) (arrow.Array, error)) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, 0, schema.NumFields())
	defer func() {
		for _, column := range columns {
			column.Release()
		}
	}()
	var changed []arrow.Field
	for i := range schema.NumFields() {
		column, err := build(i)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", schema.Field(i).Name, err)
		}
		columns = append(columns, column)
		if want, got := schema.Field(i).Type, column.DataType(); !SameType(want, got) {
			if changed == nil {
				changed = schema.Fields()
			}
			changed[i].Type = got
		}
	}
	if changed != nil {
		metadata := schema.Metadata()
		schema = arrow.NewSchema(changed, &metadata)
	}
	return array.NewRecordBatch(schema, columns, int64(rows)), nil
}

// SameType is arrow.TypeEqual, which is slow for types that are one and the same.
func SameType(a, b arrow.DataType) bool { return a == b || arrow.TypeEqual(a, b) }

// EmitFitting emits the batch that build makes of the rows from start to end, or several batches
// if they are too much for one.
func EmitFitting(start, end int, build func(start, end int) (arrow.RecordBatch, error), emit func(arrow.RecordBatch) error) error {
	batch, err := build(start, end)
	if errors.Is(err, ErrTooLarge) && end-start > 1 {
		middle := (start + end) / 2
		if err := EmitFitting(start, middle, build, emit); err != nil {
			return err
		}
		return EmitFitting(middle, end, build, emit)
	}
	if err != nil {
		return err
	}
	defer batch.Release()
	return emit(batch)
}

// ReleaseAll releases arrays or batches.
func ReleaseAll[T interface{ Release() }](all []T) {
	for _, each := range all {
		each.Release()
	}
}
