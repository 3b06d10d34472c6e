package csv

import (
	"context"
	"errors"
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
	opts := input.Options{OpenOptions: open, Encoding: f.Encoding, ChunkBytes: sizes.group}
	return input.OpenStream(ctx, head, rest, opts, func(text *input.Text, h format.Handle) (input.Follower, error) {
		s, err := f.newSurveyor(text, h, opts, sizes.block)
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
		_, err = f.settle([]*surveyor{s}, opts)
		return follower{s, opts}, err
	})
}

// A follower surveys a stream as it arrives.
type follower struct {
	*surveyor
	opts input.Options
}

func (f follower) Schema() *arrow.Schema     { return f.file.Fields }
func (f follower) Incomplete(err error) bool { return errors.Is(err, errIncomplete) }

func (f follower) Next(ctx context.Context, h format.Handle, starts input.Span) (format.File, int64, error) {
	f.records.End = f.file.Text.End
	f.file.DropGroups()
	end, found, err := f.Scan(ctx, h, starts, input.MaxRecord)
	if err != nil {
		return nil, 0, err
	}
	return f.file, end, f.Accept(input.Span{Start: starts.Start, End: end}, found)
}

func (f follower) Finish() {
	f.notices = nil
	for c := range f.file.columns {
		f.noteTrimmed(c, f.found.trimmed[c], f.file.columns[c].Type)
	}
	f.report(f.opts)
}
