package column

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/mem"
)

// A row of a column in chunks has the place chunk<<ChunkShift | row.
const (
	ChunkShift = 16
	ChunkRows  = 1 << ChunkShift // the most rows in a chunk
	// Nowhere is the place of a row that is null.
	Nowhere = math.MaxUint64
)

// A Gatherer copies the rows at the given places into a new array. It is safe for concurrent use.
type Gatherer func(alloc memory.Allocator, places []uint64) (arrow.Array, error)

// NewGatherer prepares to pick rows from chunks of type t, which must outlive it.
func NewGatherer(t arrow.DataType, chunks []arrow.ArrayData) Gatherer {
	var values func(*dataBuilder, memory.Allocator, []uint64) (missing bool, err error)
	switch layout := storage(t); {
	case layout.ID() == arrow.STRING || layout.ID() == arrow.BINARY:
		values = gatherText[int32](chunks)
	case layout.ID() == arrow.LARGE_STRING || layout.ID() == arrow.LARGE_BINARY:
		values = gatherText[int64](chunks)
	case layout.ID() == arrow.BOOL:
		bits := perChunk(chunks, Booleans)
		values = func(d *dataBuilder, alloc memory.Allocator, places []uint64) (bool, error) {
			gatherBits(d.addBitmap(alloc), bits, places)
			return slices.Contains(places, Nowhere), nil
		}
	case layout.ID() == arrow.DICTIONARY:
	case Width(layout) == 1:
		values = gatherFixed[uint8](chunks)
	case Width(layout) == 2:
		values = gatherFixed[uint16](chunks)
	case Width(layout) == 4:
		values = gatherFixed[uint32](chunks)
	case Width(layout) == 8:
		values = gatherFixed[uint64](chunks)
	case Width(layout) == 16:
		values = gatherFixed[[16]byte](chunks)
	}
	if values == nil {
		return gatherSpans(t, chunks)
	}
	valid := perChunk(chunks, Validity)
	hasNulls := slices.ContainsFunc(valid, func(b Bits) bool { return !b.Full() })
	return func(alloc memory.Allocator, places []uint64) (arrow.Array, error) {
		d := newDataBuilder(t, len(places))
		missing, err := values(d, alloc, places)
		if hasNulls || missing {
			d.setValidity(alloc, func(words []uint64) { gatherBits(words, valid, places) })
		}
		return toArray(d.finish(err))
	}
}

func perChunk[T any](chunks []arrow.ArrayData, part func(arrow.ArrayData) T) []T {
	parts := make([]T, len(chunks))
	for i, chunk := range chunks {
		parts[i] = part(chunk)
	}
	return parts
}

func gatherSpans(t arrow.DataType, chunks []arrow.ArrayData) Gatherer {
	return func(alloc memory.Allocator, places []uint64) (arrow.Array, error) {
		spans := make([]span, 0, len(places))
		for _, place := range places {
			s := span{int(place >> ChunkShift), int(place % ChunkRows), 1}
			if place == Nowhere {
				s.source = noSource
			}
			spans = appendSpan(spans, s)
		}
		return toArray(copySpans(alloc, t, chunks, spans))
	}
}

func gatherBits(dst []uint64, chunks []Bits, places []uint64) {
	for w := range dst {
		var word uint64
		for i, place := range places[w*64 : min(w*64+64, len(places))] {
			if place != Nowhere {
				word |= chunks[place>>ChunkShift].Bit(int(place%ChunkRows)) << (i & 63)
			}
		}
		dst[w] = word
	}
}

func gatherFixed[T any](chunks []arrow.ArrayData) func(*dataBuilder, memory.Allocator, []uint64) (bool, error) {
	values := perChunk(chunks, valuesOf[T])
	return func(d *dataBuilder, alloc memory.Allocator, places []uint64) (bool, error) {
		return gatherValues(addBuffer[T](d, alloc, len(places)), values, places), nil
	}
}

func gatherValues[T any](dst []T, chunks [][]T, places []uint64) (missing bool) {
	dst = dst[:len(places)]
	for i, place := range places {
		if chunk := place >> ChunkShift; chunk < uint64(len(chunks)) {
			dst[i] = chunks[chunk][place%ChunkRows]
		} else {
			dst[i], missing = *new(T), true
		}
	}
	return missing
}

func gatherText[O offset](chunks []arrow.ArrayData) func(*dataBuilder, memory.Allocator, []uint64) (bool, error) {
	from := perChunk(chunks, offsetsOf[O])
	contents := perChunk(chunks, func(data arrow.ArrayData) []byte { return bytesOf(data, 2) })
	return func(d *dataBuilder, alloc memory.Allocator, places []uint64) (missing bool, err error) {
		offsets := addBuffer[O](d, alloc, len(places)+1)
		offsets[0] = 0
		starts := mem.Get[O](len(places)) // saves a second cache miss on the offsets
		defer mem.Put(starts)
		ends, total := offsets[1:][:len(places)], 0
		for i, place := range places {
			if chunk := place >> ChunkShift; chunk < uint64(len(from)) {
				pair := from[chunk][place%ChunkRows : place%ChunkRows+2]
				starts[i] = pair[0]
				total += int(pair[1] - pair[0])
			} else {
				missing = true
			}
			ends[i] = O(total)
		}
		if err := checkOffset[O](d.t, total); err != nil {
			return false, err
		}
		dst, at := addBuffer[byte](d, alloc, total), 0
		for i, place := range places {
			if end := int(ends[i]); end > at {
				copyText(dst, at, contents[place>>ChunkShift], int(starts[i]), end-at)
				at = end
			}
		}
		return missing, nil
	}
}
