package scanner_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

var ctx = context.Background()

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func where(text string) expr.Expr     { return must(expr.Parse(text)) }
func columns(text string) []expr.Expr { return must(expr.ParseList(text)) }

// table takes ints for int64s.
func table(fields string, rows ...model.Row) *model.Table {
	t := &model.Table{Schema: arrow.NewSchema(must(cell.ParseFields(fields)), nil), Rows: rows}
	for _, row := range rows {
		for i, value := range row {
			if n, ok := value.(int); ok {
				row[i] = int64(n)
			}
		}
	}
	return t
}

// numbers has the ids [first, first+n), and each id modulo 10.
func numbers(first, n int) *model.Table {
	t := table("id:int64, digit:int64")
	for id := int64(first); id < int64(first+n); id++ {
		t.Rows = append(t.Rows, model.Row{id, id % 10})
	}
	return t
}

func encode(t *model.Table, opts *parquet.WriteOptions) []byte {
	var file bytes.Buffer
	w := must(parquet.NewWriter(&file, t.Schema, opts))
	batch := t.Batch(nil)
	defer batch.Release()
	check(w.Write(batch))
	check(w.Close())
	return file.Bytes()
}

func save(fs afero.Fs, path string, content []byte) {
	check(fs.MkdirAll(filepath.Dir(path), 0o755))
	check(afero.WriteFile(fs, path, content, 0o644))
}

func open(fs afero.Fs) *hive.Dataset { return must(hive.Open(ctx, "ds", &hive.Options{FS: fs})) }

// meters returns the meter readings, partitioned by period.
func meters() afero.Fs {
	text := must(os.ReadFile("../testdata/meter-readings.csv"))
	all := table("subscriber:string, period:string, region:string, type:string, index:int64, unit:string, m3:int64")
	for _, r := range must(csv.NewReader(bytes.NewReader(text)).ReadAll())[1:] {
		all.Rows = append(all.Rows, model.Row{r[0], r[1], r[2], r[3], must(strconv.ParseInt(r[4], 10, 64)), r[5], must(strconv.ParseInt(r[6], 10, 64))})
	}
	fs := afero.NewMemMapFs()
	for _, period := range all.Groups("period") {
		save(fs, "ds/period="+period.Rows[0][1].(string)+"/part-0.parquet",
			encode(period.Select("subscriber", "region", "type", "index", "unit", "m3"), nil))
	}
	return fs
}

// watched returns an allocator of dirty buffers, and fails the test if any of them, or any goroutine, outlives it.
func watched(t *testing.T) memory.Allocator {
	alloc, goroutines := memory.NewCheckedAllocator(mem.Recycler), runtime.NumGoroutine()
	t.Cleanup(func() {
		alloc.AssertSize(t, 0)
		for wait := time.Millisecond; runtime.NumGoroutine() > goroutines; wait *= 2 {
			time.Sleep(wait)
			if wait > 2*time.Second {
				t.Fatalf("%d goroutines are left of %d", runtime.NumGoroutine(), goroutines)
			}
		}
	})
	return alloc
}

func expect(t *testing.T, s *scanner.Scanner, want *model.Table) {
	t.Helper()
	got, err := model.Collect(s.Batches(ctx))
	if err != nil {
		t.Fatal(err)
	}
	if diff := model.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// checkTotals holds the counters to what is true of every scan that has had its census.
func checkTotals(t *testing.T, s interface {
	Census(context.Context) error
	Stats() scanner.Stats
}, fragments, rows int) scanner.Stats {
	t.Helper()
	check(s.Census(ctx))
	st := s.Stats()
	for _, c := range []scanner.Counter{st.Fragments.Counter, st.RowGroups.Counter, st.Pages.Counter, st.Rows.Counter, st.Values, st.Bytes} {
		if c.Read < 0 || c.Skipped < 0 || scanner.Count(c.Read)+c.Skipped != c.Total {
			t.Errorf("%+v does not add up in\n%v", c, st)
		}
	}
	f, g := st.Fragments.SkippedBy, st.RowGroups.SkippedBy
	equal(t, "fragments' reasons", f.Partition+f.Statistics+f.Limit, st.Fragments.Skipped)
	equal(t, "row groups' reasons", g.Partition+g.Statistics+g.BloomFilter+g.Dictionary+g.PageIndex+g.Footer+g.Limit, st.RowGroups.Skipped)
	equal(t, "fragments", st.Fragments.Total, scanner.Count(fragments))
	equal(t, "rows", st.Rows.Total, scanner.Count(rows))
	return st
}
