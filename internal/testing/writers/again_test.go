package writers

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/hivetest"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

const scatteredRows = 6000

// scatter writes files that are too large to come whole with their footers.
func scatter(t *testing.T, fsys afero.Fs, dest string) {
	table := hivetest.Table("v:int64")
	for i := range scatteredRows {
		table.Rows = append(table.Rows, model.Row{int64(i)})
	}
	opts := hive.WriteOptions{FS: fsys, FileRows: scatteredRows / 2}
	opts.Parquet.Compression, opts.Parquet.NoDictionary = "none", true
	_, err := hivetest.Write(t.Context(), dest, table, opts)
	hivetest.NoError(t, err)
}

func compactNow(t *testing.T, fsys afero.Fs, dest string) {
	if _, err := exec.Compact(t.Context(), dest, &exec.CompactOptions{WriteOptions: hive.WriteOptions{FS: fsys}}); err != nil {
		t.Error(err)
	}
}

func TestAQueryStartsAgainWhereverACompactionFalls(t *testing.T) {
	ctx, start := t.Context(), testfs.NewDisk()
	scatter(t, start, dataset)
	drain := func(rows array.RecordReader, err error) (n int64, _ error) {
		if err != nil {
			return 0, err
		}
		defer rows.Release()
		for rows.Next() {
			n += rows.RecordBatch().NumRows()
		}
		return n, rows.Err()
	}
	every := expr.MustParse("v % 2 < 2")
	for name, query := range map[string]func(*hive.Dataset, *exec.Runner) (int64, error){
		"count": func(ds *hive.Dataset, r *exec.Runner) (int64, error) { return r.From(ds).Filter(every).Count(ctx) },
		"sort": func(ds *hive.Dataset, r *exec.Runner) (int64, error) {
			return drain(r.From(ds).Sort(exec.Desc("v")).Reader(ctx))
		},
		"write": func(ds *hive.Dataset, r *exec.Runner) (int64, error) {
			result, err := r.From(ds).Write(ctx, "/copy", &hive.WriteOptions{FS: afero.NewMemMapFs()})
			return result.Rows, err
		},
		"collect": func(ds *hive.Dataset, _ *exec.Runner) (int64, error) {
			rows, err := scanner.Collect[struct{ V int64 }](ctx, scanner.New(ds, nil))
			return int64(len(rows)), err
		},
	} {
		for n, reached := int64(1), true; reached; n++ {
			disk := start.Clone()
			fsys := testfs.New(disk)
			var opens atomic.Int64
			fsys.SetHook(func(call testfs.Call) error {
				if call.Op == testfs.Open && opens.Add(1) == n {
					compactNow(t, disk, dataset)
				}
				return nil
			})
			runner := exec.NewRunner(&exec.Options{Threads: 1})
			rows, err := query(openOn(t, fsys, dataset), runner)
			if read := runner.Stats().Rows.Read; err != nil || rows != scatteredRows || read > scatteredRows {
				t.Fatalf("%s, with a compaction at open %d: %d rows of %d read, %v", name, n, rows, read, err)
			}
			reached = opens.Load() >= n
		}
	}
}

func TestAScanThatHasGivenRowsNeverGivesThemTwice(t *testing.T) {
	for dest, fsys := range map[string]afero.Fs{t.TempDir(): afero.NewOsFs(), dataset: testfs.NewDisk()} {
		scatter(t, fsys, dest)
		var rows int64
		var err error
		for batch, failed := range scanner.New(openOn(t, fsys, dest), &scanner.Options{Threads: 1}).Batches(t.Context()) {
			if err = failed; err != nil {
				break
			}
			compactNow(t, fsys, dest)
			rows += batch.NumRows()
		}
		if holds := dest != dataset && runtime.GOOS == "linux"; holds && (err != nil || rows != scatteredRows) ||
			!holds && (!errors.Is(err, fragment.ErrChanged) || rows != scatteredRows/2) {
			t.Errorf("%s gave %d rows, and %v", dest, rows, err)
		}
	}
}

// An append falls within each of the reader's listings, unless the reader is in the queue.
func TestAppendsThatNeverPauseWaitForAReader(t *testing.T) {
	disk := testfs.NewDisk()
	hivetest.NoError(t, appendPlain(t, disk, hivetest.Table(pairFields, 0, 1), "k"))
	hivetest.PutFile(t, disk, dataset+"/.dsscan-commit", "dsscan commit 1\nID\nend\n")
	fsys, appended := testfs.New(disk), 1
	var mu sync.Mutex
	fsys.SetHook(func(call testfs.Call) error {
		mu.Lock()
		defer mu.Unlock()
		if queue, _ := afero.ReadDir(disk, dataset+"/.dsscan-queue"); call.Op != testfs.ReadDir || call.Path != dataset+"/k=1" || len(queue) > 0 {
			return nil
		}
		appended++
		return appendPlain(t, disk, hivetest.Table(pairFields, appended, 1), "k")
	})
	n, err := scanner.New(openOn(t, fsys, dataset), nil).Count(t.Context())
	if paths := hivetest.Paths(t, disk, dataset); err != nil || n != int64(appended) || strings.Contains(paths, ".dsscan") {
		t.Errorf("counted %d of %d, %v, and left %s", n, appended, err, paths)
	}
}
