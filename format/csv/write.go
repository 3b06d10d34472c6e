package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/format/internal/output"
	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/internal/cell"
)

// WriteOptions tunes a [Writer]. The zero value, and nil, write RFC 4180 with a header and line feeds.
type WriteOptions struct {
	// Delimiter separates fields; 0 means a comma. A tab makes TSV.
	Delimiter byte
	// NoHeader leaves out the line of column names.
	NoHeader bool
	// Null is written for a null. Text that is spelled the same is quoted.
	Null string
	// Excel adds a byte-order mark, ends lines with CR LF, and puts an apostrophe before text that
	// a spreadsheet would run as a formula.
	Excel bool
}

// A Writer writes CSV in UTF-8. It quotes only what needs it, which includes empty and padded text.
// Nested values are written as JSON. Each batch has been passed on in full when Write returns.
type Writer struct {
	text    output.Text
	opts    WriteOptions
	lineEnd string
	pending []byte    // the start of the file, until it is written
	quoted  [256]bool // the bytes that call for quotes
}

const (
	byteOrderMark = "\uFEFF"
	formulaStarts = "=+-@\t\r"
	// valueBytes can occur in numbers, dates and booleans, which are written without a check.
	valueBytes = "0123456789+-.:ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

// NewWriter returns a writer of batches of the schema to w.
func NewWriter(w io.Writer, schema *arrow.Schema, opts *WriteOptions) (*Writer, error) {
	if err := cell.CheckZones(schema.Fields()...); err != nil {
		return nil, fmt.Errorf("column %w", err)
	}
	writer := &Writer{text: output.Text{State: output.State{Schema: schema}, W: w}, lineEnd: "\n"}
	if opts != nil {
		writer.opts = *opts
	}
	delimiter := cmp.Or(writer.opts.Delimiter, ',')
	if delimiter >= 0x80 || strings.IndexByte(valueBytes+"\"\r\n", delimiter) >= 0 {
		return nil, fmt.Errorf("%q cannot separate the fields of a CSV file", delimiter)
	}
	writer.opts.Delimiter = delimiter
	special := string(delimiter) + "\"\r\n"
	if strings.ContainsAny(writer.opts.Null, special) {
		return nil, fmt.Errorf("%q cannot stand for null: it would need quotes", writer.opts.Null)
	}
	if schema.NumFields() == 1 {
		special += likelyDelimiters // with no delimiter in sight, a reader would take any of these for it
	}
	for _, c := range []byte(special) {
		writer.quoted[c] = true
	}
	if writer.opts.Excel {
		writer.pending, writer.lineEnd = []byte(byteOrderMark), "\r\n"
	}
	if !writer.opts.NoHeader && schema.NumFields() > 0 {
		writer.pending = writer.appendHeader(writer.pending, schema)
	}
	return writer, nil
}

func (w *Writer) appendHeader(dst []byte, schema *arrow.Schema) []byte {
	for i, field := range schema.Fields() {
		if i > 0 {
			dst = append(dst, w.opts.Delimiter)
		}
		// A reader guesses the dialect from this line, so anything that could mislead it is quoted.
		misleads := new(values.Observer).Classify(field.Name).Typed() || strings.ContainsAny(field.Name, likelyDelimiters+"'=#:{"+byteOrderMark)
		dst = w.protect(append(dst, field.Name...), len(dst), misleads)
	}
	return append(dst, w.lineEnd...)
}

// Write writes one batch.
func (w *Writer) Write(batch arrow.RecordBatch) error {
	if err := w.start(); err != nil {
		return err
	}
	return w.text.WriteRows(batch, func() output.Encoder { return w.newEncoder(batch) })
}

func (w *Writer) start() error {
	pending := w.pending
	w.pending = nil
	return w.text.Put(pending)
}

// Close writes the header if no batch did. It does not close the underlying stream.
func (w *Writer) Close() error { return w.text.Close(w.start) }

type columnEncoder struct {
	isNull func(int) bool // nil if there are no nulls
	format func([]byte, int) []byte
	plain  bool // never needs quotes
}

func (w *Writer) newEncoder(batch arrow.RecordBatch) output.Encoder {
	columns := make([]columnEncoder, batch.NumCols())
	for i, col := range batch.Columns() {
		columns[i] = columnEncoder{isNull: nullTest(col), format: cell.FieldFormatter(w.text.Schema.Field(i), col), plain: isPlain(col.DataType())}
	}
	return func(dst []byte, start, end int) []byte {
		for row := start; row < end; row++ {
			for i := range columns {
				if i > 0 {
					dst = append(dst, w.opts.Delimiter)
				}
				switch c := &columns[i]; {
				case c.isNull != nil && c.isNull(row):
					dst = append(dst, w.opts.Null...)
				case c.plain:
					dst = c.format(dst, row)
				default:
					dst = w.protect(c.format(dst, row), len(dst), false)
				}
			}
			dst = append(dst, w.lineEnd...)
		}
		return dst
	}
}

// nullTest also sees the nulls that no validity bitmap shows.
func nullTest(col arrow.Array) func(int) bool {
	switch col := col.(type) {
	case *array.Null:
		return func(int) bool { return true }
	case *array.Dictionary:
		if isNull := nullTest(col.Dictionary()); isNull != nil {
			return func(i int) bool { return col.IsNull(i) || isNull(col.GetValueIndex(i)) }
		}
	case *array.RunEndEncoded:
		if isNull := nullTest(col.Values()); isNull != nil {
			return func(i int) bool { return isNull(col.GetPhysicalIndex(i)) }
		}
	}
	if len(col.NullBitmapBytes()) == 0 {
		return nil
	}
	return col.IsNull
}

func isPlain(t arrow.DataType) bool {
	switch id := t.ID(); id {
	case arrow.DICTIONARY:
		return isPlain(t.(*arrow.DictionaryType).ValueType)
	case arrow.BOOL, arrow.DATE32, arrow.DATE64, arrow.TIME32, arrow.TIME64, arrow.TIMESTAMP:
		return true
	default:
		return arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id)
	}
}

// protect makes dst[start:] one field that reads back as it is.
func (w *Writer) protect(dst []byte, start int, quote bool) []byte {
	if w.opts.Excel {
		if text := bytes.TrimLeft(dst[start:], " "); len(text) > 0 && strings.IndexByte(formulaStarts, text[0]) >= 0 {
			dst = slices.Insert(dst, start, '\'')
		}
	}
	text := dst[start:]
	quote = quote || len(text) == 0 || text[0] <= ' ' || text[len(text)-1] == ' ' || string(text) == w.opts.Null
	for i := 0; i < len(text) && !quote; i++ {
		quote = w.quoted[text[i]]
	}
	if !quote {
		return dst
	}
	// The field grows in place, so it is moved from its end.
	from, extra := len(dst), 2+bytes.Count(text, []byte{'"'})
	dst = slices.Grow(dst, extra)[:from+extra]
	to := len(dst) - 1
	dst[to] = '"'
	for from--; from >= start; from-- {
		to--
		dst[to] = dst[from]
		if dst[to] == '"' {
			to--
			dst[to] = '"'
		}
	}
	dst[start] = '"'
	return dst
}
