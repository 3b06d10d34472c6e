package csv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/mem"
)

// A block is a run of whole records in memory, divided into fields either by index, into ends,
// or by split, into fields.
type block struct {
	*dialect
	buffer []byte // text, and room after it
	offset int64  // of buffer in the file
	size   int    // the bytes that the records take
	rows   int
	omitted

	indexed bool
	ends    []uint32 // -1, then the position of the delimiter or line feed after each field
	bitmap  []uint64
	fields  []values.Cell
	starts  []int32 // of the rows in fields

	// What some field of the block may have.
	quoted, escaped, padded, crlf bool

	cells   []values.Cell
	trimmed int64 // cells of the last column that lost spaces
}

// omitted is what lies between the rows.
type omitted struct {
	empty, headers int64
	gaps           []int64 // where the first rows start that follow empty ones, or where the block ends
}

func (o *omitted) merge(other omitted) {
	o.empty, o.headers = o.empty+other.empty, o.headers+other.headers
	for _, gap := range other.gaps {
		o.addGap(gap, gap)
	}
}

// addGap notes some empty rows, which may continue the last.
func (o *omitted) addGap(start, end int64) {
	if last := len(o.gaps) - 1; last >= 0 && o.gaps[last] == start {
		o.gaps[last] = end
	} else if len(o.gaps) < maxGaps {
		o.gaps = append(o.gaps, end)
	}
}

func (b *block) release() {
	mem.Put(b.buffer)
	mem.Put(b.ends)
	mem.Put(b.bitmap)
	mem.Put(b.cells)
}

// A blockReader reads the records that start in a span.
type blockReader struct {
	handle    format.Handle
	starts    input.Span
	end       int64 // of the table
	blockSize int
	maxRecord int
}

// overshoot returns the bytes to read past the end of the span, in the hope that they complete the last record.
// If they do not, the whole block takes the slow way.
func (d *dialect) overshoot() int { return max(4<<10, 24*d.width) }

// each visits the blocks, and returns where the next record starts.
func (r blockReader) each(ctx context.Context, d *dialect, visit func(*block) error) (int64, error) {
	b := &block{dialect: d, offset: r.starts.Start}
	defer b.release()
	for atLeast := 0; b.offset < r.starts.End; {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		limit := int(min(r.starts.End-b.offset, int64(r.blockSize)))
		n := int(min(int64(max(limit+d.overshoot(), atLeast)), r.end-b.offset))
		last := b.offset+int64(n) == r.end
		b.buffer = mem.Reuse(b.buffer, n+1+values.Padding)
		if err := input.ReadAt(r.handle, b.buffer[:n], b.offset); err != nil {
			return 0, err
		}
		text := b.buffer[:n]
		for i := n - 1; last && i >= 0 && text[i] == '\r'; i-- { // each ends a line, which it would not before a line feed
			text[i] = '\n'
		}
		if last && text[n-1] != '\n' {
			text = append(text, '\n')
		}
		b.omitted = omitted{}
		if !b.index(text, limit) {
			if err := b.split(text, limit, last); err != nil {
				return 0, err
			}
		}
		if b.size == 0 {
			atLeast = 2 * n
			if n >= r.maxRecord {
				return 0, &input.Fault{Offset: b.offset, Err: fmt.Errorf(
					"%w: the record is longer than %d MiB, which may mean that %w", format.ErrLimit, r.maxRecord>>20, errIncomplete)}
			}
			continue
		}
		b.size, atLeast = min(b.size, n), 0
		if err := visit(b); err != nil {
			return 0, err
		}
		b.offset += int64(b.size)
	}
	return b.offset, nil
}

// split divides the records that start before limit, a byte at a time.
func (b *block) split(text []byte, limit int, last bool) error {
	b.indexed, b.rows, b.fields, b.starts = false, 0, b.fields[:0], b.starts[:0]
	b.quoted, b.escaped, b.padded, b.crlf = b.quote != 0, true, b.trims(), false
	for b.size = 0; b.size < limit; {
		start, before := b.size, len(b.fields)
		fields, next, err := b.record(b.fields, text, start)
		if !last && errors.Is(err, errIncomplete) {
			return nil
		} else if err != nil {
			return &input.Fault{Offset: b.offset + int64(next), Err: err}
		}
		b.size = next
		record, offset := text[start:next], b.offset+int64(start)
		switch count := len(fields) - before; {
		case count == 0 && b.guessedComment && b.isDoubtfulComment(record):
			return doubt(offset, "%q could be a comment or a row; %w", excerpt(record), errAdviseComment)
		case count == 0: // a comment
			continue
		case b.isBlank(record):
			fields = fields[:before]
			if !b.keepEmpty {
				b.empty++
				b.addGap(offset, b.offset+int64(next))
				continue
			}
		case b.repeatsHeader(record) && !b.sureHeader:
			return doubt(offset, "this row repeats the first; %w or %w reads it as data, and %w", setHeader, setNoHeader,
				remedy.New("csv.Format.BadRows", "", "sets it aside"))
		case b.repeatsHeader(record):
			b.headers++
			continue
		case count > b.width || count < b.width && !b.padRows:
			return b.ragged(offset, count, record)
		case b.maybeUnquoted && b.hidesRows(record):
			return &input.Fault{Offset: offset, Err: errQuotedRows}
		}
		for len(fields) < before+b.width {
			fields = append(fields, values.Null)
		}
		b.fields, b.starts, b.rows = fields, append(b.starts, int32(start)), b.rows+1
	}
	return nil
}

var (
	errAdviseLongRow = fmt.Errorf("a delimiter in a value needs quotes, and a header a name for each column; or else see %w, %w, %w and %w",
		setDelimiter, setSkipLines, setSkipFooter, remedy.New("csv.Format.BadRows", "", ""))
	errAdviseShortRow = fmt.Errorf("%w, %w and %w drop lines around the table, and %w",
		remedy.New("csv.Format.PadRows", "true", "fills short rows with nulls"), setSkipLines, setSkipFooter, remedy.New("csv.Format.BadRows", "", "sets rows aside"))
)

func (d *dialect) ragged(offset int64, count int, record []byte) error {
	advice := errAdviseLongRow
	if record[0] == '#' {
		advice = skipComments
	} else if count < d.width {
		advice = errAdviseShortRow
	}
	err := fmt.Errorf("%w: %q has %s, but the table has %d", ErrRagged, excerpt(record), input.Count(int64(count), "field", "fields"), d.width)
	return &input.Fault{Offset: offset, Err: err, Advice: advice}
}

func excerpt(record []byte) string { return values.Excerpt(string(bytes.TrimRight(record, "\r\n"))) }

// rowOffset returns where in the file a row starts.
func (b *block) rowOffset(row int) int64 {
	if b.indexed {
		return b.offset + int64(b.ends[row*b.width]+1)
	}
	return b.offset + int64(b.starts[row])
}

// column returns a column's cells, which are valid until the next call. It removes their quotes in
// place, so it can be called only once for each. An unquoted empty cell is null.
func (b *block) column(c int) []values.Cell {
	b.cells = mem.Reuse(b.cells, b.rows)
	cells, text, width := b.cells, b.buffer, b.width
	if b.indexed {
		ends := b.ends[c:]
		for i, at := 0, 0; i < len(cells); i, at = i+1, at+width {
			end, start := int32(ends[at+1]), int32(ends[at])+1
			length := end - start
			if length == 0 {
				length = -1
			}
			cells[i] = values.Cell{Start: start, Len: length}
		}
	} else {
		for i := range cells {
			cells[i] = b.fields[i*width+c]
		}
	}
	b.trimmed = 0
	if crlf := b.crlf && c == width-1; crlf || b.quoted || b.padded || !b.indexed || len(b.nulls) > 0 {
		for i, cell := range cells {
			if crlf && cell.Len > 0 && text[cell.Start+cell.Len-1] == '\r' {
				cell.Len--
			}
			if b.padded && cell.Len > 0 && (text[cell.Start] == ' ' || text[cell.Start+cell.Len-1] == ' ') {
				cell = trim(text, cell)
				b.trimmed++
			}
			if b.isQuoted(text, cell) {
				cell.Start, cell.Len = cell.Start+1, cell.Len-2
				if b.escaped {
					cell = b.unescape(text, cell)
				}
			} else if cell.Len == 0 || len(b.nulls) > 0 && slices.Contains(b.nulls, cell.In(text)) {
				cell = values.Null
			}
			cells[i] = cell
		}
	}
	return cells
}

// place makes a Fault of a *values.Misfit in a column.
func (b *block) place(err error, column string) error {
	if misfit, ok := errors.AsType[*values.Misfit](err); ok {
		return &input.Fault{Offset: b.rowOffset(misfit.Index), Column: column, Err: err}
	}
	return err
}

func (b *block) hasQuotedField() bool {
	return b.quoted && (b.indexed || slices.ContainsFunc(b.fields, func(c values.Cell) bool { return b.isQuoted(b.buffer, c) }))
}
