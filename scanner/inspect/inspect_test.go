package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

type event struct {
	Year  int32   `parquet:"year"`
	Day   int32   `parquet:"day"`
	Seq   int64   `parquet:"seq"`
	Mixed int64   `parquet:"mixed"`
	Note  *string `parquet:"note"`
}

func events(n int) (rows []event) {
	for i := range n {
		rows = append(rows, event{Year: 2030 + int32(i%2), Day: int32(i % 41), Seq: int64(i), Mixed: int64(i * 37 % 101)})
	}
	return rows
}

func write[T any](t *testing.T, files afero.Fs, dest string, rows []T, opts hive.WriteOptions) {
	t.Helper()
	opts.FS = files
	if _, err := hive.WriteRows(t.Context(), dest, rows, &opts); err != nil {
		t.Fatal(err)
	}
}

func describe(t *testing.T, files afero.Fs, opts *Options) *Report {
	t.Helper()
	ds, err := hive.Open(t.Context(), "/ds", &hive.Options{FS: files})
	if err != nil {
		t.Fatal(err)
	}
	report, err := Describe(t.Context(), ds, opts)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func commands(r *Report) (all []string) {
	for _, advice := range r.Advice {
		all = append(all, advice.Kind+":"+strings.TrimPrefix(advice.Command, "dsscan write SOURCE DEST"))
	}
	return all
}

func TestSumsAndOverlap(t *testing.T) {
	files := afero.NewMemMapFs()
	write(t, files, "/ds", events(1000), hive.WriteOptions{PartitionBy: []string{"year"}, Parquet: parquet.WriteOptions{RowGroupRows: 100, Bloom: []string{"seq"}}})
	r := describe(t, files, nil)
	expect(t, []any{r.Rows, r.Files, r.RowGroups, *r.Partitions[1].Value, r.Partitions[1].Rows, r.Verified}, "[1,000 2 10 2031 500 <nil>]")
	expect(t, r.Schema[4], "{year int32 true}")
	seq, mixed, note := r.Columns[1], r.Columns[2], r.Columns[3]
	// The two partitions have the same range of seq, which is no overlap: a filter on the key parts them.
	expect(t, []any{*seq.Min, *seq.Max, *seq.Overlap, seq.BloomFilters, seq.Nulls}, "[0 999 0 10 0]")
	expect(t, []any{*mixed.Overlap, mixed.BloomFilters, note.Nulls, note.Min, note.Statistics}, "[1 0 1,000 <nil> 10]")
	expect(t, commands(r), "[overlap: --partition-by year --sort day]")
}

func TestAdviceOnFiles(t *testing.T) {
	for want, opts := range map[string]hive.WriteOptions{
		"[]": {PartitionBy: []string{"year"}},
		"[small_partitions: --partition-by year --sort day]": {PartitionBy: []string{"year", "day"}},
		"[small_files: --partition-by year]":                 {PartitionBy: []string{"year"}, FileRows: 1},
	} {
		files := afero.NewMemMapFs()
		write(t, files, "/ds", events(2*filesAtOnce+7), opts)
		r := describe(t, files, nil)
		expect(t, commands(r), want)
		expect(t, r.Rows, "519")
	}
}

func TestLargeRowGroupsFromTheFooterAlone(t *testing.T) {
	files := testfs.New(afero.NewMemMapFs())
	rows := make([]struct{ N int32 }, mostGroupRows+1)
	for i := range rows {
		rows[i].N = int32(i)
	}
	write(t, files, "/ds", rows, hive.WriteOptions{Parquet: parquet.WriteOptions{RowGroupRows: 1 << 30, Compression: parquet.Uncompressed}})
	before := files.BytesRead()
	r := describe(t, files, nil)
	expect(t, commands(r), "[large_row_groups: --row-group-rows 524288]")
	if read := files.BytesRead() - before; read > r.Bytes/20 {
		t.Errorf("read %d bytes of %d", read, r.Bytes)
	}
}

func TestDriftAndProblems(t *testing.T) {
	type old struct {
		N    int64
		Gone bool
	}
	type drifted struct {
		N     int8
		Added string
	}
	files := afero.NewMemMapFs()
	write(t, files, "/ds/a", []old{{N: 1000}}, hive.WriteOptions{})
	write(t, files, "/ds/b", []drifted{{N: -3}, {N: 4}}, hive.WriteOptions{FileRows: 1})
	if err := afero.WriteFile(files, "/ds/b/torn.parquet", []byte("PAR1 and no more"), 0o644); err != nil {
		t.Fatal(err)
	}
	var progress []int64
	r := describe(t, files, &Options{Verify: true, Progress: func(done, total int64) { progress = append(progress, total-done) }})
	expect(t, r.Drift, "[{Added  string 1 /ds/a/part-0.parquet} {N int8 int64 2 /ds/b/part-0.parquet} {Gone  bool 2 /ds/b/part-0.parquet}]")
	expect(t, []any{*r.Columns[0].Min, *r.Columns[0].Max, r.Verified.Rows, r.Rows == scanner.Unknown, commands(r)}, "[-3 1000 3 true [drift:]]")
	expect(t, []any{r.Columns[0].Nulls, r.Columns[1].Name, r.Columns[1].Nulls, r.Columns[2].Name, r.Columns[2].Nulls}, "[0 Gone 2 Added 1]")
	if len(r.Problems) != 1 || r.Problems[0].Path != "/ds/b/torn.parquet" || !errors.Is(r.Problems[0].Err, format.ErrCorrupt) {
		t.Errorf("the problems are %v", r.Problems)
	}
	slices.Reverse(progress)
	if !slices.IsSorted(progress) || progress[0] != 0 {
		t.Errorf("the bytes left were %v", progress)
	}
}

func TestFirstFileIsUnreadable(t *testing.T) {
	files := afero.NewMemMapFs()
	write(t, files, "/ds", events(10), hive.WriteOptions{PartitionBy: []string{"year"}})
	if err := afero.WriteFile(files, "/ds/year=2030/part-0.parquet", []byte("PAR1 and no more"), 0o644); err != nil {
		t.Fatal(err)
	}
	r := describe(t, files, nil)
	expect(t, []any{r.Files, r.Partitions[1].Rows, r.Schema[4], len(r.Problems)}, "[2 5 {year int32 true} 1]")
	expect(t, r.Problems[0].Path, "/ds/year=2030/part-0.parquet")
}

func TestCancelledIsNoProblemOfAFile(t *testing.T) {
	ds, err := hive.Open(t.Context(), "../../testdata/mini-dataset", nil)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Describe(ctx, ds, &Options{Verify: true, Progress: func(int64, int64) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
