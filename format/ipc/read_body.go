package ipc

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/schema/ipcmeta"
)

// A body reads the arrays of one message.
type body struct {
	*reader
	position
	rows    int64
	version int64
	codec   int64
	source  io.ReaderAt // the body's bytes
	size    int64
	whole   []byte // all of a small body
}

// A position is the part of a batch's header that is still to be read.
type position struct{ nodes, spans, variadic []byte }

const (
	noCodec, lz4Codec, zstdCodec = -1, 0, 1

	smallBody      = 64 << 10 // read in one call
	maxBufferBytes = math.MaxInt32
)

var errHeader = corrupt("a batch's header does not match its schema or its size")

func (r *reader) newBody(m message, header ipcmeta.Table) (*body, error) {
	b := &body{
		reader: r, rows: header.Number(ipcmeta.BatchRows, 8), version: m.version, codec: noCodec, size: m.body.End - m.body.Start,
		position: position{
			header.Packed(ipcmeta.BatchNodes, ipcmeta.SpanBytes), header.Packed(ipcmeta.BatchBuffers, ipcmeta.SpanBytes),
			header.Packed(ipcmeta.BatchVariadic, 8),
		},
	}
	if compression := header.Table(ipcmeta.BatchCompression); compression.Present() {
		b.codec = compression.Number(0, 1)
		if b.codec > zstdCodec {
			return nil, fmt.Errorf("%w: Arrow compression number %d", format.ErrUnsupported, b.codec)
		}
	}
	// Buffers that overlap could take any amount of memory.
	left := uint64(b.size)
	for spans := b.spans; len(spans) > 0; spans = spans[ipcmeta.SpanBytes:] {
		start, length := le.Uint64(spans), le.Uint64(spans[8:])
		if length > left || length > 0 && start > uint64(b.size)-length {
			return nil, errHeader
		}
		left -= length
	}
	if header.Damaged() {
		return nil, errHeader
	}
	b.source = io.NewSectionReader(r.handle, m.body.Start, b.size)
	if b.size <= smallBody {
		b.whole = mem.Get[byte](int(b.size))
		err := input.ReadAt(b.source, b.whole, 0)
		b.source = bytes.NewReader(b.whole)
		return b, err
	}
	return b, nil
}

func (b *body) release() { mem.Put(b.whole) }

// next takes n bytes off a list, or returns nil.
func next(list *[]byte, n int) []byte {
	if n < 0 || n > len(*list) {
		*list = nil
		return nil
	}
	taken := (*list)[:n]
	*list = (*list)[n:]
	return taken
}

// take returns the node and the buffers' spans of the next array, which is of a stored type.
func (b *body) take(t arrow.DataType) (node, spans []byte, ok bool) {
	count := 0
	switch t.ID() {
	case arrow.NULL, arrow.RUN_END_ENCODED:
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		more := next(&b.variadic, 8)
		if more == nil || le.Uint64(more) > uint64(len(b.spans)) {
			b.position = position{}
			return nil, nil, false
		}
		count = 2 + int(le.Uint64(more))
	case arrow.SPARSE_UNION, arrow.DENSE_UNION:
		count = len(t.Layout().Buffers)
		if b.version < ipcmeta.Version5 {
			next(&b.spans, ipcmeta.SpanBytes) // unions used to have a validity bitmap
		}
	default:
		count = len(t.Layout().Buffers)
	}
	node, spans = next(&b.nodes, ipcmeta.SpanBytes), next(&b.spans, count*ipcmeta.SpanBytes)
	return node, spans, node != nil && len(spans) == count*ipcmeta.SpanBytes
}

func (b *body) skip(t arrow.DataType) {
	t = storageOf(t)
	b.take(t)
	for _, field := range ipcmeta.FieldsOf(t) {
		b.skip(field.Type)
	}
}

// column reads the next array, which must have the message's rows.
func (b *body) column(stored, t arrow.DataType, node ipcmeta.Node) (arrow.Array, error) {
	data, err := b.data(stored, t, node)
	if err != nil {
		return nil, err
	}
	defer data.Release()
	if int64(data.Len()) != b.rows {
		return nil, corrupt("it has %d rows in a batch of %d", data.Len(), b.rows)
	}
	return array.MakeFromData(data), nil
}

// data reads and checks the next array, and gives it the type t.
func (b *body) data(stored, t arrow.DataType, node ipcmeta.Node) (arrow.ArrayData, error) {
	stored = storageOf(stored)
	counts, spans, ok := b.take(stored)
	if !ok || le.Uint64(counts) > math.MaxInt32 || le.Uint64(counts[8:]) > le.Uint64(counts) {
		return nil, errHeader
	}
	p := &parts{alloc: b.alloc, t: t, rows: int(le.Uint64(counts)), nulls: int(le.Uint64(counts[8:]))}
	defer p.release()
	if len(spans) == 0 || arrow.IsUnion(t.ID()) {
		p.buffers = append(p.buffers, nil) // where arrow-go keeps a place for a validity bitmap
	}
	for ; len(spans) > 0; spans = spans[ipcmeta.SpanBytes:] {
		var buffer *memory.Buffer
		if len(p.buffers) > 0 || p.nulls > 0 {
			var err error
			if buffer, err = b.buffer(int64(le.Uint64(spans)), int64(le.Uint64(spans[8:]))); err != nil {
				return nil, err
			}
		}
		p.buffers = append(p.buffers, buffer)
	}
	fields := ipcmeta.FieldsOf(t)
	for i, field := range ipcmeta.FieldsOf(stored) {
		child, err := b.data(field.Type, fields[i].Type, node.Children[i])
		if err != nil {
			return nil, err
		}
		p.children = append(p.children, child)
	}
	if coded, ok := stored.(*arrow.DictionaryType); ok {
		values, err := b.dictionary(coded.ValueType, t.(*arrow.DictionaryType).ValueType, node)
		if err != nil {
			return nil, err
		}
		p.dictionary = values.Data().(*array.Data)
	}
	return p.checked(stored)
}

// buffer reads a span of the body, which newBody has found to be inside it.
func (b *body) buffer(start, length int64) (*memory.Buffer, error) {
	if b.codec != noCodec && length > 0 {
		var prefix [8]byte
		if length < 8 {
			return nil, errHeader
		}
		if err := input.ReadAt(b.source, prefix[:], start); err != nil {
			return nil, err
		}
		start, length = start+8, length-8
		if size := int64(le.Uint64(prefix[:])); size != -1 { // -1 means stored as it is
			return b.decompress(start, length, size)
		}
	}
	buffer, content := column.NewBuffer[byte](b.alloc, int(length))
	if err := input.ReadAt(b.source, content, start); err != nil {
		buffer.Release()
		return nil, err
	}
	return buffer, nil
}

var zstdDecoders = sync.Pool{New: func() any {
	const maxWindow = 1 << 27
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)) // fails only for bad options
	return decoder
}}

// decompress believes the claimed size only as far as the data bears it out.
func (b *body) decompress(start, length, size int64) (*memory.Buffer, error) {
	if size < 0 || size > maxBufferBytes {
		return nil, fmt.Errorf("%w: a compressed buffer claims %d bytes", format.ErrLimit, size)
	}
	compressed := mem.Get[byte](int(length))
	defer mem.Put(compressed)
	if err := input.ReadAt(b.source, compressed, start); err != nil {
		return nil, err
	}
	var r io.Reader
	var err error
	if b.codec == lz4Codec {
		r = lz4.NewReader(bytes.NewReader(compressed))
	} else {
		decoder := zstdDecoders.Get().(*zstd.Decoder)
		defer zstdDecoders.Put(decoder)
		r, err = decoder, decoder.Reset(bytes.NewReader(compressed))
	}
	buffer := memory.NewResizableBuffer(b.alloc)
	for have := 0; err == nil && int64(have) < size; have = buffer.Len() {
		buffer.ResizeNoShrink(int(min(size, max(4*int64(have), 16*length, smallBody))))
		_, err = io.ReadFull(r, buffer.Bytes()[have:])
	}
	if err == nil && size > 0 { // reading on checks the frame's checksum
		if n, end := r.Read(make([]byte, 1)); n > 0 {
			err = fmt.Errorf("it has more than %d bytes", size)
		} else if end != io.EOF { //nolint:errorlint // a reader returns io.EOF itself
			err = end
		}
	}
	if err != nil {
		buffer.Release()
		return nil, corrupt("cannot decompress a buffer: %v", err)
	}
	return buffer, nil
}
