package interrupt

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/ipc"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/testing/s3test"
	"github.com/dsscan/dsscan/scanner"
)

const (
	partitions  = 3
	fileRows    = 1500
	batchRows   = 256
	tightMemory = 128 << 10 // so that groups, sorts, joins, caches and writes spill
)

type row struct {
	ID   int64  `parquet:"id"`
	Name string `parquet:"name"`
}

func rowsFrom(first, n int) []row {
	rows := make([]row, n)
	for i := range rows {
		rows[i] = row{int64(first + i), fmt.Sprintf("name %d", (first+i)*7919%10007)}
	}
	return rows
}

// A source is the same rows, stored in one way.
type source struct {
	name, path string
	direct     bool          // read by the system's calls, with no afero.Fs
	own        format.Format // behind a Format and a Dataset of the caller's
	store      *s3test.Store
	front      *s3test.Front
}

func encode(t *testing.T, extension string, rows []row) []byte {
	t.Helper()
	ds, err := fragment.FromRows(rows)
	check(t, err)
	var content bytes.Buffer
	var w format.Writer
	for batch, err := range scanner.New(ds, &scanner.Options{BatchRows: 500}).Batches(t.Context()) {
		check(t, err)
		if w == nil {
			w, err = newWriter(&content, extension, batch.Schema())
			check(t, err)
		}
		check(t, w.Write(batch))
	}
	check(t, w.Close())
	return content.Bytes()
}

func newWriter(w io.Writer, extension string, schema *arrow.Schema) (format.Writer, error) {
	switch extension {
	case "csv":
		return csv.NewWriter(w, schema, nil)
	case "jsonl":
		return json.NewWriter(w, schema, nil)
	case "arrow":
		return ipc.NewWriter(w, schema, nil)
	}
	return parquet.NewWriter(w, schema, &parquet.WriteOptions{RowGroupRows: 500})
}

func fill(t *testing.T, extension string, put func(name string, content []byte)) {
	for part := range partitions {
		put(fmt.Sprintf("part=%d/rows.%s", part, extension), encode(t, extension, rowsFrom(part*fileRows, fileRows)))
	}
	put("part=1/notes.pdf", []byte("%PDF\x00 a stray file, for a notice"))
}

func onDisk(t *testing.T, extension string) *source {
	dir := t.TempDir()
	fill(t, extension, func(name string, content []byte) {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o666))
	})
	return &source{name: extension, path: dir}
}

func newSources(t *testing.T) []*source {
	local, store := onDisk(t, "parquet"), s3test.New(t)
	fill(t, "parquet", func(name string, content []byte) { store.Put(t, "in/"+name, content) })
	return []*source{
		local, onDisk(t, "csv"), onDisk(t, "jsonl"), onDisk(t, "arrow"),
		{name: "direct", path: local.path, direct: true},
		{name: "own", path: local.path, own: parquet.Format{}},
		{name: "s3", path: store.URL + "/in", store: store, front: store.Front(t, nil)},
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
