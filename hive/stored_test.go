package hive_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
)

// The tables in this file say what testdata/v1 holds, so they must not change.
const firstRelease = "testdata/v1"

var storeSamples = flag.String("store-samples", "", "also write the sample datasets into this new directory")

// A sampleColumn is a type and two of its values, the lesser first.
type sampleColumn struct {
	t         string
	low, high any
}

var flatSamples = []sampleColumn{
	{"bool", false, true},
	{"int8", int64(-128), int64(127)},
	{"int64", int64(math.MinInt64), int64(7)},
	{"uint64", uint64(0), uint64(math.MaxUint64)},
	{"float16", -1.5, 2048.0},
	{"float32", 0.25, math.Inf(1)},
	{"float64", -1e-300, math.NaN()},
	{"decimal(9,2)", decimal128.FromI64(-150), decimal128.FromI64(999_999_999)},
	{"decimal(38,10)", decimal128.FromI64(-1), decimal128.New(1, 0)},
	{"decimal256(50,5)", decimal256.FromI64(-1), decimal256.FromI64(100_000)},
	{"string", "007", "42"},
	{"large_string", "", "çay"},
	{"binary", "\x00", "\xff\\"},
	{"fixed_size_binary[2]", "ab", "\xfe\x00"},
	{"date", int64(-1), int64(22_339)},
	{"date64", int64(0), int64(86_400_000)},
	{"time[s]", int64(0), int64(86_399)},
	{"time[ns]", int64(1), int64(3_600_000_000_000)},
	{"duration[ms]", int64(-1500), int64(90_000_000)},
	{"timestamp[s]", int64(-1), int64(1_930_089_600)},
	{"timestamp[ns, tz=UTC]", int64(0), int64(1_930_089_600_000_000_001)},
	{"timestamp[us, tz=Europe/Oslo]", int64(1_930_089_600_000_000), int64(1_940_000_000_500_000)},
	{"null", nil, nil},
}

var otherSamples = []sampleColumn{
	{"dictionary<string, int32>", "a", "b"},
	{"list<int32>", []any{}, []any{int64(1), nil}},
	{"struct<a:string, b:list<float64>>", []any{nil, nil}, []any{"x", []any{0.5}}},
	{"map<string, int64>", []any{}, []any{[]any{"k", int64(1)}}},
}

func sampleTable(columns []sampleColumn) *model.Table {
	table := writeInput("id:int64", 0, 1)
	for i, c := range columns {
		table = table.With(declare(fmt.Sprintf("c%d:%s", i, c.t))[0], []any{c.low, c.high})
	}
	return table
}

// typeSample has enough repeats for dictionaries, and a row of nulls.
func typeSample() *model.Table {
	table := sampleTable(slices.Concat(flatSamples, otherSamples)).
		With(arrow.Field{Name: "month", Type: arrow.BinaryTypes.String, Nullable: true, Metadata: column.NumericText()}, []any{"01", "02"})
	metadata := arrow.MetadataFrom(map[string]string{"owner": "water board"})
	table.Schema = arrow.NewSchema(table.Schema.Fields(), &metadata)
	table.Rows = append(slices.Repeat(table.Rows, 20), make(model.Row, table.Schema.NumFields()))
	return table
}

var sampleCodecs = []parquet.Compression{"zstd", "snappy", "gzip", "lz4_raw", "brotli", "none"}

// keySamples are tables whose columns after the first are keys.
func keySamples() (tables []*model.Table) {
	for columns := range slices.Chunk(flatSamples, 3) {
		tables = append(tables, sampleTable(columns))
	}
	return append(tables, writeInput("id:int64, `.a ``b``=`:string", 0, "", 1, "%41+é.", 2, nullName, 3, "a/b=c", 4, nil), uuidSample())
}

func uuidSample() *model.Table {
	key := arrow.Field{Name: "k", Type: &arrow.FixedSizeBinaryType{ByteWidth: 16}, Nullable: true, Metadata: cell.UUIDMark()}
	return writeInput("id:int64", 0, 1).With(key, []any{"\x12\x3e\x45\x67\xe8\x9b\x12\xd3\xa4\x56\x42\x66\x14\x17\x40\x00", nil})
}

func writeSamples(t *testing.T, root string) {
	write := func(fsys afero.Fs, dest string, table *model.Table, opts hive.WriteOptions) {
		opts.FS = fsys
		if _, err := writeRows(t.Context(), filepath.Join(root, dest), table, opts); err != nil {
			t.Fatal(err)
		}
	}
	for _, codec := range sampleCodecs {
		write(nil, "types", typeSample(), hive.WriteOptions{Mode: hive.Append, Parquet: parquet.WriteOptions{Compression: codec, Bloom: []string{"id"}}})
	}
	for i, table := range keySamples() {
		write(nil, fmt.Sprint("keys/", i), table, hive.WriteOptions{PartitionBy: table.Names()[1:]})
	}

	// A copy that is made just before a call is what a kill would leave.
	live, opts := filepath.Join(root, "live"), hive.WriteOptions{Mode: hive.Overwrite, PartitionBy: []string{"k"}}
	write(nil, "live", writeInput("v:int64, k:string", 1, "a", 2, "b"), opts)
	fsys := testfs.New(afero.NewOsFs())
	fsys.SetHook(func(call testfs.Call) error {
		switch {
		case call.Op == testfs.Rename && call.Path == filepath.Join(live, "k=d", "part-0.parquet"):
			return os.CopyFS(filepath.Join(root, "before-commit"), os.DirFS(live))
		case call.Op == testfs.Remove && call.Path == filepath.Join(live, "k=a", "part-0.parquet"):
			return os.CopyFS(filepath.Join(root, "after-commit"), os.DirFS(live))
		}
		return nil
	})
	write(fsys, "live", writeInput("v:int64, k:string", 3, "b", 4, "c", 5, "d"), opts)
	if err := os.RemoveAll(live); err != nil {
		t.Fatal(err)
	}
}

// oldCopy copies a directory, and dates it back so that its locks have lapsed.
func oldCopy(t *testing.T, dir string) string {
	own, past := t.TempDir(), time.Now().Add(-time.Hour)
	err := os.CopyFS(own, os.DirFS(dir))
	if err == nil {
		err = filepath.WalkDir(own, func(path string, _ fs.DirEntry, _ error) error { return os.Chtimes(path, past, past) })
	}
	if err != nil {
		t.Fatal(err)
	}
	return own
}

func expectTable(t *testing.T, path string, want *model.Table) {
	t.Helper()
	got, err := readWritten(nil, path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := model.Diff(want, got); diff != "" {
		t.Errorf("%s: %s", path, diff)
	}
}

func TestStoredTypesReadWhole(t *testing.T) {
	want, path := typeSample(), firstRelease+"/types"
	// Parquet has no seconds, and counts dates in days.
	fields, metadata := want.Schema.Fields(), want.Schema.Metadata()
	for name, c := range map[string]sampleColumn{
		"c15": {"date", int64(0), int64(1)},
		"c16": {"time[ms]", int64(0), int64(86_399_000)},
		"c19": {"timestamp[ms]", int64(-1000), int64(1_930_089_600_000)},
	} {
		i := want.Index(name)
		fields[i], want.Rows[0][i], want.Rows[1][i] = declare(name + ":" + c.t)[0], c.low, c.high // the other rows share these
	}
	want.Schema, want.Rows = arrow.NewSchema(fields, &metadata), slices.Repeat(want.Rows, len(sampleCodecs))
	expectTable(t, path, want)

	ds, err := hive.Open(t.Context(), path, nil)
	if err != nil {
		t.Fatal(err)
	}
	schema, err := ds.Schema(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if !schema.Metadata().Equal(want.Schema.Metadata()) || !column.IsNumericText(schema.Field(want.Index("month"))) {
		t.Errorf("the schema is %s", schema)
	}
	// Statistics and bloom filters must still mean what they did.
	got, err := openCase{paths: path, filter: "id = 1 AND month = 2 AND c2 > 0"}.query(t, false)
	if rows := strings.Count(got, " | "); err != nil || rows != 20*len(sampleCodecs) {
		t.Errorf("the filter kept %d rows, %v", rows, err)
	}
}

func TestStoredKeysReadWholeAndTakeMoreRows(t *testing.T) {
	for i, want := range keySamples() {
		path := oldCopy(t, fmt.Sprint(firstRelease, "/keys/", i))
		expectTable(t, path, want)
		before := writtenPaths(t, afero.NewOsFs(), path)
		if _, err := writeRows(t.Context(), path, want, hive.WriteOptions{Mode: hive.OverwritePartitions, PartitionBy: want.Names()[1:]}); err != nil {
			t.Fatal(err)
		}
		expectTable(t, path, want)
		if after := writtenPaths(t, afero.NewOsFs(), path); after != strings.ReplaceAll(before, "part-0", "part-1") {
			t.Errorf("the files were\n%s, and are\n%s", before, after)
		}
	}
}

func TestStoredSparkDatasetsReadWholeAndTakeMoreRows(t *testing.T) {
	const start = 1_930_089_600_000_000
	for name, c := range map[string]struct {
		zone string
		rows int
	}{"appended": {"UTC", 3}, "partly": {"UTC", 2}, "whole": {"", 2}, "flat": {"", 1}} {
		path := oldCopy(t, firstRelease+"/spark/"+name)
		for copies := 1; copies <= 2; copies++ {
			got, err := readWritten(nil, path)
			if err != nil {
				t.Fatal(name, err)
			}
			stamp := &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: c.zone}
			inner := got.Schema.Field(2).Type.(*arrow.StructType).Field(0).Type.(*arrow.ListType).Elem()
			if !arrow.TypeEqual(got.Schema.Field(1).Type, stamp) || !arrow.TypeEqual(inner, stamp) || len(got.Rows) != copies*c.rows {
				t.Fatalf("%s has %d rows of %s", name, len(got.Rows), got.Schema)
			}
			for _, row := range got.Rows {
				at := start + row[0].(int64)
				if fmt.Sprint(row[1:3]) != fmt.Sprintf("[%d [[%d]]]", at, at) {
					t.Errorf("%s has the row %v", name, row)
				}
			}
			if _, err := writeRows(t.Context(), path, got, hive.WriteOptions{Mode: hive.Append, PartitionBy: got.Names()[3:]}); err != nil {
				t.Fatal(name, err)
			}
		}
	}
}

func TestAUUIDKeyIsSpelledAsOne(t *testing.T) {
	const id = "123e4567-e89b-12d3-a456-426614174000"
	fsys := afero.NewMemMapFs()
	mustWriteRows(t, fsys, hive.ErrorIfExists, uuidSample(), "k")
	if paths := writtenPaths(t, fsys, writeDest); !strings.HasPrefix(paths, "k="+id+"/") {
		t.Errorf("the paths are %s", paths)
	}
	table, err := readWritten(fsys, writeDest)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	asCSV, _ := csv.NewWriter(&text, table.Schema, nil)
	asJSON, _ := json.NewWriter(&text, table.Schema, nil)
	err = errors.Join(asCSV.Write(table.Batch(nil)), asJSON.Write(table.Batch(nil)))
	if want := "id,k\n0," + id + "\n1,\n" + `{"id":0,"k":"` + id + `"}` + "\n" + `{"id":1,"k":null}` + "\n"; err != nil || text.String() != want {
		t.Errorf("got %q, %v", text.String(), err)
	}
}

func TestStoredLeftoversAreObeyedAndCleared(t *testing.T) {
	for _, c := range []struct{ name, rows, paths string }{
		{"before-commit", "[1 a] [2 b]", "k=a/part-0.parquet k=b/part-0.parquet"},
		{"after-commit", "[3 b] [4 c] [5 d]", "k=b/part-1.parquet k=c/part-0.parquet k=d/part-0.parquet"},
	} {
		path := oldCopy(t, filepath.Join(firstRelease, c.name))
		if rows := writtenRows(nil, path); rows != "["+c.rows+"]" {
			t.Errorf("%s reads as %s", c.name, rows)
		}
		_, err := writeRows(t.Context(), path, writeInput("v:int64, k:string", 9, "z"), hive.WriteOptions{Mode: hive.Append, PartitionBy: []string{"k"}})
		rows, paths := writtenRows(nil, path), writtenPaths(t, afero.NewOsFs(), path)
		if err != nil || rows != "["+c.rows+" [9 z]]" || paths != c.paths+" k=z/part-0.parquet" {
			t.Errorf("%s: the next write gave %v, and left %s in %s", c.name, err, rows, paths)
		}
	}
}

// A release that fails this stores something new, and needs samples of its own.
func TestWriteStoresWhatTheSamplesShow(t *testing.T) {
	root := t.TempDir()
	if *storeSamples != "" {
		root = *storeSamples
	}
	writeSamples(t, root)
	describe := func(root string) (all []string) {
		record, err := os.ReadFile(root + "/before-commit/.dsscan-commit")
		if err != nil {
			t.Fatal(err)
		}
		const idLine = 1
		all = append(slices.Delete(strings.Split(string(record), "\n"), idLine, idLine+1), writtenPaths(t, afero.NewOsFs(), root+"/keys"))
		for path := range strings.FieldsSeq(all[len(all)-1]) {
			source := &store.File{FS: store.New(nil), Path: filepath.Join(root, "keys", path)}
			entry, _ := source.FS.Stat(t.Context(), source.Path)
			source.Stamp = entry.Stamp
			file, err := parquet.Format{}.Open(t.Context(), source.Source(), format.OpenOptions{})
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, fmt.Sprint(file.Schema().Metadata().ToMap()))
		}
		return all
	}
	got, want := describe(root), describe(firstRelease)
	// These have been spelled as Spark reads them since. The first release reads them the same.
	respelled := strings.NewReplacer("%C3%A7", "ç", "%C3%A9", "é", "1T", "1%20", "3T", "3%20")
	for i := range want {
		want[i] = respelled.Replace(want[i])
	}
	if !slices.Equal(got, want) {
		t.Errorf("a write stores\n%q, and the samples have\n%q", got, want)
	}
}

func TestFilesOfANewerReleaseAreRefused(t *testing.T) {
	files := func(second map[string]string) map[string]string {
		return map[string]string{"ds/k=1/p.parquet": withID(1), "ds/k=2/p.parquet": oneRowWith(second, "id:int64", 2)}
	}
	newer, words := files(map[string]string{"dsscan:version": "2"}), []string{"ds/k=2/p.parquet", "upgrade"}
	runOpenCases(t, []openCase{
		{name: "a later file", files: newer, err: format.ErrUnsupported, words: words},
		{name: "the first file", files: newer, filter: "k = 2", err: format.ErrUnsupported, words: words},
		{name: "pruned", files: newer, filter: "k = 1", want: "id:int64 k:int64 | 1 1"},
		{name: "an unknown entry", files: files(map[string]string{"dsscan:version": "1", "dsscan:hint": "x"}), want: "id:int64 k:int64 | 1 1 | 2 2"},
	})

	fsys := afero.NewMemMapFs()
	if err := afero.WriteFile(fsys, writeDest+"/p.parquet", []byte(newer["ds/k=2/p.parquet"]), 0o666); err != nil {
		t.Fatal(err)
	}
	_, err := writeRows(t.Context(), writeDest, writeInput("id:int64", 3), hive.WriteOptions{FS: fsys, Mode: hive.Append})
	if paths := writtenPaths(t, fsys, writeDest); !errors.Is(err, format.ErrUnsupported) || paths != "p.parquet" {
		t.Errorf("an append gave %v, and left %s", err, paths)
	}
}

func TestLeftoversOfANewerReleaseAreLeftAlone(t *testing.T) {
	path := oldCopy(t, firstRelease+"/before-commit")
	locks, _ := filepath.Glob(path + "/.dsscan-lock-*")
	if err := errors.Join(os.Remove(locks[0]), os.WriteFile(path+"/.dsscan-commit", []byte("dsscan commit 2\n"), 0o666)); err != nil {
		t.Fatal(err)
	}
	before := writtenPaths(t, afero.NewOsFs(), path)
	for _, dir := range []string{path, path + "/k=a"} {
		_, readErr := readWritten(nil, dir)
		_, writeErr := writeRows(t.Context(), dir, writeInput("v:int64", 9), hive.WriteOptions{Mode: hive.Overwrite})
		for _, err := range []error{readErr, writeErr} {
			if !errors.Is(err, format.ErrUnsupported) || !strings.Contains(err.Error(), "upgrade") {
				t.Errorf("%s: %v", dir, err)
			}
		}
	}
	if after := writtenPaths(t, afero.NewOsFs(), path); after != before || !strings.Contains(after, ".staged") {
		t.Errorf("the files were\n%s, and are\n%s", before, after)
	}
}
