package stage

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// Text that comes as codes into a small dictionary stays so: codes are less to copy and to hold, and
// the encoder need not hash them. Each piece keeps the dictionary alive, and spills it.
const (
	mostEntryBytes      = 128
	mostDictionaryBytes = 16 << 10
)

func staysCoded(arr arrow.Array) bool {
	coded, ok := arr.(*array.Dictionary)
	if !ok || arr.NullN() == arr.Len() {
		return false
	}
	entries := coded.Dictionary()
	id := entries.DataType().ID()
	return (id == arrow.STRING || id == arrow.BINARY) && column.ArrayBytes(entries) <= mostDictionaryBytes && column.WidestRow(entries) <= mostEntryBytes
}

// concat makes one batch. A column stays coded only if it has one dictionary, and if each of so many pieces outweighs that.
func concat(alloc memory.Allocator, batches []arrow.RecordBatch, pieces int) (arrow.RecordBatch, error) {
	var rows int
	for _, batch := range batches {
		rows += int(batch.NumRows())
	}
	return column.MapColumns(batches[0].Schema(), rows, func(i int) (_ arrow.Array, err error) {
		first, isCoded := batches[0].Column(i).(*array.Dictionary)
		isCoded = isCoded && column.ArrayBytes(first.Dictionary()) <= int64(4*rows/pieces) && !slices.ContainsFunc(batches, func(b arrow.RecordBatch) bool {
			return b.Column(i).Data().Dictionary() != first.Data().Dictionary()
		})
		arrs := make([]arrow.Array, len(batches))
		for b, batch := range batches {
			arrs[b] = batch.Column(i)
			if isCoded {
				continue
			}
			if arrs[b], err = column.TryDecode(alloc, arrs[b]); err != nil {
				return nil, err
			}
			defer arrs[b].Release()
		}
		if len(arrs) == 1 {
			arrs[0].Retain()
			return arrs[0], nil
		}
		return column.Concat(alloc, arrs)
	})
}

// routeCodes is route for a key with few entries. It looks at the text of one row for each entry and parent.
func (l *level) routeCodes(numbers []uint32, parents []string, key *array.Dictionary) error {
	entries := uint32(key.Dictionary().Len())
	codes, places := mem.Get[uint32](len(numbers)), make([]uint32, len(parents)*int(entries))
	defer mem.Put(codes)
	column.Codes(codes, key.Data())
	var firsts, found []uint32
	for row, parent := range numbers {
		place := &places[parent*entries+codes[row]]
		if *place == 0 {
			firsts, found = append(firsts, uint32(row)), append(found, parent)
			*place = uint32(len(firsts))
		}
		codes[row] = *place - 1
	}
	sample := column.Take(mem.Recycler, key, firsts)
	defer sample.Release()
	if err := l.routeValues(found, parents, sample); err != nil {
		return err
	}
	kernel.Gather(numbers, found, codes)
	return nil
}
