package scan

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/pipeline"
)

const (
	// Small files are opened and read in bundles, so that scheduling costs little beside them.
	smallFileBytes = 128 << 10
	bundleFiles    = 32

	// Each morsel of a row group reads its dictionaries again, so morsels are kept large.
	leastRowsForBalance = 1 << 17
	leastRowsForMemory  = 1 << 14
	mostRows            = 1 << 22

	// unknownRows is the range of positions left for rows that have not been counted.
	unknownRows = 1 << 36
)

type task = pipeline.Task[origin]

// A scheduler turns fragments into tasks, in scan order and only as they are asked for. Opening a
// footer is a task too, so workers with nothing to read open the fragments ahead. Its methods run
// under the pipeline's lock.
type scheduler struct {
	*execution
	ordered     bool
	transform   transformer
	unprojected bool

	front    int     // the fragment whose tasks come next
	ahead    []*slot // it and those after it that are open, or being opened
	start    int64   // the next row of its first remaining group
	position uint64
	begun    bool  // a task that reads has been handed out
	jumped   int64 // rows of the offset that needed no reading

	openedFiles, openedRows, keptRows int64
	runningRows                       int64
	done                              yield
}

type slot struct {
	*openFile
	err   error
	ready bool
}

// A yield is what came of some rows.
type yield struct{ scanned, rows, bytes int64 }

func newScheduler(ex *execution, ordered bool, transform transformer) *scheduler {
	return &scheduler{execution: ex, ordered: ordered, transform: transform}
}

func (s *scheduler) next() *task {
	for s.front < len(s.listing.Fragments) && s.needsMore(0) {
		if len(s.ahead) == 0 {
			if bundle := s.bundle(); bundle != nil {
				return bundle
			}
		}
		if len(s.ahead) == 0 || !s.ahead[0].ready {
			return s.openAhead()
		}
		first := s.ahead[0]
		if first.err != nil {
			s.front = len(s.listing.Fragments)
			return &task{Run: func(context.Context, int, pipeline.Emit[origin]) error { return first.err }}
		}
		s.jump(first.openFile)
		if len(first.groups) > 0 {
			return s.readTask(s.cut(first.openFile))
		}
		s.ahead[0], s.ahead = nil, s.ahead[1:]
		s.front++
	}
	return nil
}

// needsMore reports whether the limit will be short even after the running tasks and that many
// more rows. It expects twice the matches seen so far, and at first that every row matches, so
// that it errs towards reading too little: the next call makes up for that.
func (s *scheduler) needsMore(rows int64) bool {
	if s.Limit == 0 {
		return true
	}
	rate := min(1, 2*float64(s.done.rows+1)/float64(s.done.scanned+1))
	return rate*float64(s.runningRows+rows) < float64(s.wanted()-s.jumped-s.done.rows)
}

func (s *scheduler) openAhead() *task {
	waiting := int64(len(s.ahead))
	i := s.front + len(s.ahead)
	if i == len(s.listing.Fragments) || waiting >= 2*int64(s.Threads) {
		return nil
	}
	if s.Limit != 0 && waiting > 0 && (s.openedFiles == 0 || !s.needsMore(waiting*s.openedRows/s.openedFiles)) {
		return nil
	}
	opening := new(slot)
	s.ahead = append(s.ahead, opening)
	return &task{
		Silent: true,
		Run: func(ctx context.Context, _ int, _ pipeline.Emit[origin]) error {
			opening.openFile, opening.err = s.openInTurn(ctx, i) // an error waits its turn, which a limit may never reach
			return nil
		},
		Finish: func() {
			opening.ready = true
			if opening.err != nil {
				return
			}
			var kept int64
			for _, g := range opening.groups {
				kept += estimate(g.RowGroup)
			}
			s.openedFiles++
			s.openedRows += opening.rows
			s.keptRows += kept
			if s.Limit != 0 {
				s.done.scanned += opening.rows - kept
			}
		},
	}
}

// bundle returns one task for the small files that come next, if there are any.
func (s *scheduler) bundle() *task {
	if s.limited() {
		return nil
	}
	fragments := s.listing.Fragments
	first, end := s.front, s.front
	for most := min(bundleFiles, (len(fragments)-first)/(2*s.Threads)); end < first+most; end++ {
		if size := fragments[end].Bytes; size == 0 || size > smallFileBytes {
			break
		}
	}
	if end == first {
		return nil
	}
	position := s.position
	s.front, s.position = end, position+unknownRows
	return &task{Run: func(ctx context.Context, worker int, emit pipeline.Emit[origin]) error {
		out := s.newOutput(worker, position, emit)
		for i := first; i < end; i++ {
			p, err := s.openInTurn(ctx, i)
			if err != nil {
				return err
			}
			for _, g := range p.groups {
				if err := out.read(ctx, morsel{openFile: p, group: g}); err != nil {
					return err
				}
			}
		}
		return nil
	}}
}

// certain reports whether each row of a group is known to be one row of the result.
func (s *scheduler) certain(g group) bool {
	return g.filter == nil && g.Rows >= 0 && g.deleted == 0 && s.transform == nil && !s.NoPushdown && s.hint.Load() == nil
}

// jump passes over the rows of the offset, for as long as footers can count them.
func (s *scheduler) jump(p *openFile) {
	for !s.begun && s.jumped < s.Offset && len(p.groups) > 0 && s.certain(p.groups[0]) {
		left := s.Offset - s.jumped
		if p.groups[0].Rows > left {
			if p.pushdown != nil {
				s.jumped, s.start = s.Offset, left
			}
			return
		}
		s.jumped += p.groups[0].Rows
		p.groups = p.groups[1:]
	}
}

// cut takes the next morsel off a file.
func (s *scheduler) cut(p *openFile) morsel {
	m := morsel{openFile: p, group: p.groups[0], start: s.start}
	if p.pushdown != nil {
		left := m.length()
		rows := left
		if target := s.morselRows(m.group); left > target+target/2 && !s.prefetcher.keepsWhole(m) {
			const align = 1 << 12
			rows = min(left, (left/((left+target-1)/target)+align-1)/align*align)
		}
		if short := s.wanted() - s.jumped - s.done.rows - s.runningRows; s.Limit > 0 && short > 0 && s.certain(m.group) {
			rows = min(rows, short)
		}
		if rows < left {
			s.start += rows
			m.end = s.start
			return m
		}
	}
	s.start, p.groups = 0, p.groups[1:]
	return m
}

// morselRows returns how many rows a task should have for all the threads to stay busy.
func (s *scheduler) morselRows(g group) int64 {
	if s.Threads == 1 {
		return 1 << 61
	}
	unopened := int64(len(s.listing.Fragments)-s.front) - int64(len(s.ahead))
	total := float64(s.keptRows) * (1 + float64(unopened)/float64(s.openedFiles))
	rows := min(max(total/float64(s.Threads), leastRowsForBalance), mostRows)
	if s.ordered {
		// All tasks but the first run only while their batches fit the read-ahead. They soon fall
		// out of step, and then hold half of their output on average.
		share := 1.25 * float64(s.ReadAhead) / float64(s.Threads-1)
		bytesPerRow := 12 * float64(len(s.projection.inputs))
		if s.done.scanned > 0 {
			bytesPerRow = float64(s.done.bytes) / float64(s.done.scanned)
		} else if g.filter != nil {
			bytesPerRow /= 8 // a task that waits costs less than pages that several must decompress
		}
		rows = min(rows, max(share/bytesPerRow, leastRowsForMemory))
	}
	return int64(rows)
}

func (s *scheduler) readTask(m morsel) *task {
	position, rows := s.position, m.length()
	s.position += uint64(rows)
	if m.group.Rows < 0 {
		s.position += unknownRows
	}
	s.begun = true
	s.runningRows += rows
	var made yield
	return &task{
		Run: func(ctx context.Context, worker int, emit pipeline.Emit[origin]) error {
			out := s.newOutput(worker, position, emit)
			err := out.read(ctx, m)
			made = out.made
			if errors.Is(err, errEnough) {
				return nil
			}
			return err
		},
		Finish: func() {
			s.runningRows -= rows
			s.done = yield{s.done.scanned + rows, s.done.rows + made.rows, s.done.bytes + made.bytes}
		},
	}
}

// An taskOutput tags the batches of one task, and sends them through the transform to the pipeline.
type taskOutput struct {
	*scheduler
	worker int
	from   origin
	emit   pipeline.Emit[origin]
	made   yield
}

func (s *scheduler) newOutput(worker int, position uint64, emit pipeline.Emit[origin]) *taskOutput {
	return &taskOutput{scheduler: s, worker: worker, from: origin{position: position}, emit: emit}
}

func (o *taskOutput) read(ctx context.Context, m morsel) error {
	o.from.fragment, o.from.group = m.Fragment, RowGroupID(m.index)<<32|RowGroupID(m.group.index)
	send := o.send
	return o.execution.read(ctx, m, !o.unprojected, func(batch arrow.RecordBatch) (err error) {
		if o.transform == nil {
			err = send(batch)
		} else {
			err = o.transform(o.worker, Tagged{batch, o.from.fragment, o.from.group, o.from.position}, send)
		}
		o.from.position += uint64(batch.NumRows())
		return err
	})
}

func (o *taskOutput) send(batch arrow.RecordBatch) error {
	if batch.NumRows() == 0 {
		return nil
	}
	o.made.rows += batch.NumRows()
	o.made.bytes += column.Bytes(batch)
	if err := o.emit(batch, o.from); err != nil {
		return err
	}
	if o.Limit > 0 && o.made.rows >= o.wanted()-o.jumped {
		return errEnough
	}
	return nil
}
