package csv

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
)

var _ format.Streamer = Format{}

// OpenStream reads plain UTF-8 in one pass, unless it has a footer to skip.
func (f Format) OpenStream(ctx context.Context, head format.Source, rest io.Reader, opts format.OpenOptions) (format.File, error) {
	return f.openStream(ctx, head, rest, opts, sizes{group: 1 << 20, block: usualSizes.block})
}

func (f Format) openStream(ctx context.Context, head format.Source, rest io.Reader, open format.OpenOptions, sizes sizes) (format.File, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	if f.SkipFooter > 0 {
		return nil, format.ErrUnsupported
	}
	opts := f.options(open, sizes)
	prepare := func(f Format, text *input.Text, h format.Handle) (*surveyor, error) {
		return f.newSurveyor(text, h, opts, sizes.block)
	}
	return input.OpenStream(ctx, head, rest, opts, func(text *input.Text, h format.Handle) (input.Follower, error) {
		s, err := prepare(f, text, h)
		if err == nil {
			err = f.agree(ctx, []*surveyor{s}, opts, prepare)
		}
		if err != nil {
			return nil, err
		}
		if s.width == 0 { // the table may yet come
			return nil, format.ErrUnsupported
		}
		if err := s.sample(ctx, h, sizes.group); err != nil {
			return nil, err
		}
		for c := range s.names {
			s.stopWatching(c)
		}
		_, err = settle(ctx, []*surveyor{s}, opts)
		return follower{s, f, opts}, err
	})
}

// A follower surveys a stream as it arrives.
type follower struct {
	*surveyor
	format Format
	opts   input.Options
}

func (f follower) Schema() *arrow.Schema     { return f.file.Fields }
func (f follower) Incomplete(err error) bool { return errors.Is(err, errIncomplete) }

func (f follower) Next(ctx context.Context, h format.Handle, starts input.Span) (format.File, int64, error) {
	f.file.DropGroups()
	if err := f.holdBack(h, starts.Start); err != nil {
		return nil, 0, err
	}
	starts.End = min(starts.End, f.records.End)
	end, found, err := f.Scan(ctx, h, starts, input.MaxRecord)
	// If no field so far was quoted, the rows that are gone read the same without quotes.
	if !f.found.quoted && (!f.text.Cut || !f.Incomplete(err)) && f.unquote(err) {
		end, found, err = f.Scan(ctx, h, starts, input.MaxRecord)
	}
	if err == nil {
		err = f.Accept(input.Span{Start: starts.Start, End: end}, found)
	}
	if err == nil {
		err = f.checkGaps(h)
	}
	f.found.gaps = nil
	if end >= f.records.End && !f.text.Cut {
		end = f.text.End
	}
	return f.file, end, err
}

// holdBack ends the records before what may be the last row, or once that is known, after it.
func (f follower) holdBack(h format.Handle, start int64) error {
	f.records = input.Span{Start: start, End: f.text.End}
	if f.text.Cut {
		last, err := f.lastLine(h)
		if err == nil && last == start {
			return errIncomplete
		}
		f.records.End = last
		return err
	}
	f.footer = nil
	err := f.format.readEnd(f.layout, h)
	switch row := f.footer; {
	case row != nil && row.explicit: // the rows that it may add up are gone
		return row.doubt(fmt.Sprintf("%q looks like a row of totals", row.label))
	case row != nil:
		f.records.End = row.End
	}
	return err
}

func (f follower) Finish() {
	f.notices = nil
	for c := range f.file.columns {
		f.noteTrimmed(c, f.found.trimmed[c], f.file.columns[c].Type)
	}
	f.report(f.opts)
}
