package exec_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	other "github.com/parquet-go/parquet-go"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/hivetest"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

const compacted = "/ds"

// putTable stores a table as one file, below the dataset.
func putTable(t *testing.T, fsys afero.Fs, path string, table *model.Table, opts *parquet.WriteOptions) {
	t.Helper()
	var file bytes.Buffer
	w, err := parquet.NewWriter(&file, table.Schema, opts)
	hivetest.NoError(t, err)
	hivetest.NoError(t, w.Write(table.Batch(memory.DefaultAllocator)), w.Close())
	hivetest.PutFile(t, fsys, compacted+"/"+path, file.String())
}

// compactTwice checks that the second time does nothing, and returns the paths.
func compactTwice(t *testing.T, fsys afero.Fs, opts exec.CompactOptions) string {
	t.Helper()
	opts.FS = fsys
	_, err := exec.Compact(t.Context(), compacted, &opts)
	hivetest.NoError(t, err)
	paths := hivetest.Paths(t, fsys, compacted)
	if again, err := exec.Compact(t.Context(), compacted, &opts); err != nil || again != (hive.WriteResult{}) || hivetest.Paths(t, fsys, compacted) != paths {
		t.Fatalf("the second time gave %+v, %v, and made %s of %s", again, err, hivetest.Paths(t, fsys, compacted), paths)
	}
	return strings.ReplaceAll(paths, ".parquet", "")
}

func footerOf(t *testing.T, fsys afero.Fs, path string) (*other.File, []byte) {
	t.Helper()
	content, err := afero.ReadFile(fsys, compacted+"/"+path)
	hivetest.NoError(t, err)
	file, err := other.OpenFile(bytes.NewReader(content), int64(len(content)))
	hivetest.NoError(t, err)
	return file, content
}

func TestRandomCompactionsKeepTheRowsInOrder(t *testing.T) {
	for seed := range model.Seeds(12) {
		r, fsys, next := model.Rand(seed), afero.NewMemMapFs(), 0
		name := model.Pick(r, "part-%d.parquet", "data_%d.parquet", "%03d-a.c000.snappy.parquet", "%d.c000")
		for i := range 2 + r.IntN(20) {
			table := hivetest.Table(model.Pick(r, "v:int64, s:string", "v:int64, s:string", "s:string, v:int32", "v:int64, s:string, w:float64"))
			for range model.Pick(r, 0, 1, 30, 200, 1500) {
				next++
				row := model.Row{int64(next), fmt.Sprint(r.Int64()), 0.5}[:table.Schema.NumFields()]
				if table.Schema.Field(0).Name == "s" {
					row[0], row[1] = row[1], row[0]
				}
				table.Rows = append(table.Rows, row)
			}
			putTable(t, fsys, fmt.Sprintf("k=%d/"+name, r.IntN(2), i), table, &parquet.WriteOptions{RowGroupRows: 100})
		}
		before, size := hivetest.Rows(fsys, compacted), model.Pick(r, int64(6<<10), 40<<10, 0)
		paths := compactTwice(t, fsys, exec.CompactOptions{WriteOptions: hive.WriteOptions{FileBytes: size}})
		if after := hivetest.Rows(fsys, compacted); after != before || size == 0 && len(strings.Fields(paths)) > 2 {
			t.Fatalf("seed %d left %s, with the rows %.200s, want %.200s", seed, paths, after, before)
		}
	}
}

func TestCompactCopiesLargeRowGroups(t *testing.T) {
	const rows = 1 << 16
	large := hivetest.Table("v:int64, s:string")
	for i := range rows {
		large.Rows = append(large.Rows, model.Row{int64(2 * i), fmt.Sprint("s", i%7)})
	}
	// No default gives such pages, so they were not encoded again.
	opts := &parquet.WriteOptions{Compression: parquet.Snappy, PageRows: 1000, Bloom: []string{"v"}, Metadata: map[string]string{"origin": "meter"}}
	for _, small := range []*model.Table{hivetest.Table("v:int64, s:string", -1, "x"), hivetest.Table("v:int32, s:string", -1, "x")} {
		fsys := afero.NewMemMapFs()
		putTable(t, fsys, "part-0.parquet", small, opts)
		putTable(t, fsys, "part-1.parquet", large, opts)
		putTable(t, fsys, "part-2.parquet", small, opts)
		old, oldBytes := footerOf(t, fsys, "part-1.parquet")
		compactTwice(t, fsys, exec.CompactOptions{})
		merged, content := footerOf(t, fsys, "part-3.parquet")
		was := old.Metadata().RowGroups[0].Columns[0].MetaData
		if origin, _ := merged.Lookup("origin"); origin != "meter" || len(merged.RowGroups()) != 3 ||
			!bytes.Contains(content, oldBytes[was.DataPageOffset:was.DataPageOffset+was.TotalCompressedSize]) {
			t.Fatalf("the origin is %q, and there are %d row groups, or other pages", origin, len(merged.RowGroups()))
		}
		for i, group := range merged.Metadata().RowGroups {
			if c := group.Columns[0].MetaData; c.Codec != was.Codec || c.BloomFilterOffset == 0 {
				t.Errorf("row group %d has %+v", i, c)
			}
		}
		ds, err := hive.Open(t.Context(), compacted, &hive.Options{FS: fsys})
		hivetest.NoError(t, err)
		for filter, want := range map[string]string{"v = 70000": "[[70000 s0]]", "v = 70001": "[]"} {
			s := scanner.New(ds, &scanner.Options{Filter: expr.MustParse(filter)})
			got, err := model.Collect(s.Batches(t.Context()))
			if st := s.Stats(); err != nil || fmt.Sprint(got.Rows) != want || st.Rows.Read > 1000 || want == "[]" && st.RowGroups.SkippedBy.BloomFilter != 1 {
				t.Errorf("%s gave %v, %v, after %+v", filter, got.Rows, err, st)
			}
		}
	}
}

func TestCompactKeepsApartWhatWouldReadOtherwise(t *testing.T) {
	fsys := afero.NewMemMapFs()
	for i, fields := range []string{"x:float32", "x:float32", "x:float64", "x:float64, y:int8"} {
		putTable(t, fsys, fmt.Sprintf("part-%d.parquet", i), hivetest.Table(fields, []any{0.5, 1}[:1+strings.Count(fields, ",")]...), nil)
	}
	before := hivetest.Rows(fsys, compacted)
	if paths := compactTwice(t, fsys, exec.CompactOptions{}); paths != "part-1.r1 part-4" || hivetest.Rows(fsys, compacted) != before {
		t.Errorf("left %s, with %s", paths, hivetest.Rows(fsys, compacted))
	}
}

func TestCompactSortsOnlyWhatIsOutOfOrder(t *testing.T) {
	fsys := afero.NewMemMapFs()
	putTable(t, fsys, "k=-1/part-0.parquet", hivetest.Table("v:int64", 1, 3), nil)
	putTable(t, fsys, "k=-1/part-1.parquet", hivetest.Table("v:int64, w:int64", 2, 7, nil, 8), nil)
	putTable(t, fsys, "k=1/part-0.parquet", hivetest.Table("v:int64", 1, 2), nil)
	putTable(t, fsys, "k=2/part-0.parquet", hivetest.Table("v:int64", 2, 1), nil)
	putTable(t, fsys, "k=3/part-0.parquet", hivetest.Table("v:int64", 2, 1), nil)
	keys, err := exec.ParseSort("v * k, w")
	hivetest.NoError(t, err)
	paths := compactTwice(t, fsys, exec.CompactOptions{Sort: keys, Filter: expr.MustParse("k < 3")})
	const want = "[[3 <nil> -1] [2 7 -1] [1 <nil> -1] [<nil> 8 -1] [1 <nil> 1] [2 <nil> 1] [1 <nil> 2] [2 <nil> 2] [2 <nil> 3] [1 <nil> 3]]"
	if rows := hivetest.Rows(fsys, compacted); rows != want || paths != "k=-1/part-2 k=1/part-0 k=2/part-1 k=3/part-0" {
		t.Errorf("left %s, with %s", paths, rows)
	}
}

func TestCompactRefuses(t *testing.T) {
	for _, c := range []struct {
		files []string
		opts  exec.CompactOptions
		want  string
	}{
		{[]string{"users.parquet", "orders.parquet"}, exec.CompactOptions{}, "different tables"},
		{[]string{"raw/part-0.parquet", "raw/part-1.parquet"}, exec.CompactOptions{}, "folder of datasets"},
		{[]string{"k=1/a.parquet", "k=1/b.parquet"}, exec.CompactOptions{Filter: expr.MustParse("k = 1 AND id > 0")}, `"id" is not a key`},
		{[]string{"k=1/a.parquet", "k=1/b.parquet"}, exec.CompactOptions{Sort: []exec.SortKey{exec.Asc("nothing")}}, "nothing"},
		{[]string{"part-0.parquet", "_delta_log/0.json"}, exec.CompactOptions{}, "Delta"},
		{[]string{"part-0.parquet"}, exec.CompactOptions{WriteOptions: hive.WriteOptions{PartitionBy: []string{"id"}}}, "keeps a dataset's keys"},
	} {
		fsys := afero.NewMemMapFs()
		for i, path := range c.files {
			putTable(t, fsys, path, hivetest.Table(fmt.Sprintf("id:int64, c%d:int64", i), 1, 2), nil)
		}
		before := hivetest.Paths(t, fsys, compacted)
		c.opts.FS = fsys
		if _, err := exec.Compact(t.Context(), compacted, &c.opts); !strings.Contains(fmt.Sprint(err), c.want) || hivetest.Paths(t, fsys, compacted) != before {
			t.Errorf("want %q; got %v, and %s", c.want, err, hivetest.Paths(t, fsys, compacted))
		}
	}
	if _, err := exec.Compact(t.Context(), filepath.Join(t.TempDir(), "none"), nil); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

// Each other write comes while the compaction reads, or once it has staged its files, and never waits.
func TestCompactBesideOtherWrites(t *testing.T) {
	const fields = "v:int64, k:int64"
	others := map[string]func(*hive.WriteOptions) error{
		"[[1 1] [2 1] [3 1] [9 1] [4 2] [5 2]]": func(opts *hive.WriteOptions) error {
			opts.Mode = hive.Append
			_, err := hivetest.Write(t.Context(), compacted, hivetest.Table(fields, 9, 1), *opts)
			return err
		},
		"[[1 1] [3 1] [4 2] [5 2]]": func(opts *hive.WriteOptions) error {
			_, err := hive.Delete(t.Context(), compacted, expr.MustParse("v = 2"), opts)
			return err
		},
	}
	for want, write := range others {
		for _, moment := range []testfs.Op{testfs.Read, testfs.Sync} {
			disk := testfs.NewDisk()
			hivetest.NoError(t, hivetest.WriteTo(t, disk, compacted, hive.Append, hivetest.Table(fields, 1, 1, 2, 1, 4, 2), "k"),
				hivetest.WriteTo(t, disk, compacted, hive.Append, hivetest.Table(fields, 3, 1, 5, 2), "k"))
			fsys, once := testfs.New(disk), new(sync.Once)
			fsys.SetHook(func(call testfs.Call) (err error) {
				if call.Op == moment {
					once.Do(func() { err = write(&hive.WriteOptions{FS: disk, Wait: -1}) })
				}
				return err
			})
			result, err := exec.Compact(t.Context(), compacted, &exec.CompactOptions{WriteOptions: hive.WriteOptions{FS: fsys, Threads: 1}})
			if rows := hivetest.Rows(disk, compacted); err != nil || rows != want || result.Files != 2 || result.RemovedFiles != 4 {
				t.Errorf("at the first %s: %+v, %v, and the rows are %s, want %s", moment, result, err, rows, want)
			}
		}
	}
}

func TestCompactKeepsModes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no modes here")
	}
	dir := t.TempDir()
	for range 2 {
		hivetest.NoError(t, hivetest.WriteTo(t, nil, dir, hive.Append, hivetest.Table("v:int64", 1)))
	}
	hivetest.NoError(t, os.Chmod(dir+"/part-0.parquet", 0o660), os.Chmod(dir+"/part-1.parquet", 0o644))
	_, err := exec.Compact(t.Context(), dir, nil)
	hivetest.NoError(t, err)
	if info, err := os.Stat(dir + "/part-2.parquet"); err != nil || info.Mode() != 0o640 {
		t.Errorf("%v, %v", info, err)
	}
}
