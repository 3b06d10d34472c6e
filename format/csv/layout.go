package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/format/remedy"
)

// A layout is what the start and the end of a file tell of the table in it.
type layout struct {
	dialect
	text    *input.Text
	records input.Span
	notices []error

	top          []string // the table's first row
	topAt        int64
	verdict      verdict
	typedColumns []bool // below that row
	hasHeader    bool
	header       []string // empty strings for columns without names
	firstRowAt   int64
	blankAtEnd   int64 // the lines that are dropped after a table of one column
	footer       *footer
}

const (
	sampleBytes    = 32 << 10
	maxSampleBytes = 32 << 20
	sampleLines    = 8
)

// doubt returns the error for a layout that could be read in two ways.
func doubt(offset int64, message string, args ...any) error {
	return &input.Fault{Offset: offset, Err: fmt.Errorf("%w: %w", ErrAmbiguous, fmt.Errorf(message, args...))}
}

// detectLayout takes a first row for a header unless it is surely data. A council has the last word on that.
func (f Format) detectLayout(text *input.Text, h format.Handle) (*layout, error) {
	l := &layout{text: text, records: input.Span{Start: text.Start, End: text.End}}
	if err := errors.Join(l.skip(h, f.SkipLines, l.skipLine), l.skipFooter(h, f.SkipFooter)); err != nil {
		return nil, err
	}
	sample, whole, err := l.sample(h, l.records.Start)
	if err != nil {
		return nil, err
	}
	if f.Delimiter == 0 && looksLikeJSON(sample) {
		return nil, fmt.Errorf("this looks like JSON: use %w, or %w if it is CSV", remedy.New("hive.Options.Format", "json.Format{}", ""), setDelimiter)
	}
	if delimiter, size := separatorLine(sample); size > 0 {
		sample, l.records.Start = sample[size:], l.records.Start+int64(size)
		if f.Delimiter == 0 {
			f.Delimiter = delimiter
		}
	}
	r, err := f.chooseReading(l, sample, whole)
	if err != nil {
		return nil, err
	}
	l.dialect = r.dialect
	if len(r.records) == 0 {
		return l, l.noTable(r, whole)
	}
	if f.BadRows == nil { // the wrong encoding is the likelier cause of any other fault
		if err := text.Check(sample[r.records[0].start:r.records[len(r.records)-1].end], l.records.Start+int64(r.records[0].start)); err != nil {
			return nil, err
		}
	}
	if err := f.readTop(l, r); err != nil {
		return nil, err
	}
	if err := l.skip(h, f.SkipRows, l.skipRow); err != nil {
		return nil, err
	}
	l.firstRowAt = l.records.Start
	return l, f.readEnd(l, h)
}

func (l *layout) noTable(r *reading, whole bool) error {
	if r.broken {
		return (&block{dialect: &r.dialect, offset: l.records.Start}).split(r.text, len(r.text), true)
	}
	if !whole {
		return fmt.Errorf("%w: there is no whole record in the first %d KiB; %w or %w may help", format.ErrLimit, len(r.text)>>10, setSkipLines, setNoQuote)
	}
	l.width, l.records.Start = 0, l.records.End
	l.notice("holds no table")
	return nil
}

// readTop moves the start of the records past the titles and the header.
func (f *Format) readTop(l *layout, r *reading) error {
	first, sure := 0, true
	if f.SkipLines == 0 {
		first, sure = r.findTable(f.Header)
	}
	top := r.records[first]
	l.topAt = l.records.Start + int64(top.start)
	if first > 0 {
		title, lines := values.Excerpt(strings.TrimRight(r.line(r.records[0]), string(r.delimiter))), r.linesBefore(top)+count(l.records.Start > l.text.Start)
		if !sure {
			return l.doubtTitles(r, title, lines)
		}
		l.notice("skipped %s above the table, starting with %q; %w", input.Count(int64(lines), "line", "lines"), title,
			remedy.New("csv.Format.SkipLines", "", "sets how many"))
	}
	r.records = slices.Delete(r.records, first+1, min(len(r.records), first+1+f.SkipRows))
	rowNames := f.Header != HeaderAbsent && r.hasRowNames(first)
	if !rowNames && !r.fits(top) || len(top.fields) > r.width && (f.Header == HeaderAbsent || first == len(r.records)-1) {
		r.width, l.width = len(top.fields), len(top.fields)
	}
	l.top = r.names(top)
	switch {
	case rowNames:
		l.top, l.verdict = slices.Insert(l.top[:r.width-1], 0, ""), surelyNames
		l.notice("the header has no cell above the names of the rows, which are read as column1")
	case f.Header == HeaderAbsent:
		l.verdict = surelyData
	default:
		l.verdict = r.judge(first)
	}
	l.hasHeader = f.Header == HeaderPresent || l.verdict != surelyData
	if !l.hasHeader {
		l.header, l.typedColumns = make([]string, l.width), r.contrast(first).typedBelow
		if first > 0 || l.guessedComment {
			l.records.Start = l.topAt
		}
		return nil
	}
	l.header, l.records.Start = l.top, min(l.records.Start+int64(top.end), l.records.End)
	if l.verdict == surelyNames || l.width > 1 && f.Header == DetectHeader {
		l.headerLine, l.sureHeader = strings.Clone(r.line(top)), l.verdict == surelyNames
	}
	return l.text.Check(r.text[top.start:top.end], l.topAt)
}

func (l *layout) doubtTitles(r *reading, title string, lines int) error {
	otherwise := remedy.New("csv.Format.SkipLines", "-1", "reads from the top")
	if len(r.records[0].fields) == 1 && r.width > 1 {
		otherwise = remedy.New("csv.Format.Delimiter", `'\t'`, "reads one column")
	}
	return doubt(l.records.Start+int64(r.records[0].start), "%q could be a title, or part of a table; %w at line %d, and %w",
		title, remedy.New("csv.Format.SkipLines", strconv.Itoa(lines), "starts below it"), lines+1, otherwise)
}

// readEnd moves the end of the records before a row of totals, or the blank lines after one column.
func (f *Format) readEnd(l *layout, h format.Handle) error {
	if l.width > 1 && !l.text.Cut && f.SkipFooter >= 0 {
		return l.findFooter(h)
	}
	if l.width > 1 || f.KeepEmptyRows {
		return nil
	}
	l.keepEmpty = true // a blank line is the only way to write a null
	if l.text.Cut {
		return nil
	}
	tail, at, err := l.tail(h)
	line, start := l.lastLineOf(tail)
	l.records.End = at + int64(start+len(line))
	l.blankAtEnd = max(0, input.CountLines(bytes.ReplaceAll(tail[start:], []byte("\r\r\n"), []byte("\n")))-1)
	return err
}

func (l *layout) notice(message string, args ...any) {
	l.notices = append(l.notices, fmt.Errorf(message, args...))
}

// sample returns the first lines from an offset, and whether they are all.
func (l *layout) sample(h format.Handle, from int64) (sample []byte, whole bool, err error) {
	left := l.records.End - from
	for size := int64(sampleBytes); ; size *= 4 {
		sample = make([]byte, min(size, left), min(size, left)+1)
		if err := input.ReadAt(h, sample, from); err != nil {
			return nil, false, err
		}
		if size >= left && !l.text.Cut {
			return append(sample, '\n'), true, nil
		}
		if size >= min(left, maxSampleBytes) || input.CountLines(sample) >= sampleLines {
			return sample, false, nil
		}
	}
}

// skip moves the start of the records past so many lines or rows, each of which step finds the end of.
func (l *layout) skip(h format.Handle, n int, step func(text []byte, at int) (int, error)) error {
	for n > 0 && l.records.Start < l.records.End {
		sample, whole, err := l.sample(h, l.records.Start)
		if err != nil {
			return err
		}
		at := 0
		for ; n > 0 && at < len(sample); n-- {
			next, err := step(sample, at)
			if err != nil {
				break
			}
			at = next
		}
		if at == 0 && (!whole || !l.isBlank(sample)) {
			return &input.Fault{Offset: l.records.Start, Err: fmt.Errorf("%w: what is to be skipped is too long, or has a quote out of place", format.ErrLimit)}
		} else if at == 0 {
			at = len(sample)
		}
		l.records.Start = min(l.records.Start+int64(at), l.records.End)
	}
	return nil
}

// skipRow returns the end of the next record that is no comment, nor an empty line in a wider table.
func (l *layout) skipRow(text []byte, at int) (int, error) {
	for at < len(text) {
		fields, next, err := l.record(nil, text, at)
		if err != nil || len(fields) > 1 || len(fields) == 1 && (l.width == 1 || !l.isBlank(text[at:next])) {
			return next, err
		}
		at = next
	}
	return at, nil
}

// tail returns the end of the records, with all of the last line that is not blank unless that is very long.
func (l *layout) tail(h format.Handle) (tail []byte, at int64, err error) {
	for size := int64(4 << 10); ; size *= 8 {
		at = max(l.records.Start, l.records.End-size)
		tail = make([]byte, l.records.End-at)
		if err := input.ReadAt(h, tail, at); err != nil {
			return nil, 0, err
		}
		if _, start := l.lastLineOf(tail); start > 0 || at == l.records.Start || size >= maxSampleBytes {
			return tail, at, nil
		}
	}
}

// lastLineOf returns the last line that is not blank, and where it starts.
func (l *layout) lastLineOf(text []byte) (line []byte, start int) {
	blank := " \r\n\x1A" + likelyDelimiters
	if l.delimiter != 0 {
		blank = " \t\r\n\x1A" + string(l.delimiter)
	}
	start = bytes.LastIndexAny(bytes.TrimRight(text, blank), "\r\n") + 1
	if length := bytes.IndexAny(text[start:], "\r\n"); length >= 0 {
		text = text[:start+length]
	}
	return text[start:], start
}

// lastLine returns where the last line of the records starts that is not blank.
func (l *layout) lastLine(h format.Handle) (int64, error) {
	tail, at, err := l.tail(h)
	_, start := l.lastLineOf(tail)
	return at + int64(start), err
}

func (l *layout) skipFooter(h format.Handle, lines int) error {
	for ; lines > 0 && l.records.Start < l.records.End && !l.text.Cut; lines-- {
		start, err := l.lastLine(h)
		if err != nil {
			return err
		}
		l.records.End = start
	}
	return nil
}

// separatorLine reads the "sep=;" with which a file can tell Excel its delimiter.
func separatorLine(sample []byte) (delimiter byte, size int) {
	size, _ = (*dialect)(nil).skipLine(sample, 0)
	line := bytes.Trim(sample[:size], "\"\r\n")
	if len(line) < 5 || !bytes.EqualFold(line[:4], []byte("sep=")) || line[4] >= '0' && !strings.Contains(";|:^~", string(line[4:5])) ||
		len(bytes.Trim(line[5:], likelyDelimiters)) > 0 || line[4] == '"' || line[4] == 0 {
		return 0, 0
	}
	return line[4], size
}
