package stage

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

// scratchPerRow is the bytes of a row's partition and of its place in their order.
const scratchPerRow = 8

// A scatterBuffer gathers batches until each partition in them has enough rows to be worth copying out.
type scatterBuffer struct {
	batches []arrow.RecordBatch
	bytes   int64
	numbers []uint32 // each row's partition
	counts  []uint32 // each partition's rows
	touched []uint32 // the partitions that have any
}

// extend returns zeros, for the caller to turn into the partitions of the next batch's rows.
func (b *scatterBuffer) extend(rows int) []uint32 {
	b.numbers = mem.Grow(b.numbers, len(b.numbers)+rows)
	added := b.numbers[len(b.numbers)-rows:]
	clear(added)
	return added
}

// add takes over the batch whose rows were just numbered.
func (b *scatterBuffer) add(batch arrow.RecordBatch, partitions int) {
	b.batches = append(b.batches, batch)
	b.bytes += footprint(batch) + scratchPerRow*batch.NumRows()
	b.counts = append(b.counts, make([]uint32, partitions-len(b.counts))...)
	numbers, counts := b.numbers[len(b.numbers)-int(batch.NumRows()):], b.counts
	note := func(number uint32, rows int) {
		if counts[number] == 0 {
			b.touched = append(b.touched, number)
		}
		counts[number] += uint32(rows)
	}
	// Input is often in order of its keys, and counting a run row by row would wait on one counter.
	run := 1
	for run < len(numbers) && numbers[run] == numbers[0] {
		run++
	}
	note(numbers[0], run)
	for _, number := range numbers[run:] {
		note(number, 1)
	}
}

// scatter empties the buffer, passing each partition's rows to place, which takes them over.
func (b *scatterBuffer) scatter(alloc memory.Allocator, place func(partition uint32, rows arrow.RecordBatch) error) error {
	whole, err := concat(alloc, b.batches, len(b.touched))
	if err != nil {
		return err
	}
	defer whole.Release()
	releaseAll(b.batches)
	numbers, touched, next := b.numbers, b.touched, b.counts
	b.batches, b.numbers, b.touched, b.bytes = nil, numbers[:0], touched[:0], 0
	if len(touched) == 1 {
		next[touched[0]] = 0
		whole.Retain()
		return place(touched[0], whole)
	}

	// A counting sort, which keeps each partition's rows in their order.
	var start uint32
	for _, number := range touched {
		start, next[number] = start+next[number], start
	}
	rows := mem.Get[uint32](len(numbers))
	defer mem.Put(rows)
	for row, number := range numbers {
		rows[next[number]] = uint32(row)
		next[number]++
	}
	start = 0
	for _, number := range touched {
		own := rows[start:next[number]]
		start, next[number] = next[number], 0
		piece, err := column.MapColumns(whole.Schema(), len(own), func(i int) (arrow.Array, error) {
			return column.TryTake(alloc, whole.Column(i), own)
		})
		if err == nil {
			err = place(number, piece)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *scatterBuffer) release() {
	releaseAll(b.batches)
	mem.Put(b.numbers)
	b.batches, b.numbers = nil, nil
}

func releaseAll(batches []arrow.RecordBatch) {
	for _, batch := range batches {
		batch.Release()
	}
}

// overhead is the memory of a batch's objects, which outweigh a few rows.
func overhead(columns int64) int64 { return 512 * columns }

func footprint(batch arrow.RecordBatch) int64 { return column.Bytes(batch) + overhead(batch.NumCols()) }
