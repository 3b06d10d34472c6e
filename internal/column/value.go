package column

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/mem"
)

// Value returns a row as a Go value that outlives the array: nil for null, or else a bool, int64
// (times too), uint64, float64, decimal128.Num, decimal256.Num or string. A list or struct is
// a []any, a map is a list of structs, and an interval of several parts is a string of its bytes.
func Value(arr arrow.Array, row int) any { return valueAt(arr.Data(), row) }

func valueAt(data arrow.ArrayData, row int) any {
	if !Validity(data).Has(row) {
		return nil
	}
	switch t := storage(data.DataType()); t.ID() {
	case arrow.NULL:
		return nil
	case arrow.BOOL:
		return Booleans(data).Has(row)
	case arrow.DICTIONARY:
		return valueAt(data.Dictionary(), codeAt(data, row))
	case arrow.RUN_END_ENCODED:
		return valueAt(data.Children()[1], runOf(data, row))
	case arrow.SPARSE_UNION, arrow.DENSE_UNION:
		member := data.Children()[t.(arrow.UnionType).ChildIDs()[valuesOf[int8](data)[row]]]
		if t.ID() == arrow.DENSE_UNION {
			return valueAt(member, int(bufferOf[int32](data, 2, data.Len())[row]))
		}
		return valueAt(member, data.Offset()+row)
	case arrow.STRUCT:
		fields := make([]any, len(data.Children()))
		for f, child := range data.Children() {
			fields[f] = valueAt(child, data.Offset()+row)
		}
		return fields
	default:
		if !arrow.IsNested(t.ID()) {
			return flatValue(t, Text(data)(row))
		}
		start, n := listAt(data, row)
		elements := make([]any, n)
		for i := range elements {
			elements[i] = valueAt(data.Children()[0], start+i)
		}
		return elements
	}
}

// listAt returns where a row of any kind of list lies in its child.
func listAt(data arrow.ArrayData, row int) (start, n int) {
	switch t := storage(data.DataType()); t.ID() {
	case arrow.FIXED_SIZE_LIST:
		return (data.Offset() + row) * childRows(t), childRows(t)
	case arrow.LIST_VIEW:
		return int(valuesOf[int32](data)[row]), int(bufferOf[int32](data, 2, data.Len())[row])
	case arrow.LARGE_LIST_VIEW:
		return int(valuesOf[int64](data)[row]), int(bufferOf[int64](data, 2, data.Len())[row])
	case arrow.LARGE_LIST:
		offsets := offsetsOf[int64](data)
		return int(offsets[row]), int(offsets[row+1] - offsets[row])
	}
	offsets := offsetsOf[int32](data)
	return int(offsets[row]), int(offsets[row+1] - offsets[row])
}

func flatValue(t arrow.DataType, raw []byte) any {
	if IsText(t) || t.ID() == arrow.INTERVAL_DAY_TIME || t.ID() == arrow.INTERVAL_MONTH_DAY_NANO {
		return string(raw)
	}
	var words [4]uint64
	copy(arrow.Uint64Traits.CastToBytes(words[:]), raw)
	spare := 64 - 8*min(len(raw), 8)
	signed := int64(words[0]<<spare) >> spare
	switch t.ID() {
	case arrow.UINT8, arrow.UINT16, arrow.UINT32, arrow.UINT64:
		return words[0]
	case arrow.FLOAT16, arrow.FLOAT32, arrow.FLOAT64:
		return WordFloat(words[0], 8*len(raw))
	case arrow.DECIMAL32, arrow.DECIMAL64:
		return decimal128.FromI64(signed)
	case arrow.DECIMAL128:
		return decimal128.New(int64(words[1]), words[0])
	case arrow.DECIMAL256:
		return decimal256.New(words[3], words[2], words[1], words[0])
	}
	return signed
}

// appendFlat is the inverse of flatValue.
func appendFlat(dst []byte, t arrow.DataType, value any) []byte {
	var words [4]uint64
	switch v := value.(type) {
	case nil:
		return dst
	case string:
		return append(dst, v...)
	case int64:
		words = decimal256.FromI64(v).Array()
	case uint64:
		words[0] = v
	case decimal128.Num:
		words = decimal256.FromDecimal128(v).Array()
	case float64:
		words[0] = FloatWord(v, FloatBits(t))
	default:
		words = v.(decimal256.Num).Array()
	}
	end := len(dst) + Width(t)
	for i := 0; len(dst) < end; i++ {
		dst = binary.LittleEndian.AppendUint64(dst, words[i])
	}
	return dst[:end]
}

// FromValues is the inverse of [Value], for any type but unions. The values must suit t, and fit
// one array.
func FromValues(alloc memory.Allocator, t arrow.DataType, values []any) arrow.Array {
	return must(toArray(fromValues(alloc, t, values)))
}

func fromValues(alloc memory.Allocator, t arrow.DataType, values []any) (arrow.ArrayData, error) {
	if !slices.ContainsFunc(values, func(v any) bool { return v != nil }) {
		return nulls(alloc, t, len(values))
	}
	d, layout := newDataBuilder(t, len(values)), storage(t)
	if inner := encodedType(layout); inner != nil {
		plain, err := fromValues(alloc, inner, values)
		if err != nil {
			return nil, err
		}
		defer plain.Release()
		return d.finish(d.encode(alloc, plain))
	}
	d.setValidity(alloc, func(words []uint64) { setWhere(words, d.rows, func(i int) bool { return values[i] != nil }) })
	switch layout := layout.(type) {
	case *arrow.BooleanType:
		setWhere(d.addBitmap(alloc), d.rows, func(i int) bool { return values[i] == true })
		return d.finish(nil)
	case *arrow.StructType:
		for f, field := range layout.Fields() {
			members := make([]any, len(values))
			for i, v := range values {
				if v != nil {
					members[i] = v.([]any)[f]
				}
			}
			if err := d.addChild(fromValues(alloc, field.Type, members)); err != nil {
				return d.finish(err)
			}
		}
		return d.finish(nil)
	case arrow.ListLikeType:
		var elements []any
		ends := make([]uint64, len(values)+1)
		for i, v := range values {
			list, ok := v.([]any)
			if !ok && layout.ID() == arrow.FIXED_SIZE_LIST {
				list = make([]any, childRows(layout))
			}
			elements = append(elements, list...)
			ends[i+1] = uint64(len(elements))
		}
		if err := d.addListOffsets(alloc, ends); err != nil {
			return d.finish(err)
		}
		return d.finish(d.addChild(fromValues(alloc, layout.Elem(), elements)))
	}
	var buf []byte
	return d.finish(d.addText(alloc, func(i int) []byte {
		buf = appendFlat(buf[:0], layout, values[i])
		return buf
	}))
}

func setWhere(words []uint64, n int, test func(i int) bool) {
	for i := range n {
		if test(i) {
			words[i/64] |= 1 << (i % 64)
		}
	}
}

// addListOffsets adds the buffers of any list layout, from one more offset than there are rows.
func (d *dataBuilder) addListOffsets(alloc memory.Allocator, offsets []uint64) error {
	switch storage(d.t).ID() {
	case arrow.FIXED_SIZE_LIST:
		return nil
	case arrow.LARGE_LIST, arrow.LARGE_LIST_VIEW:
		return addListOffsets[int64](d, alloc, offsets)
	}
	return addListOffsets[int32](d, alloc, offsets)
}

func addListOffsets[O offset](d *dataBuilder, alloc memory.Allocator, offsets []uint64) error {
	ConvertSlice(addBuffer[O](d, alloc, len(offsets)), offsets)
	if id := storage(d.t).ID(); id == arrow.LIST_VIEW || id == arrow.LARGE_LIST_VIEW {
		for i, sizes := 0, addBuffer[O](d, alloc, d.rows); i < d.rows; i++ {
			sizes[i] = O(offsets[i+1] - offsets[i])
		}
	}
	return checkOffset[O](d.t, int(offsets[d.rows]))
}

// Constant is [TryConstant] for callers that know the size of the result. It panics where that fails.
func Constant(alloc memory.Allocator, t arrow.DataType, value any, n int) arrow.Array {
	return must(TryConstant(alloc, t, value, n))
}

// TryConstant returns n rows of one value, as [FromValues] takes it, or [ErrTooLarge].
// Nil gives nulls, for any type.
func TryConstant(alloc memory.Allocator, t arrow.DataType, value any, n int) (arrow.Array, error) {
	if value == nil || n == 0 {
		return toArray(nulls(alloc, t, n))
	}
	d, layout := newDataBuilder(t, n), storage(t)
	switch id := layout.ID(); {
	case id == arrow.STRING || id == arrow.BINARY:
		text := value.(string)
		err := checkOffset[int32](t, n*len(text))
		if err == nil {
			offsets := addBuffer[int32](d, alloc, n+1)
			for i := range offsets {
				offsets[i] = int32(i * len(text))
			}
			repeat(addBuffer[byte](d, alloc, n*len(text)), asBytes(text))
		}
		return toArray(d.finish(err))
	case Width(layout) > 0 && id != arrow.DICTIONARY:
		repeat(addBuffer[byte](d, alloc, n*Width(layout)), appendFlat(nil, layout, value))
		return toArray(d.finish(nil))
	}
	one, rows := FromValues(alloc, t, []any{value}), mem.Get[uint32](n)
	defer one.Release()
	defer mem.Put(rows)
	clear(rows)
	return TryTake(alloc, one, rows)
}

func repeat(dst, pattern []byte) {
	for done := copy(dst, pattern); done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
