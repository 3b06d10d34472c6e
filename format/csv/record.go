package csv

import (
	"bytes"
	"fmt"

	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/format/remedy"
)

// A dialect says how text divides into records and fields.
type dialect struct {
	delimiter              byte
	quote, escape, comment byte // 0 for none
	width                  int  // fields in a record
	keepSpaces, keepEmpty  bool
	padRows                bool
	nulls                  []string

	headerLine     string // a record that is spelled so repeats the header; empty if none does
	sureHeader     bool   // and so is no row
	guessedComment bool
	maybeUnquoted  bool // quotes may yet turn out to be plain text
}

var (
	errIncomplete = fmt.Errorf("a quote is opened and never closed; if quotes are plain text here, use %w", setNoQuote)
	errAfterQuote = fmt.Errorf(`text follows a closing quote; if quotes are plain text here, use %w, and if they are written \", use %w`,
		setNoQuote, remedy.New("csv.Format.Escape", `'\\'`, ""))
	errQuotedRows = fmt.Errorf("%w: two quotes enclose what look like whole rows; use %w if they are plain text, or else %w",
		ErrAmbiguous, setNoQuote, remedy.New("csv.Format.Quote", `'"'`, ""))
)

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// record appends the fields of the record at a position, quotes and all, and returns where the next
// one starts. It is the plain twin of block.index, and reads everything that index does not.
// With errIncomplete, more text is needed; with any error, next is where the fault is.
func (d *dialect) record(fields []values.Cell, text []byte, at int) (_ []values.Cell, next int, err error) {
	if d.comment != 0 && text[at] == d.comment {
		next, err = d.skipLine(text, at)
		return fields, next, err
	}
	for ; ; at++ {
		start := at
		at = d.skipSpaces(text, at)
		if d.quote != 0 && at < len(text) && text[at] == d.quote {
			start = at
			at = d.skipQuoted(text, at+1)
			if at < 0 {
				return fields, start, errIncomplete
			}
			fields = append(fields, values.Cell{Start: int32(start), Len: int32(at - start)})
			for at < len(text) && text[at] == ' ' && d.delimiter != ' ' {
				at++
			}
		} else {
			for at < len(text) && text[at] != d.delimiter && !isLineEnd(text[at]) {
				at++
			}
			fields = append(fields, values.Cell{Start: int32(start), Len: int32(at - start)})
		}
		switch {
		case at == len(text):
			return fields, start, errIncomplete
		case isLineEnd(text[at]):
			next, err = d.skipLine(text, at)
			return fields, next, err
		case text[at] != d.delimiter:
			return fields, at, errAfterQuote
		}
	}
}

func (d *dialect) trims() bool { return !d.keepSpaces && d.delimiter != ' ' }

func (d *dialect) skipSpaces(text []byte, at int) int {
	for at < len(text) && text[at] == ' ' && d.trims() {
		at++
	}
	return at
}

// skipQuoted returns the position after the closing quote, or -1.
func (d *dialect) skipQuoted(text []byte, at int) int {
	for ; at+1 < len(text); at++ {
		if d.escapes(text[at], text[at+1]) {
			at++
		} else if text[at] == d.quote {
			return at + 1
		}
	}
	return -1
}

// escapes reports whether, inside quotes, two characters stand for the second.
func (d *dialect) escapes(c, next byte) bool {
	return c == d.quote && next == c || c == d.escape && c != 0 && (next == c || next == d.quote)
}

// skipLine returns where the next line starts. CR CR LF, which comes of adding a CR twice, is one line end.
func (*dialect) skipLine(text []byte, at int) (int, error) {
	for i := at; i < len(text); i++ {
		if text[i] == '\n' || text[i] == '\r' && !bytes.HasPrefix([]byte("\r\n"), text[i+1:min(i+3, len(text))]) && text[i+1] != '\n' {
			return i + 1, nil
		}
	}
	return at, errIncomplete
}

// couldBeRow reports whether a line has as many delimiters as a row.
func (d *dialect) couldBeRow(line []byte) bool {
	return bytes.Count(line, []byte{d.delimiter}) == d.width-1
}

// isDoubtfulComment reports whether a line that starts with # could be a row. After a space, prose
// is likely, and so it must have a row's delimiters, not all of which pad it.
func (d *dialect) isDoubtfulComment(line []byte) bool {
	if d.width > 1 && bytes.IndexByte(bytes.TrimRight(line, "\r\n"+string(d.delimiter)), d.delimiter) < 0 {
		return d.couldBeRow(line) && !bytes.HasPrefix(line, []byte("# "))
	}
	return d.width == 1 || d.couldBeRow(line) || !bytes.HasPrefix(line, []byte("# ")) || bytes.Contains(line, []byte{d.delimiter, d.quote})
}

// repeatsHeader reports whether a record is the header again, as it is in files that were joined end to end.
func (d *dialect) repeatsHeader(record []byte) bool {
	return uint(len(record)-len(d.headerLine)) <= uint(len(byteOrderMark+"\r\r\n")) && d.headerLine != "" &&
		string(bytes.TrimRight(bytes.TrimPrefix(record, []byte(byteOrderMark)), "\r\n")) == d.headerLine
}

// hidesRows reports whether a record has several lines, each of which could be a row.
func (d *dialect) hidesRows(record []byte) bool {
	lines := 0
	for line := range bytes.Lines(record) {
		if !d.couldBeRow(line) {
			return false
		}
		lines++
	}
	return lines > 1 && d.width > 1
}

// isBlank reports whether a record holds only delimiters and white space.
func (d *dialect) isBlank(record []byte) bool {
	for _, c := range record {
		if c != d.delimiter && !isLineEnd(c) && c != endOfFileMark && (c != ' ' && c != '\t' || d.keepSpaces) {
			return false
		}
	}
	return true
}

// endOfFileMark is the Ctrl-Z with which DOS programs end a file.
const endOfFileMark = 0x1A

func trim(text []byte, c values.Cell) values.Cell {
	for c.Len > 0 && text[c.Start] == ' ' {
		c.Start, c.Len = c.Start+1, c.Len-1
	}
	for c.Len > 0 && text[c.Start+c.Len-1] == ' ' {
		c.Len--
	}
	return c
}

func (d *dialect) isQuoted(text []byte, c values.Cell) bool {
	return c.Len >= 2 && text[c.Start] == d.quote && d.quote != 0
}

// unescape rewrites the content of a quoted field in place.
func (d *dialect) unescape(text []byte, c values.Cell) values.Cell {
	content := text[c.Start : c.Start+c.Len]
	if d.escape == 0 && bytes.IndexByte(content, d.quote) < 0 {
		return c
	}
	n := 0
	for i := 0; i < len(content); i, n = i+1, n+1 {
		if i+1 < len(content) && d.escapes(content[i], content[i+1]) {
			i++
		}
		content[n] = content[i]
	}
	return values.Cell{Start: c.Start, Len: int32(n)}
}
