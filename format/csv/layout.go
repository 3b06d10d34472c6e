package csv

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
)

// A layout is what the start and the end of a file tell of the table in it.
type layout struct {
	dialect
	text      *input.Text
	header    []string // empty strings for columns without names
	hasHeader bool
	records   input.Span
	notices   []string
}

const (
	sampleBytes    = 32 << 10
	maxSampleBytes = 32 << 20
	sampleLines    = 8
)

func (f Format) detectLayout(text *input.Text, h format.Handle) (*layout, error) {
	l := &layout{text: text, records: input.Span{Start: text.Start, End: text.End}}
	if text.Cut {
		f.SkipFooter = 0
	}
	if err := errors.Join(l.skipLines(h, f.SkipLines), l.skipFooter(h, f.SkipFooter)); err != nil {
		return nil, err
	}
	sample, whole, err := l.sample(h)
	if err != nil {
		return nil, err
	}
	if f.Delimiter == 0 && looksLikeJSON(sample) {
		return nil, errors.New("this looks like JSON: use --input-format json, or --delimiter if it is CSV")
	}
	if delimiter, size := separatorLine(sample); size > 0 {
		if sample, l.records.Start = sample[size:], l.records.Start+int64(size); f.Delimiter == 0 {
			f.Delimiter = delimiter
		}
	}
	r := f.chooseReading(text.Path, sample, whole, l)
	l.dialect = r.dialect
	if len(r.records) == 0 {
		return l, l.noTable(r, whole)
	}
	first := 0
	if f.SkipLines == 0 {
		first = r.findTable(f.Header)
	}
	top := r.records[first]
	if first > 0 {
		title := strings.TrimRight(string(sample[r.records[0].start:r.records[0].end]), "\r\n"+string(r.delimiter))
		l.notice("skipped %s above the table, starting with %q; --skip-lines sets how many",
			input.Count(input.CountLines(sample[:top.start]), "line", "lines"), values.Excerpt(title))
	}
	if !r.fits(top) || len(top.fields) > r.width && (f.Header == HeaderAbsent || first == len(r.records)-1) {
		r.width, l.width = len(top.fields), len(top.fields)
	}
	return l, f.readHeader(l, r, first)
}

// chooseReading adds what the file's name and its numbers say to detectDialect.
func (f Format) chooseReading(name string, sample []byte, whole bool, l *layout) *reading {
	if f.Delimiter != 0 {
		return f.detectDialect(sample, whole)
	}
	r := f.detectDialect(sample, whole)
	if strings.Contains(strings.ToLower(path.Base(name))+".", ".tsv.") && (r.width == 1 || len(r.records[0].fields) == 1 || r.share < 1) {
		f.Delimiter = '\t'
		if tabs := f.detectDialect(sample, whole); tabs.width > 1 || r.width == 1 || len(r.records[0].fields) == 1 {
			return tabs
		}
	}
	if r.delimiter == ',' && r.isColumnOfCommaNumbers() {
		l.notice("read as one column of numbers with commas in them; --delimiter , splits them")
		f.Delimiter = ';'
		return f.detectDialect(sample, whole)
	}
	return r
}

// isColumnOfCommaNumbers reports whether there is one name, and below it numbers such as 1,5.
func (r *reading) isColumnOfCommaNumbers() bool {
	if len(r.records) < 3 || len(r.records[0].fields) > 1 || r.records[1].afterBlank {
		return false
	}
	var evidence values.Evidence
	observer := values.Observer{Dialect: values.Dialect{Point: ','}}
	split := 0
	for _, record := range r.records[1:] {
		observer.ObserveOne(&evidence, string(bytes.TrimSpace(r.text[record.start:record.end])))
		split += min(1, len(record.fields)-1)
	}
	return split > 1 && evidence.Typed()
}

func (l *layout) noTable(r *reading, whole bool) error {
	if r.broken {
		return (&block{dialect: &r.dialect, offset: l.records.Start}).split(r.text, len(r.text), true)
	}
	if !whole {
		return fmt.Errorf("%w: there is no whole record in the first %d KiB; --skip-lines or --quote none may help", format.ErrLimit, len(r.text)>>10)
	}
	l.width, l.records.Start = 0, l.records.End
	l.notice("holds no table")
	return nil
}

func (f *Format) readHeader(l *layout, r *reading, first int) error {
	top := r.records[first]
	l.hasHeader = f.Header == HeaderPresent
	if f.Header == DetectHeader {
		header, doubtful := r.isHeader(first)
		if l.hasHeader = header; header && doubtful {
			l.notice("the first row is read as names, although it has numbers; --no-header reads it as data")
		} else if !header {
			l.notice("the first row is read as data, as it looks like data; --header reads it as names")
		}
	}
	if !l.hasHeader {
		if l.header = make([]string, l.width); first > 0 {
			l.records.Start += int64(top.start)
		}
		return nil
	}
	err := l.text.Check(r.text[top.start:top.end], l.records.Start+int64(top.start))
	l.header, l.records.Start = r.names(top), min(l.records.Start+int64(top.end), l.records.End)
	return err
}

func (l *layout) notice(message string, args ...any) {
	l.notices = append(l.notices, fmt.Sprintf(message, args...))
}

// sample returns the first lines, and whether they are all.
func (l *layout) sample(h format.Handle) (sample []byte, whole bool, err error) {
	left := l.records.End - l.records.Start
	for size := int64(sampleBytes); ; size *= 4 {
		sample = make([]byte, min(size, left), min(size, left)+1)
		if err := input.ReadAt(h, sample, l.records.Start); err != nil {
			return nil, false, err
		}
		if size >= left && l.text.Cut {
			return sample, false, nil
		}
		if size >= left {
			return append(sample, '\n'), true, nil
		}
		if size >= maxSampleBytes || input.CountLines(sample) >= sampleLines {
			return sample, false, nil
		}
	}
}

func (l *layout) skipLines(h format.Handle, lines int) error {
	for lines > 0 && l.records.Start < l.records.End {
		sample, _, err := l.sample(h)
		if err != nil {
			return err
		}
		at := 0
		for ; lines > 0; lines-- {
			next, err := l.skipLine(sample, at)
			if err != nil {
				break
			}
			at = next
		}
		if at == 0 {
			return fmt.Errorf("%w: a line to skip is longer than %d MiB", format.ErrLimit, maxSampleBytes>>20)
		}
		l.records.Start = min(l.records.Start+int64(at), l.records.End)
	}
	return nil
}

// lastLine returns the last line that is not blank, or its end if it is long, and where that starts.
func (l *layout) lastLine(h format.Handle) (line []byte, start int64, err error) {
	for size := int64(1 << 10); ; size *= 8 {
		start = max(l.records.Start, l.records.End-size)
		tail := make([]byte, l.records.End-start)
		if err := input.ReadAt(h, tail, start); err != nil {
			return nil, 0, err
		}
		tail = bytes.TrimRight(tail, " \r\n"+likelyDelimiters)
		if at := bytes.LastIndexAny(tail, "\r\n") + 1; at > 0 || start == l.records.Start || size >= maxSampleBytes {
			return tail[at:], start + int64(at), nil
		}
	}
}

func (l *layout) skipFooter(h format.Handle, lines int) error {
	for ; lines > 0 && l.records.Start < l.records.End; lines-- {
		_, start, err := l.lastLine(h)
		if err != nil {
			return err
		}
		l.records.End = start
	}
	line, _, err := l.lastLine(h)
	line = bytes.TrimLeft(line, ` "`+likelyDelimiters)
	if end := bytes.IndexAny(line, `:"`+likelyDelimiters); end > 0 &&
		slices.Contains(totalWords, strings.ToLower(string(bytes.TrimSpace(line[:end])))) && !l.isOneLine(line) {
		l.notice("the last row starts with %q and may hold totals, but is read as data; --skip-footer 1 drops it", line[:end])
	}
	return err
}

func (l *layout) isOneLine(line []byte) bool {
	return l.records.End-l.records.Start <= int64(len(line)+len("\r\n"))
}

var totalWords = []string{"total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale", "toplam"}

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
