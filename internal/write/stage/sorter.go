package stage

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
)

// A sorter sorts one morsel at a time. It numbers the partitions in its own way, and so shares nothing.
type sorter struct {
	*Config
	held        *arrow.Schema
	bufferLimit int64 // for a morsel that is far larger, once decoded, than it seemed
	alone       bool  // no other goroutine sees the batches, which are sorted and spilled in turn

	levels []*level
	dirs   []string // by number
	buffer scatterBuffer
}

func newSorter(stager *Stager) *sorter {
	s := &sorter{Config: &stager.Config, held: stager.held, bufferLimit: 2 * stager.morselLimit, alone: stager.inStrips}
	for _, key := range s.Keys {
		s.levels = append(s.levels, newLevel(key, s.MaxPartitions))
	}
	return s
}

// sort passes the morsel's rows to emit, which takes them over.
func (s *sorter) sort(m *morsel, emit func(sorted) error) error {
	defer s.buffer.release()
	for left := m.rows; len(m.batches) > 0; {
		batch := m.batches[0]
		if !s.alone { // an array caches its dictionary, and another morsel may have it too
			batch = batch.NewSlice(0, batch.NumRows())
			m.batches[0].Release()
		}
		m.batches[0], m.batches = nil, m.batches[1:]
		err := s.sortBatch(batch, left, emit)
		left -= batch.NumRows()
		batch.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

// sortBatch takes a batch a part at a time, since codes can stand for any amount of text.
// The morsel has so many rows left, the batch's included.
func (s *sorter) sortBatch(batch arrow.RecordBatch, left int64, emit func(sorted) error) error {
	cut := func(_, end int) int { return end }
	if slices.ContainsFunc(batch.Columns(), func(arr arrow.Array) bool { return arr.DataType().ID() == arrow.DICTIONARY && !staysCoded(arr) }) {
		cut = column.Cutter(batch, nil, max(s.bufferLimit, 1<<20))
	}
	for start, end, rows := 0, 0, int(batch.NumRows()); start < rows; start = end {
		end = cut(start, rows)
		part := batch
		if end-start == rows {
			batch.Retain()
		} else {
			part = batch.NewSlice(int64(start), int64(end))
		}
		err := s.Split(part, s.add)
		part.Release()
		if err != nil {
			return err
		}
		// A small buffer stays in the cache, but neither it nor the next should make small pieces.
		enough, after := int64(pieceRows*len(s.buffer.touched)), left-int64(end)
		if after > 0 && min(int64(len(s.buffer.numbers)), after) < enough && s.buffer.bytes < s.bufferLimit {
			continue
		}
		err = s.buffer.scatter(s.Allocator, func(number uint32, rows arrow.RecordBatch) error { return emit(sorted{s.dirs[number], rows}) })
		if err != nil {
			return err
		}
	}
	return nil
}

// add routes a batch's rows, and puts them in the buffer.
func (s *sorter) add(keys []arrow.Array, batch arrow.RecordBatch) error {
	rows := int(batch.NumRows())
	numbers := s.buffer.extend(rows)
	s.dirs = []string{"."}
	for i, level := range s.levels {
		if err := level.route(numbers, s.dirs, keys[i]); err != nil {
			return err
		}
		s.dirs = level.dirs
	}
	held, err := column.MapColumns(s.held, rows, func(i int) (arrow.Array, error) {
		if arr := batch.Column(i); staysCoded(arr) {
			arr.Retain()
			return arr, nil
		}
		return column.TryDecode(s.Allocator, batch.Column(i))
	})
	if err == nil {
		s.buffer.add(held, len(s.dirs))
	}
	return err
}
