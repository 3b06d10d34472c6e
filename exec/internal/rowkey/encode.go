package rowkey

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
)

// A Format is the layout of the keys of some columns:
//
//	| fixed-width values | length, bytes | length, bytes | zeros to a whole word | null mask |
//
// A null is stored as zeros or as no bytes. The mask is left out when no value is null.
type Format struct {
	types      []arrow.DataType
	fields     []field
	fixedBytes int
	texts      int
	maskWords  int
}

type field struct {
	width, offset int
	float         bool
}

const (
	shortText = 16   // text up to this long is copied in one move
	longText  = 0xFF // in place of a length: a 32-bit length follows
)

// NewFormat returns the format of keys of the given types.
func NewFormat(types []arrow.DataType) *Format {
	f := &Format{maskWords: (len(types) + 63) / 64}
	for _, t := range types {
		t = column.Decoded(t)
		width := WidthOf(t)
		f.types = append(f.types, t)
		f.fields = append(f.fields, field{width, f.fixedBytes, arrow.IsFloating(t.ID())})
		f.fixedBytes += width
		if width == 0 {
			f.texts++
		}
	}
	return f
}

// A Span is a key's place in a slice of words.
type Span struct{ Start, Len uint32 }

// Keys is a batch of keys.
type Keys struct {
	Words  []uint64
	Spans  []Span
	Hashes []uint64
}

// Key returns the words of key i.
func (k *Keys) Key(i int) []uint64 { return k.Words[k.Spans[i].Start:][:k.Spans[i].Len] }

// SameLength reports whether the keys all have one length.
func (k *Keys) SameLength() bool {
	for _, span := range k.Spans {
		if span.Len != k.Spans[0].Len {
			return false
		}
	}
	return true
}

// Packed returns the keys end to end, given that they all have that many words and lie in their order.
// It copies them to scratch if there are gaps.
func (k *Keys) Packed(scratch *[]uint64, size int) []uint64 {
	n, first := len(k.Spans), k.Spans[0].Start
	if size == 0 || int(k.Spans[n-1].Start-first) == (n-1)*size {
		return k.Words[first:][:n*size]
	}
	*scratch = Sized(*scratch, n*size)
	for word := range size {
		dst, src := (*scratch)[word:], k.Words[word:]
		for i, span := range k.Spans {
			dst[i*size] = src[span.Start]
		}
	}
	return *scratch
}

// Unpack makes these the keys of that many words that lie end to end, and hashes them.
func (k *Keys) Unpack(words []uint64, size int) {
	n := len(words) / size
	k.Words, k.Spans, k.Hashes = words, Sized(k.Spans, n), Sized(k.Hashes, n)
	spans, hashes := k.Spans[:n], k.Hashes[:n]
	switch size {
	case 1:
		for i, word := range words[:n] {
			spans[i], hashes[i] = Span{uint32(i), 1}, Mix(word)
		}
	case 2:
		for i, key := range column.Cast[[2]uint64](words)[:n] {
			spans[i], hashes[i] = Span{uint32(2 * i), 2}, Mix(fold(0, key[1])^key[0])
		}
	default:
		for i := range spans {
			spans[i] = Span{uint32(i * size), uint32(size)}
		}
		k.Rehash()
	}
}

// Rehash sets Hashes. No two keys that differ only in their first word get the same.
func (k *Keys) Rehash() {
	k.Hashes = Sized(k.Hashes, len(k.Spans))
	words, hashes := k.Words, k.Hashes[:len(k.Spans)]
	for i, span := range k.Spans {
		var h uint64
		switch start := int(span.Start); span.Len {
		case 0:
		case 1:
			h = words[start]
		case 2:
			h = fold(0, words[start+1]) ^ words[start]
		default:
			for _, word := range words[start+1 : start+int(span.Len)] {
				h = fold(h, word)
			}
			h ^= words[start]
		}
		hashes[i] = Mix(h)
	}
}

func fold(h, word uint64) uint64 {
	hi, lo := bits.Mul64(h^word^0x243F6A8885A308D3, 0x9E3779B97F4A7C15)
	return hi ^ lo
}

// Put copies a few words, and returns the rest of dst.
func Put(dst, words []uint64) []uint64 {
	head := dst[:len(words)]
	switch len(words) { // for so few, a call of copy costs more
	case 1:
		head[0] = words[0]
	case 2:
		head[0], head[1] = words[0], words[1]
	default:
		copy(head, words)
	}
	return dst[len(words):]
}

// Mix is a one-to-one function whose every output bit depends on all of x.
func Mix(x uint64) uint64 {
	x *= 0xD6E8FEB86659FD93
	x ^= x >> 32
	x *= 0xD6E8FEB86659FD93
	return x ^ x>>32
}

// An Encoder makes keys. They are valid until its next Encode.
type Encoder struct {
	Format *Format
	keys   Keys
	next   []uint32 // for each row, the byte that is written next
	masks  []uint64
}

// Encode returns the keys of the n rows of the columns.
func (e *Encoder) Encode(columns []Column, n int) (*Keys, error) {
	if len(columns) == 1 && e.encodeShortTexts(&columns[0], n) || e.encodeNumbers(columns, n) {
		return &e.keys, nil
	}
	return e.encodeAny(columns, n)
}

func (e *Encoder) encodeAny(columns []Column, n int) (*Keys, error) {
	if err := e.layOut(columns, n); err != nil {
		return nil, err
	}
	base := unsafe.Pointer(unsafe.SliceData(e.keys.Words))
	for i, field := range e.Format.fields {
		if field.width > 0 {
			putFixed(unsafe.Add(base, field.offset), e.keys.Spans, &columns[i], field.float)
		}
	}
	for i, field := range e.Format.fields {
		if field.width == 0 {
			putTexts(base, e.next, &columns[i])
		}
	}
	if e.Format.texts > 0 {
		for i, end := range e.next {
			*(*[8]byte)(unsafe.Add(base, end)) = [8]byte{}
			span := &e.keys.Spans[i]
			span.Len = (end+7)/8 - span.Start
		}
	}
	e.putMasks(columns, n)
	e.keys.Rehash()
	return &e.keys, nil
}

// layOut gives each row room for its key, and for what the writes spill past its end.
func (e *Encoder) layOut(columns []Column, n int) error {
	f, k := e.Format, &e.keys
	k.Spans = Sized(k.Spans, n)
	if f.texts == 0 {
		size := (f.fixedBytes + 7) / 8
		for i := range k.Spans {
			k.Spans[i] = Span{uint32(i * (size + f.maskWords)), uint32(size)}
		}
		k.Words = Sized(k.Words, n*(size+f.maskWords))
		clear(k.Words)
		return nil
	}
	e.masks = Sized(e.masks, n)
	sizes := e.masks
	clear(sizes)
	for i := range columns {
		if c := &columns[i]; c.Width == 0 {
			offsets := c.Offsets
			for row, j := range c.Index[:n] {
				if j >= 0 {
					sizes[row] += uint64(uint32(offsets[j+1] - offsets[j]))
				}
			}
		}
	}
	e.next = Sized(e.next, n)
	overhead, words := uint64(f.fixedBytes+5*f.texts+shortText+8*f.maskWords), uint64(0)
	for i, size := range sizes {
		k.Spans[i].Start, e.next[i] = uint32(words), uint32(words*8)+uint32(f.fixedBytes)
		words += (size + overhead) / 8
	}
	if words*8 > math.MaxInt32 {
		return errTooWide
	}
	k.Words = Sized(k.Words, int(words))
	return nil
}

func putFixed(base unsafe.Pointer, spans []Span, c *Column, float bool) {
	switch c.Width {
	case 1:
		putNumbers[uint8](base, spans, c, false)
	case 2:
		putNumbers[uint16](base, spans, c, float)
	case 4:
		putNumbers[uint32](base, spans, c, float)
	case 8:
		putNumbers[uint64](base, spans, c, float)
	default:
		for i, j := range c.Index[:len(spans)] {
			if dst := unsafe.Slice((*byte)(unsafe.Add(base, int(spans[i].Start)*8)), c.Width); j < 0 {
				clear(dst)
			} else {
				copy(dst, c.Entry(j))
			}
		}
	}
}

func putNumbers[T uint8 | uint16 | uint32 | uint64](base unsafe.Pointer, spans []Span, c *Column, float bool) {
	values := column.Cast[T](c.Data)
	for i, j := range c.Index[:len(spans)] {
		var value T
		if j >= 0 {
			value = values[j]
		}
		if float {
			value = T(canonicalFloat(uint64(value), int(unsafe.Sizeof(value))))
		}
		*(*T)(unsafe.Add(base, int(spans[i].Start)*8)) = value
	}
}

// canonicalFloat maps the bits of every NaN to one NaN, and of both zeros to zero.
func canonicalFloat(value uint64, width int) uint64 {
	infinity := uint64(0x7FF0_0000_0000_0000)
	switch width {
	case 2:
		infinity = 0x7C00
	case 4:
		infinity = 0x7F80_0000
	}
	switch magnitude := value &^ (1 << (8*width - 1)); {
	case magnitude == 0:
		return 0
	case magnitude > infinity:
		return infinity | infinity>>1
	}
	return value
}

func putTexts(base unsafe.Pointer, next []uint32, c *Column) {
	data, offsets := c.Data, c.Offsets
	for i, j := range c.Index[:len(next)] {
		var start, size int
		if j >= 0 {
			start, size = int(offsets[j]), int(offsets[j+1]-offsets[j])
		}
		at := unsafe.Add(base, next[i])
		if uint(size) <= shortText && start+shortText <= len(data) {
			*(*byte)(at) = byte(size)
			copyShort((*byte)(unsafe.Add(at, 1)), &data[start])
			next[i] += uint32(1 + size)
			continue
		}
		header := 1
		*(*byte)(at) = byte(min(size, longText))
		if size >= longText {
			*(*uint32)(unsafe.Add(at, 1)), header = uint32(size), 5
		}
		text := data[start : start+size]
		copy(unsafe.Slice((*byte)(unsafe.Add(at, header)), size), text)
		next[i] += uint32(header + size)
	}
}

// copyShort copies shortText bytes.
func copyShort(dst, src *byte) {
	*(*[shortText]byte)(unsafe.Pointer(dst)) = *(*[shortText]byte)(unsafe.Pointer(src))
}

func (e *Encoder) putMasks(columns []Column, n int) {
	size, masks := e.Format.maskWords, []uint64(nil)
	for i := range columns {
		if !columns[i].Nullable {
			continue
		}
		if masks == nil {
			e.masks = Sized(e.masks, n*size)
			masks = e.masks
			clear(masks)
		}
		for row, j := range columns[i].Index[:n] {
			masks[row*size+i/64] |= uint64(uint32(j)>>31) << (i % 64)
		}
	}
	for row := 0; len(masks) > 0; row, masks = row+1, masks[size:] {
		span, anyNull := &e.keys.Spans[row], uint64(0)
		for w, word := range masks[:size] {
			e.keys.Words[int(span.Start+span.Len)+w] = word
			anyNull |= word
		}
		if anyNull != 0 {
			span.Len += uint32(size)
		}
	}
}
