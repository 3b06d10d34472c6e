package stage

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// output is a partition's files.
type output struct {
	finished []string
	file     Output // nil between files
	writer   *parquet.Writer
	fileRows int64
	kept     bool // the file counts among those that stay open
	// storedBytes of file came of storedFrom bytes of Arrow, which tells how much more will fit.
	storedBytes, storedFrom int64
}

func (o *output) abandon() {
	if o.file != nil {
		o.file.Abandon()
		_ = o.writer.Close() // frees its batches
		o.file = nil
	}
}

// dispatch gives a partition's pieces to a job, as one row group. It waits while the jobs are busy,
// which is what slows the input to the pace of the disk.
func (s *Stager) dispatch(p *partition, last bool) error {
	weight := min(max(p.bytes, p.held), s.jobsLimit)
	if s.inFlight.Acquire(s.ctx, weight) != nil || s.encoding.Acquire(s.ctx, 1) != nil {
		return context.Cause(s.ctx)
	}
	j, ended := &job{partition: p, pieces: p.pieces, previous: p.lastJob}, make(chan struct{})
	p.sent, s.heldBytes = p.sent+p.rows, s.heldBytes-p.held
	p.pieces, p.rows, p.bytes, p.held, p.stripBytes, p.lastJob = nil, 0, 0, 0, 0, ended
	s.jobs.Start(func() {
		defer close(ended)
		err := pipeline.ErrPanicked // unless the job returns
		defer func() {
			if err != nil {
				s.cancel(err)
				j.awaitTurn()
				p.abandon()
			}
		}()
		err = s.runAndRest(j, weight, last)
	})
	return nil
}

func (s *Stager) runAndRest(j *job, weight int64, last bool) error {
	err := s.run(j)
	s.inFlight.Release(weight)
	if err != nil || j.partition.file == nil {
		return err
	}
	return s.rest(j.partition, last)
}

// A job writes some pieces. A partition's jobs encode side by side, and take turns at its output.
type job struct {
	partition *partition
	pieces    []piece
	previous  chan struct{} // closed when it is this job's turn; nil for the first
}

func (j *job) awaitTurn() {
	if j.previous != nil {
		<-j.previous
	}
}

// run starts with a place in s.encoding, which it gives up, and returns in the job's turn.
func (s *Stager) run(j *job) error {
	if s.inStrips && len(j.pieces) > 0 {
		defer s.encoding.Release(1)
		j.awaitTurn()
		return s.writeStrips(j.partition, j.pieces)
	}
	var group *parquet.EncodedGroup
	var rows int64
	batches, err := s.load(j.pieces)
	err = cmp.Or(context.Cause(s.ctx), err)
	switch {
	case err != nil || len(batches) == 0:
	case s.FileBytes > 0: // where the rows are cut depends on what came before
		j.awaitTurn()
		err = s.fillFiles(j.partition, batches)
	default:
		for _, batch := range batches {
			rows += batch.NumRows()
		}
		group, err = s.encoder.Encode(batches)
	}
	releasePieces(j.pieces)
	s.encoding.Release(1)
	j.awaitTurn()
	if group == nil {
		return err
	}
	p := j.partition
	if err := context.Cause(s.ctx); err != nil {
		group.Release()
		return err
	}
	s.openFile(p)
	p.fileRows += rows
	return s.endGroup(p, func() error { return p.writer.Append(group) })
}

// fillFiles writes one row group, or more where a file reaches its size.
func (s *Stager) fillFiles(p *partition, batches []arrow.RecordBatch) error {
	var pending int64 // bytes of Arrow in the unwritten row group
	flush := func() error {
		p.storedFrom, pending = p.storedFrom+pending, 0
		return p.writer.Flush()
	}
	for _, batch := range batches {
		total := batch.NumRows()
		rowBytes := column.PlainBytes(batch)/total + 1
		for done := int64(0); done < total; {
			if err := context.Cause(s.ctx); err != nil {
				return err
			}
			s.openFile(p)
			n, fills := s.rowsThatFit(p, total-done, rowBytes, pending)
			if err := writeRows(p.writer, batch, done, n); err != nil {
				return err
			}
			done, pending, p.fileRows = done+n, pending+n*rowBytes, p.fileRows+n
			if fills {
				if err := s.endGroup(p, flush); err != nil {
					return err
				}
			}
		}
	}
	if pending == 0 {
		return nil
	}
	return s.endGroup(p, flush)
}

// rowsThatFit returns how many of some rows the file has room for, and whether they likely fill it.
func (s *Stager) rowsThatFit(p *partition, rows, rowBytes, pending int64) (n int64, fills bool) {
	room := rows + 1
	if s.FileRows > 0 {
		room = min(room, s.FileRows-p.fileRows)
	}
	expansion := float64(p.storedFrom+1) / float64(p.storedBytes+1)
	left := (float64(s.FileBytes-p.file.Size())*expansion - float64(pending)) / float64(rowBytes)
	room = int64(max(1, min(float64(room), left)))
	return min(rows, room), room <= rows
}

func writeRows(w *parquet.Writer, batch arrow.RecordBatch, from, n int64) error {
	if n < batch.NumRows() {
		batch = batch.NewSlice(from, from+n)
		defer batch.Release()
	}
	return w.Write(batch)
}

func (s *Stager) openFile(p *partition) {
	if p.file == nil {
		p.file, p.fileRows = s.NewOutput(), 0
		p.writer = s.encoder.Another(p.file)
	}
}

// endGroup writes a row group, and finishes the file if that fills it.
func (s *Stager) endGroup(p *partition, write func() error) error {
	before := p.file.Size()
	if err := write(); err != nil {
		return err
	}
	written := p.file.Size() - before
	p.storedBytes += written
	s.report(func(t *Totals) { t.Bytes += written })
	// The last tenth is not worth a row group of its own.
	if p.fileRows == s.FileRows || s.FileBytes > 0 && p.file.Size() >= s.FileBytes-s.FileBytes/10 {
		return s.finishFile(p)
	}
	return nil
}

// rest leaves a file until its next row group, open if the limit allows.
func (s *Stager) rest(p *partition, last bool) error {
	switch {
	case last:
		return s.finishFile(p)
	case p.kept:
		return nil
	case s.kept.Add(1) <= s.keptLimit:
		p.kept = true
		return nil
	}
	s.kept.Add(-1)
	return p.file.Close()
}

func (s *Stager) finishFile(p *partition) error {
	before := p.file.Size()
	if err := p.writer.Close(); err != nil {
		return err
	}
	if err := p.file.Finish(); err != nil {
		return err
	}
	s.report(func(t *Totals) { t.Bytes, t.Files = t.Bytes+p.file.Size()-before, t.Files+1 })
	if p.kept {
		s.kept.Add(-1)
	}
	p.finished, p.file, p.writer, p.kept = append(p.finished, p.file.Name()), nil, nil, false
	return nil
}
