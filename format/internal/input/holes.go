package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/dsscan/dsscan/format"
)

// A hole is a malformed record, which the reading of a file goes around.
type hole struct {
	Span
	reason format.Notice
}

func isFault(err error) bool {
	_, ok := errors.AsType[*Fault](err)
	return ok
}

// sift accepts the sound records that start before an offset, and makes holes of the others. A scan
// that fails teaches nothing, so the span of a scan shrinks towards a fault until it holds only
// that record, and grows again after it.
func (s *survey[T, S]) sift(ctx context.Context, f *surveyed[S], before int64) error {
	h, err := f.text.Open(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	const firstStep = 1 << 10
	for step := int64(firstStep); f.accepted < before; {
		end, learned, err := f.surveyor.Scan(ctx, h, Span{f.accepted, min(f.accepted+step, before)}, MaxRecord)
		fault, faulty := errors.AsType[*Fault](err)
		switch {
		case err == nil:
			err = f.surveyor.Accept(Span{f.accepted, end}, learned)
			f.accepted, step = end, max(2*step, firstStep)
		case faulty && step > 1:
			// Many faults are at the start of their record.
			if reach := fault.Offset - f.accepted; reach < step {
				step = max(1, reach)
			} else {
				step /= 2
			}
			continue
		case s.retry(f, err):
			return nil
		case faulty:
			err = s.setAside(f, h, fault)
			step = firstStep
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *survey[T, S]) setAside(f *surveyed[S], h format.Handle, fault *Fault) error {
	end, err := f.surveyor.Skip(h, f.accepted)
	if err != nil || end <= f.accepted {
		return cmp.Or(err, error(fault))
	}
	reason := fault.Err
	if fault.Column != "" {
		reason = fmt.Errorf("column %q: %w", fault.Column, reason)
	}
	t := f.text
	t.holes = append(t.holes, hole{Span{f.accepted, end}, format.NoticeOf(t.Path, reason)})
	t.holeBytes += int(end-f.accepted) + len(reason.Error())
	if err := s.opts.BadRows.CheckSize(t.holeBytes); err != nil {
		return &Fault{Offset: fault.Offset, Err: fmt.Errorf("%w; the last: %w", err, reason)}
	}
	f.accepted = end
	return nil
}

// reportHoles reads their text, and counts the lines before each.
func (t *Text) reportHoles(ctx context.Context, to *format.BadRows) error {
	if len(t.holes) == 0 || t.Sampled {
		return nil
	}
	h, err := t.Open(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	rows, lines := make([]format.BadRow, len(t.holes)), t.newLineCounter()
	for i, hole := range t.holes {
		text := make([]byte, hole.End-hole.Start)
		if err := cmp.Or(lines.advance(ctx, h, hole.Start), ReadAt(h, text, hole.Start)); err != nil {
			return err
		}
		rows[i] = format.BadRow{Path: t.Path, Line: lines.line, Reason: hole.reason.Message, Remedies: hole.reason.Remedies,
			Text: string(bytes.TrimRight(text, "\r\n"))}
	}
	return to.Set(t.Path, rows)
}

// Around returns the parts of a span of records that lie between those that are set aside.
func (t *Text) Around(records Span) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		i, _ := slices.BinarySearchFunc(t.holes, records.Start, func(h hole, at int64) int { return cmp.Compare(h.Start, at) })
		for ; i < len(t.holes) && t.holes[i].Start < records.End; i++ {
			if records.Start < t.holes[i].Start && !yield(Span{records.Start, t.holes[i].Start}) {
				return
			}
			records.Start = t.holes[i].End
		}
		if records.Start < records.End {
			yield(records)
		}
	}
}
