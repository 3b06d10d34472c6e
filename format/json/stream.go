package json

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
)

var _ format.Streamer = Format{}

// OpenStream reads plain UTF-8 in one pass, unless the objects are in an array, or bad rows are set aside.
func (f Format) OpenStream(ctx context.Context, head format.Source, rest io.Reader, opts format.OpenOptions) (format.File, error) {
	return f.openStream(ctx, head, rest, opts, 1<<20)
}

func (f Format) openStream(ctx context.Context, head format.Source, rest io.Reader, open format.OpenOptions, groupBytes int64) (format.File, error) {
	if f.Path != "" || values.CheckFirstYear(f.FirstYear) != nil {
		return nil, format.ErrUnsupported
	}
	opts := f.options(open, groupBytes)
	return input.OpenStream(ctx, head, rest, opts, func(text *input.Text, h format.Handle) (input.Follower, error) {
		s, err := f.newSurveyor(ctx, text, h, opts)
		if err != nil || s.inArray {
			return nil, format.ErrUnsupported
		}
		// The first record shows the keys that the schema leaves out. Reading it will report any fault.
		first := input.Span{Start: s.records.Start, End: min(s.records.Start+1, s.records.End)}
		if _, found, err := s.Scan(ctx, h, first, input.MaxRecord); err == nil {
			s.shape.merge(&found.shape)
		}
		s.file.plan, s.file.Fields, err = (&planner{Format: f}).planRecords([]*surveyor{s}, opts)
		return follower{s}, err
	})
}

// A follower surveys a stream as it arrives.
type follower struct{ *surveyor }

func (f follower) Schema() *arrow.Schema     { return f.file.Fields }
func (f follower) Incomplete(err error) bool { return errors.Is(err, errIncomplete) }
func (f follower) Finish()                   {}

func (f follower) Next(ctx context.Context, h format.Handle, starts input.Span) (format.File, int64, error) {
	f.records.End = f.file.Text.End
	f.file.DropGroups()
	end, found, err := f.Scan(ctx, h, starts, input.MaxRecord)
	if err != nil {
		return nil, 0, err
	}
	f.file.AddGroup(input.Span{Start: starts.Start, End: end}, found.rows)
	return f.file, end, nil
}
