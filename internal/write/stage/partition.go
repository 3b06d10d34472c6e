package stage

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/spill"
)

// A partition collects the rows of its next row group.
type partition struct {
	dir string

	pieces      []piece // spilled ones first
	rows, bytes int64   // of the pieces
	held        int64   // memory that they take
	stripBytes  int64   // the most that one strip of them all may take
	sent        int64   // rows given to jobs
	lastSeen    int64   // how far the input was when it last had a row
	listed      struct{ holding, large bool }
	lastJob     chan struct{} // closed when it has ended

	output // belongs to the jobs, which take turns
}

// A piece is some of a partition's rows, in memory or else in the spill file.
type piece struct {
	batch  arrow.RecordBatch
	ref    spill.Ref
	strips []spill.Ref // in place of both, if the Stager is inStrips
}

func releasePieces(pieces []piece) {
	for i, p := range pieces {
		if p.batch != nil {
			p.batch.Release()
			pieces[i].batch = nil
		}
	}
}

// place adds some rows to a partition, and dispatches each row group that they fill.
func (s *Stager) place(p *partition, batch arrow.RecordBatch) error {
	total, bytes := batch.NumRows(), column.PlainBytes(batch)
	rowBytes := bytes/total + 1
	for done := int64(0); done < total; {
		due := s.groupRows
		if s.FileRows > 0 {
			due = min(due, s.FileRows-p.sent%s.FileRows)
		}
		n := min(total-done, due-p.rows, (s.groupBytes-p.bytes)/rowBytes+1)
		part := batch
		if n == total {
			batch.Retain()
		} else {
			part = batch.NewSlice(done, done+n)
		}
		if err := s.addPiece(p, part); err != nil {
			return err
		}
		done, p.rows, p.bytes = done+n, p.rows+n, p.bytes+n*rowBytes
		if p.rows >= due || p.bytes >= s.groupBytes || p.stripBytes > s.jobsLimit/2 {
			if err := s.dispatch(p, false); err != nil {
				return err
			}
		}
	}
	if !p.listed.holding {
		p.listed.holding, s.holding = true, append(s.holding, p)
	}
	if !p.listed.large && s.isLarge(p) {
		p.listed.large, s.large = true, append(s.large, p)
	}
	if s.heldBytes > s.heldLimit {
		return s.relieve()
	}
	return nil
}

// addPiece takes over some rows.
func (s *Stager) addPiece(p *partition, batch arrow.RecordBatch) error {
	if !s.inStrips {
		held := footprint(batch)
		p.pieces, p.held, s.heldBytes = append(p.pieces, piece{batch: batch}), p.held+held, s.heldBytes+held
		return nil
	}
	defer batch.Release()
	spilled, largest, err := s.spillStrips(batch)
	if err == nil {
		p.pieces, p.stripBytes = append(p.pieces, spilled), p.stripBytes+largest
	}
	return err
}

func (s *Stager) isLarge(p *partition) bool {
	return s.shortGroups && (p.rows >= shortGroupRows || p.bytes >= shortGroupBytes)
}

// writeIdle keeps the cores and the disk busy when the input is in order of its keys.
func (s *Stager) writeIdle() (err error) {
	s.large = slices.DeleteFunc(s.large, func(p *partition) bool {
		if err == nil && s.isLarge(p) && s.rows-p.lastSeen >= idleRows {
			err = s.dispatch(p, false)
		}
		p.listed.large = s.isLarge(p)
		return !p.listed.large
	})
	return err
}

// relieve frees a third of the held memory, from the partitions that hold the most.
func (s *Stager) relieve() (err error) {
	var small []*partition
	slices.SortStableFunc(s.holding, func(a, b *partition) int { return cmp.Compare(b.held, a.held) })
	s.holding = slices.DeleteFunc(s.holding, func(p *partition) bool {
		switch {
		case err != nil || p.held == 0 || s.heldBytes <= s.heldLimit*2/3:
		case s.isLarge(p):
			err = s.dispatch(p, false)
		default:
			small, s.heldBytes, p.held = append(small, p), s.heldBytes-p.held, 0
		}
		p.listed.holding = p.held > 0
		return !p.listed.holding
	})
	if err == nil && len(small) > 0 {
		err = s.openSpill()
	}
	if err != nil || len(small) == 0 {
		return err
	}
	err = pipeline.Each(s.ctx, s.Threads, len(small), func(_ context.Context, _, i int) error { return s.spillPieces(small[i]) })
	s.report(func(t *Totals) { t.SpilledBytes = s.spill.Size() })
	return cmp.Or(context.Cause(s.ctx), err)
}

// spillPieces moves a partition's pieces from memory to the spill file, as one.
func (s *Stager) spillPieces(p *partition) error {
	first := len(p.pieces)
	for first > 0 && p.pieces[first-1].batch != nil {
		first--
	}
	batches, err := s.load(p.pieces[first:])
	if err != nil {
		return err
	}
	whole, err := concat(s.Allocator, batches, 1)
	if err != nil {
		return err
	}
	defer whole.Release()
	ref, err := s.spill.Write(whole)
	if err != nil {
		return err
	}
	releasePieces(p.pieces[first:])
	p.pieces = append(p.pieces[:first], piece{ref: ref})
	return nil
}

func (s *Stager) openSpill() (err error) {
	if s.spill == nil {
		s.spill, err = spill.NewFile(s.TempDir)
	}
	return err
}

// load brings the pieces into memory, and returns their batches, which they still own.
func (s *Stager) load(pieces []piece) (batches []arrow.RecordBatch, err error) {
	batches = make([]arrow.RecordBatch, len(pieces))
	for i := range pieces {
		if pieces[i].batch == nil {
			if pieces[i].batch, err = s.spill.Read(s.Allocator, s.held, pieces[i].ref); err != nil {
				return nil, err
			}
		}
		batches[i] = pieces[i].batch
	}
	return batches, nil
}
