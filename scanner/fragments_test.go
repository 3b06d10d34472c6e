package scanner_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
	"github.com/dsscan/dsscan/scanner/inspect"
)

// A logged dataset is files, and what a table's log says of them.
type logged struct{ fragment.Listing }

func (l *logged) Schema(context.Context) (*arrow.Schema, error) { return l.Listing.Schema, nil }

func (l *logged) Fragments(context.Context, expr.Expr) (*fragment.Listing, error) {
	return &l.Listing, nil
}

func withLog(fs afero.Fs, opts hive.Options, describe func(i int, f *fragment.Fragment)) *logged {
	opts.FS = fs
	l := &logged{*must(must(hive.Open(ctx, "ds", &opts)).Fragments(ctx, expr.Expr{}))}
	listed := l.Listing.Fragments
	l.Listing.Fragments = nil
	for i, f := range listed {
		own := *f
		describe(i, &own)
		l.Listing.Fragments = append(l.Listing.Fragments, &own)
	}
	return l
}

func deleting(rows ...int64) func(context.Context) (*fragment.RowSet, error) {
	set := new(fragment.RowSet)
	set.Add(rows...)
	return func(context.Context) (*fragment.RowSet, error) { return set, nil }
}

func TestAFragmentsStatisticsKeepItClosed(t *testing.T) {
	fs := afero.NewMemMapFs()
	for i := range 3 {
		save(fs, fmt.Sprintf("ds/%d.parquet", i), encode(numbers(10*i, 10), nil))
	}
	ds := withLog(fs, hive.Options{}, func(i int, f *fragment.Fragment) {
		f.Stats = &fragment.Stats{Rows: 10, Columns: []fragment.ColumnStats{
			{Path: expr.Path{"id"}, Facts: expr.Facts{Min: int64(10 * i), Max: int64(10*i + 9), NoNulls: true}}}}
		if i != 1 {
			f.Open = func(context.Context) (format.File, error) { return nil, errors.New("it was opened") }
			f.Deleted = deleting(3, 3, 4)
		}
	})
	s := scanner.New(ds, &scanner.Options{Filter: where("id BETWEEN 12 AND 14 AND digit > 0")})
	expect(t, s, numbers(12, 3))
	equal(t, "skipped by statistics", s.Stats().Fragments.SkippedBy.Statistics, 2)
	equal(t, "rows of an unopened fragment", must(ds.Listing.Fragments[0].Rows(ctx)), 8)
}

func TestAUnionDropsStatisticsInAnotherUnit(t *testing.T) {
	fs := afero.NewMemMapFs()
	save(fs, "ds/0.parquet", encode(table("t:timestamp[ms]", model.Row{2000}), nil))
	coarse := withLog(fs, hive.Options{}, func(_ int, f *fragment.Fragment) {
		f.Stats = &fragment.Stats{Columns: []fragment.ColumnStats{{Path: expr.Path{"t"}, Facts: expr.Facts{Min: int64(2000), Max: int64(2000)}}}}
	})
	fine := fragment.FromBatches(table("t:timestamp[us]").Schema)
	s := scanner.New(fragment.Union(coarse, fine), &scanner.Options{Filter: where("t > '1970-01-01 00:00:01'")})
	equal(t, "rows", must(s.Count(ctx)), 1)
}

func TestDeletedRowsAreLeftOut(t *testing.T) {
	const files, rows = 2, 300
	for seed := range 12 {
		r, fs := rand.New(rand.NewPCG(uint64(seed), 0)), afero.NewMemMapFs()
		live, deleted := table("id:int64, digit:int64, row:int64"), make([][]int64, files)
		for i := range files {
			stored, text := numbers(i*rows, rows), "id,digit\n"
			for at, row := range stored.Rows {
				text += fmt.Sprintf("%d,%d\n", row...)
				// The extremes go, and a whole row group, but another keeps all its rows.
				if at == 0 || at == rows-1 || at/50 == 2 || at/50 != 3 && r.IntN(4) == 0 {
					deleted[i] = append(deleted[i], int64(at))
				} else {
					live.Rows = append(live.Rows, model.Row{row[0], row[1], int64(at)})
				}
			}
			if seed%4 == 3 {
				save(fs, fmt.Sprintf("ds/%d.csv", i), []byte(text))
			} else {
				save(fs, fmt.Sprintf("ds/%d.parquet", i), encode(stored, &parquet.WriteOptions{RowGroupRows: 50}))
			}
		}
		ds := withLog(fs, hive.Options{RowColumn: "row"}, func(i int, f *fragment.Fragment) { f.Deleted = deleting(deleted[i]...) })
		plain := fragment.FromBatches(live.Schema, live.Batch(nil))
		// The last filter fails on the last row alone, which is deleted.
		for _, filter := range []string{"true", "digit > 4", "id < 120 AND row > 7", "digit > 1 AND id + 9223372036854775209 > 0"} {
			for _, selected := range []string{"*", "digit", "1 AS one"} {
				opts := scanner.Options{Filter: where(filter), Columns: columns(selected), Offset: r.Int64N(2) * r.Int64N(200), Limit: r.Int64N(2) * r.Int64N(200)}
				want := must(model.Collect(scanner.New(plain, &opts).Batches(ctx)))
				opts.NoPushdown, opts.BatchRows, opts.Threads, opts.Allocator = seed%4 == 2, 1+r.IntN(80), 1+r.IntN(3), watched(t)
				expect(t, scanner.New(ds, &opts), want)
				equal(t, filter, must(scanner.New(ds, &opts).Count(ctx)), int64(len(want.Rows)))
			}
		}
		bounds := func(ds fragment.Dataset) string {
			return fmt.Sprint(must(model.Collect(exec.From(ds).GroupBy().Agg(columns("count(id), min(id), max(id), max(row)")...).Batches(ctx))).Rows)
		}
		equal(t, "bounds", bounds(ds), bounds(plain))
		if seed == 0 {
			equal(t, "inspected rows", must(inspect.Describe(ctx, ds, nil)).Rows, scanner.Count(len(live.Rows)))
		}
	}
}

func TestFaultsAmongDeletedRows(t *testing.T) {
	fs := afero.NewMemMapFs()
	save(fs, "ds/0.parquet", encode(numbers(0, 10), nil))
	for _, beyond := range []int64{-1, 10, 1 << 60} {
		ds := withLog(fs, hive.Options{}, func(_ int, f *fragment.Fragment) { f.Deleted = deleting(beyond) })
		if _, err := scanner.New(ds, nil).Count(ctx); !errors.Is(err, format.ErrCorrupt) {
			t.Errorf("position %d gave %v", beyond, err)
		}
	}
	ds := withLog(fs, hive.Options{}, func(_ int, f *fragment.Fragment) { f.Deleted = deleting(1, 5) })
	_, err := scanner.New(ds, &scanner.Options{Filter: where("id + 9223372036854775803 > 0")}).Count(ctx)
	if located, ok := errors.AsType[*format.Error](err); !ok || located.Row != 7 {
		t.Errorf("got %v, want a fault in row 7", err)
	}
}

func TestColumnsAreMatchedByFieldID(t *testing.T) {
	type point struct {
		X int64 `parquet:"x,id(11)"`
		Y int64 `parquet:"y,id(12)"`
	}
	type stored struct {
		A       int64            `parquet:"a,id(1)"`
		B       int64            `parquet:"b,id(2)"`
		Dropped int64            `parquet:"c,id(3)"`
		NoID    int64            `parquet:"old"`
		At      point            `parquet:"at,id(5)"`
		Path    []point          `parquet:"path,id(6)"`
		Named   map[string]point `parquet:"named,id(7)"`
		Emptied *point           `parquet:"emptied,id(8)"`
	}
	fs, p := afero.NewMemMapFs(), point{7, 8}
	must(hive.WriteRows(ctx, "ds", []stored{{1, 2, 3, 4, p, []point{p}, map[string]point{"k": p}, &p}, {A: 5, B: 6}}, &hive.WriteOptions{FS: fs}))
	// A file has each id once, so only the first point stores any.
	within := []format.FieldID{{ID: 12, Name: "x", StoredAs: []string{"y"}}, {ID: 13, Name: "y"}}
	ds := withLog(fs, hive.Options{}, func(_ int, f *fragment.Fragment) {
		f.FieldIDs = []format.FieldID{
			{ID: 2, Name: "a"}, {ID: 1, Name: "b"}, {ID: 9, Name: "c", StoredAs: []string{"c"}}, {ID: 4, Name: "new", StoredAs: []string{"old"}},
			{ID: 5, Name: "place", Fields: within}, {ID: 6, Name: "path", Fields: []format.FieldID{{Fields: within}}},
			{ID: 7, Name: "named", Fields: []format.FieldID{{}, {Fields: within}}}, {ID: 8, Name: "emptied", Fields: within[1:]},
		}
	})
	record := arrow.StructOf(nullable("x:int64, y:int64")...)
	ds.Listing.Schema = arrow.NewSchema(append(nullable("a:int64, b:int64, c:int64, new:int64"),
		arrow.Field{Name: "place", Type: record, Nullable: true}, arrow.Field{Name: "path", Type: arrow.ListOf(record), Nullable: true},
		arrow.Field{Name: "named", Type: arrow.MapOf(arrow.BinaryTypes.String, record), Nullable: true},
		arrow.Field{Name: "emptied", Type: record, Nullable: true}), nil)
	for _, noPushdown := range []bool{false, true} {
		for filter, want := range map[string]string{
			"a = 2 AND place.x = 8": "[[2 1 <nil> 4 [8 <nil>] [[8 <nil>]] [[k [8 <nil>]]] [<nil> <nil>]]]",
			"b = 5":                 "[[6 5 <nil> 0 [0 <nil>] [] [] <nil>]]",
			"c = 3 OR place.y = 8":  "[]",
		} {
			s := scanner.New(ds, &scanner.Options{Filter: where(filter), NoPushdown: noPushdown})
			equal(t, filter, fmt.Sprint(must(model.Collect(s.Batches(ctx))).Rows), want)
		}
	}
}

func nullable(fields string) []arrow.Field {
	parsed := table(fields).Schema.Fields()
	for i := range parsed {
		parsed[i].Nullable = true
	}
	return parsed
}
