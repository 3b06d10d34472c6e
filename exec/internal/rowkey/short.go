package rowkey

import (
	"encoding/binary"
	"unsafe"

	"github.com/dsscan/dsscan/internal/column"
)

// textMasks keeps, of two words that start one byte before a text of that length, only the text.
var textMasks = func() (masks [shortText][2]uint64) {
	for size := range masks {
		for i := 1; i <= size; i++ {
			masks[size][i/8] |= 0xFF << (i % 8 * 8)
		}
	}
	return masks
}()

// encodeShortTexts is Encode in one pass, for one column of text whose keys have at most two words.
// It reports whether the column is such.
func (e *Encoder) encodeShortTexts(c *Column, n int) bool {
	if c.Width != 0 || c.Nullable {
		return false
	}
	k := &e.keys
	k.Words, k.Spans, k.Hashes = Sized(k.Words, 2*n), Sized(k.Spans, n), Sized(k.Hashes, n)
	keys, spans, hashes := column.Cast[[2]uint64](k.Words)[:n], k.Spans[:n], k.Hashes[:n]
	data, offsets := c.Data, c.Offsets
	var last [shortText]byte
	for i, j := range c.Index[:n] {
		start := int(offsets[j])
		size := uint(int(offsets[j+1]) - start)
		if size >= shortText {
			return false
		}
		text := &last
		if start+shortText <= len(data) {
			text = (*[shortText]byte)(data[start : start+shortText])
		} else {
			copy(last[:], data[start:])
		}
		first := binary.LittleEndian.Uint64(text[:])<<8&textMasks[size][0] | uint64(size)
		second := binary.LittleEndian.Uint64(text[7:]) & textMasks[size][1]
		keys[i], spans[i] = [2]uint64{first, second}, Span{uint32(2 * i), uint32(1 + size/8)}
		hashes[i] = Mix(first ^ fold(0, second)&-uint64(size/8))
	}
	return true
}

// encodeNumbers is Encode for columns of numbers with no null, whose keys all have one length.
// It reports whether the columns are such.
func (e *Encoder) encodeNumbers(columns []Column, n int) bool {
	for i, f := range e.Format.fields {
		if f.width == 0 || 8%f.width != 0 || columns[i].Nullable {
			return false
		}
	}
	size := (e.Format.fixedBytes + 7) / 8
	if size == 0 || n == 0 {
		return false
	}
	words := Sized(e.keys.Words, n*size)
	if e.Format.fixedBytes%8 != 0 {
		clear(words)
	}
	for i, f := range e.Format.fields {
		first := unsafe.Add(unsafe.Pointer(&words[0]), f.offset)
		switch c := &columns[i]; f.width {
		case 1:
			putEvenly[uint8](first, 8*size, c, n, false)
		case 2:
			putEvenly[uint16](first, 8*size, c, n, f.float)
		case 4:
			putEvenly[uint32](first, 8*size, c, n, f.float)
		default:
			putEvenly[uint64](first, 8*size, c, n, f.float)
		}
	}
	e.keys.Unpack(words, size)
	return true
}

func putEvenly[T uint8 | uint16 | uint32 | uint64](first unsafe.Pointer, stride int, c *Column, n int, float bool) {
	values := column.Cast[T](c.Data)
	if float {
		for i, j := range c.Index[:n] {
			*(*T)(unsafe.Add(first, i*stride)) = T(canonicalFloat(uint64(values[j]), int(unsafe.Sizeof(values[j]))))
		}
		return
	}
	for i, j := range c.Index[:n] {
		*(*T)(unsafe.Add(first, i*stride)) = values[j]
	}
}
