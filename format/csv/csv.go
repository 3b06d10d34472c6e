// Package csv reads and writes CSV and TSV, as programs and spreadsheets really save them.
//
// Opening a file reads all of it once, on all cores, to cut it into row groups and to find types
// that hold for every row. A value that fits no other type makes its column text; it never becomes
// a null. Where nothing in a file decides between two readings, a column stays text or the file is
// refused with [ErrAmbiguous], until a field of [Format] decides.
package csv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/format/remedy"
)

// Format reads delimited text, plain or compressed with gzip or Zstandard. Its zero value detects everything.
type Format struct {
	// Delimiter separates fields. 0 detects a comma, a semicolon, a tab or a bar.
	Delimiter byte
	// Quote encloses fields. 0 detects a double quote, a single quote or none.
	Quote byte
	// NoQuote makes quotes ordinary characters.
	NoQuote bool
	// Escape, inside quotes, makes a quote or itself ordinary. 0 detects a backslash.
	// A doubled quote is always understood.
	Escape byte
	// Comment starts a line that is ignored. 0 detects a #, if the file starts with such a line and SkipLines is 0.
	Comment byte
	// Encoding is a name such as "utf-8", "utf-16le" or "shift_jis".
	// Empty means UTF-8, or UTF-16 with a byte order mark.
	Encoding string

	// SkipLines is the number of lines above the table. 0 detects titles; a negative number means none.
	SkipLines int
	// SkipFooter is the number of lines below the table, such as totals, not counting blank ones.
	// A last row of totals is left out if it adds up, and is else an error; a negative number reads it as data.
	SkipFooter int
	// SkipRows is the number of rows to skip below the header, such as units.
	SkipRows int
	// Header says whether the table's first row names its columns.
	Header Header
	// KeepEmptyRows reads blank and separator-only rows as rows of nulls, instead of dropping them.
	// In a table of one column, those between the rows are always nulls.
	KeepEmptyRows bool
	// KeepSpaces keeps the spaces around names and unquoted values.
	KeepSpaces bool
	// PadRows fills a row that has too few fields with nulls, instead of failing.
	PadRows bool
	// BadRows, if set, receives the records that are malformed or do not fit a given type, instead of failing.
	BadRows *format.BadRows

	// Decimal is the decimal mark, '.' or ','. 0 detects it for each column.
	Decimal byte
	// NoThousands makes text of numbers that have thousands separators.
	NoThousands bool
	// DateOrder says how to read a date such as 03/04/2031.
	DateOrder DateOrder
	// FirstYear is the first of the hundred years that two digits stand for. With 0, such dates stay text.
	FirstYear int
	// Nulls are the unquoted values that are null in any column, besides the empty one.
	// If it is nil, words such as NA and NULL are null in the columns that are not text.
	Nulls []string
	// AllText makes text of every column whose type is not given.
	AllText bool
}

// Header says whether a table starts with the names of its columns.
type Header uint8

// The choices for [Format.Header].
const (
	DetectHeader  Header = iota // present, unless the first row looks like the rows below it; an error if that is unclear
	HeaderPresent               // the first row holds names
	HeaderAbsent                // the columns are column1, column2 and so on
)

// DateOrder says whether the day or the month comes first in a date.
type DateOrder uint8

// The choices for [Format.DateOrder].
const (
	DetectDateOrder DateOrder = iota // a column whose values do not tell stays text, with a notice
	DayFirst
	MonthFirst
)

// ErrRagged is the cause of the error for a row with another number of fields than the table has.
var ErrRagged = errors.New("ragged row")

// ErrAmbiguous is the cause of the error for a file that could be read in two ways, which give
// different rows. The message names the setting that decides.
var ErrAmbiguous = errors.New("unclear layout")

// The remedies that are advised in several places, whose messages tell their effects.
var (
	setDelimiter  = remedy.New("csv.Format.Delimiter", "", "")
	setNoQuote    = remedy.New("csv.Format.NoQuote", "true", "")
	setSkipLines  = remedy.New("csv.Format.SkipLines", "", "")
	setSkipFooter = remedy.New("csv.Format.SkipFooter", "", "")
	setHeader     = remedy.New("csv.Format.Header", "csv.HeaderPresent", "")
	setNoHeader   = remedy.New("csv.Format.Header", "csv.HeaderAbsent", "")
)

var _ format.Inferrer = Format{}

// Name returns "csv".
func (Format) Name() string { return "csv" }

// Extensions returns ".csv", ".tsv" and ".tab", each also with the endings of compressed files.
func (Format) Extensions() []string { return input.Extensions(".csv", ".tsv", ".tab") }

// Recognizes reports whether head is text whose lines have like numbers of fields.
func (f Format) Recognizes(head []byte) bool {
	text := input.PeekText(head)
	if len(text) == 0 || looksLikeJSON(text) {
		return false
	}
	best := f.detectDialect(append(text[:len(text):len(text)], '\n'), false)
	if best.width > 1 {
		return best.share > 0.6 && len(best.records) > 1 || len(best.records) == 1
	}
	name, _, _ := bytes.Cut(text, []byte("\n"))
	return len(bytes.Fields(name)) == 1 && name[0] != '#'
}

// Open reads the whole file once, to find its types and row groups.
func (f Format) Open(ctx context.Context, src format.Source, opts format.OpenOptions) (format.File, error) {
	return input.OpenOne(ctx, f, src, opts)
}

// OpenAll is like Open for each source, but a column has one type in all the files that have it.
func (f Format) OpenAll(ctx context.Context, srcs []format.Source, opts format.OpenOptions) ([]format.File, error) {
	return f.openAll(ctx, srcs, opts, usualSizes)
}

// sizes are in bytes. A block, with its index, should stay in a core's cache while each of its
// columns is visited.
type sizes struct {
	group int64
	block int
}

var usualSizes = sizes{group: 4 << 20, block: 512 << 10}

func (f Format) openAll(ctx context.Context, srcs []format.Source, open format.OpenOptions, sizes sizes) ([]format.File, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	opts := f.options(open, sizes)
	prepare := func(f Format, text *input.Text, h format.Handle) (*surveyor, error) {
		s, err := f.newSurveyor(text, h, opts, sizes.block)
		if err == nil && open.Schema != nil && f.BadRows == nil && s.records.End-s.records.Start > sizes.group {
			err = s.sample(ctx, h, sizes.group/4)
		}
		return s, err
	}
	surveyors, err := input.Survey[*findings](ctx, srcs, opts, input.Steps[*surveyor]{
		Prepare: func(text *input.Text, h format.Handle) (*surveyor, error) { return prepare(f, text, h) },
		Agree:   func(all []*surveyor) error { return f.agree(ctx, all, opts, prepare) },
		Retry: func(s *surveyor, err error) bool {
			again := s.unquote(err)
			if again {
				s.found, s.unwatched = newFindings(s.width), make([]bool, s.width)
			}
			return again
		},
		Finish:       func(s *surveyor) error { return s.finish(ctx) },
		LearnedBytes: (*surveyor).findingsBytes,
	})
	if err != nil {
		return nil, err
	}
	return settle(ctx, surveyors, opts)
}

func (f *Format) options(open format.OpenOptions, sizes sizes) input.Options {
	return input.Options{OpenOptions: open, Encoding: f.Encoding, ChunkBytes: sizes.group, BadRows: f.BadRows}
}

func (f *Format) check() error {
	used := map[byte]bool{'\r': true, '\n': true}
	quote := f.Quote
	if !f.NoQuote {
		quote = cmp.Or(quote, '"')
	}
	for i, c := range []byte{f.Delimiter, quote, f.Comment, f.Escape} {
		if c != 0 && (c >= 0x80 || c >= '0' && c <= '9' || used[c] && (i < 3 || c != quote)) {
			return fmt.Errorf("%q cannot be the %s character", c, [...]string{"delimiter", "quote", "comment", "escape"}[i])
		}
		used[c] = true
	}
	if f.Decimal != 0 && f.Decimal != '.' && f.Decimal != ',' {
		return fmt.Errorf("the decimal mark must be . or , and not %q", f.Decimal)
	}
	if f.SkipRows < 0 {
		return fmt.Errorf("cannot skip %d rows", f.SkipRows)
	}
	if err := values.CheckFirstYear(f.FirstYear); err != nil {
		return err
	}
	if f.Header > HeaderAbsent {
		return fmt.Errorf("%d is no choice of header", f.Header)
	}
	if f.DateOrder > MonthFirst {
		return fmt.Errorf("%d is no order of dates", f.DateOrder)
	}
	return nil
}

func (f *Format) spellings() values.Dialect {
	d := values.Dialect{Point: f.Decimal, NoThousands: f.NoThousands, NoNullWords: f.Nulls != nil, FirstYear: f.FirstYear}
	switch f.DateOrder {
	case DayFirst:
		d.Order = values.DayFirst
	case MonthFirst:
		d.Order = values.MonthFirst
	}
	return d
}
