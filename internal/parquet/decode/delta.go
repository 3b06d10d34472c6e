package decode

import (
	"encoding/binary"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

var errDelta = meta.Corruptf("a delta-encoded page is malformed")

// deltas reads integers stored as differences. These come in blocks that share a smallest
// difference, made of miniblocks that each have their own bit width.
type deltas[T int32 | int64] struct {
	data       []byte
	miniblocks int // in a block
	size       int // values in a miniblock
	left       int // values not yet unpacked
	last       T

	least  T      // of the current block
	widths []byte // of its miniblocks to come
	packed []byte // the rest of the current miniblock,
	width  int    // its width,
	inMini int    // and its number of values

	buffer [64]T
	ready  []T // unpacked but not yet read
}

func newDeltas[T int32 | int64](page []byte) (*deltas[T], error) {
	var header [3]uint64
	for i := range header {
		v, n := binary.Uvarint(page)
		if n <= 0 || v >= 1<<31 {
			return nil, errDelta
		}
		header[i], page = v, page[n:]
	}
	block, miniblocks, count := int(header[0]), int(header[1]), int(header[2])
	first, n := binary.Varint(page)
	if n <= 0 || block == 0 || miniblocks == 0 || block%(8*miniblocks) != 0 {
		return nil, errDelta
	}
	d := &deltas[T]{data: page[n:], miniblocks: miniblocks, size: block / miniblocks, last: T(first)}
	if count > 0 {
		d.buffer[0], d.ready, d.left = d.last, d.buffer[:1], count-1
	}
	return d, nil
}

func (d *deltas[T]) nextMiniblock() error {
	if len(d.widths) == 0 {
		least, n := binary.Varint(d.data)
		if n <= 0 || d.miniblocks > len(d.data)-n {
			return errShort
		}
		d.least, d.widths, d.data = T(least), d.data[n:n+d.miniblocks], d.data[n+d.miniblocks:]
	}
	d.width, d.widths, d.inMini = int(d.widths[0]), d.widths[1:], min(d.size, d.left)
	if d.width > 64 || (d.inMini*d.width+7)/8 > len(d.data) {
		return errDelta
	}
	d.packed, d.data = d.data, d.data[min(d.size/8*d.width, len(d.data)):]
	return nil
}

func (d *deltas[T]) refill() error {
	if d.left == 0 {
		return errShort
	}
	if d.inMini == 0 {
		if err := d.nextMiniblock(); err != nil {
			return err
		}
	}
	n, last := min(d.inMini, len(d.buffer)), d.last
	d.ready = d.buffer[:n]
	if d.width <= kernel.WidestVectorCode {
		var narrow [len(d.buffer)]uint32
		kernel.Unpack(narrow[:(n+7)&^7], d.packed, d.width)
		for i, delta := range narrow[:n] {
			last += d.least + T(delta)
			d.buffer[i] = last
		}
	} else if packed, width, least := d.packed, d.width, d.least; width <= 56 && n*width/8+8 <= len(packed) {
		mask := uint64(1)<<width - 1
		for i := range n {
			bit := uint(i * width)
			last += least + T(binary.LittleEndian.Uint64(packed[bit/8:bit/8+8])>>(bit%8)&mask)
			d.buffer[i] = last
		}
	} else {
		for i := range d.ready {
			last += d.least + T(wideBits(d.packed, i*d.width, d.width))
			d.ready[i] = last
		}
	}
	d.packed, d.inMini, d.left, d.last = d.packed[n*d.width/8:], d.inMini-n, d.left-n, last
	return nil
}

// wideBits returns width bits of src, up to 64, from the given one on.
func wideBits(src []byte, bit, width int) uint64 {
	var padded [9]byte
	copy(padded[:], src[bit/8:])
	word := binary.LittleEndian.Uint64(padded[:])>>(bit%8) | uint64(padded[8])<<(64-bit%8)
	return word & (1<<width - 1)
}

func (d *deltas[T]) fill(dst []T) error {
	for len(dst) > 0 {
		if len(d.ready) == 0 {
			if err := d.refill(); err != nil {
				return err
			}
		}
		n := copy(dst, d.ready)
		dst, d.ready = dst[n:], d.ready[n:]
	}
	return nil
}

func (d *deltas[T]) Read(n int, scratch *Scratch) (Block, error) {
	values := scratch.bytes(n * int(unsafe.Sizeof(d.last)))
	return Block{Data: values}, d.fill(arrow.GetData[T](values)[:n])
}

// splitLengths splits off the delta-encoded lengths that a page starts with.
func splitLengths(page []byte) (lengths *deltas[int32], rest []byte, err error) {
	if lengths, err = newDeltas[int32](page); err != nil {
		return nil, nil, err
	}
	ahead := *lengths
	for ; ahead.left > 0; ahead.left -= ahead.inMini {
		if err := ahead.nextMiniblock(); err != nil {
			return nil, nil, err
		}
	}
	return lengths, ahead.data, nil
}

// deltaLengths reads byte arrays stored as all their lengths and then all their bytes.
type deltaLengths struct {
	lengths *deltas[int32]
	data    []byte
	pos     int
}

func newDeltaLengths(page []byte) (*deltaLengths, error) {
	lengths, data, err := splitLengths(page)
	return &deltaLengths{lengths: lengths, data: data}, err
}

func (d *deltaLengths) Read(n int, scratch *Scratch) (Block, error) {
	scratch.numbers = mem.Reuse(scratch.numbers, n)
	if err := d.lengths.fill(scratch.numbers); err != nil {
		return Block{}, err
	}
	spans := scratch.spanList(n)
	for i, length := range scratch.numbers {
		if length < 0 || int(length) > len(d.data)-d.pos {
			return Block{}, errShort
		}
		spans[i] = kernel.Span{Start: uint32(d.pos), Len: uint32(length)}
		d.pos += int(length)
	}
	return Block{Data: d.data, Spans: spans}, nil
}

// prefixed reads byte arrays stored as the length that each shares with the one before, and the rest.
type prefixed struct {
	prefixes *deltas[int32]
	suffixes *deltaLengths
	width    int
	previous []byte
}

func newPrefixed(page []byte, width int) (*prefixed, error) {
	prefixes, rest, err := splitLengths(page)
	if err != nil {
		return nil, err
	}
	suffixes, err := newDeltaLengths(rest)
	return &prefixed{prefixes: prefixes, suffixes: suffixes, width: width}, err
}

func (d *prefixed) Read(n int, scratch *Scratch) (Block, error) {
	suffixes, err := d.suffixes.Read(n, scratch)
	if err != nil {
		return Block{}, err
	}
	prefixes, spans := scratch.numbers, suffixes.Spans
	if err := d.prefixes.fill(prefixes); err != nil {
		return Block{}, err
	}
	total, length := 0, len(d.previous)
	for i, prefix := range prefixes {
		if prefix < 0 || int(prefix) > length {
			return Block{}, errDelta
		}
		length = int(prefix) + int(spans[i].Len)
		total += length
		if d.width > 0 && length != d.width {
			return Block{}, errDelta
		}
	}
	if total > meta.MaxPageBytes {
		return Block{}, meta.Limitf("a page's decompressed size is over %d bytes", meta.MaxPageBytes)
	}
	values, previous, pos := scratch.bytes(total), d.previous, 0
	for i, suffix := range spans {
		start := pos
		pos += copy(values[pos:], previous[:prefixes[i]])
		pos += copy(values[pos:], suffixes.Data[suffix.Start:][:suffix.Len])
		previous, spans[i] = values[start:pos], kernel.Span{Start: uint32(start), Len: uint32(pos - start)}
	}
	d.previous = append(d.previous[:0], previous...)
	if d.width > 0 {
		spans = nil
	}
	return Block{Data: values, Spans: spans}, nil
}
