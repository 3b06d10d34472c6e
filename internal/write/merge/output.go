package merge

import (
	"bytes"
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/write/stage"
)

const (
	groupRows  = 1 << 19
	groupBytes = 64 << 20
	// A row group of so many rows or stored bytes is copied as it is.
	largeGroupRows  = 1 << 16
	largeGroupBytes = 8 << 20
)

// An output is the files that one stretch becomes. Where the inputs are alike, their values pass
// through a rewriter as they are stored. Otherwise they are read in one schema, and go to a writer.
type output struct {
	*Config
	stretch *stretch
	merge   *Merge

	file     stage.Output // nil between files
	rewriter *parquet.Rewriter
	writer   *parquet.Writer
	sink     sink // whichever of those there is

	// The bytes of input that the file has been given, that of them which it has written, and its size then.
	given, written, size int64
}

type sink interface {
	Copy(ctx context.Context, f *parquet.File, group int) error
	Flush() error
	Close() error
}

func (c *Config) concatenate(ctx context.Context, in *input, s *stretch, merge *Merge) error {
	out := &output{Config: c, stretch: s, merge: merge}
	defer out.abandon()
	var model *parquet.File
	if !s.alike {
		var err error
		if model, err = out.emptyFile(ctx); err != nil {
			return err
		}
	}
	err := in.each(ctx, s.from, s.to, true, func(i int, f *parquet.File) error {
		defer c.Merged()
		if s.alike || f.StoresAs(model) {
			return out.addGroups(ctx, f)
		}
		listing := s.listing(in.files[i])
		listing.Fragments[0].Open = func(context.Context) (format.File, error) { return f, nil }
		return out.convert(ctx, listing)
	})
	if err == nil && out.file == nil {
		err = out.open() // files of no rows may be all that keeps a schema
	}
	if err != nil {
		return err
	}
	return out.finish()
}

func (o *output) addGroups(ctx context.Context, f *parquet.File) error {
	for i, group := range f.RowGroups() {
		var err error
		switch {
		case group.Rows == 0:
		case (group.Rows >= largeGroupRows || group.Bytes >= largeGroupBytes) && f.CanCopy(i):
			err = o.take(group.Bytes, func() error { return o.sink.Copy(ctx, f, i) })
		case o.stretch.alike:
			err = o.take(group.Bytes, func() error { return o.rewriter.Add(ctx, f, i, nil) })
		default:
			_, err = f.Read(ctx, i, &format.Request{Schema: f.Schema(), BatchRows: 1 << 15, Allocator: mem.Recycler}, o.write)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *output) convert(ctx context.Context, listing *fragment.Listing) error {
	for batch, err := range scan.New(Listed{listing}, &scan.Options{Threads: 1, Allocator: mem.Recycler}).Batches(ctx) {
		if err == nil {
			err = o.write(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// write takes a batch in slices, each a small part of a file.
func (o *output) write(batch arrow.RecordBatch) error {
	rows := batch.NumRows()
	rowBytes := 1 + column.PlainBytes(batch)/max(rows, 1)
	step := max(o.FileBytes/16/rowBytes, 1)
	for start := int64(0); start < rows; start += step {
		slice := batch.NewSlice(start, min(start+step, rows))
		err := o.take(slice.NumRows()*rowBytes, func() error { return o.writer.Write(slice) })
		slice.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

// take adds so many bytes of input, to another file if they would overfill this one.
func (o *output) take(bytes int64, add func() error) error {
	if o.file != nil && o.expected(bytes) > o.FileBytes {
		if err := o.sink.Flush(); err != nil {
			return err
		}
		o.written, o.size = o.given, o.file.Size()
		// Near the end, a row group is not worth starting.
		full := o.expected(bytes) > o.FileBytes || o.size > o.FileBytes/10*9
		if full && !IsSmall(o.size, o.FileBytes) {
			if err := o.finish(); err != nil {
				return err
			}
		}
	}
	if o.file == nil {
		if err := o.open(); err != nil {
			return err
		}
	}
	err := add()
	o.given += bytes
	if o.file.Size() != o.size {
		o.written, o.size = o.given, o.file.Size()
	}
	return err
}

// expected returns the size of the file with some more input, if that shrinks as the rest has.
func (o *output) expected(more int64) int64 {
	waiting := o.given - o.written + more
	if o.written > 0 {
		waiting = int64(float64(waiting) * float64(o.size) / float64(o.written))
	}
	return o.size + waiting
}

func (o *output) open() (err error) {
	o.file, o.given, o.written, o.size = o.NewOutput(), 0, 0, 0
	if o.stretch.alike {
		o.rewriter, err = parquet.NewRewriter(o.file, o.stretch.first, parquet.RewriteOptions{RowGroupRows: groupRows, RowGroupBytes: o.groupBytes(), Threads: o.Threads})
		o.sink = o.rewriter
	} else {
		o.writer, err = o.newWriter(o.file)
		o.sink = o.writer
	}
	return err
}

// groupBytes leaves room for the encoders, and for the input.
func (o *output) groupBytes() int64 { return max(min(o.MemoryLimit/4, groupBytes), 1) }

func (o *output) newWriter(to io.Writer) (*parquet.Writer, error) {
	return parquet.NewWriter(to, o.stretch.fileSchema(), &parquet.WriteOptions{
		Compression: o.stretch.options.Compression, Bloom: o.stretch.blooms(),
		RowGroupRows: groupRows, RowGroupBytes: o.groupBytes(), Threads: o.Threads,
	}, nil)
}

// emptyFile shows how the writer stores the stretch's schema.
func (o *output) emptyFile(ctx context.Context) (*parquet.File, error) {
	var content bytes.Buffer
	w, err := o.newWriter(&content)
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		return nil, err
	}
	return open(ctx, inMemory("", content.Bytes()))
}

func (o *output) finish() error {
	if err := o.sink.Close(); err != nil {
		return err
	}
	if err := o.file.Finish(); err != nil {
		return err
	}
	o.merge.Staged, o.merge.Bytes = append(o.merge.Staged, o.file.Name()), o.merge.Bytes+o.file.Size()
	o.file = nil
	return nil
}

func (o *output) abandon() {
	if o.file == nil {
		return
	}
	o.file.Abandon()
	if o.rewriter != nil {
		o.rewriter.Release()
	}
	if o.writer != nil {
		o.writer.Release()
	}
}
