package column

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// IsText reports whether the rows of t are strings of bytes: text or binary, in any plain layout.
func IsText(t arrow.DataType) bool {
	id := storage(t).ID()
	return arrow.IsBaseBinary(id) || id == arrow.STRING_VIEW || id == arrow.BINARY_VIEW || id == arrow.FIXED_SIZE_BINARY
}

// Text returns a function that gives the bytes of a row that is not null. The array must be
// [IsText], or have a [Width].
func Text(data arrow.ArrayData) func(row int) []byte {
	switch t := storage(data.DataType()); t.ID() {
	case arrow.STRING, arrow.BINARY:
		offsets, content := Offsets[int32](data)
		return func(row int) []byte { return content[offsets[row]:offsets[row+1]] }
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		offsets, content := Offsets[int64](data)
		return func(row int) []byte { return content[offsets[row]:offsets[row+1]] }
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		return func(row int) []byte { return viewAt(data, row) }
	default:
		width, content, first := Width(t), bytesOf(data, 1), data.Offset()
		return func(row int) []byte { return content[(first+row)*width:][:width] }
	}
}

// Offsets returns the parts of a text array: row i is content[offsets[i]:offsets[i+1]].
func Offsets[O int32 | int64](data arrow.ArrayData) (offsets []O, content []byte) {
	return offsetsOf[O](data), bytesOf(data, 2)
}

func viewAt(data arrow.ArrayData, row int) []byte {
	view := &valuesOf[arrow.ViewHeader](data)[row]
	if view.IsInline() {
		return view.InlineBytes()
	}
	return bytesOf(data, 2+int(view.BufferIndex()))[view.BufferOffset():][:view.Len()]
}

// addText adds the buffers of any text layout. value is called twice a row, and gives nil for a null.
func (d *dataBuilder) addText(alloc memory.Allocator, value func(row int) []byte) error {
	switch storage(d.t).ID() {
	case arrow.STRING, arrow.BINARY:
		return addOffsetText[int32](d, alloc, value)
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return addOffsetText[int64](d, alloc, value)
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		return d.addViews(alloc, value)
	}
	width := Width(d.t)
	dst := addBuffer[byte](d, alloc, d.rows*width)
	for row := range d.rows {
		slot := dst[row*width:][:width]
		clear(slot[copy(slot, value(row)):])
	}
	return nil
}

func addOffsetText[O offset](d *dataBuilder, alloc memory.Allocator, value func(row int) []byte) error {
	offsets, total := addBuffer[O](d, alloc, d.rows+1), 0
	offsets[0] = 0
	for row := range d.rows {
		total += len(value(row))
		offsets[row+1] = O(total)
	}
	if err := checkOffset[O](d.t, total); err != nil {
		return err
	}
	dst := addBuffer[byte](d, alloc, total)
	for row := range d.rows {
		copy(dst[offsets[row]:], value(row))
	}
	return nil
}

func (d *dataBuilder) addViews(alloc memory.Allocator, value func(row int) []byte) error {
	views, total := addBuffer[arrow.ViewHeader](d, alloc, d.rows), 0
	clear(views)
	for row := range views {
		views[row].SetBytes(value(row))
		if !views[row].IsInline() {
			views[row].SetIndexOffset(0, int32(total))
			total += views[row].Len()
		}
	}
	if err := checkOffset[int32](d.t, total); err != nil {
		return err
	}
	dst := addBuffer[byte](d, alloc, total)
	for row := range views {
		if !views[row].IsInline() {
			dst = dst[copy(dst, value(row)):]
		}
	}
	return nil
}

// shortText is the size of one vector move, which is much cheaper than a call of copy.
const shortText = 16

// copyText copies size bytes. It may spoil the bytes of dst that follow them.
func copyText(dst []byte, at int, src []byte, start, size int) {
	if size <= shortText && at+shortText <= len(dst) && start+shortText <= len(src) {
		*(*[shortText]byte)(unsafe.Pointer(&dst[at])) = *(*[shortText]byte)(unsafe.Pointer(&src[start]))
		return
	}
	copy(dst[at:], src[start:start+size])
}

func asBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
