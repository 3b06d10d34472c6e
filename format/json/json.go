// Package json reads and writes JSON Lines and JSON arrays of objects.
//
// Opening a file reads all of it once, on all cores, to cut it into row groups and to find types
// that hold for every row. Objects become structs and arrays become lists. Where values of several
// kinds meet, the column is text, and holds the JSON of those that are not strings.
package json

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
)

// Format reads objects that follow each other, on one line each or not, or that are in one array.
// The file may be compressed with gzip or Zstandard. The zero value detects everything.
type Format struct {
	// Encoding is a name such as "utf-8", "utf-16le" or "shift_jis".
	// Empty means UTF-8, or UTF-16 with a byte order mark.
	Encoding string
	// NoDates keeps strings as text, even if all of a column's are ISO 8601 dates or times.
	NoDates bool
	// FirstYear is the first of the hundred years that two digits stand for, in a column whose type is given as a date.
	FirstYear int
	// Path, such as "data.items", names the keys that lead to the array of rows inside each document.
	// Empty means that the documents are the rows.
	Path string
	// BadRows, if set, receives the lines of JSON Lines that are malformed or do not fit a given type, instead of failing.
	BadRows *format.BadRows
}

// ErrSyntax is the cause of the error for text that is not JSON.
var ErrSyntax = errors.New("invalid JSON")

var _ format.Inferrer = Format{}

// Name returns "json".
func (Format) Name() string { return "json" }

// Extensions returns ".json", ".jsonl" and ".ndjson", each also with the endings of compressed files.
func (Format) Extensions() []string { return input.Extensions(".json", ".jsonl", ".ndjson") }

// Recognizes reports whether head starts an object, or an array of objects.
func (Format) Recognizes(head []byte) bool {
	const space = " \t\r\n"
	rest, isArray := bytes.CutPrefix(bytes.TrimLeft(input.PeekText(head), space), []byte("["))
	rest, isObject := bytes.CutPrefix(bytes.TrimLeft(rest, space), []byte("{"))
	rest = bytes.TrimLeft(rest, space)
	return len(rest) > 0 && (isObject && (rest[0] == '"' || rest[0] == '}') || isArray && rest[0] == ']')
}

// Open reads the whole file once, to find its types and row groups.
func (f Format) Open(ctx context.Context, src format.Source, opts format.OpenOptions) (format.File, error) {
	return input.OpenOne(ctx, f, src, opts)
}

// OpenAll is like Open for each source, but all the files get one schema, with the keys of them all.
func (f Format) OpenAll(ctx context.Context, srcs []format.Source, opts format.OpenOptions) ([]format.File, error) {
	const groupBytes = 2 << 20
	return f.openAll(ctx, srcs, opts, groupBytes)
}

func (f Format) openAll(ctx context.Context, srcs []format.Source, open format.OpenOptions, groupBytes int64) ([]format.File, error) {
	if err := values.CheckFirstYear(f.FirstYear); err != nil {
		return nil, err
	}
	opts := f.options(open, groupBytes)
	surveyors, err := input.Survey[*findings](ctx, srcs, opts, input.Steps[*surveyor]{
		Prepare: func(text *input.Text, h format.Handle) (*surveyor, error) { return f.newSurveyor(ctx, text, h, opts) },
	})
	if err != nil || len(srcs) == 0 {
		return nil, err
	}
	planner := planner{Format: f, explain: func(column string, notice error) { opts.Explain(srcs[0].Path, column, notice) }}
	plan, schema, err := planner.planRecords(surveyors, opts)
	if err != nil {
		return nil, input.At(srcs[0].Path, err)
	}
	empty := !slices.ContainsFunc(surveyors, func(s *surveyor) bool { return s.shape.kinds != 0 })
	surveyors = surveyors[:len(srcs)]
	files := make([]format.File, len(surveyors))
	for i, s := range surveyors {
		s.file.plan, s.file.Fields = plan, schema
		files[i] = s.file
		if empty {
			opts.Say(srcs[i].Path, errors.New("holds no records"))
		}
	}
	return files, nil
}

func (f Format) options(open format.OpenOptions, groupBytes int64) input.Options {
	return input.Options{OpenOptions: open, Encoding: f.Encoding, ChunkBytes: groupBytes, BadRows: f.BadRows}
}
