package serving

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/scanner"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

type event struct {
	ID    int64  `parquet:"id"`
	Token string `parquet:"token"` // in no order, so that only a bloom filter can rule it out
	Value int64  `parquet:"value"`
}

func eventOf(id int64) event {
	return event{id, fmt.Sprintf("%016x", uint64(id)*0x9e3779b97f4a7c15), 3 * id}
}

func events(first, n int64) []event {
	rows := make([]event, n)
	for i := range n {
		rows[i] = eventOf(first + i)
	}
	return rows
}

func encode[T any](tb testing.TB, rows []T, opts *parquet.WriteOptions) []byte {
	s, file := scanner.New(must(fragment.FromRows(rows)), &scanner.Options{Threads: 1}), new(bytes.Buffer)
	w := must(parquet.NewWriter(file, must(s.Schema(tb.Context())), opts))
	s.Batches(tb.Context())(func(batch arrow.RecordBatch, err error) bool {
		check(err)
		check(w.Write(batch))
		return true
	})
	check(w.Close())
	return file.Bytes()
}

func save(path string, content []byte) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, content, 0o644))
}

// A layout is events in the order of their ids, in directories day=0, day=1 and so on.
type layout struct{ files, filesPerDay, rowsPerFile int64 }

func (l layout) rows() int64          { return l.files * l.rowsPerFile }
func (l layout) dayOf(id int64) int64 { return id / l.rowsPerFile / l.filesPerDay }

func (l layout) pathOf(root string, file int64) string {
	return filepath.Join(root, fmt.Sprint("day=", file/l.filesPerDay), fmt.Sprintf("part-%d.parquet", file))
}

func (l layout) write(tb testing.TB) (root string) {
	root = tb.TempDir()
	for file := range l.files {
		opts := &parquet.WriteOptions{Bloom: []string{"token"}, PageRows: 100, Compression: parquet.Snappy, Threads: 1}
		save(l.pathOf(root, file), encode(tb, events(file*l.rowsPerFile, l.rowsPerFile), opts))
	}
	return root
}

func byID(id int64) expr.Expr    { return expr.Col("id").Eq(id) }
func byToken(id int64) expr.Expr { return expr.Col("token").Eq(eventOf(id).Token) }

// A lookup fails the test unless it finds just the event of that id.
type lookup func(id int64, filter expr.Expr) scanner.Stats

func checkFound(tb testing.TB, id int64, rows []event, err error) {
	if err != nil || len(rows) != 1 || rows[0] != eventOf(id) {
		tb.Fatalf("event %d: got %v and %v", id, rows, err)
	}
}

func throughScanner(tb testing.TB, ds *hive.Dataset, limit int64) lookup {
	return func(id int64, filter expr.Expr) scanner.Stats {
		s := scanner.New(ds, &scanner.Options{Filter: filter, Limit: limit})
		rows, err := scanner.Collect[event](tb.Context(), s)
		checkFound(tb, id, rows, err)
		return s.Stats()
	}
}

func throughPlan(tb testing.TB, ds *hive.Dataset) lookup {
	var last exec.Stats
	shared := exec.From(ds).OnStats(func(st exec.Stats) { last = st })
	return func(id int64, filter expr.Expr) scanner.Stats {
		rows, err := exec.Collect[event](tb.Context(), shared.Filter(filter))
		checkFound(tb, id, rows, err)
		return last.Stats
	}
}

// liveHeap collects twice, since a pool of buffers outlasts one collection.
func liveHeap() int64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
