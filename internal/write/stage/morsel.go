package stage

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// A morsel is a run of the input's batches, which one goroutine sorts into partitions.
// Morsels are sorted side by side and collected in turn, so each partition gets its rows in order.
type morsel struct {
	batches     []arrow.RecordBatch // those that the sorter has yet to take
	rows, bytes int64

	sorter *sorter
	sorted chan sorted // closed after the last, once err is set; nil if the morsel has no goroutine
	err    error
}

// sorted is some rows of the partition in dir.
type sorted struct {
	dir   string
	batch arrow.RecordBatch
}

func (m *morsel) add(batch arrow.RecordBatch) {
	batch.Retain()
	m.batches = append(m.batches, batch)
	m.rows += batch.NumRows()
	m.bytes += column.PlainBytes(batch) + overhead(batch.NumCols()) // a buffer's scratch takes the keys' place
}

// discard waits for the morsel's goroutine, if it has one, and frees what is left.
func (m *morsel) discard() {
	if m.sorted != nil {
		for rows := range m.sorted {
			rows.batch.Release()
		}
	}
	releaseAll(m.batches)
	m.batches = nil
}

// isFull reports whether the morsel pays for its goroutine and, if it is like the last, for its pieces.
func (s *Stager) isFull(m *morsel) bool {
	return m.rows >= max(morselRows, pieceRows*s.lastSpread) || m.bytes >= s.morselLimit
}

// launch starts to sort the morsel that is being filled.
func (s *Stager) launch() {
	m := s.filling
	s.filling, s.sorting, s.sortingBytes = new(morsel), append(s.sorting, m), s.sortingBytes+m.bytes
	if n := len(s.idleSorters); n > 0 {
		m.sorter, s.idleSorters = s.idleSorters[n-1], s.idleSorters[:n-1]
	} else {
		m.sorter = newSorter(s)
	}
	if s.Threads == 1 || s.inStrips || m.bytes > s.morselsLimit {
		return // nothing may run beside it, so collect sorts it, and no pieces wait in memory
	}
	// The objects of the pieces that wait take no more memory than the morsel, however small the pieces are.
	m.sorted = make(chan sorted, m.bytes/overhead(int64(s.held.NumFields()+1)))
	s.sorters.Start(func() {
		defer close(m.sorted)
		m.err = pipeline.ErrPanicked // what collect finds, unless the sort returns
		m.err = m.sorter.sort(m, func(rows sorted) error {
			m.sorted <- rows
			return context.Cause(s.ctx)
		})
	})
}

// makeRoom collects the oldest morsels while there are too many. It never asks which are done,
// so that the files do not depend on timing.
func (s *Stager) makeRoom() error {
	most := min(s.Threads-1, s.collected) // the first few show how large the rest should be
	for len(s.sorting) > most || len(s.sorting) > 0 && s.sortingBytes+s.filling.bytes > s.morselsLimit {
		if err := s.collect(); err != nil {
			return err
		}
	}
	return nil
}

// collect places the rows of the oldest morsel in their partitions.
func (s *Stager) collect() (err error) {
	m := s.sorting[0]
	s.rows, s.lastSpread = s.rows+m.rows, 0
	if m.sorted == nil {
		err = m.sorter.sort(m, s.accept)
	} else {
		for rows := range m.sorted {
			if err := s.accept(rows); err != nil {
				return err
			}
		}
		err = m.err
	}
	if err != nil {
		return err
	}
	s.sorting, s.sortingBytes, s.collected = s.sorting[1:], s.sortingBytes-m.bytes, s.collected+1
	s.idleSorters = append(s.idleSorters, m.sorter)
	s.report(func(t *Totals) { t.Partitions = len(s.partitions) })
	return s.writeIdle()
}

// accept takes over some rows, for a partition that may be new.
func (s *Stager) accept(rows sorted) error {
	defer rows.batch.Release()
	p := s.byDir[rows.dir]
	if p == nil {
		if len(s.partitions) == s.MaxPartitions {
			return errTooMany(s.Keys[len(s.Keys)-1], s.MaxPartitions)
		}
		p = &partition{dir: rows.dir}
		s.partitions, s.byDir[p.dir] = append(s.partitions, p), p
	}
	if p.lastSeen != s.rows {
		p.lastSeen, s.lastSpread = s.rows, s.lastSpread+1
	}
	return s.place(p, rows.batch)
}
