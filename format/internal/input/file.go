package input

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
)

// A File is a surveyed text file. Its format fills in the fields, and adds the row groups.
type File struct {
	Text   *Text
	Fields *arrow.Schema
	// Parse passes the records of one row group to out. It is called concurrently.
	Parse func(ctx context.Context, h format.Handle, records Span, out *Emitter) error

	groups []format.RowGroup
	spans  []Span
}

// OpenOne implements [format.Format.Open] by OpenAll.
func OpenOne(ctx context.Context, f format.Inferrer, src format.Source, opts format.OpenOptions) (format.File, error) {
	files, err := f.OpenAll(ctx, []format.Source{src}, opts)
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

// AddGroup appends a row group, unless it has no rows. The short runs between bad rows are joined.
func (f *File) AddGroup(records Span, rows int64) {
	const joinedBytes = 2 << 20
	switch last := len(f.groups) - 1; {
	case rows == 0:
	case len(f.Text.holes) > 0 && last >= 0 && records.End-f.spans[last].Start <= joinedBytes:
		f.spans[last].End = records.End
		f.groups[last] = format.RowGroup{Rows: f.groups[last].Rows + rows, Bytes: records.End - f.spans[last].Start}
	default:
		f.groups = append(f.groups, format.RowGroup{Rows: rows, Bytes: records.End - records.Start})
		f.spans = append(f.spans, records)
	}
}

// DropGroups forgets the row groups, which a stream has left behind.
func (f *File) DropGroups() { f.groups, f.spans = nil, nil }

// Schema returns Fields.
func (f *File) Schema() *arrow.Schema { return f.Fields }

// RowGroups returns those that were added.
func (f *File) RowGroups() []format.RowGroup { return f.groups }

// Read implements [format.File]. It fails with ErrChanged if the survey counted other rows.
func (f *File) Read(ctx context.Context, group int, req *format.Request, emit func(arrow.RecordBatch) error) (format.Counts, error) {
	out, err := NewEmitter(f.Fields, req, emit)
	if err == nil {
		err = f.read(ctx, group, out)
	}
	return out.Finish(func() error { return f.Text.Place(ctx, err) })
}

func (f *File) read(ctx context.Context, group int, out *Emitter) error {
	rows := f.groups[group].Rows
	if len(out.Columns) == 0 {
		return out.Emit(rows, nil)
	}
	h, err := f.Text.Open(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	Announce(h, f.spans[group])
	for records := range f.Text.Around(f.spans[group]) {
		if err := f.Parse(ctx, h, records, out); err != nil {
			return err
		}
	}
	if out.counts.Rows != rows {
		return ErrChanged
	}
	return nil
}
