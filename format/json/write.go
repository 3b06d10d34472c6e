package json

import (
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format/internal/output"
	"github.com/dsscan/dsscan/internal/cell"
)

// WriteOptions tunes a [Writer]. The zero value, and nil, write JSON Lines.
type WriteOptions struct {
	// Array writes one JSON array of all the rows.
	Array bool
}

// A Writer writes each row as a JSON object on a line of its own. Integers and decimals are exact
// numbers, NaN and the infinities are strings, and dates and times are RFC 3339 strings.
// Each batch has been passed on in full when Write returns.
type Writer struct {
	text    output.Text
	array   bool
	keys    [][]byte // what comes before each column's value
	started bool
}

// NewWriter returns a writer of batches of the schema to w.
func NewWriter(w io.Writer, schema *arrow.Schema, opts *WriteOptions) (*Writer, error) {
	if err := cell.CheckZones(schema.Fields()...); err != nil {
		return nil, fmt.Errorf("column %w", err)
	}
	writer := &Writer{text: output.Text{State: output.State{Schema: schema}, W: w}, array: opts != nil && opts.Array}
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	defer builder.Release()
	for _, field := range schema.Fields() {
		builder.Append(field.Name)
	}
	names := builder.NewArray()
	defer names.Release()
	quote := cell.JSONFormatter(names)
	for i := range names.Len() {
		var key []byte
		if i > 0 {
			key = append(key, ',')
		}
		writer.keys = append(writer.keys, append(quote(key, i), ':'))
	}
	return writer, nil
}

// Write writes one batch.
func (w *Writer) Write(batch arrow.RecordBatch) error {
	err := w.text.WriteRows(batch, func() output.Encoder { return w.newEncoder(batch) })
	w.started = w.started || err == nil && batch.NumRows() > 0
	return err
}

func (w *Writer) newEncoder(batch arrow.RecordBatch) output.Encoder {
	formats := make([]func([]byte, int) []byte, batch.NumCols())
	for i, col := range batch.Columns() {
		formats[i] = cell.FieldJSONFormatter(w.text.Schema.Field(i), col)
	}
	before, after := "{", "}\n"
	if w.array {
		before, after = ",\n{", "}"
	}
	return func(dst []byte, start, end int) []byte {
		for row := start; row < end; row++ {
			if w.array && row == 0 && !w.started {
				dst = append(dst, "[\n{"...)
			} else {
				dst = append(dst, before...)
			}
			for i, format := range formats {
				dst = format(append(dst, w.keys[i]...), row)
			}
			dst = append(dst, after...)
		}
		return dst
	}
}

// Close ends the array, if there is one. It does not close the underlying stream.
func (w *Writer) Close() error {
	return w.text.Close(func() error {
		switch {
		case !w.array:
			return nil
		case w.started:
			return w.text.Put([]byte("\n]\n"))
		}
		return w.text.Put([]byte("[]\n"))
	})
}
