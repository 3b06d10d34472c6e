package rowkey

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

// The content of a list or a struct is its parts, one after another.
// A part is a 32-bit header, 0 for null or else one more than its length, and then its content.
const partHeader = 4

// Supports reports whether values of a type can be viewed and built again.
func Supports(t arrow.DataType) bool {
	switch t := column.Decoded(t).(type) {
	case arrow.ExtensionType:
		return Supports(t.StorageType())
	case arrow.ListLikeType, *arrow.StructType:
		for _, field := range t.(arrow.NestedType).Fields() {
			if !Supports(field.Type) {
				return false
			}
		}
		return true
	case arrow.BinaryDataType:
		return true
	}
	return WidthOf(t) > 0
}

// appendContent appends the bytes that stand for a value that is not null.
func appendContent(dst []byte, arr arrow.Array, i int, canonical bool) (_ []byte, err error) {
	switch arr := arr.(type) {
	case array.ExtensionArray:
		return appendContent(dst, arr.Storage(), i, canonical)
	case *array.Boolean:
		if arr.Value(i) {
			return append(dst, 1), nil
		}
		return append(dst, 0), nil
	case interface{ Value(int) string }:
		return append(dst, arr.Value(i)...), nil
	case interface{ Value(int) []byte }:
		return append(dst, arr.Value(i)...), nil
	case *array.Struct:
		for f := 0; f < arr.NumField() && err == nil; f++ {
			dst, err = appendPart(dst, arr.Field(f), i, canonical)
		}
		return dst, err
	case array.ListLike:
		for j, end := arr.ValueOffsets(i); j < end && err == nil; j++ {
			dst, err = appendPart(dst, arr.ListValues(), int(j), canonical)
		}
		return dst, err
	}
	width := WidthOf(arr.DataType())
	if width == 0 {
		return nil, fmt.Errorf("values of type %s cannot be grouped or aggregated", cell.TypeName(arr.DataType()))
	}
	dst = append(dst, arr.Data().Buffers()[1].Bytes()[(arr.Data().Offset()+i)*width:][:width]...)
	if canonical && arrow.IsFloating(arr.DataType().ID()) {
		var word [8]byte
		copy(word[:], dst[len(dst)-width:])
		binary.LittleEndian.PutUint64(word[:], canonicalFloat(binary.LittleEndian.Uint64(word[:]), width))
		copy(dst[len(dst)-width:], word[:])
	}
	return dst, nil
}

func appendPart(dst []byte, arr arrow.Array, i int, canonical bool) ([]byte, error) {
	if codes, ok := arr.(*array.Dictionary); ok && arr.IsValid(i) {
		return appendPart(dst, codes.Dictionary(), codes.GetValueIndex(i), canonical)
	}
	if runs, ok := arr.(*array.RunEndEncoded); ok {
		return appendPart(dst, runs.Values(), runs.GetPhysicalIndex(i), canonical)
	}
	dst = append(dst, 0, 0, 0, 0)
	if arr.IsNull(i) || arr.DataType().ID() == arrow.NULL {
		return dst, nil
	}
	start := len(dst)
	dst, err := appendContent(dst, arr, i, canonical)
	if err == nil {
		binary.LittleEndian.PutUint32(dst[start-partHeader:], uint32(len(dst)-start+1))
	}
	return dst, err
}

// ItemBytes is what AppendItem adds to an entry's size.
const ItemBytes = partHeader

// AppendItem appends an item, which is null if it is nil, to the entry of a list.
func AppendItem(list, item []byte) []byte {
	if item == nil {
		return append(list, 0, 0, 0, 0)
	}
	return append(binary.LittleEndian.AppendUint32(list, uint32(len(item)+1)), item...)
}

// takePart adds the part at start to parts, and returns its end.
func takePart(parts *Cells, start uint32) uint32 {
	header := binary.LittleEndian.Uint32(parts.Data[start:])
	size := max(header, 1) - 1
	parts.Start = append(parts.Start, start+partHeader)
	parts.Len = append(parts.Len, size)
	parts.Null = append(parts.Null, header == 0)
	return start + partHeader + size
}

func addNull(parts *Cells) {
	parts.Start, parts.Len, parts.Null = append(parts.Start, 0), append(parts.Len, 0), append(parts.Null, true)
}

// buildStruct returns the children of a struct array.
func buildStruct(alloc memory.Allocator, t *arrow.StructType, cells *Cells) (children []arrow.ArrayData, err error) {
	next := append([]uint32(nil), cells.Start...)
	for _, field := range t.Fields() {
		parts := &Cells{Data: cells.Data}
		for i := range next {
			if cells.isNull(i) {
				addNull(parts)
			} else {
				next[i] = takePart(parts, next[i])
			}
		}
		child, err := buildData(alloc, field.Type, parts)
		if err != nil {
			return children, err
		}
		children = append(children, child)
	}
	return children, nil
}

// countParts spares a huge list the copies that growing would leave behind.
func countParts(lists *Cells) (n int) {
	for i, start := range lists.Start {
		for end := start + lists.Len[i]; start < end && !lists.isNull(i); n++ {
			start += partHeader + max(binary.LittleEndian.Uint32(lists.Data[start:]), 1) - 1
		}
	}
	return n
}

// splitLists returns the elements of lists, and the offsets of the lists.
func splitLists[O int32 | int64](alloc memory.Allocator, cells *Cells, fixedLen int) (*Cells, *memory.Buffer) {
	buffer, offsets := column.NewBuffer[O](alloc, len(cells.Start)+1)
	n := countParts(cells)
	parts := &Cells{Data: cells.Data, Start: make([]uint32, 0, n), Len: make([]uint32, 0, n), Null: make([]bool, 0, n)}
	offsets[0] = 0
	for i, start := range cells.Start {
		if cells.isNull(i) {
			for range fixedLen {
				addNull(parts)
			}
		} else {
			for end := start + cells.Len[i]; start < end; {
				start = takePart(parts, start)
			}
		}
		offsets[i+1] = O(len(parts.Start))
	}
	return parts, buffer
}
