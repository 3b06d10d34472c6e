package column

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// Take returns the given rows of arr. It is for callers that repeat no row, or know the size of
// the result: where [TryTake] fails, it panics.
func Take(alloc memory.Allocator, arr arrow.Array, rows []uint32) arrow.Array {
	return must(TryTake(alloc, arr, rows))
}

// TryTake returns the given rows of arr, or [ErrTooLarge] if repeats overflow its offsets.
func TryTake(alloc memory.Allocator, arr arrow.Array, rows []uint32) (arrow.Array, error) {
	return toArray(take(alloc, arr.Data(), rows, Validity(arr.Data()), Bits{}))
}

// Mask returns a copy of arr that is null wherever valid is clear.
func Mask(alloc memory.Allocator, arr arrow.Array, valid Bits) (arrow.Array, error) {
	return toArray(copySpans(alloc, arr.DataType(), []arrow.ArrayData{arr.Data()}, validSpans(valid, 0, arr.Len())))
}

// validSpans takes so many rows of one source from start on, with a null wherever valid is clear.
func validSpans(valid Bits, start, rows int) (spans []span) {
	for row := range rows {
		spans = appendSpan(spans, span{int(valid.Bit(row)) + noSource, start + row, 1})
	}
	return spans
}

// TakeBatch is [Take] for each column.
func TakeBatch(alloc memory.Allocator, batch arrow.RecordBatch, rows []uint32) arrow.RecordBatch {
	return must(MapColumns(batch.Schema(), len(rows), func(i int) (arrow.Array, error) {
		return TryTake(alloc, batch.Column(i), rows)
	}))
}

// FilterBatch returns the rows whose bits are set. It ignores bits past the last row.
func FilterBatch(alloc memory.Allocator, batch arrow.RecordBatch, keep []uint64) arrow.RecordBatch {
	rows := positions(keep, int(batch.NumRows()))
	defer mem.Put(rows)
	if len(rows) == int(batch.NumRows()) {
		batch.Retain()
		return batch
	}
	return TakeBatch(alloc, batch, rows)
}

func positions(keep []uint64, n int) []uint32 {
	keep = keep[:kernel.Words(n)]
	rows := kernel.Positions(mem.Get[uint32](kernel.Count(keep)+8), keep)
	for len(rows) > 0 && int(rows[len(rows)-1]) >= n {
		rows = rows[:len(rows)-1]
	}
	return rows
}

// Concat copies one or more arrays of one type into one. If only some are dictionary-encoded,
// the result is plain.
func Concat(alloc memory.Allocator, arrs []arrow.Array) (arrow.Array, error) {
	t := arrs[0].DataType()
	mixed := false
	for _, arr := range arrs {
		mixed = mixed || !SameType(t, arr.DataType())
	}
	if mixed {
		t = Decoded(t)
	}
	sources, spans := make([]arrow.ArrayData, len(arrs)), make([]span, 0, len(arrs))
	for i, arr := range arrs {
		if mixed {
			var err error
			if arr, err = TryDecode(alloc, arr); err != nil {
				return nil, err
			}
			defer arr.Release()
			if !SameType(t, arr.DataType()) {
				return nil, fmt.Errorf("cannot put %s and %s in one column", cell.TypeName(t), cell.TypeName(arr.DataType()))
			}
		}
		sources[i], spans = arr.Data(), appendSpan(spans, span{i, 0, arr.Len()})
	}
	return toArray(copySpans(alloc, t, sources, spans))
}

// ConcatBatches is [Concat] for each column.
func ConcatBatches(alloc memory.Allocator, batches []arrow.RecordBatch) (arrow.RecordBatch, error) {
	rows := 0
	for _, batch := range batches {
		rows += int(batch.NumRows())
	}
	arrs := make([]arrow.Array, len(batches))
	return MapColumns(batches[0].Schema(), rows, func(i int) (arrow.Array, error) {
		for b, batch := range batches {
			arrs[b] = batch.Column(i)
		}
		return Concat(alloc, arrs)
	})
}

// take returns rows of data, which is valid where valid says. The result is also null where
// wanted, which has a bit for each of rows, is clear; such a row must still exist.
func take(alloc memory.Allocator, data arrow.ArrayData, rows []uint32, valid, wanted Bits) (arrow.ArrayData, error) {
	d := newDataBuilder(data.DataType(), len(rows))
	var err error
	switch t := storage(d.t); {
	case len(rows) == 0:
		return takeSpans(alloc, data, rows, wanted)
	case t.ID() == arrow.BOOL:
		takeBits(d.addBitmap(alloc), Booleans(data), rows)
	case t.ID() == arrow.STRING || t.ID() == arrow.BINARY:
		err = takeText[int32](d, alloc, data, rows)
	case t.ID() == arrow.LARGE_STRING || t.ID() == arrow.LARGE_BINARY:
		err = takeText[int64](d, alloc, data, rows)
	case Width(t) == 1:
		takeFixed[uint8](d, alloc, data, rows)
	case Width(t) == 2:
		takeFixed[uint16](d, alloc, data, rows)
	case Width(t) == 4:
		takeFixed[uint32](d, alloc, data, rows)
	case Width(t) == 8:
		takeFixed[uint64](d, alloc, data, rows)
	case Width(t) == 16:
		takeFixed[[16]byte](d, alloc, data, rows)
	default:
		return takeSpans(alloc, data, rows, wanted)
	}
	d.dictionary = dictionaryOf(data)
	if d.dictionary != nil {
		d.dictionary.Retain()
	}
	if !valid.Full() || !wanted.Full() {
		d.setValidity(alloc, func(words []uint64) {
			takeBits(words, valid, rows)
			for i := 0; !wanted.Full() && i < len(rows); i++ {
				words[i/64] &^= (wanted.Bit(i) ^ 1) << (i % 64)
			}
		})
	}
	return d.finish(err)
}

func takeSpans(alloc memory.Allocator, data arrow.ArrayData, rows []uint32, wanted Bits) (arrow.ArrayData, error) {
	pooled := mem.Get[span](len(rows))
	defer mem.Put(pooled)
	spans := pooled[:0]
	for i, row := range rows {
		s := span{0, int(row), 1}
		if !wanted.Has(i) {
			s.source = noSource
		}
		spans = appendSpan(spans, s)
	}
	return copySpans(alloc, data.DataType(), []arrow.ArrayData{data}, spans)
}

func takeBits(dst []uint64, src Bits, rows []uint32) {
	for w := range dst {
		var word uint64
		for i, row := range rows[w*64 : min(w*64+64, len(rows))] {
			word |= src.Bit(int(row)) << (i & 63)
		}
		dst[w] = word
	}
}

func takeFixed[T any](d *dataBuilder, alloc memory.Allocator, data arrow.ArrayData, rows []uint32) {
	dst, src := addBuffer[T](d, alloc, len(rows))[:len(rows)], valuesOf[T](data)
	for i, row := range rows {
		dst[i] = src[row]
	}
}

func takeText[O offset](d *dataBuilder, alloc memory.Allocator, data arrow.ArrayData, rows []uint32) error {
	from, content := Offsets[O](data)
	offsets := addBuffer[O](d, alloc, len(rows)+1)
	offsets[0] = 0
	ends, total := offsets[1:][:len(rows)], 0
	for i, row := range rows {
		total += int(from[row+1] - from[row])
		ends[i] = O(total)
	}
	if err := checkOffset[O](d.t, total); err != nil {
		return err
	}
	dst, at := addBuffer[byte](d, alloc, total), 0
	for i, row := range rows {
		copyText(dst, at, content, int(from[row]), int(ends[i])-at)
		at = int(ends[i])
	}
	return nil
}
