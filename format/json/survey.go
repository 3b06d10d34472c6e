package json

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
)

// A surveyor makes the first pass over a file.
type surveyor struct {
	format  Format
	opts    input.Options
	file    *file
	records input.Span // without the brackets of an array around them
	inArray bool
	inLines bool // a record ends with its line
	shape   shape
	structs map[string]bool // see observer
}

// findings are what a run of records shows.
type findings struct {
	rows  int64
	shape shape
}

// peekBytes is how much is read at a time while looking for something.
const peekBytes = 64 << 10

func (f Format) newSurveyor(ctx context.Context, text *input.Text, h format.Handle, opts input.Options) (*surveyor, error) {
	s := &surveyor{format: f, opts: opts, file: newFile(text), records: input.Span{Start: text.Start, End: text.End}}
	s.structs = map[string]bool{}
	for _, field := range opts.Fields() {
		if hasStruct(field.Type) {
			s.structs[strings.ToLower(field.Name)] = true
		}
	}
	if f.Path != "" {
		return s, s.findRows(ctx, h)
	}
	var l lexer
	defer l.release()
	for ; s.records.Start < s.records.End && l.at == l.end; s.records.Start += int64(l.at) {
		if err := l.load(h, input.Span{Start: s.records.Start, End: min(s.records.Start+peekBytes, s.records.End)}); err != nil {
			return nil, err
		}
		l.peek()
	}
	if l.at == l.end || l.peek() != '[' {
		line, _, _ := bytes.Cut(l.text[l.at:l.end], []byte("\n"))
		s.inLines = string(bytes.TrimSpace(line)) != "{"
		return s, nil
	}
	s.inArray = true
	s.records.Start++
	if text.Cut {
		return s, nil
	}
	var tail []byte
	for ; len(tail) == 0 && s.records.Start < s.records.End; s.records.End = l.offset + int64(len(tail)) {
		if err := l.load(h, input.Span{Start: max(s.records.Start, s.records.End-peekBytes), End: s.records.End}); err != nil {
			return nil, err
		}
		tail = bytes.TrimRight(l.text[:l.end], " \t\r\n")
	}
	if !bytes.HasSuffix(tail, []byte("]")) {
		return nil, &input.Fault{Offset: s.records.End, Err: fmt.Errorf("%w: the file starts an array, but does not end in ']'", ErrSyntax)}
	}
	s.records.End--
	return s, nil
}

func (s *surveyor) Records() input.Span { return s.records }

// Guess takes the first object that follows another, unless it turns out to be inside a record.
func (s *surveyor) Guess(h format.Handle, from int64) (int64, error) {
	const lookBack, enough = 256, 16 << 10
	var l lexer
	defer l.release()
	if err := l.load(mask(h, s.file.arrays), input.Span{Start: max(s.records.Start, from-lookBack), End: min(from+4*peekBytes, s.records.End)}); err != nil {
		return 0, err
	}
	for at := int(from - l.offset); at < l.end; at++ {
		if l.text[at] != '{' {
			continue
		}
		before := bytes.TrimRight(l.text[:at], " \t\r\n,\x1E")
		if !bytes.HasSuffix(before, []byte("}")) {
			continue
		}
		// Inside a record, a comma would come between the two.
		between := l.text[len(before):at]
		if bytes.IndexByte(between, ',') < 0 && bytes.IndexByte(between, '\n') >= 0 {
			return l.offset + int64(at), nil
		}
		for l.at, l.err = at, nil; l.nextRecord(at+enough) && l.peek() == '{'; {
			l.skipValue(0)
		}
		if l.incomplete() || l.err == nil && l.at >= min(at+enough, l.end) {
			return l.offset + int64(at), nil
		}
		if l.err == nil {
			at = l.at
		}
	}
	return s.records.End, nil
}

func (s *surveyor) Scan(ctx context.Context, h format.Handle, starts input.Span, maxRecord int) (int64, *findings, error) {
	found := &findings{}
	o := &observer{keysOnly: s.opts.Schema != nil, structs: s.structs, values: values.Observer{Dialect: spellings, Path: s.file.Text.Path}}
	defer o.release()
	// A record that is cut off is observed again in whole, which does no harm.
	for next, extra := starts.Start, min(peekBytes, 1<<10+max(0, starts.End-starts.Start)); ; extra *= 4 {
		if err := ctx.Err(); err != nil {
			return 0, nil, err
		}
		end := min(max(next, starts.End)+extra, s.records.End)
		if err := o.load(mask(h, s.file.arrays), input.Span{Start: next, End: end}); err != nil {
			return 0, nil, err
		}
		whole := o.observeRecords(found, int(starts.End-next))
		if err := s.file.Text.Check(o.text[:whole], next); err != nil {
			return 0, nil, err
		}
		next += int64(whole)
		switch last := end == s.records.End; {
		case found.shape.crowded:
			return 0, nil, errCrowded
		case o.incomplete() && last:
			return 0, nil, &input.Fault{Offset: next, Err: errIncomplete}
		case o.err != nil && !o.incomplete():
			return 0, nil, o.err
		case o.err == nil && (last || o.at < o.end):
			return next, found, s.vet(ctx, h, input.Span{Start: starts.Start, End: next}, found)
		case end-next > int64(maxRecord):
			return 0, nil, &input.Fault{Offset: next, Err: fmt.Errorf("%w: the record is longer than %d MiB", format.ErrLimit, maxRecord>>20)}
		}
		extra = min(extra, int64(maxRecord)/4+1)
	}
}

// observeRecords reads those that start before limit, and returns the start of the first that it did not finish.
func (o *observer) observeRecords(found *findings, limit int) int {
	for o.nextRecord(limit) {
		start := o.at
		if o.peek() != '{' {
			o.expected("an object for each row")
		} else {
			o.observeObject(&found.shape)
		}
		if o.err != nil {
			return start
		}
		found.rows++
	}
	return o.at
}

func (s *surveyor) Accept(records input.Span, found *findings) error {
	s.file.AddGroup(records, found.rows)
	s.shape.merge(&found.shape)
	if s.shape.crowded {
		return errCrowded
	}
	return nil
}
