package decode

import (
	"encoding/binary"
	"unsafe"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

type plainFixed struct {
	page  []byte
	width int
}

func (d *plainFixed) Read(n int, _ *Scratch) (Block, error) {
	if n*d.width > len(d.page) {
		return Block{}, errShort
	}
	values := d.page[:n*d.width]
	d.page = d.page[len(values):]
	return Block{Data: values}, nil
}

// plainBytes reads byte arrays that each follow their length.
type plainBytes struct {
	page []byte
	pos  int
}

func (d *plainBytes) Read(n int, scratch *Scratch) (Block, error) {
	page, pos := d.page, d.pos
	if n > (len(page)-pos)/4 {
		return Block{}, errShort
	}
	spans := scratch.spanList(n)
	i, size := evenSpans(spans, page, pos)
	pos += size
	for ; i < n; i++ {
		if pos+4 > len(page) {
			return Block{}, errShort
		}
		length := binary.LittleEndian.Uint32(page[pos : pos+4])
		spans[i] = kernel.Span{Start: uint32(pos + 4), Len: length}
		pos += 4 + int(length)
	}
	if pos > len(page) {
		return Block{}, errShort
	}
	d.pos = pos
	return Block{Data: page, Spans: spans}, nil
}

// evenSpans finds the first values for as long as all have one length, so that none need wait for
// the one before. It returns their number and their bytes.
func evenSpans(spans []kernel.Span, page []byte, pos int) (n, size int) {
	if len(spans) < 4 {
		return 0, 0
	}
	length := binary.LittleEndian.Uint32(page[pos:])
	stride := 4 + int(length)
	spans = spans[:min(len(spans), (len(page)-pos)/stride)]
	base := unsafe.Pointer(unsafe.SliceData(page))
	lengthAt := func(p unsafe.Pointer) uint32 { return *(*uint32)(p) }
	span, step := uint64(pos+4)|uint64(length)<<32, uint64(stride) // as one word, it takes one store
	for ; n+4 <= len(spans); n, pos, span = n+4, pos+4*stride, span+4*step {
		at := unsafe.Add(base, pos)
		if lengthAt(at) != length || lengthAt(unsafe.Add(at, stride)) != length ||
			lengthAt(unsafe.Add(at, 2*stride)) != length || lengthAt(unsafe.Add(at, 3*stride)) != length {
			break
		}
		four := (*[4]uint64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(spans)), 8*n))
		four[0], four[1], four[2], four[3] = span, span+step, span+2*step, span+3*step
	}
	return n, n * stride
}

type booleans struct{ bits Hybrid }

func (d *booleans) Read(n int, scratch *Scratch) (Block, error) {
	values := scratch.bytes(n)
	var word [1]uint64
	for rest := values; len(rest) > 0; {
		step := min(len(rest), 64)
		if _, err := d.bits.ReadBits(word[:], step); err != nil {
			return Block{}, err
		}
		for i := range rest[:step] {
			rest[i] = byte(word[0] >> (i & 63) & 1)
		}
		rest = rest[step:]
	}
	return Block{Data: values}, nil
}

// streams reads values whose first bytes are stored together, then their second bytes, and so on.
type streams struct {
	page              []byte
	width, count, pos int
}

func newStreams(page []byte, width int) (Decoder, error) {
	if len(page)%width != 0 {
		return nil, meta.Corruptf("a page of %d bytes cannot hold %d equal streams", len(page), width)
	}
	return &streams{page: page, width: width, count: len(page) / width}, nil
}

func (d *streams) Read(n int, scratch *Scratch) (Block, error) {
	if n > d.count-d.pos {
		return Block{}, errShort
	}
	values := scratch.bytes(n * d.width)
	stream := func(k int) []byte { return d.page[k*d.count+d.pos:][:n] }
	k := 0
	for ; k+4 <= d.width; k += 4 {
		a, b, c, e := stream(k), stream(k+1), stream(k+2), stream(k+3)
		for i, at := 0, k; i < n; i, at = i+1, at+d.width {
			word := uint32(a[i]) | uint32(b[i])<<8 | uint32(c[i])<<16 | uint32(e[i])<<24
			binary.LittleEndian.PutUint32(values[at:at+4], word)
		}
	}
	for ; k < d.width; k++ {
		for i, b := range stream(k) {
			values[i*d.width+k] = b
		}
	}
	d.pos += n
	return Block{Data: values}, nil
}
