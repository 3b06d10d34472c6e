package csv

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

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
	like      []arrow.DataType // what to infer if the values allow, or nil
	named     []bool           // the columns whose types are declared by their names
	unwatched []bool           // the columns of which a sample has shown enough
	vets      bool             // a value that does not fit its declared type is a fault of this pass
	found     findings
	shared    []*sharedColumn
}

// findings are what a run of records shows.
type findings struct {
	omitted
	rows     int64
	quoted   bool // some field starts with a quote; it is looked for only while that matters
	evidence []values.Evidence
	trimmed  []int64
	first    []string // the first row, in the columns that are watched
	firstAt  int64
}

func newFindings(width int) findings {
	return findings{evidence: make([]values.Evidence, width), trimmed: make([]int64, width)}
}

func (s *surveyor) findingsBytes() int { return s.width * int(unsafe.Sizeof(values.Evidence{})) }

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
		named: make([]bool, l.width), unwatched: make([]bool, l.width), vets: opts.BadRows != nil, found: newFindings(l.width),
		// A block of a wide table is larger, so that it has enough rows to be worth an array for each column.
		file: newFile(text, l.dialect, blockSize*min(8, 1+l.width/64)),
	}
	s.declared, s.like = opts.Declared(s.names), input.Like(opts.Like, s.names)
	for i, name := range s.names {
		s.named[i] = s.declared[i] != nil
		if _, nested := s.like[i].(arrow.NestedType); nested {
			s.like[i] = nil
		}
		if !s.named[i] && (given != nil || s.like[i] == nil && f.AllText || s.like[i] != nil && values.IsText(s.like[i])) {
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
		s.found.evidence[c] = found.evidence[c]
		if !found.evidence[c].InDoubt(s.declared[c], s.spellings) {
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
	const peekBytes, maxTries = 32 << 10, 200
	from-- // a record may start exactly there
	text := mem.Get[byte](int(min(peekBytes, s.records.End-from)))
	defer mem.Put(text)
	if err := input.ReadAt(h, text, from); err != nil {
		return 0, err
	}
	first, err := s.skipLine(text, 0)
	if err != nil {
		return s.records.End, nil
	}
	for at, tries := first, 0; err == nil && tries < maxTries && at < peekBytes/2; tries++ {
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
	if starts.Start >= starts.End { // as after a guess that found no line's end
		return starts.Start, new(findings), nil
	}
	found := newFindings(s.width)
	observer := values.Observer{Dialect: s.spellings, Path: s.text.Path}
	reader := blockReader{handle: h, starts: starts, end: s.records.End, blockSize: s.file.blockSize / 2, maxRecord: maxRecord}
	end, err := reader.each(ctx, &s.dialect, func(b *block) error {
		if err := s.text.Check(b.buffer[:b.size], b.offset); err != nil {
			return err
		}
		if found.rows == 0 && b.rows > 0 {
			found.first, found.firstAt = make([]string, s.width), b.rowOffset(0)
		}
		found.quoted = found.quoted || s.maybeUnquoted && b.hasQuotedField()
		for c := range found.evidence {
			if err := s.observe(&found, &observer, b, c); err != nil {
				return err
			}
		}
		found.rows += int64(b.rows)
		found.merge(b.omitted)
		return nil
	})
	return end, &found, err
}

func (s *surveyor) observe(found *findings, observer *values.Observer, b *block, c int) error {
	evidence, declared := &found.evidence[c], s.declared[c]
	if declared == nil && s.like[c] != nil {
		declared = values.Widest(s.like[c])
	}
	vets := s.vets && declared != nil && !values.IsText(declared)
	settled := s.unwatched[c] || evidence.IsText() || evidence.Filled() && declared != nil && values.IsText(declared)
	if settled && !b.padded && !vets {
		return nil
	}
	cells := b.column(c)
	found.trimmed[c] += b.trimmed
	if !s.unwatched[c] {
		observer.Observe(evidence, b.buffer, cells)
	}
	if found.rows == 0 && b.rows > 0 {
		found.first[c] = strings.Clone(cells[0].In(b.buffer))
	}
	if !vets {
		return nil
	}
	return b.place(values.Fit(declared, s.spellings, b.buffer, cells), s.names[c])
}

func (s *surveyor) Accept(records input.Span, found *findings) error {
	s.file.AddGroup(records, found.rows)
	if s.found.first == nil {
		s.found.first, s.found.firstAt = found.first, found.firstAt
	}
	s.found.merge(found.omitted)
	s.found.quoted = s.found.quoted || found.quoted
	for c := range found.evidence {
		s.found.evidence[c].Merge(&found.evidence[c])
		s.found.trimmed[c] += found.trimmed[c]
	}
	return nil
}

// Skip takes a record with a quote out of place to end with its line.
func (s *surveyor) Skip(h format.Handle, at int64) (int64, error) {
	for size := int64(1 << 10); ; size *= 8 {
		text := make([]byte, min(size, s.records.End-at))
		if err := input.ReadAt(h, text, at); err != nil {
			return 0, err
		}
		last := size >= min(s.records.End-at, input.MaxRecord)
		if last {
			text = append(text, '\n')
		}
		_, end, err := s.record(nil, text, 0)
		if errors.Is(err, errAfterQuote) || err != nil && last {
			end, err = s.skipLine(text, 0)
		}
		if err == nil {
			return min(at+int64(end), s.records.End), nil
		}
	}
}

// unquote starts again without quotes, if the error shows that they are plain text.
func (s *surveyor) unquote(err error) bool {
	if !s.maybeUnquoted || !errors.Is(err, errAfterQuote) && !errors.Is(err, errIncomplete) {
		return false
	}
	s.quote, s.maybeUnquoted = 0, false
	s.file.dialect = s.dialect
	s.file.DropGroups()
	return true
}

// finish looks into what may not belong to the table, now that its rows are known.
func (s *surveyor) finish(ctx context.Context) error {
	if s.footer == nil && !slices.ContainsFunc(s.found.gaps, s.isBetweenRows) {
		return nil
	}
	h, err := s.text.Open(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	if s.footer != nil {
		if err := s.settleTotals(ctx, h); err != nil {
			return err
		}
	}
	return s.checkGaps(h)
}

func (s *surveyor) isBetweenRows(gap int64) bool {
	return s.found.first != nil && gap > s.found.firstAt && gap < s.records.End
}

func (s *surveyor) checkGaps(h format.Handle) error {
	for _, gap := range s.found.gaps {
		if s.isBetweenRows(gap) {
			if err := s.checkGap(h, gap); err != nil {
				return err
			}
		}
	}
	return nil
}
