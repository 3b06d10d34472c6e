package rowkey

import (
	"encoding/binary"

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
