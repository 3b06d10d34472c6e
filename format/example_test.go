package format_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/hive"
)

// logFormat reads each line of a file as a row of one column.
type logFormat struct{}

func (logFormat) Name() string                { return "log" }
func (logFormat) Extensions() []string        { return []string{".log"} }
func (logFormat) Recognizes(head []byte) bool { return bytes.HasPrefix(head, []byte("INFO ")) }

func (logFormat) Open(_ context.Context, src format.Source, _ format.OpenOptions) (format.File, error) {
	return logFile{src}, nil
}

type logFile struct{ src format.Source }

func (logFile) Schema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Name: "line", Type: arrow.BinaryTypes.String}}, nil)
}

func (logFile) RowGroups() []format.RowGroup { return []format.RowGroup{{Rows: -1}} }

func (f logFile) Read(ctx context.Context, _ int, req *format.Request, emit func(arrow.RecordBatch) error) (format.Counts, error) {
	var counts format.Counts
	handle, err := f.src.Open(ctx)
	if err != nil {
		return counts, err
	}
	defer handle.Close()
	lines := bufio.NewScanner(io.NewSectionReader(handle, 0, handle.Size()))
	builder := array.NewStringBuilder(req.Allocator)
	defer builder.Release()
	for ctx.Err() == nil {
		for builder.Len() < req.BatchRows && lines.Err() == nil && lines.Scan() {
			builder.Append(lines.Text())
		}
		if builder.Len() == 0 {
			break
		}
		column := builder.NewArray()
		wanted := []arrow.Array{column}[:req.Schema.NumFields()] // a count asks for no column
		batch := array.NewRecordBatch(req.Schema, wanted, int64(column.Len()))
		column.Release()
		counts.Rows += batch.NumRows()
		err := emit(batch)
		batch.Release()
		if err != nil {
			return counts, err
		}
	}
	if err := lines.Err(); err != nil {
		return counts, &format.Error{Path: f.src.Path, Line: counts.Rows + 1, Err: err}
	}
	return counts, ctx.Err()
}

// A format of your own gets partitions, filters, plans and writing from the rest of the library.
func Example() {
	ctx, files := context.Background(), afero.NewMemMapFs()
	for name, text := range map[string]string{
		"/logs/host=a/today.log": "INFO up\nERROR disk\nERROR net\n",
		"/logs/host=b/today":     "INFO up\nERROR disk\n", // known by its content
	} {
		if err := afero.WriteFile(files, name, []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
	}
	ds, err := hive.Open(ctx, "/logs", &hive.Options{FS: files, Formats: []format.Format{logFormat{}}})
	if err != nil {
		log.Fatal(err)
	}
	failures := exec.From(ds).Filter(expr.Col("line").Like("ERROR%"))

	type tally struct {
		Host string
		N    int
	}
	fmt.Println(exec.Collect[tally](ctx, failures.GroupBy("host").Agg(expr.Count().As("n")).Sort(exec.Asc("host"))))
	fmt.Println(exec.From(ds).Count(ctx))
	written, err := failures.Write(ctx, "/failures", &hive.WriteOptions{FS: files})
	fmt.Println(written.Rows, err)
	// Output:
	// [{a 2} {b 1}] <nil>
	// 5 <nil>
	// 3 <nil>
}
