package stage

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
)

// A sorter sorts one morsel at a time. It numbers the partitions in its own way, and so shares nothing.
type sorter struct {
	*Config
	held        *arrow.Schema
	bufferLimit int64 // for a morsel that is far larger, once decoded, than it seemed

	levels []*level
	dirs   []string // by number
	buffer scatterBuffer
}

func newSorter(stager *Stager) *sorter {
	s := &sorter{Config: &stager.Config, held: stager.held, bufferLimit: 2 * stager.morselLimit}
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
		m.batches[0], m.batches, left = nil, m.batches[1:], left-batch.NumRows()
		err := s.Split(batch, s.add)
		batch.Release()
		if err != nil {
			return err
		}
		// A small buffer stays in the cache, but neither it nor the next should make small pieces.
		enough := int64(pieceRows * len(s.buffer.touched))
		if left > 0 && min(int64(len(s.buffer.numbers)), left) < enough && s.buffer.bytes < s.bufferLimit {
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
	plain, err := column.MapColumns(s.held, rows, func(i int) (arrow.Array, error) {
		return column.TryDecode(s.Allocator, batch.Column(i))
	})
	if err == nil {
		s.buffer.add(plain, len(s.dirs))
	}
	return err
}
