package csv

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/mem"
)

// A surveyor makes the first pass over a file.
type surveyor struct {
	*layout
	file      *file
	spellings values.Dialect
	names     []string
	declared  []arrow.DataType // nil where the type is to be inferred
	unwatched []bool           // the columns of which a sample has shown enough
	found     findings
	shared    []*sharedColumn
}

// findings are what a run of records shows.
type findings struct {
	rows, dropped int64
	evidence      []values.Evidence
	trimmed       []int64
}

func newFindings(width int) findings {
	return findings{evidence: make([]values.Evidence, width), trimmed: make([]int64, width)}
}

const maxColumns = 1 << 17

func (f *Format) newSurveyor(text *input.Text, h format.Handle, opts input.Options, blockSize int) (*surveyor, error) {
	given := opts.Schema
	l, err := f.detectLayout(text, h)
	if err != nil {
		return nil, err
	}
	if l.width > maxColumns {
		return nil, fmt.Errorf("%w: the table has %d columns, and at most %d are read", format.ErrLimit, l.width, maxColumns)
	}
	if !l.hasHeader && given != nil && given.NumFields() == l.width {
		for i := range l.header {
			l.header[i] = given.Field(i).Name
		}
	}
	s := &surveyor{
		layout: l, spellings: f.spellings(), names: input.DistinctNames(l.header),
		unwatched: make([]bool, l.width), found: newFindings(l.width),
		// A block of a wide table is larger, so that it has enough rows to be worth an array for each column.
		file: newFile(text, l.dialect, blockSize*min(8, 1+l.width/64)),
	}
	s.declared = opts.Declared(s.names)
	for i, name := range s.names {
		if s.declared[i] == nil && (f.AllText || given != nil) {
			s.declared[i] = arrow.BinaryTypes.String
		}
		if _, nested := s.declared[i].(arrow.NestedType); nested {
			return nil, &format.Error{Path: text.Path, Column: name,
				Err: fmt.Errorf("%w: reading CSV as %s", format.ErrUnsupported, cell.TypeName(s.declared[i]))}
		}
	}
	return s, nil
}

// sample observes the first values of columns whose types are given. The rest need no look, unless
// these leave the decimal mark or the order of dates in doubt.
func (s *surveyor) sample(ctx context.Context, h format.Handle, size int64) error {
	_, found, err := s.Scan(ctx, h, input.Span{Start: s.records.Start, End: min(s.records.Start+size, s.records.End)}, input.MaxRecord)
	if _, faulty := errors.AsType[*input.Fault](err); err != nil && !faulty { // the real pass reports a fault
		return err
	}
	for c := range found.evidence {
		if s.found.evidence[c] = found.evidence[c]; !found.evidence[c].InDoubt(s.declared[c], s.spellings) {
			s.stopWatching(c)
		}
	}
	return nil
}

func (s *surveyor) stopWatching(c int) {
	s.unwatched[c], s.found.evidence[c].Partial = true, true
}

func (s *surveyor) Records() input.Span { return s.records }

// Guess takes the first line that a few regular records follow, or else the first line.
func (s *surveyor) Guess(h format.Handle, from int64) (int64, error) {
	const windowBytes, maxTries = 32 << 10, 200
	from-- // a record may start exactly there
	text := mem.Get[byte](int(min(windowBytes, s.records.End-from)))
	defer mem.Put(text)
	if err := input.ReadAt(h, text, from); err != nil {
		return 0, err
	}
	first, err := s.skipLine(text, 0)
	if err != nil {
		return s.records.End, nil
	}
	for at, tries := first, 0; err == nil && tries < maxTries && at < windowBytes/2; tries++ {
		if s.startsRecords(text, at) {
			return from + int64(at), nil
		}
		at, err = s.skipLine(text, at)
	}
	return from + int64(first), nil
}

func (s *surveyor) startsRecords(text []byte, at int) bool {
	const enough = 8
	var fields []values.Cell
	for i := 0; i < enough && at < len(text); i++ {
		var next int
		var err error
		if fields, next, err = s.record(fields[:0], text, at); err != nil {
			return errors.Is(err, errIncomplete)
		}
		if n := len(fields); n > 0 && (n > s.width || n < s.width && !s.padRows) && !s.isBlank(text[at:next]) {
			return false
		}
		// An unquoted field that ends in a quote is probably the end of a quoted one.
		if slices.ContainsFunc(fields, func(c values.Cell) bool {
			return c.Len > 0 && text[c.Start+c.Len-1] == s.quote && !s.isQuoted(text, c)
		}) {
			return false
		}
		at = next
	}
	return true
}

func (s *surveyor) Scan(ctx context.Context, h format.Handle, starts input.Span, maxRecord int) (int64, *findings, error) {
	found := newFindings(s.width)
	observer := values.Observer{Dialect: s.spellings}
	reader := blockReader{handle: h, starts: starts, end: s.records.End, blockSize: s.file.blockSize / 2, maxRecord: maxRecord}
	end, err := reader.each(ctx, &s.dialect, func(b *block) error {
		if err := s.text.Check(b.buffer[:b.size], b.offset); err != nil {
			return err
		}
		found.rows, found.dropped = found.rows+int64(b.rows), found.dropped+b.dropped
		for c := range found.evidence {
			evidence := &found.evidence[c]
			settled := s.unwatched[c] || evidence.IsText() || evidence.Filled() && s.declared[c] != nil && values.IsText(s.declared[c])
			if settled && !b.padded {
				continue
			}
			if cells := b.column(c); !s.unwatched[c] {
				observer.Observe(evidence, b.buffer, cells)
			}
			found.trimmed[c] += b.trimmed
		}
		return nil
	})
	return end, &found, err
}

func (s *surveyor) Accept(records input.Span, found *findings) error {
	s.file.AddGroup(records, found.rows)
	s.found.dropped += found.dropped
	for c := range found.evidence {
		s.found.evidence[c].Merge(&found.evidence[c])
		s.found.trimmed[c] += found.trimmed[c]
	}
	return nil
}

// A sharedColumn is a column of one name in all the files.
type sharedColumn struct {
	evidence values.Evidence
	trimmed  int64
	column   *values.Column
}

// settle gives the columns their types, and tells the user what was guessed or dropped.
func (f *Format) settle(surveyors []*surveyor, opts input.Options) ([]format.File, error) {
	var spellings input.Spellings
	for _, s := range surveyors {
		spellings.Add(s.names)
	}
	shared := map[string]*sharedColumn{}
	for _, s := range surveyors {
		for c, name := range s.names {
			key := spellings.Key(name)
			if shared[key] == nil {
				shared[key] = &sharedColumn{}
			}
			s.shared = append(s.shared, shared[key])
			shared[key].evidence.Merge(&s.found.evidence[c])
			if !s.text.Sampled {
				shared[key].trimmed += s.found.trimmed[c]
			}
		}
	}
	surveyors = slices.DeleteFunc(surveyors, func(s *surveyor) bool { return s.text.Sampled })
	var hints values.Hints
	for _, column := range shared {
		hints.Learn(&column.evidence)
	}

	files := make([]format.File, len(surveyors))
	for i, s := range surveyors {
		// A delimiter at the end of each line makes a column with no name and no values.
		kept := s.width
		for kept > 1 && s.hasHeader && s.header[kept-1] == "" && !s.shared[kept-1].evidence.Filled() && opts.Declared(s.names)[kept-1] == nil {
			kept--
		}
		hints.Delimiter = s.delimiter
		fields := make([]arrow.Field, kept)
		for c, name := range s.names[:kept] {
			if err := s.resolve(c, s.shared[c], &hints); err != nil {
				return nil, &format.Error{Path: s.file.Text.Path, Column: name, Err: err}
			}
			s.file.columns = append(s.file.columns, s.shared[c].column)
			fields[c] = arrow.Field{Name: name, Type: s.shared[c].column.Type, Nullable: true}
		}
		s.report(opts)
		s.file.Fields = arrow.NewSchema(fields, nil)
		files[i] = s.file
	}
	return files, nil
}

// resolve gives a column its type, if no earlier file has.
func (s *surveyor) resolve(c int, shared *sharedColumn, hints *values.Hints) (err error) {
	if shared.column != nil {
		return nil
	}
	var column values.Column
	var notice string
	if s.declared[c] != nil {
		column, err = shared.evidence.Declare(s.declared[c], s.spellings, hints)
	} else if column, notice = shared.evidence.Resolve(s.spellings, hints); notice != "" {
		s.notice("column %q %s", s.names[c], notice)
	}
	s.noteTrimmed(c, shared.trimmed, column.Type)
	shared.column = &column
	return err
}

func (s *surveyor) noteTrimmed(c int, trimmed int64, t arrow.DataType) {
	if trimmed > 0 && values.IsText(t) {
		s.notice("column %q has %s with spaces around, which are removed; --keep-spaces keeps them",
			s.names[c], input.Count(trimmed, "value", "values"))
	}
}

func (s *surveyor) report(opts input.Options) {
	if s.found.dropped > 0 {
		s.notice("dropped %s; --keep-empty-rows keeps such rows", input.Count(s.found.dropped, "empty row", "empty rows"))
	}
	for _, notice := range s.notices {
		opts.Say(s.file.Text.Path, notice)
	}
}
