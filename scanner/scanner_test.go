package scanner_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

func mentions(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("the error %v lacks %q", err, word)
		}
	}
}

// thousands has the ids 0 to 3999 under the keys k = 0 to 3, in row groups of 250.
func thousands() afero.Fs {
	fs := afero.NewMemMapFs()
	for k := range 4 {
		save(fs, fmt.Sprintf("ds/k=%d/p.parquet", k), encode(numbers(k*1000, 1000), &parquet.WriteOptions{RowGroupRows: 250}))
	}
	return fs
}

// gathered collects the ids of batches from any goroutine.
type gathered struct {
	sync.Mutex
	rows [][2]int64 // position and id
}

func (g *gathered) add(position uint64, batch arrow.RecordBatch) error {
	g.Lock()
	defer g.Unlock()
	for i, id := range batch.Column(0).(*array.Int64).Int64Values() {
		g.rows = append(g.rows, [2]int64{int64(position) + int64(i), id})
	}
	return nil
}

// check expects the ids 0, step, 2*step... below end, in the order of their positions.
func (g *gathered) check(t *testing.T, step, end int) {
	t.Helper()
	slices.SortFunc(g.rows, func(a, b [2]int64) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(b[1], a[1])) })
	equal(t, "rows", len(g.rows), end/step)
	for i, row := range g.rows {
		if row[1] != int64(i*step) {
			t.Fatalf("row %d has the id %d", i, row[1])
		}
	}
}

func TestOneRowGroupIsReadInPieces(t *testing.T) {
	const rows = 400000
	fs := testfs.New(afero.NewMemMapFs())
	save(fs, "ds/p.parquet", encode(numbers(0, rows), &parquet.WriteOptions{Compression: "none", RowGroupRows: rows}))
	ds := must(hive.Open(ctx, "ds", &hive.Options{FS: fs, RowColumn: "row"}))
	var counters []scanner.Stats
	for _, threads := range []int{1, 3} {
		s := scanner.New(ds, &scanner.Options{Filter: where("digit = 0"), Columns: columns("row, id"), Threads: threads, Allocator: watched(t)})
		opens, g := fs.Opens("ds/p.parquet"), new(gathered)
		for b, err := range s.TaggedBatches(ctx) {
			check(err)
			equal(t, "row numbers are ids", array.Equal(b.Batch.Column(0), b.Batch.Column(1)), true)
			check(g.add(uint64(len(g.rows)), b.Batch))
		}
		g.check(t, 10, rows)
		if pieces := fs.Opens("ds/p.parquet") - opens; threads > 1 && pieces < threads {
			t.Errorf("%d pieces for %d threads", pieces, threads)
		}
		counters = append(counters, checkTotals(t, s, 1, rows))
	}
	equal(t, "counters", counters[1], counters[0])
}

func TestUnorderedLosesNothing(t *testing.T) {
	s := scanner.New(open(thousands()), &scanner.Options{Unordered: true, Threads: 4, BatchRows: 30, ReadAhead: 5000, Allocator: watched(t)})
	g := new(gathered)
	for b, err := range s.TaggedBatches(ctx) {
		check(err)
		first := b.Batch.Column(0).(*array.Int64).Value(0)
		equal(t, "the fragment's key", b.Fragment.Keys["k"], any(first/1000))
		check(g.add(uint64(first), b.Batch))
	}
	g.check(t, 1, 4000)
}

func TestStructFieldReadsOneLeaf(t *testing.T) {
	fs := afero.NewMemMapFs()
	save(fs, "ds/1.parquet", encode(table("s:struct<a:int64, b:string>", model.Row{[]any{int64(1), "x"}}, model.Row{nil}), nil))
	save(fs, "ds/2.parquet", encode(table("s:struct<b:string, a:int16>", model.Row{[]any{"y", int64(2)}}), nil))
	save(fs, "ds/3.parquet", encode(table("s:struct<b:string>", model.Row{[]any{"z"}}), nil))
	for _, plain := range []bool{true, false} {
		s := scanner.New(open(fs), &scanner.Options{Filter: where("s.a IS DISTINCT FROM 1"), Columns: columns("s.a AS a"), NoPushdown: plain, Allocator: watched(t)})
		expect(t, s, table("a:int64", model.Row{nil}, model.Row{2}, model.Row{nil}))
		equal(t, "values read", s.Stats().Values.Read, map[bool]int64{true: 7, false: 4}[plain])
	}
}

func TestUnionOfUnlikeDatasets(t *testing.T) {
	rows := table("id:int32, k:float64, a:string", model.Row{7, 2.5, "2"}, model.Row{8, 3.0, "x"})
	batch := rows.Batch(watched(t))
	defer batch.Release()
	inMemory := fragment.FromBatches(rows.Schema, batch)
	defer inMemory.Release()
	both := fragment.Union(open(thousands()), inMemory)
	s := scanner.New(both, &scanner.Options{Filter: where("k > 2.2 AND id % 1000 < 8 AND (digit = 0 OR digit IS NULL)")})
	expect(t, s, table("id:int64, digit:int64, k:float64, a:string", model.Row{3000, 0, 3.0, nil}, model.Row{7, nil, 2.5, "2"}))
	equal(t, "skipped by partition", checkTotals(t, s, 5, 4002).Fragments.SkippedBy.Partition, 3)

	words := table("id:string")
	_, err := fragment.Union(both, fragment.FromBatches(words.Schema)).Schema(ctx)
	mentions(t, err, `"id"`, "dataset 1", "dataset 2")
}

func TestBadQueryFailsBeforeReading(t *testing.T) {
	ds := open(meters())
	for want, opts := range map[string]*scanner.Options{
		"m4": {Filter: where("m4 > 1")}, "unit": {Columns: columns("m3 / unit")}, "offset -1": {Offset: -1}, "limit -1": {Limit: -1},
	} {
		_, err := scanner.New(ds, opts).Schema(ctx)
		mentions(t, err, want)
	}
	_, err := scanner.New(nil, nil).Count(ctx)
	mentions(t, err, "dataset is nil")
	_, err = scanner.New(ds, nil).Head(ctx, -1)
	mentions(t, err, "cannot be -1")
	none := must(scanner.New(ds, nil).Head(ctx, 0))
	defer none.Release()
	equal(t, "an empty head", [2]int64{none.NumRows(), none.NumCols()}, [2]int64{0, 7})
}
