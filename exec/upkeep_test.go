package exec_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/hivetest"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
)

func upsertTable(t *testing.T, dest string, table *model.Table, opts exec.UpsertOptions) (hive.WriteResult, error) {
	t.Helper()
	alloc := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer alloc.AssertSize(t, 0)
	reader := table.Reader(alloc, model.Rand(1), 1+len(table.Rows)/2)
	defer reader.Release()
	return exec.Upsert(t.Context(), dest, reader, &opts)
}

func TestUpsertComparesKeysByValue(t *testing.T) {
	nan, minusZero, table := math.NaN(), math.Copysign(0, -1), hivetest.Table
	for name, c := range map[string]struct {
		files        map[string]*model.Table
		source       *model.Table
		latest, want string
	}{
		"NaN and the zeros": {
			files:  map[string]*model.Table{"a": table("k:float64, v:int64", nan, 1, 0.0, 2, 5.0, 3, nil, 4)},
			source: table("k:float64, v:int64", minusZero, 20, nan, 10), want: "[[5 3] [<nil> 4] [-0 20] [NaN 10]]",
		},
		"NaN and the zeros, by the latest": {
			files:  map[string]*model.Table{"a": table("k:float64, v:int64", nan, 9, minusZero, 2, 0.0, 1)},
			source: table("k:float64, v:int64", 0.0, 3, minusZero, 0, -nan, 8), latest: "v", want: "[[NaN 9] [0 3]]",
		},
		"text, by the latest": {
			files:  map[string]*model.Table{"a": table("k:string, v:int64", "a", 9, "b", 1)},
			source: table("k:string, v:int64", "b", 3, "a", 0, "b", 2, "", 1), latest: "v", want: "[[a 9] [b 3] [ 1]]",
		},
		"types that drift": {
			files:  map[string]*model.Table{"a": table("k:int8, v:int64", 1, 1, 2, 2), "b": table("K:int64, v:int64", 1000, 3, 7, 4)},
			source: table("k:int16, v:int64", 1000, 30, 1, 10), want: "[[2 2] [7 4] [1000 30] [1 10]]",
		},
		"a float that widens": {
			files:  map[string]*model.Table{"a": table("k:float32, v:int64", 0.5, 1, 2.0, 2)},
			source: table("k:float64, v:int64", 0.5, 10, 1e300, 20), want: "[[2 2] [0.5 10] [1e+300 20]]",
		},
		"twice among the stored rows": {
			files:  map[string]*model.Table{"a": table("k:int64, v:int64", 1, 1, 2, 2, 2, 3), "b": table("k:int64, v:int64", 1, 4)},
			source: table("k:int64, v:int64", 1, 0), want: "[[2 2] [2 3] [1 0]]",
		},
		"twice, and later than the source": {
			files:  map[string]*model.Table{"a": table("k:int64, v:int64", 1, 9, 1, nil), "b": table("k:int64, v:int64", 1, 4)},
			source: table("k:int64, v:int64", 1, 5), latest: "v", want: "[[1 9]]",
		},
		"a partition key of digits": {
			files:  map[string]*model.Table{"k=01/a": table("v:int64", 1), "k=02/a": table("v:int64", 2)},
			source: table("k:int64, v:int64", 1, 10), latest: "v", want: "[[10 01] [2 02]]",
		},
		"a partition key of dates": {
			files:  map[string]*model.Table{"k=1970-01-02/a": table("v:int64", 1), "k=1970-01-03/a": table("v:int64", 2)},
			source: table("k:date, v:int64", 2, 20), want: "[[1 1] [20 2]]",
		},
		"a key that the files lack": {
			files:  map[string]*model.Table{"a": table("v:int64", 1)},
			source: table("k:int64, v:int64", 1, 10), latest: "v", want: "[[1 <nil>] [10 1]]",
		},
	} {
		fsys := afero.NewMemMapFs()
		for path, table := range c.files {
			hivetest.NoError(t, hivetest.WriteTo(t, fsys, "/one", hive.Overwrite, table), fsys.MkdirAll(filepath.Dir("/ds/"+path), 0o777))
			names, _ := afero.Glob(fsys, "/one/*")
			hivetest.NoError(t, fsys.Rename(names[0], "/ds/"+path+".parquet"))
		}
		opts := exec.UpsertOptions{Key: []string{"k"}, Latest: c.latest, WriteOptions: hive.WriteOptions{FS: fsys, Evolve: true}}
		for range 2 {
			if _, err := upsertTable(t, "/ds", c.source, opts); err != nil || hivetest.Rows(fsys, "/ds") != c.want {
				t.Errorf("%s: got %s and %v, want %s", name, hivetest.Rows(fsys, "/ds"), err, c.want)
			}
		}
	}
}

func TestUpsertRefusesKeysThatTellNoRowsApart(t *testing.T) {
	for _, keys := range [][]any{{math.NaN(), math.NaN()}, {0.0, math.Copysign(0, -1)}, {1.0, nil}} {
		fsys := afero.NewMemMapFs()
		opts := exec.UpsertOptions{Key: []string{"k"}, WriteOptions: hive.WriteOptions{FS: fsys}}
		if _, err := upsertTable(t, "/ds", hivetest.Table("k:float64", keys...), opts); !errors.Is(err, exec.ErrBadKey) || hivetest.Rows(fsys, "/ds") != "none" {
			t.Errorf("%v gave %v", keys, err)
		}
	}
}

// The list is pruned by the files' bounds, unless the runner takes no fast path. Little memory makes it spill.
func TestDeleteByAListOfAnyTypeIsAnAntiJoin(t *testing.T) {
	types := model.CommonTypes()
	for seed := range model.Seeds(len(types)) {
		r, fields := model.Rand(seed), []arrow.Field{{Name: "k", Type: types[seed], Nullable: true}}
		stored := model.RandomTable(r, 60, &model.Options{Fields: fields, Tame: true}).Sort(model.SortKey{Column: "k"})
		list := &model.Table{Schema: stored.Schema}
		for range 5 {
			list.Rows = append(list.Rows, model.Pick(r, stored.Rows...))
		}
		want := &model.Table{Schema: stored.Schema, Rows: slices.DeleteFunc(slices.Clone(stored.Rows), func(row model.Row) bool {
			number, _ := row[0].(float64)
			return row[0] != nil && !math.IsNaN(number) && slices.ContainsFunc(list.Column("k"), func(v any) bool { return v != nil && model.Compare(v, row[0]) == 0 })
		})}
		for _, opts := range []exec.Options{{}, {NoPushdown: true, MemoryLimit: 1}} {
			fsys := afero.NewMemMapFs()
			_, err := hivetest.Write(t.Context(), "/ds", stored, hive.WriteOptions{FS: fsys, FileRows: 10})
			hivetest.NoError(t, err)
			result, err := exec.NewRunner(&opts).From(fragment.FromBatches(list.Schema, list.Batch(nil))).DeleteFrom(t.Context(), "/ds", exec.On("k"), &hive.WriteOptions{FS: fsys})
			got, readErr := hivetest.Read(fsys, "/ds")
			hivetest.NoError(t, err, readErr)
			if diff := model.Diff(want, got, model.AnyTypes); diff != "" || int(result.RemovedRows) != len(stored.Rows)-len(want.Rows) {
				t.Errorf("%s: %d rows went: %s", types[seed], result.RemovedRows, diff)
			}
		}
	}
}

type order struct {
	ID   int64  `parquet:"id"`
	Note string `parquet:"note"`
	Day  int64  `parquet:"day"`
}

func TestOnlyTheFilesWithAMatchAreReadOrWritten(t *testing.T) {
	const days, perDay = 6, 3000
	var orders, corrections []order
	r, disk := model.Rand(1), testfs.NewDisk()
	for id := range int64(days * perDay) {
		orders = append(orders, order{id, fmt.Sprint(r.Uint64()), id / perDay})
		if day := id / perDay; id%4 == 0 && (day == 0 || day == days-1) { // too many for a list, and as a range they are all
			corrections = append(corrections, order{id, "corrected", day})
		}
	}
	_, err := hive.WriteRows(t.Context(), "/ds", orders, &hive.WriteOptions{FS: disk, PartitionBy: []string{"day"}})
	hivetest.NoError(t, err)
	remove := func(filter string) func(hive.WriteOptions) (hive.WriteResult, error) {
		return func(opts hive.WriteOptions) (hive.WriteResult, error) {
			return hive.Delete(t.Context(), "/ds", expr.MustParse(filter), &opts)
		}
	}
	for name, c := range map[string]struct {
		change func(hive.WriteOptions) (hive.WriteResult, error)
		rows   int64
		paged  string // the days of which more than the footer is read
	}{
		"one id":              {remove("id = 7000"), 1, "2"},
		"whole by its key":    {remove("day < 2"), 2 * perDay, ""},
		"whole by statistics": {remove("id < 6000"), 2 * perDay, ""},
		"an upsert": {func(opts hive.WriteOptions) (hive.WriteResult, error) {
			return exec.UpsertRows(t.Context(), "/ds", corrections, &exec.UpsertOptions{Key: []string{"id"}, WriteOptions: opts})
		}, int64(len(corrections)), "05"},
	} {
		fsys := &pageWatcher{Fs: disk.Clone(), paged: make([]atomic.Bool, days)}
		result, err := c.change(hive.WriteOptions{FS: fsys})
		paged := ""
		for day := range days {
			if fsys.paged[day].Load() {
				paged += fmt.Sprint(day)
			}
		}
		if err != nil || result.RemovedRows != c.rows || paged != c.paged || result.RemovedFiles != max(len(paged), int(c.rows/perDay)) {
			t.Errorf("%s: %+v and %v, from the pages of the days %q", name, result, err, paged)
		}
	}
}

// A pageWatcher notes the days whose files are read near their start.
type pageWatcher struct {
	afero.Fs
	paged []atomic.Bool
}

func (w *pageWatcher) Open(name string) (afero.File, error) {
	file, err := w.Fs.Open(name)
	var day int
	if _, noDay := fmt.Sscanf(filepath.ToSlash(name), "/ds/day=%d/part", &day); err != nil || noDay != nil {
		return file, err
	}
	return watchedFile{file, &w.paged[day]}, nil
}

type watchedFile struct {
	afero.File
	paged *atomic.Bool
}

func (f watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 100 {
		f.paged.Store(true)
	}
	return f.File.ReadAt(p, offset)
}

func TestARewrittenFileKeepsItsPlaceAndItsMode(t *testing.T) {
	names := []string{"000000_0", "000000_0_copy_1", "data.1.parquet", "data.2.parquet", "part-0.c000", "part-9.parquet", "part-10.snappy.parquet", "x.parquet.gzip", "y.1.c000.gz", "z.PARQUET", "zz.pq"}
	dir, one := t.TempDir(), filepath.Join(t.TempDir(), "one")
	var want []string
	for i, name := range names {
		hivetest.NoError(t, hivetest.WriteTo(t, nil, one, hive.Overwrite, hivetest.Table("file:int64, n:int64", i, 0, i, 1, i, 2)))
		made, _ := filepath.Glob(one + "/*")
		hivetest.NoError(t, os.Rename(made[0], filepath.Join(dir, name)), os.Chmod(filepath.Join(dir, name), fs.FileMode(0o600|i%2*0o44)))
		want = append(want, fmt.Sprintf("[%d 2]", i))
	}
	for _, filter := range []string{"n = 0 AND file % 2 = 0", "n = 0", "n = 1 AND file % 2 = 0", "n = 1"} {
		_, err := hive.Delete(t.Context(), dir, expr.MustParse(filter), nil)
		hivetest.NoError(t, err)
	}
	if got := hivetest.Rows(nil, dir); got != "["+strings.Join(want, " ")+"]" {
		t.Errorf("the rows are %s, in %s", got, hivetest.Paths(t, afero.NewOsFs(), dir))
	}
	for name, mode := range map[string]fs.FileMode{"data.1.r2.parquet": 0o600, "data.2.r2.parquet": 0o644, "000000_0-r2": 0o600} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != mode {
			t.Errorf("%s is %v, %v", name, info, err)
		}
	}
}
