package rowkey

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
)

// Cells locates the entries, as a Column shows them, of an array that is to be built.
type Cells struct {
	Data  []byte
	Start []uint32
	Len   []uint32 // for entries of no fixed width; 0 for null
	Null  []bool   // may be empty, if none is
}

func (c *Cells) isNull(i int) bool { return len(c.Null) > 0 && c.Null[i] }

// Build returns the array of the cells.
func Build(alloc memory.Allocator, t arrow.DataType, cells *Cells) (arrow.Array, error) {
	data, err := buildData(alloc, t, cells)
	if err != nil {
		return nil, err
	}
	defer data.Release()
	return array.MakeFromData(data), nil
}

// Validity returns the bitmap of the rows that are not null, or nil if all, and the count of nulls.
func Validity(alloc memory.Allocator, null []bool) (*memory.Buffer, int) {
	if !slices.Contains(null, true) {
		return nil, 0
	}
	buffer, bitmap := column.NewBuffer[byte](alloc, (len(null)+7)/8)
	clear(bitmap)
	nulls := 0
	for i, isNull := range null {
		if isNull {
			nulls++
		} else {
			bitutil.SetBit(bitmap, i)
		}
	}
	return buffer, nulls
}

func buildData(alloc memory.Allocator, t arrow.DataType, cells *Cells) (_ arrow.ArrayData, err error) {
	n := len(cells.Start)
	validity, nulls := Validity(alloc, cells.Null)
	buffers := []*memory.Buffer{validity}
	var children []arrow.ArrayData
	defer func() {
		for _, buffer := range buffers {
			if buffer != nil {
				buffer.Release()
			}
		}
		for _, child := range children {
			child.Release()
		}
	}()
	storage := t
	if extension, ok := t.(arrow.ExtensionType); ok {
		storage = extension.StorageType()
	}
	var elements *Cells
	var offsets *memory.Buffer
	switch storage := storage.(type) {
	case *arrow.NullType:
		return array.NewData(t, n, []*memory.Buffer{nil}, nil, n, 0), nil
	case *arrow.DictionaryType:
		return buildVia(alloc, storage.ValueType, t, cells)
	case *arrow.RunEndEncodedType:
		return buildVia(alloc, storage.Encoded(), t, cells)
	case *arrow.StringViewType:
		return buildVia(alloc, arrow.BinaryTypes.String, t, cells)
	case *arrow.BinaryViewType:
		return buildVia(alloc, arrow.BinaryTypes.Binary, t, cells)
	case *arrow.ListViewType, *arrow.LargeListViewType:
		return buildVia(alloc, arrow.LargeListOfField(storage.(arrow.ListLikeType).ElemField()), t, cells)
	case *arrow.BooleanType:
		buffers = append(buffers, gatherBits(alloc, cells))
	case *arrow.StringType, *arrow.BinaryType:
		buffers, err = gatherBytes[int32](alloc, buffers, cells)
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		buffers, err = gatherBytes[int64](alloc, buffers, cells)
	case *arrow.StructType:
		children, err = buildStruct(alloc, storage, cells)
	case *arrow.ListType, *arrow.MapType:
		elements, offsets = splitLists[int32](alloc, cells, 0)
		buffers = append(buffers, offsets)
	case *arrow.LargeListType:
		elements, offsets = splitLists[int64](alloc, cells, 0)
		buffers = append(buffers, offsets)
	case *arrow.FixedSizeListType:
		elements, offsets = splitLists[int64](alloc, cells, int(storage.Len()))
		offsets.Release()
	case arrow.FixedWidthDataType:
		buffers = append(buffers, gatherFixed(alloc, WidthOf(storage), cells))
	default:
		err = fmt.Errorf("values of type %s cannot be grouped", t)
	}
	if elements != nil {
		var child arrow.ArrayData
		if child, err = buildData(alloc, storage.(arrow.ListLikeType).Elem(), elements); err == nil {
			children = append(children, child)
		}
	}
	if err != nil {
		return nil, err
	}
	return array.NewData(t, n, buffers, children, nulls, 0), nil
}

func gatherBits(alloc memory.Allocator, cells *Cells) *memory.Buffer {
	buffer, bitmap := column.NewBuffer[byte](alloc, (len(cells.Start)+7)/8)
	clear(bitmap)
	for i, start := range cells.Start {
		if !cells.isNull(i) && cells.Data[start] != 0 {
			bitutil.SetBit(bitmap, i)
		}
	}
	return buffer
}

func gatherFixed(alloc memory.Allocator, width int, cells *Cells) *memory.Buffer {
	buffer, dst := column.NewBuffer[byte](alloc, len(cells.Start)*width)
	src := cells.Data
	switch {
	case width == 4 && len(cells.Null) == 0:
		for i, start := range cells.Start {
			*(*[4]byte)(dst[i*4:]) = [4]byte(src[start:])
		}
	case width == 8 && len(cells.Null) == 0:
		for i, start := range cells.Start {
			*(*[8]byte)(dst[i*8:]) = [8]byte(src[start:])
		}
	default:
		for i, start := range cells.Start {
			if to := dst[i*width:][:width]; cells.isNull(i) {
				clear(to)
			} else {
				copy(to, src[start:])
			}
		}
	}
	return buffer
}

func gatherBytes[O int32 | int64](alloc memory.Allocator, buffers []*memory.Buffer, cells *Cells) ([]*memory.Buffer, error) {
	total := 0
	for _, size := range cells.Len {
		total += int(size)
	}
	if total > math.MaxInt32 {
		return buffers, errTooWide
	}
	offsetBuffer, offsets := column.NewBuffer[O](alloc, len(cells.Start)+1)
	dataBuffer, dst := column.NewBuffer[byte](alloc, total)
	src, at := cells.Data, 0
	for i, start := range cells.Start {
		offsets[i] = O(at)
		size := int(cells.Len[i])
		if size <= shortText && at+shortText <= len(dst) && int(start)+shortText <= len(src) {
			copyShort(&dst[at], &src[start])
		} else {
			copy(dst[at:at+size], src[start:])
		}
		at += size
	}
	offsets[len(cells.Start)] = O(at)
	return append(buffers, offsetBuffer, dataBuffer), nil
}

// buildVia builds the cells as a plainer type, and converts them to t.
func buildVia(alloc memory.Allocator, plain, t arrow.DataType, cells *Cells) (arrow.ArrayData, error) {
	values, err := Build(alloc, plain, cells)
	if err != nil {
		return nil, err
	}
	defer values.Release()
	converted, err := column.Convert(alloc, values, t)
	if err != nil {
		return nil, err
	}
	defer converted.Release()
	converted.Data().Retain()
	return converted.Data(), nil
}
