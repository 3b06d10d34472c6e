package chunk

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/decode"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// maxTextBytes is what 32-bit offsets can address.
const maxTextBytes = math.MaxInt32 - 2*kernel.Slack

// A builder collects a leaf's values without their nulls, and makes room for those at the end.
type builder struct {
	layout
	storage arrow.DataType
	alloc   memory.Allocator
	group   *Group // nil for a dictionary's entries
	codes   bool   // keep codes for as long as only codes arrive

	expected int            // values that the next array is likely to have
	n        int            // values so far
	values   *memory.Buffer // fixed-width values, or offsets into text, or codes into dict
	dict     *dictionary
	text     *memory.Buffer
	used     int // bytes of text

	picked []uint32
	stage  []byte
}

func (g *Group) newBuilder(leaf *schema.Leaf, alloc memory.Allocator) builder {
	return builder{layout: layoutOf(leaf), storage: leaf.Storage, alloc: alloc, group: g}
}

func (b *builder) release() {
	b.reset()
	mem.Put(b.picked)
	mem.Put(b.stage)
	b.picked, b.stage = nil, nil
}

func (b *builder) reset() {
	for _, buf := range [...]*memory.Buffer{b.values, b.text} {
		if buf != nil {
			buf.Release()
		}
	}
	b.n, b.used, b.values, b.text, b.dict = 0, 0, nil, nil, nil
}

func (b *builder) bytes() int { return b.n*max(b.width, 4) + b.used }

// reserve returns at least need bytes of a buffer, which keeps its content.
func (b *builder) reserve(buf **memory.Buffer, need, likely int) []byte {
	if *buf == nil {
		*buf = memory.NewResizableBuffer(b.alloc)
	}
	have := (*buf).Cap()
	if need > have || have == 0 {
		(*buf).Reserve(max(need, likely, have+have/2, 1))
	}
	return (*buf).Buf()
}

func (b *builder) inAdvance(bytes int) int {
	if b.group == nil {
		return min(bytes, mostPieceBytes)
	}
	return min(bytes, b.group.pieceBytes())
}

// slots returns room for the values from the nth up to the given one.
func (b *builder) slots(from, to, width int) []byte {
	likely := b.inAdvance((b.expected + 1) * width)
	return b.reserve(&b.values, to*width, likely)[from*width : to*width]
}

// append adds the block's values at picks, or all of them if picks is nil.
func (b *builder) append(src *block, picks []uint32) (err error) {
	n := src.n
	if picks != nil {
		n = len(picks)
	}
	if n == 0 {
		return nil
	}
	if src.dict != nil && b.codes && (b.n == 0 || b.dict != nil) {
		gather(b.slots(b.n, b.n+n, 4), arrow.GetBytes(src.codes), 4, picks)
		b.dict, b.n = src.dict, b.n+n
		return nil
	}
	if b.dict != nil {
		if err := b.resolveCodes(); err != nil {
			return err
		}
	}
	if src.dict != nil && picks != nil && b.width > 0 && lookUp(b.slots(b.n, b.n+n, b.width), src.dict.Data, b.width, src.codes, picks) {
		b.n += n
		return nil
	}
	from := src.Block
	if src.dict != nil {
		from, picks = src.dict.Block, b.pickCodes(src.codes, picks)
	}
	switch {
	case b.width == 0:
		err = b.appendText(from, picks, n)
	case b.convert == nil || src.dict != nil:
		gather(b.slots(b.n, b.n+n, b.width), from.Data, b.width, picks)
	default:
		err = b.convert(b.slots(b.n, b.n+n, b.width), b.pickStored(from, picks))
	}
	b.n += n
	return err
}

func (b *builder) pickCodes(codes, picks []uint32) []uint32 {
	if picks == nil {
		return codes
	}
	b.picked = codeBuffer(b.picked, len(picks))
	kernel.Gather(b.picked, codes, picks)
	return b.picked
}

// pickStored sets the picked values side by side, so that only those are converted.
func (b *builder) pickStored(from decode.Block, picks []uint32) decode.Block {
	switch {
	case picks == nil:
		return from
	case b.stored == 0:
		b.stage = mem.Reuse(b.stage, 8*len(picks))
		kernel.Gather(column.Cast[kernel.Span](b.stage), from.Spans, picks)
		return decode.Block{Data: from.Data, Spans: column.Cast[kernel.Span](b.stage)}
	}
	b.stage = mem.Reuse(b.stage, b.stored*len(picks))
	gather(b.stage, from.Data, b.stored, picks)
	return decode.Block{Data: b.stage}
}

// resolveCodes replaces the codes so far by their values, as the writer has given up its dictionary.
func (b *builder) resolveCodes() error {
	codes := b.values
	defer codes.Release()
	held := block{n: b.n, dict: b.dict, codes: column.Cast[uint32](codes.Buf())[:b.n]}
	b.n, b.values, b.dict, b.codes = 0, nil, nil, false
	return b.append(&held, nil)
}

func (b *builder) appendText(from decode.Block, picks []uint32, n int) error {
	ends, spans := column.Cast[int32](b.slots(b.n+1, b.n+1+n, 4)), from.Spans
	for {
		if b.text != nil {
			text := b.text.Buf()
			done, used := kernel.CopySpans(text[:min(len(text), maxTextBytes)], b.used, ends, from.Data, spans, picks)
			ends, b.used = ends[done:], used
			if len(ends) == 0 {
				return nil
			}
			if picks != nil {
				picks = picks[done:]
			} else {
				spans = spans[done:]
			}
		}
		need := b.used + textBytes(spans, picks, len(ends))
		if need > maxTextBytes {
			return meta.Limitf("one row's text is over 2 GiB")
		}
		likely := b.inAdvance(need * b.expected / (b.n + n))
		b.reserve(&b.text, need+kernel.Slack, likely+likely/16+kernel.Slack)
	}
}

func textBytes(spans []kernel.Span, picks []uint32, n int) (total int) {
	if picks == nil {
		for _, span := range spans[:n] {
			total += int(span.Len)
		}
	}
	for _, pick := range picks {
		total += int(spans[pick].Len)
	}
	return total
}

// finish returns an array of n slots that has the values where valid is set, or everywhere if
// it is nil. Its type is want, unless the caller is content with codes.
func (b *builder) finish(valid []uint64, n int, want arrow.DataType, nullable bool) (arrow.Array, error) {
	data, err := b.finishEither(valid, n)
	if err != nil {
		return nil, err
	}
	defer data.Release()
	if !nullable && data.NullN() > 0 {
		// The slots are empty only because a parent is null.
		buffers := append([]*memory.Buffer{nil}, data.Buffers()[1:]...)
		whole := array.NewData(data.DataType(), n, buffers, nil, 0, 0)
		if data.DataType().ID() == arrow.DICTIONARY {
			whole.SetDictionary(data.Dictionary())
		}
		data = whole
		defer data.Release()
	}
	id := want.ID()
	if (id == arrow.LARGE_STRING || id == arrow.LARGE_BINARY) && data.DataType() == b.storage {
		return b.withLargeOffsets(data, want), nil
	}
	arr := array.MakeFromData(data)
	isCodes := data.DataType().ID() == arrow.DICTIONARY
	if want == b.storage || isCodes && want.ID() != arrow.DICTIONARY {
		return arr, nil
	}
	defer arr.Release()
	return column.Convert(b.alloc, arr, want)
}

// withLargeOffsets converts text without copying it. Polars stores all its text as large.
func (b *builder) withLargeOffsets(data arrow.ArrayData, want arrow.DataType) arrow.Array {
	small := data.Buffers()
	buffer, offsets := column.NewBuffer[int64](b.alloc, data.Len()+1)
	defer buffer.Release()
	for i, offset := range column.Cast[int32](small[1].Bytes())[:len(offsets)] {
		offsets[i] = int64(offset)
	}
	large := array.NewData(want, data.Len(), []*memory.Buffer{small[0], buffer, small[2]}, nil, data.NullN(), 0)
	defer large.Release()
	return array.MakeFromData(large)
}

func (b *builder) finishEither(valid []uint64, n int) (arrow.ArrayData, error) {
	if b.dict == nil {
		return b.finishStorage(valid, n), nil
	}
	defer b.reset()
	entries, err := b.dict.asArray(b.layout, b.storage, b.alloc)
	if err != nil {
		return nil, err
	}
	spread(b.slots(0, n, 4), 4, valid, b.n)
	b.values.ResizeNoShrink(4 * n)
	nulls := newBitmap(b.alloc, valid, n, n-b.n)
	defer releaseBuffer(nulls)
	t := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: b.storage}
	return array.NewDataWithDictionary(t, n, []*memory.Buffer{nulls, b.values}, n-b.n, 0, entries.(*array.Data)), nil
}

func (b *builder) finishStorage(valid []uint64, n int) arrow.ArrayData {
	defer b.reset()
	if b.storage.ID() == arrow.NULL {
		return array.NewData(b.storage, n, []*memory.Buffer{nil}, nil, n, 0)
	}
	nulls := newBitmap(b.alloc, valid, n, n-b.n)
	defer releaseBuffer(nulls)
	if b.width == 0 {
		spreadOffsets(column.Cast[int32](b.slots(0, n+1, 4)), valid, b.n)
		b.reserve(&b.text, 0, 0)
		b.values.ResizeNoShrink(4 * (n + 1))
		b.text.ResizeNoShrink(b.used)
		return array.NewData(b.storage, n, []*memory.Buffer{nulls, b.values, b.text}, nil, n-b.n, 0)
	}
	values := b.slots(0, n, b.width)
	spread(values, b.width, valid, b.n)
	if b.storage.ID() == arrow.BOOL {
		values = packBooleans(values)
	}
	b.values.ResizeNoShrink(len(values))
	return array.NewData(b.storage, n, []*memory.Buffer{nulls, b.values}, nil, n-b.n, 0)
}

// newBitmap returns valid as Arrow's buffer, which is nil if there are no nulls.
func newBitmap(alloc memory.Allocator, valid []uint64, n, nulls int) *memory.Buffer {
	if nulls == 0 {
		return nil
	}
	buf := memory.NewResizableBuffer(alloc)
	buf.Resize((n + 7) / 8)
	copy(buf.Bytes(), bytesOf(valid))
	return buf
}

func releaseBuffer(buf *memory.Buffer) {
	if buf != nil {
		buf.Release()
	}
}
