package csv

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
)

// A file is a surveyed CSV file.
type file struct {
	input.File
	dialect   dialect
	blockSize int
	columns   []*values.Column
}

func newFile(text *input.Text, d dialect, blockSize int) *file {
	f := &file{dialect: d, blockSize: blockSize}
	f.File = input.File{Text: text, Parse: f.parse}
	return f
}

func (f *file) parse(ctx context.Context, h format.Handle, records input.Span, out *input.Emitter) error {
	reader := blockReader{handle: h, starts: records, end: records.End, blockSize: f.blockSize, maxRecord: input.MaxRecord}
	_, err := reader.each(ctx, &f.dialect, func(b *block) error {
		return out.Emit(int64(b.rows), func(c int) (arrow.Array, error) {
			converted, err := f.columns[c].Convert(out.Allocator, b.buffer, b.column(c))
			if err != nil {
				return nil, b.place(err, f.Fields.Field(c).Name)
			}
			return converted, nil
		})
	})
	return err
}
