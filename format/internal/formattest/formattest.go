// Package formattest reads files from memory for the tests of the formats.
package formattest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
)

type handle struct{ *strings.Reader }

func (handle) Close() error { return nil }

// Source returns a file named "input" that holds content.
func Source(content string) format.Source {
	return format.Source{Path: "input", Open: func(context.Context) (format.Handle, error) {
		return handle{strings.NewReader(content)}, nil
	}}
}

// A Result is all that reading some files gave.
type Result struct {
	Table   *model.Table
	Notices []string
	Err     error
	rows    strings.Builder
}

const batchRows = 100

// Read reads files of one schema, and fails the test if the format leaks or miscounts.
func Read(t testing.TB, f format.Format, opts format.OpenOptions, contents ...string) *Result {
	t.Helper()
	r := &Result{}
	opts.Notify = func(n format.Notice) { r.Notices = append(r.Notices, n.Message) }
	var srcs []format.Source
	for _, content := range contents {
		srcs = append(srcs, Source(content))
	}
	files := make([]format.File, 1)
	if inferrer, ok := f.(format.Inferrer); ok {
		files, r.Err = inferrer.OpenAll(t.Context(), srcs, opts)
	} else {
		files[0], r.Err = f.Open(t.Context(), srcs[0], opts)
	}
	if r.Err != nil {
		return r
	}
	alloc := memory.NewCheckedAllocator(mem.Recycler)
	defer alloc.AssertSize(t, 0)
	r.Table = &model.Table{Schema: files[0].Schema()}
	for _, file := range files {
		req := &format.Request{Schema: file.Schema(), BatchRows: batchRows, Allocator: alloc}
		for i, group := range file.RowGroups() {
			counts, err := file.Read(t.Context(), i, req, func(batch arrow.RecordBatch) error {
				if batch.NumRows() == 0 || batch.NumRows() > batchRows {
					t.Fatalf("a batch has %d rows", batch.NumRows())
				}
				r.add(batch)
				return nil
			})
			r.Err = err
			if err != nil {
				return r
			}
			if group.Rows >= 0 && counts.Rows != group.Rows {
				t.Fatalf("row group %d has %d rows, but %d were read", i, group.Rows, counts.Rows)
			}
		}
	}
	return r
}

func (r *Result) add(batch arrow.RecordBatch) {
	r.Table.Append(batch)
	for row := range int(batch.NumRows()) {
		r.rows.WriteString(" |")
		for _, col := range batch.Columns() {
			text := string(cell.JSONFormatter(col)(nil, row))
			if bare, err := strconv.Unquote(text); err == nil && bare != "" && bare != "null" &&
				!strings.ContainsFunc(bare, func(c rune) bool { return unicode.IsSpace(c) || c == '"' }) {
				text = bare
			}
			r.rows.WriteString(" " + text)
		}
	}
}

// String spells the result as "a:text b:int64 | x 1 | y null", or as "!" and the error.
func (r *Result) String() string {
	if r.Err != nil {
		return "!" + r.Err.Error()
	}
	var fields []string
	for _, field := range r.Table.Schema.Fields() {
		fields = append(fields, fmt.Sprintf("%s:%s", field.Name, strings.ReplaceAll(cell.TypeName(field.Type), "string", "text")))
	}
	return strings.Join(fields, " ") + r.rows.String()
}

// Expect compares the result with want. An error, after "!", and the notices are given as
// comma-separated phrases that they must contain. No phrases means no notices.
func (r *Result) Expect(t testing.TB, want, notices string) {
	t.Helper()
	got, said := r.String(), strings.Join(r.Notices, "\n")
	if phrases, fails := strings.CutPrefix(want, "!"); fails && (r.Err == nil || !containsAll(got, phrases)) || !fails && got != want {
		t.Fatalf("\n got %s\nwant %s\n%s", got, want, said)
	}
	if r.Err == nil && (!containsAll(said, notices) || notices == "" && said != "") {
		t.Fatalf("got the notices %q, want %q", said, notices)
	}
}

func containsAll(text, phrases string) bool {
	for phrase := range strings.SplitSeq(phrases, ",") {
		if !strings.Contains(text, phrase) {
			return false
		}
	}
	return true
}

// Write returns the file that a writer makes of a table, which it is given in random slices.
func Write[W format.Writer](t testing.TB, r *rand.Rand, table *model.Table, newWriter func(io.Writer) (W, error)) string {
	t.Helper()
	alloc := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer alloc.AssertSize(t, 0)
	var file strings.Builder
	w, err := newWriter(&file)
	if err != nil {
		t.Fatal(err)
	}
	for _, batch := range table.Batches(alloc, r, 70) {
		err = errors.Join(err, w.Write(batch))
		batch.Release()
	}
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

// Drain opens a file, reads all its columns on one goroutine, and returns the number of rows.
func Drain(ctx context.Context, f format.Format, content string, visit func(arrow.RecordBatch) error) (rows int64, err error) {
	file, err := f.Open(ctx, Source(content), format.OpenOptions{Threads: 1})
	if err != nil {
		return 0, err
	}
	for group := range file.RowGroups() {
		counts, err := file.Read(ctx, group, &format.Request{Schema: file.Schema(), Allocator: mem.Recycler}, visit)
		rows += counts.Rows
		if err != nil {
			return rows, err
		}
	}
	return rows, nil
}

// Benchmark measures opening a file and reading it.
func Benchmark(b *testing.B, f format.Format, content string) {
	b.SetBytes(int64(len(content)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Drain(b.Context(), f, content, func(arrow.RecordBatch) error { return nil }); err != nil {
			b.Fatal(err)
		}
	}
}

// Sample returns rows of a code, a word, two integers, a timestamp and a float, in a layout for [fmt.Sprintf].
func Sample(layout string, rows int) string {
	r := model.Rand(1)
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, layout, fmt.Sprintf("K%07d", i), model.Pick(r, "north", "east", "harbour side"), r.IntN(100_000), r.IntN(50),
			time.Unix(1.9e9+r.Int64N(1e8), 0).UTC().Format(time.DateTime), strconv.FormatFloat(float64(r.IntN(1e7))/1e5, 'f', -1, 64))
	}
	return text.String()
}

// Splice replaces a few short runs of text by runs of other.
func Splice(r *rand.Rand, text, other string) string {
	for range 1 + r.IntN(3) {
		at, from := r.IntN(len(text)+1), r.IntN(len(other)+1)
		text = text[:at] + other[from:min(len(other), from+r.IntN(6))] + text[min(len(text), at+r.IntN(3)):]
	}
	return text
}

// ReadStream is [Read] for a stream, which open is given as its first headBytes and the rest.
func ReadStream(t testing.TB, open func(context.Context, format.Source, io.Reader, format.OpenOptions) (format.File, error),
	opts format.OpenOptions, content string, headBytes int,
) *Result {
	t.Helper()
	return Read(t, opener{open: func(ctx context.Context, opts format.OpenOptions) (format.File, error) {
		return open(ctx, Source(content[:headBytes]), iotest.HalfReader(strings.NewReader(content[headBytes:])), opts)
	}}, opts, content)
}

type opener struct {
	format.Format
	open func(context.Context, format.OpenOptions) (format.File, error)
}

func (o opener) Open(ctx context.Context, _ format.Source, opts format.OpenOptions) (format.File, error) {
	return o.open(ctx, opts)
}

// Given returns options with a schema such as "a:int8, b:date".
func Given(t testing.TB, text string) format.OpenOptions {
	t.Helper()
	fields, err := cell.ParseFields(text)
	if err != nil {
		t.Fatal(err)
	}
	return format.OpenOptions{Schema: arrow.NewSchema(fields, nil)}
}
