package hive_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	other "github.com/parquet-go/parquet-go"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

const writeDest = "/data/ds"

func mustWriteRows(t *testing.T, fsys afero.Fs, mode hive.WriteMode, table *model.Table, keys ...string) hive.WriteResult {
	t.Helper()
	result, err := writeRows(t.Context(), writeDest, table, hive.WriteOptions{FS: fsys, Mode: mode, PartitionBy: keys})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func expectWritten(t *testing.T, fsys afero.Fs, rows, paths string) {
	t.Helper()
	if got := writtenRows(fsys, writeDest); got != rows {
		t.Fatalf("the rows are %s, want %s", got, rows)
	}
	if got := writtenPaths(t, fsys, writeDest); got != paths {
		t.Fatalf("the paths are\n%s, want\n%s", got, paths)
	}
}

func writeFileSystems(t *testing.T) map[string]afero.Fs {
	return map[string]afero.Fs{
		"os": afero.NewBasePathFs(afero.NewOsFs(), t.TempDir()), "memory": afero.NewMemMapFs(), "disk": testfs.NewDisk(),
	}
}

func TestWriteModes(t *testing.T) {
	const fields = "v:int64, k:string"
	for name, fsys := range writeFileSystems(t) {
		t.Run(name, func(t *testing.T) {
			mustWriteRows(t, fsys, hive.ErrorIfExists, writeInput(fields, 1, "a", 2, "b", 3, "a", 4, "z"), "k")
			if err := afero.WriteFile(fsys, writeDest+"/k=b/notes.txt", []byte("mine"), 0o666); err != nil {
				t.Fatal(err)
			}
			_, err := writeRows(t.Context(), writeDest, writeInput(fields, 9, "a"), hive.WriteOptions{FS: fsys, PartitionBy: []string{"k"}})
			if !errors.Is(err, hive.ErrExists) || !strings.Contains(err.Error(), "OverwritePartitions") {
				t.Fatalf("a second write gave %v", err)
			}
			mustWriteRows(t, fsys, hive.Append, writeInput(fields, 5, "a"), "k")
			expectWritten(t, fsys, "[[1 a] [3 a] [5 a] [2 b] [4 z]]",
				"k=a/part-0.parquet k=a/part-1.parquet k=b/notes.txt k=b/part-0.parquet k=z/part-0.parquet")

			result := mustWriteRows(t, fsys, hive.OverwritePartitions, writeInput(fields, 6, "a", 7, nil), "k")
			if result.Rows != 2 || result.Files != 2 || result.Partitions != 2 || result.RemovedFiles != 2 || result.Bytes == 0 {
				t.Fatalf("the result is %+v", result)
			}
			expectWritten(t, fsys, "[[6 a] [2 b] [4 z] [7 <nil>]]",
				"k=__HIVE_DEFAULT_PARTITION__/part-0.parquet k=a/part-2.parquet k=b/notes.txt k=b/part-0.parquet k=z/part-0.parquet")

			mustWriteRows(t, fsys, hive.Overwrite, writeInput(fields, 8, "a"), "k")
			mustWriteRows(t, fsys, hive.OverwritePartitions, writeInput(fields), "k")
			expectWritten(t, fsys, "[[8 a]]", "k=a/part-3.parquet k=b/notes.txt")

			empty := writeInput("w:float64, n:int16")
			mustWriteRows(t, fsys, hive.Overwrite, empty, "n")
			expectWritten(t, fsys, "[]", "k=b/notes.txt n=0/part-0.parquet")
			if got, _ := readWritten(fsys, writeDest); model.Diff(empty, got) != "" {
				t.Fatalf("the empty dataset has the schema %s", got.Schema)
			}
		})
	}
}

func TestWriteRoundTrip(t *testing.T) {
	spilled, seeds := 0, 3*model.Seeds(50)
	for seed := range seeds {
		r := model.Rand(seed)
		table := model.RandomTable(r, model.Pick(r, 1, 40, 400), &model.Options{ID: true, Nested: seed%3 == 0})
		opts := hive.WriteOptions{
			TempDir: t.TempDir(), Threads: model.Pick(r, 1, 8), MaxOpenFiles: model.Pick(r, 0, 1, 4),
			MemoryLimit: model.Pick[int64](r, 0, 1, 40_000), FileRows: model.Pick[int64](r, 0, 0, 25), FileBytes: model.Pick[int64](r, 0, 0, 3000),
			Parquet: parquet.WriteOptions{RowGroupRows: model.Pick[int64](r, 0, 0, 10)},
		}
		var names []string
		for i := range r.IntN(4) {
			name, keyType := fmt.Sprint("key", i), model.Pick(r, model.AllTypes()...)
			pool := slices.DeleteFunc(model.RandomValues(r, keyType, 4, nil), func(v any) bool {
				text, _ := v.(string)
				return len(text) > 40
			})
			values := make([]any, len(table.Rows))
			for row := range values {
				values[row] = model.Pick(r, append(pool, nil)...)
			}
			table, names = table.With(arrow.Field{Name: name, Type: keyType, Nullable: true}, values), append(names, name)
		}
		fsys := testfs.New(testfs.NewDisk())
		opts.FS, opts.PartitionBy = fsys, names
		result, err := writeRows(t.Context(), writeDest, table, opts)
		if err != nil || result.Rows != int64(len(table.Rows)) || fsys.OpenHandles() != 0 {
			t.Fatalf("seed %d: %+v, %d open files, %v", seed, result, fsys.OpenHandles(), err)
		}
		if result.SpilledBytes > 0 {
			spilled++
		}
		got, err := readWritten(fsys, writeDest)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if diff := model.Diff(table, got, model.AnyOrder, model.AnyTypes); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
		last := map[string]int64{}
		for _, row := range got.Rows {
			partition, id := fmt.Sprintf("%#v", row[len(row)-len(names):]), row[0].(int64)
			if before, ok := last[partition]; ok && before >= id {
				t.Fatalf("seed %d: row %d follows row %d in its partition", seed, id, before)
			}
			last[partition] = id
		}
	}
	if spilled < seeds/15 {
		t.Fatalf("only %d writes spilled", spilled)
	}
}

func TestWriteKeepsAwkwardKeys(t *testing.T) {
	values := []any{nil, "", " ", "NULL", "__HIVE_DEFAULT_PARTITION__", "a/b", "..", "a=b", "%41", "a+b", "é", "\x00", "\xff", "007", "a.", "con:*?"}
	table := writeInput("v:int64, _k:string")
	for i, value := range values {
		table.Rows = append(table.Rows, []any{int64(i), value})
	}
	fsys := afero.NewBasePathFs(afero.NewOsFs(), t.TempDir())
	mustWriteRows(t, fsys, hive.ErrorIfExists, table, "_k")
	got, err := readWritten(fsys, writeDest)
	if err != nil {
		t.Fatal(err)
	}
	if diff := model.Diff(table, got, model.AnyOrder); diff != "" {
		t.Fatal(diff)
	}
}

func TestWriteRefusalsChangeNothing(t *testing.T) {
	const fields = "v:int32, s:struct(a int64), k:string"
	one := []any{int64(1)}
	for _, c := range []struct {
		table *model.Table
		keys  string
		opts  hive.WriteOptions
		is    error
		want  string
	}{
		{table: writeInput("v:string, s:struct(a int64), k:string", "x", one, "a"), is: hive.ErrMismatch, want: `column "v"`},
		{table: writeInput("v:int64, s:struct(a int64), k:string", 1<<40, one, "a"), is: hive.ErrMismatch, want: `column "v"`},
		{table: writeInput("v:int32, s:struct(b int64), k:string", 1, one, "a"), is: hive.ErrMismatch, want: `column "s"`},
		{table: writeInput("v:int32, k:string", 1, "a"), is: hive.ErrMismatch, want: `lack its column "s"`},
		{table: writeInput(fields+", x:int8", 1, one, "a", 1), is: hive.ErrMismatch, want: `no column "x"`},
		{table: writeInput("v:int32, s:struct(a int64), k:int64", 1, one, 1), is: hive.ErrMismatch, want: `key "k"`},
		{table: writeInput(fields, 1, one, "a"), keys: "v", is: hive.ErrMismatch, want: `no key "v"`},
		{table: writeInput(fields, 1, one, "a"), keys: "q", want: `no column "q"`},
		{table: writeInput(fields, 1, one, "a"), keys: "k k", want: "twice"},
		{table: writeInput(fields, 1, one, "a"), keys: "s", want: "cannot be a key"},
		{table: writeInput("k:string", "a"), want: "every column is a key"},
		{table: writeInput(fields, 1, one, strings.Repeat("é", 130)), want: "too long"},
		{table: writeInput(fields, 1, one, "A"), want: "differs only in case"},
		{table: writeInput(fields, 1, one, "b", 2, one, "B"), want: "differs only in case"},
		{table: writeInput(fields, 1, one, "b", 2, one, "c"), opts: hive.WriteOptions{MaxPartitions: 1}, is: hive.ErrTooManyPartitions, want: `key "k"`},
		{table: writeInput(fields, 1, one, "b", 2, one, "c"), opts: hive.WriteOptions{Parquet: parquet.WriteOptions{Compression: "zip"}}, want: "zip"},
		{table: writeInput(fields, 1, one, "b"), opts: hive.WriteOptions{Parquet: parquet.WriteOptions{Metadata: map[string]string{"dsscan:x": ""}}}, want: "writer's own"},
		{table: writeInput("v:int32", 1).With(arrow.Field{Name: "k", Type: &arrow.TimestampType{TimeZone: "Moon"}, Nullable: true}, []any{nil}), want: `zone "Moon"`},
	} {
		disk := testfs.NewDisk()
		disk.FoldCase = true
		mustWriteRows(t, disk, hive.ErrorIfExists, writeInput(fields, 1, one, "a"), "k")
		c.opts.FS, c.opts.Mode, c.opts.PartitionBy = disk, hive.Append, strings.Fields(cmp.Or(c.keys, "k"))
		_, err := writeRows(t.Context(), writeDest, c.table, c.opts)
		if err == nil || !strings.Contains(err.Error(), c.want) || c.is != nil && !errors.Is(err, c.is) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		expectWritten(t, disk, "[[1 [1] a]]", "k=a/part-0.parquet")
	}
}

func TestWriteJoinsAnotherWritersDataset(t *testing.T) {
	disk := testfs.NewDisk()
	for _, dir := range []string{"/m=01/s=a b", "/m=02/s=a b"} {
		if _, err := writeRows(t.Context(), writeDest+dir, writeInput("v:float64, w:int8", 0.5, 1), hive.WriteOptions{FS: disk}); err != nil {
			t.Fatal(err)
		}
	}
	mustWriteRows(t, disk, hive.OverwritePartitions, writeInput("s:string, w:int64, m:int64, v:int64", "a b", 2, 2, 3), "s", "m")
	expectWritten(t, disk, "[[0.5 1 01 a b] [3 2 02 a b]]", "m=01/s=a b/part-0.parquet m=02/s=a b/part-1.parquet")
}

func TestWriteOntoItself(t *testing.T) {
	for name, fsys := range writeFileSystems(t) {
		mustWriteRows(t, fsys, hive.ErrorIfExists, writeInput("v:int64, j:int64, k:string", 1, 7, "a", 2, 8, "a", 3, 7, "b"), "k")
		ds, err := hive.Open(t.Context(), writeDest, &hive.Options{FS: fsys})
		if err != nil {
			t.Fatal(err)
		}
		reader, err := scanner.New(ds, nil).Reader(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		_, err = hive.Write(t.Context(), writeDest, reader, &hive.WriteOptions{FS: fsys, Mode: hive.Overwrite, PartitionBy: []string{"j"}})
		reader.Release()
		if err != nil {
			t.Fatal(name, err)
		}
		expectWritten(t, fsys, "[[1 a 7] [3 b 7] [2 a 8]]", "j=7/part-0.parquet j=8/part-0.parquet")
	}
}

func TestWriteDeletesNothingBehindALink(t *testing.T) {
	root := t.TempDir()
	table, dest := writeInput("v:int64", 1), filepath.Join(root, "ds")
	for _, dir := range []string{"elsewhere", "ds/k=a"} {
		if _, err := writeRows(t.Context(), filepath.Join(root, dir), table, hive.WriteOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	if errors.Join(os.Symlink("../elsewhere", filepath.Join(dest, "k=b")), os.Symlink("..", filepath.Join(dest, "k=a", "loop"))) != nil {
		t.Skip("symbolic links are not allowed here")
	}
	if _, err := writeRows(t.Context(), dest, table, hive.WriteOptions{Mode: hive.Overwrite}); err == nil || !strings.Contains(err.Error(), "k=b lies behind") {
		t.Fatalf("got %v", err)
	}
	if got := writtenRows(nil, dest); got != "[[1 a] [1 b]]" {
		t.Fatal(got)
	}
}

func shuffledForWrite(rows, partitions int) *model.Table {
	r, table := model.Rand(1), writeInput("v:int64, k:int64")
	for range rows {
		table.Rows = append(table.Rows, []any{r.Int64(), r.Int64N(int64(partitions))})
	}
	return table
}

// writtenGroups returns each file's size and the rows of its row groups.
func writtenGroups(t *testing.T, fsys afero.Fs, pattern string) (sizes []int64, groups [][]int64) {
	paths, _ := afero.Glob(fsys, writeDest+pattern)
	for _, path := range paths {
		entry, _ := store.New(fsys).Stat(t.Context(), path)
		source := &store.File{FS: store.New(fsys), Path: path, Stamp: entry.Stamp}
		file, err := parquet.Format{}.Open(t.Context(), source.Source(), format.OpenOptions{})
		if err != nil {
			t.Fatal(err)
		}
		var rows []int64
		for _, group := range file.RowGroups() {
			rows = append(rows, group.Rows)
		}
		sizes, groups = append(sizes, entry.Size), append(groups, rows)
	}
	return sizes, groups
}

func TestWriteShuffledRowsWithinLimits(t *testing.T) {
	for _, groupRows := range []int64{0, 100} {
		fsys, temp := testfs.New(testfs.NewDisk()), t.TempDir()
		var last hive.WriteResult
		result, err := writeRows(t.Context(), writeDest, shuffledForWrite(60_000, 200), hive.WriteOptions{
			FS: fsys, PartitionBy: []string{"k"}, MemoryLimit: 256 << 10, MaxOpenFiles: 12, TempDir: temp,
			Parquet: parquet.WriteOptions{RowGroupRows: groupRows}, Progress: func(r hive.WriteResult) { last = r },
		})
		if err != nil || result.Files != 200 || result.SpilledBytes == 0 || last != result || fsys.PeakHandles() > 12 {
			t.Fatalf("%+v, last told %+v, %d files open at once, %v", result, last, fsys.PeakHandles(), err)
		}
		_, groups := writtenGroups(t, fsys, "/*/*")
		for _, rows := range groups {
			if slices.ContainsFunc(rows[:len(rows)-1], func(n int64) bool { return n != groupRows }) {
				t.Fatalf("a file has row groups of %v", rows)
			}
		}
		if left := writtenPaths(t, afero.NewOsFs(), temp); left != "." {
			t.Fatalf("%s was left", left)
		}
	}
}

func TestWriteFileLimits(t *testing.T) {
	disk := testfs.NewDisk()
	opts := hive.WriteOptions{FS: disk, FileRows: 700, Parquet: parquet.WriteOptions{RowGroupRows: 500}}
	if _, err := writeRows(t.Context(), writeDest, shuffledForWrite(1500, 1), opts); err != nil {
		t.Fatal(err)
	}
	if _, groups := writtenGroups(t, disk, "/*"); fmt.Sprint(groups) != "[[500 200] [500 200] [100]]" {
		t.Fatalf("the row groups are %v", groups)
	}
	opts = hive.WriteOptions{FS: disk, FileBytes: 100_000, Mode: hive.Overwrite}
	if _, err := writeRows(t.Context(), writeDest, shuffledForWrite(60_000, 2), opts); err != nil {
		t.Fatal(err)
	}
	sizes, _ := writtenGroups(t, disk, "/*")
	if full := sizes[:len(sizes)-1]; len(full) < 4 || slices.Min(full) < 90_000 || slices.Max(sizes) > 110_000 {
		t.Fatalf("the sizes are %v", sizes)
	}
}

func TestWriteTellsDataFromOtherFiles(t *testing.T) {
	table := writeInput("v:int64", 1)
	sample := testfs.NewDisk()
	mustWriteRows(t, sample, hive.ErrorIfExists, table)
	parquetFile, _ := afero.ReadFile(sample, writeDest+"/part-0.parquet")
	for _, c := range []struct {
		name, content string
		mode          hive.WriteMode
		err           error
		paths         string
	}{
		{"README.txt", "words", hive.ErrorIfExists, nil, "README.txt part-0.parquet"},
		{"part-4.parquet", "", hive.ErrorIfExists, nil, "part-4.parquet part-5.parquet"},
		{"a.csv", "v\n2\n", hive.ErrorIfExists, hive.ErrExists, "a.csv"},
		{"a.csv", "v\n2\n", hive.Append, hive.ErrMismatch, "a.csv"},
		{"a.csv", "v\n2\n", hive.Overwrite, nil, "a.csv part-0.parquet"},
		{"000000_0", string(parquetFile), hive.Overwrite, nil, "part-0.parquet"},
		{"x.parquet.bak", string(parquetFile), hive.Overwrite, nil, "part-0.parquet x.parquet.bak"},
		{"_old/x.parquet", string(parquetFile), hive.Overwrite, nil, "_old/x.parquet part-0.parquet"},
		{"torn.parquet", "PAR1", hive.Append, format.ErrCorrupt, "torn.parquet"},
		{"_delta_log/0.json", "{}", hive.Overwrite, hive.ErrTableLog, "_delta_log/0.json"},
	} {
		disk, path := testfs.NewDisk(), filepath.Join(writeDest, c.name)
		if err := errors.Join(disk.MkdirAll(filepath.Dir(path), 0o777), afero.WriteFile(disk, path, []byte(c.content), 0o666)); err != nil {
			t.Fatal(err)
		}
		_, err := writeRows(t.Context(), writeDest, table, hive.WriteOptions{FS: disk, Mode: c.mode})
		if paths := writtenPaths(t, disk, writeDest); !errors.Is(err, c.err) || paths != c.paths {
			t.Errorf("%s beside %s gave %v, and left %s", c.mode, c.name, err, paths)
		}
	}
}

type failingReader struct{ array.RecordReader }

func (failingReader) Err() error { return io.ErrUnexpectedEOF }

func TestWriteOfAFailingSourceLeavesNothing(t *testing.T) {
	disk := testfs.NewDisk()
	rows := shuffledForWrite(1000, 3).Reader(memory.DefaultAllocator, model.Rand(1), 100)
	defer rows.Release()
	_, err := hive.Write(t.Context(), writeDest, failingReader{rows}, &hive.WriteOptions{FS: disk, PartitionBy: []string{"k"}, FileRows: 50})
	if paths := writtenPaths(t, disk, "/"); !errors.Is(err, io.ErrUnexpectedEOF) || paths != "." {
		t.Fatalf("got %v, and %s was left", err, paths)
	}
}

// When rows come in the order of their keys, a partition does not wait for the end of the input.
func TestWriteKeepsUpWithOrderedInput(t *testing.T) {
	const rows, partitions = 70_000, 12
	schema, values := writeInput("v:int8, k:int8").Schema, column.Constant(memory.DefaultAllocator, arrow.PrimitiveTypes.Int8, int64(1), rows)
	var batches []arrow.RecordBatch
	for k := range int64(partitions) {
		batches = append(batches, array.NewRecordBatch(schema, []arrow.Array{values, column.Constant(memory.DefaultAllocator, values.DataType(), k, rows)}, rows))
	}
	reader, _ := array.NewRecordReader(schema, batches)
	early := false
	_, err := hive.Write(t.Context(), writeDest, reader, &hive.WriteOptions{
		FS: testfs.NewDisk(), PartitionBy: []string{"k"}, Threads: 2, MaxOpenFiles: 2, // one job at a time, so the next waits for it
		Progress: func(r hive.WriteResult) { early = early || r.Bytes > 0 && r.Rows < rows*partitions },
	})
	if err != nil || !early {
		t.Fatalf("written early: %v, %v", early, err)
	}
}

func TestWriteRowsKeepsWhatTagsChoose(t *testing.T) {
	type row struct {
		V int64  `parquet:"v,gzip"`
		K string `parquet:"k"`
	}
	disk := testfs.NewDisk()
	if _, err := hive.WriteRows(t.Context(), writeDest, []row{{1, "a"}}, &hive.WriteOptions{FS: disk, PartitionBy: []string{"k"}}); err != nil {
		t.Fatal(err)
	}
	content, _ := afero.ReadFile(disk, writeDest+"/k=a/part-0.parquet")
	file, err := other.OpenFile(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatal(err)
	}
	if codec := file.Metadata().RowGroups[0].Columns[0].MetaData.Codec; codec.String() != "GZIP" {
		t.Errorf("the column's codec is %s", codec)
	}
}
