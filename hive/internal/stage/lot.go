package stage

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// A lot is a run of the input's batches, which one goroutine sorts into partitions.
// Lots are sorted side by side and collected in turn, so each partition gets its rows in order.
type lot struct {
	batches     []arrow.RecordBatch // those that the sorter has yet to take
	rows, bytes int64

	sorter *sorter
	sorted chan sorted // closed after the last, once err is set; nil if the lot has no goroutine
	err    error
}

// sorted is some rows of the partition in dir.
type sorted struct {
	dir   string
	batch arrow.RecordBatch
}

func (l *lot) add(batch arrow.RecordBatch) {
	batch.Retain()
	l.batches = append(l.batches, batch)
	l.rows += batch.NumRows()
	l.bytes += column.PlainBytes(batch) + overhead(batch.NumCols()) // a pile's scratch takes the keys' place
}

// discard waits for the lot's goroutine, if it has one, and frees what is left.
func (l *lot) discard() {
	if l.sorted != nil {
		for rows := range l.sorted {
			rows.batch.Release()
		}
	}
	releaseAll(l.batches)
	l.batches = nil
}

// isFull reports whether the lot pays for its goroutine and, if it is like the last, for its pieces.
func (s *Stager) isFull(l *lot) bool {
	return l.rows >= max(lotRows, pieceRows*s.lastSpread) || l.bytes >= s.lotLimit
}

// launch starts to sort the lot that is being filled.
func (s *Stager) launch() {
	l := s.filling
	s.filling, s.sorting, s.sortingBytes = new(lot), append(s.sorting, l), s.sortingBytes+l.bytes
	if n := len(s.idleSorters); n > 0 {
		l.sorter, s.idleSorters = s.idleSorters[n-1], s.idleSorters[:n-1]
	} else {
		l.sorter = newSorter(s)
	}
	if s.Threads == 1 || l.bytes > s.lotsLimit {
		return // nothing may run beside it, so collect sorts it, and no pieces wait in memory
	}
	// The objects of the pieces that wait take no more memory than the lot, however small the pieces are.
	l.sorted = make(chan sorted, l.bytes/overhead(int64(s.held.NumFields()+1)))
	s.sorters.Start(func() {
		defer close(l.sorted)
		l.err = pipeline.ErrPanicked // what collect finds, unless the sort returns
		l.err = l.sorter.sort(l, func(rows sorted) error {
			l.sorted <- rows
			return context.Cause(s.ctx)
		})
	})
}

// makeRoom collects the oldest lots while there are too many. It never asks which are done,
// so that the files do not depend on timing.
func (s *Stager) makeRoom() error {
	most := min(s.Threads-1, s.collected) // the first few show how large the rest should be
	for len(s.sorting) > most || len(s.sorting) > 0 && s.sortingBytes+s.filling.bytes > s.lotsLimit {
		if err := s.collect(); err != nil {
			return err
		}
	}
	return nil
}

// collect places the rows of the oldest lot in their partitions.
func (s *Stager) collect() (err error) {
	l := s.sorting[0]
	s.rows, s.lastSpread = s.rows+l.rows, 0
	if l.sorted == nil {
		err = l.sorter.sort(l, s.accept)
	} else {
		for rows := range l.sorted {
			if err := s.accept(rows); err != nil {
				return err
			}
		}
		err = l.err
	}
	if err != nil {
		return err
	}
	s.sorting, s.sortingBytes, s.collected = s.sorting[1:], s.sortingBytes-l.bytes, s.collected+1
	s.idleSorters = append(s.idleSorters, l.sorter)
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
