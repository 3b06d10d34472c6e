package stage

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
)

// A sorter sorts one lot at a time. It numbers the partitions in its own way, and so shares nothing.
type sorter struct {
	*Config
	held      *arrow.Schema
	pileLimit int64 // for a lot that is far larger, once decoded, than it seemed

	levels []*level
	dirs   []string // by number
	pile   pile
}

func newSorter(stager *Stager) *sorter {
	s := &sorter{Config: &stager.Config, held: stager.held, pileLimit: 2 * stager.lotLimit}
	for _, key := range s.Keys {
		s.levels = append(s.levels, newLevel(key, s.MaxPartitions))
	}
	return s
}

// sort passes the lot's rows to emit, which takes them over.
func (s *sorter) sort(l *lot, emit func(sorted) error) error {
	defer s.pile.release()
	for left := l.rows; len(l.batches) > 0; {
		batch := l.batches[0]
		l.batches[0], l.batches, left = nil, l.batches[1:], left-batch.NumRows()
		err := s.Split(batch, s.add)
		if batch.Release(); err != nil {
			return err
		}
		// A small pile stays in the cache, but neither it nor the next should make small pieces.
		enough := int64(pieceRows * len(s.pile.touched))
		if left > 0 && min(int64(len(s.pile.numbers)), left) < enough && s.pile.bytes < s.pileLimit {
			continue
		}
		err = s.pile.scatter(s.Allocator, func(number uint32, rows arrow.RecordBatch) error { return emit(sorted{s.dirs[number], rows}) })
		if err != nil {
			return err
		}
	}
	return nil
}

// add routes a batch's rows, and puts them on the pile.
func (s *sorter) add(keys []arrow.Array, batch arrow.RecordBatch) error {
	rows := int(batch.NumRows())
	numbers := s.pile.extend(rows)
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
		s.pile.add(plain, len(s.dirs))
	}
	return err
}
