package vector

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
)

// Store copies v into an array of the flat type t, which its values must fit.
func (v *Vector) Store(alloc memory.Allocator, t arrow.DataType) arrow.Array {
	buffers := []*memory.Buffer{nil}
	add := func(size int) []byte {
		b := memory.NewResizableBuffer(alloc)
		b.Resize(size)
		buffers = append(buffers, b)
		return b.Bytes()
	}
	nulls := v.Len - kernel.Count(v.Valid)
	if nulls > 0 {
		buffers = buffers[:0]
		copy(add(8*len(v.Valid)), column.Cast[byte](v.Valid))
	}
	defer func() { memory.ReleaseBuffers(buffers) }()

	switch t.ID() {
	case arrow.BOOL:
		out := column.Cast[uint64](add(8 * len(v.Valid)))
		copy(out, v.Bits)
		kernel.And(out, v.Valid)
	case arrow.STRING, arrow.BINARY:
		storeText(v, column.Cast[int32](add(4*(v.Len+1))), add, nulls)
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		storeText(v, column.Cast[int64](add(8*(v.Len+1))), add, nulls)
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		views := column.Cast[arrow.ViewHeader](add(arrow.ViewHeaderSizeBytes * v.Len))
		clear(views)
		copy(add(len(v.Data)), v.Data)
		for i := range Rows(v.Valid) {
			views[i].SetString(v.Text(i))
			if !views[i].IsInline() && !v.Repeated {
				views[i].SetIndexOffset(0, v.Offsets[i])
			}
		}
	default:
		size := BitWidth(t) / 8
		out := add(size * v.Len)
		v.storeFixed(out, size)
		// Whatever was computed under a null must not reach a file.
		for w := 0; nulls > 0 && w < len(v.Valid); w++ {
			for word := ^v.Valid[w]; word != 0; word &= word - 1 {
				if i := w*64 + bits.TrailingZeros64(word); i < v.Len {
					clear(out[i*size:][:size])
				}
			}
		}
	}
	data := array.NewData(t, v.Len, buffers, nil, nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}

// StoreCodes copies a coded vector into a dictionary array, given its entries as an array.
func (v *Vector) StoreCodes(alloc memory.Allocator, entries arrow.Array) arrow.Array {
	buffer, codes := column.NewBuffer[int32](alloc, v.Len)
	buffers, nulls := []*memory.Buffer{nil, buffer}, v.Len-kernel.Count(v.Valid)
	defer memory.ReleaseBuffers(buffers)
	if nulls == 0 {
		copy(codes, v.Codes)
	} else {
		var valid []uint64
		buffers[0], valid = column.NewBuffer[uint64](alloc, len(v.Valid))
		copy(valid, v.Valid)
		clear(codes)
		for i := range Rows(valid) {
			codes[i] = v.Codes[i]
		}
	}
	t := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: entries.DataType()}
	data := array.NewDataWithDictionary(t, v.Len, buffers, nulls, 0, entries.Data().(*array.Data))
	defer data.Release()
	return array.MakeFromData(data)
}

func storeText[T int32 | int64](v *Vector, offsets []T, add func(int) []byte, nulls int) {
	if nulls == 0 && !v.Repeated {
		first, last := v.Offsets[0], v.Offsets[v.Len]
		for i, offset := range v.Offsets {
			offsets[i] = T(offset - first)
		}
		copy(add(int(last-first)), v.Data[first:last])
		return
	}
	size := 0
	for i := range Rows(v.Valid) {
		size += len(v.Text(i))
	}
	data := add(size)[:0]
	offsets[0] = 0
	for i := range v.Len {
		if Has(v.Valid, i) {
			data = append(data, v.Text(i)...)
		}
		offsets[i+1] = T(len(data))
	}
}

func (v *Vector) storeFixed(out []byte, size int) {
	switch {
	case v.Offsets != nil:
		for i := range Rows(v.Valid) {
			copy(out[i*size:], v.Text(i))
		}
	case v.Floats != nil && size == 2:
		halves := column.Cast[float16.Num](out)
		for i, f := range v.Floats {
			halves[i] = cell.Half(f)
		}
	case v.Floats != nil && size == 4:
		column.ConvertSlice(column.Cast[float32](out), v.Floats)
	case v.Floats != nil:
		copy(column.Cast[float64](out), v.Floats)
	case v.Wide != nil || size == 32:
		for i := range v.Len {
			x := v.Exact(i)
			copy(out[i*size:][:size], column.Cast[byte](x[:]))
		}
	case size <= 8:
		column.PutWords(out, size, column.Cast[uint64](v.Ints))
	default:
		kernel.Widen128(column.Cast[[2]uint64](out), v.Ints)
	}
}

// Format spells a value of the flat type t.
func (v Value) Format(t arrow.DataType) string {
	arr := Repeat(&Scratch{Heap: true}, FamilyOf(t), v, false, 1).Store(memory.DefaultAllocator, t)
	defer arr.Release()
	return string(cell.Formatter(arr)(nil, 0))
}
