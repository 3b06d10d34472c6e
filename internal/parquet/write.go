package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/parquet/encode"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/structs"
)

const (
	defaultRowGroupRows  = 1 << 19
	defaultRowGroupBytes = 64 << 20
	largestRowGroupBytes = 1 << 30
	defaultPageRows      = 1 << 14
)

var errWriterClosed = errors.New("the Parquet writer is closed")

// A Writer writes one Parquet file, from batches, or from row groups that were encoded at once.
type Writer struct {
	schema   *arrow.Schema
	stored   *encode.Schema
	bloom    []bool
	metadata []pq.KeyValue
	opts     WriteOptions
	codec    encode.Codec
	file     *encode.File

	batches     []arrow.RecordBatch
	rows, bytes int64
	ended       [][]arrow.RecordBatch // earlier row groups, to be encoded side by side with this one
	endedBytes  int64
	err         error
}

// NewWriter checks the schema and the options, which may be nil. It writes nothing yet.
// The storage, by column, goes before the options.
func NewWriter(out io.Writer, schema *arrow.Schema, opts *WriteOptions, storage map[string]structs.Storage) (*Writer, error) {
	w := &Writer{schema: schema}
	if opts != nil {
		w.opts = *opts
	}
	o := &w.opts
	if o.RowGroupRows < 0 || o.RowGroupBytes < 0 || o.PageRows < 0 || o.Threads < 0 {
		return nil, errors.New("a size or a count in the Parquet options is negative")
	}
	if o.RowGroupRows == 0 {
		o.RowGroupRows, o.RowGroupBytes = defaultRowGroupRows, cmp.Or(o.RowGroupBytes, defaultRowGroupBytes)
	}
	o.RowGroupBytes = cmp.Or(o.RowGroupBytes, largestRowGroupBytes)
	o.PageRows, o.Threads = cmp.Or(o.PageRows, defaultPageRows), cmp.Or(o.Threads, runtime.GOMAXPROCS(0))

	schema, err := footerSchema(schema, o.Metadata)
	if err != nil {
		return nil, err
	}
	stored, err := encode.NewSchema(schema, storage)
	if err != nil {
		return nil, err
	}
	w.stored, w.file = stored, encode.NewFile(out, stored)
	if w.codec, err = o.codec(); err != nil {
		return nil, err
	}
	if w.bloom, err = o.bloomLeaves(stored.Leaves); err != nil {
		return nil, err
	}
	if w.metadata, err = footerMetadata(schema); err != nil {
		return nil, err
	}
	return w, nil
}

// Another returns a writer of one more such file, whose row groups end only when it is told.
// It is safe for concurrent use.
func (w *Writer) Another(out io.Writer) *Writer {
	other := &Writer{schema: w.schema, stored: w.stored, bloom: w.bloom, metadata: w.metadata, opts: w.opts, codec: w.codec}
	other.file, other.opts.RowGroupRows, other.opts.RowGroupBytes = encode.NewFile(out, w.stored), math.MaxInt64, math.MaxInt64
	return other
}

// Write adds a batch, and retains it until its row group is written. A column may be
// dictionary-encoded where the schema says plain, and the reverse.
func (w *Writer) Write(batch arrow.RecordBatch) error {
	if w.err != nil {
		return w.err
	}
	if err := w.check(batch); err != nil {
		return err
	}
	total := batch.NumRows()
	rowBytes := 1 + column.PlainBytes(batch)/max(total, 1)
	for done := int64(0); done < total; {
		n := min(total-done, w.opts.RowGroupRows-w.rows, (w.opts.RowGroupBytes-w.bytes-1)/rowBytes+1)
		if n == total {
			batch.Retain()
			w.batches = append(w.batches, batch)
		} else {
			w.batches = append(w.batches, batch.NewSlice(done, done+n))
		}
		done, w.rows, w.bytes = done+n, w.rows+n, w.bytes+n*rowBytes
		if w.rows >= w.opts.RowGroupRows || w.bytes >= w.opts.RowGroupBytes {
			if err := w.endGroup(); err != nil {
				return err
			}
		}
	}
	return nil
}

// endGroup lets a row group of fewer columns than threads wait for others, within the bytes that one may have.
func (w *Writer) endGroup() error {
	mostBytes := min(w.opts.RowGroupBytes, defaultRowGroupBytes)
	if (len(w.ended)+2)*len(w.stored.Leaves) > w.opts.Threads || w.endedBytes+2*w.bytes > mostBytes {
		return w.Flush()
	}
	w.ended, w.endedBytes = append(w.ended, w.batches), w.endedBytes+w.bytes
	w.batches, w.rows, w.bytes = nil, 0, 0
	return nil
}

func (w *Writer) check(batch arrow.RecordBatch) error {
	if int(batch.NumCols()) != w.schema.NumFields() {
		return fmt.Errorf("a batch has %d columns, but the file has %d", batch.NumCols(), w.schema.NumFields())
	}
	return w.checkFrom(0, batch)
}

// checkFrom is check, for a batch that starts with one of the file's columns and may end before the last.
func (w *Writer) checkFrom(first int, batch arrow.RecordBatch) error {
	for i, arr := range batch.Columns() {
		field := w.schema.Field(first + i)
		if field.Name != batch.ColumnName(i) || !encode.Holds(field.Type, arr.DataType()) {
			return fmt.Errorf("a batch has the column %q of type %s, where the file has %q of type %s",
				batch.ColumnName(i), arr.DataType(), field.Name, field.Type)
		}
		if int64(arr.Len()) != batch.NumRows() {
			return fmt.Errorf("column %q has %d rows, in a batch of %d", batch.ColumnName(i), arr.Len(), batch.NumRows())
		}
	}
	return nil
}

// Flush ends the current row group, if it has rows, and writes all that wait.
func (w *Writer) Flush() error {
	defer w.Release()
	waiting := w.ended
	if w.rows > 0 {
		waiting = append(waiting, w.batches)
	}
	if w.err != nil || len(waiting) == 0 {
		return w.err
	}
	groups, errs := make([]*EncodedGroup, len(waiting)), make([]error, len(waiting))
	_ = pipeline.Each(context.Background(), len(waiting), len(waiting), func(_ context.Context, _, i int) error {
		groups[i], errs[i] = w.Encode(waiting[i]) // the first group's error comes first
		return nil
	})
	for i, group := range groups {
		w.err = cmp.Or(w.err, errs[i])
		if group != nil {
			w.err = w.Append(group)
		}
	}
	return w.err
}

// Release drops the rows that are not yet written.
func (w *Writer) Release() {
	for _, batches := range append(w.ended, w.batches) {
		column.ReleaseAll(batches)
	}
	w.batches, w.rows, w.bytes, w.ended, w.endedBytes = nil, 0, 0, nil, 0
}

// Close writes the last row group and the footer. It does not close the underlying stream.
// After an error it only frees the writer's batches, and returns that error.
func (w *Writer) Close() error {
	if errors.Is(w.err, errWriterClosed) {
		return nil
	}
	err := w.Flush()
	if err == nil {
		err = w.file.Finish(w.metadata)
	}
	w.err = cmp.Or(err, errWriterClosed)
	return err
}
