package scanner_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

func TestEveryFailedCallGivesAnErrorOrTheAnswer(t *testing.T) {
	const rows = 12000 // too many to come with the footer
	files, text := afero.NewMemMapFs(), afero.NewMemMapFs()
	for k := range 3 {
		save(files, fmt.Sprintf("ds/k=%d/part", k), encode(numbers(k*rows, rows),
			&parquet.WriteOptions{Compression: "none", NoDictionary: true, RowGroupRows: rows / 2, PageRows: 500, Bloom: []string{"id"}}))
		save(text, fmt.Sprintf("ds/k=%d/part.csv", k), fmt.Appendf(nil, "id,digit\n%d,0\n%d,7\n", k*rows, k*rows+7))
	}
	want := table("id:int64, digit:int64, k:int64", model.Row{rows + 7, 7, 1}, model.Row{2*rows + 7, 7, 2})
	filter := where(fmt.Sprintf("k > 0 AND id IN (7, %d, %d)", rows+7, 2*rows+7))
	alloc := watched(t)
	for _, inner := range []afero.Fs{files, text} {
		for _, short := range []bool{false, true} {
			failures := 0
			for n := 1; ; n++ {
				fs := testfs.New(inner)
				if short {
					fs.ShortReadAt(n)
				} else {
					fs.FailAt(n, nil)
				}
				var got *model.Table
				ds, err := hive.Open(ctx, "ds", &hive.Options{FS: fs, Threads: 1 + n%2})
				if err == nil {
					s := scanner.New(ds, &scanner.Options{Filter: filter, Allocator: alloc, Threads: 1 + n%2})
					got, err = model.Collect(s.Batches(ctx))
					check(s.Census(ctx))
				}
				if err != nil {
					failures++
					if short || !errors.Is(err, testfs.ErrInjected) {
						t.Errorf("call %d, short %v: %v", n, short, err)
					}
				} else if diff := model.Diff(want, got); diff != "" {
					t.Errorf("call %d, short %v: %s", n, short, diff)
				}
				equal(t, "open handles", fs.OpenHandles(), 0)
				if fs.Calls() < n {
					break
				}
			}
			if !short && failures < 20 {
				t.Errorf("only %d calls made the scan fail", failures)
			}
		}
	}
}

func TestAChangedFileIsNeverReadAsItWas(t *testing.T) {
	for name, change := range map[string]func(path string){
		"removed":  func(path string) { check(os.Remove(path)) },
		"replaced": func(path string) { check(os.WriteFile(path, encode(numbers(50, 7), nil), 0o644)) },
	} {
		for _, fs := range []afero.Fs{nil, testfs.New(afero.NewOsFs())} {
			dir := t.TempDir()
			second := filepath.Join(dir, "k=1", "b.parquet")
			save(afero.NewOsFs(), filepath.Join(dir, "k=1", "a.parquet"), encode(numbers(0, 5), nil))
			// It is too large to come whole with its footer.
			save(afero.NewOsFs(), second, encode(numbers(5, 5000), &parquet.WriteOptions{Compression: "none"}))
			s := scanner.New(must(hive.Open(ctx, dir, &hive.Options{FS: fs})), nil)
			reader := must(s.Reader(ctx))
			change(second)
			rows, want := int64(0), map[string]int64{"removed": 5, "replaced": 12}[name]
			for reader.Next() {
				rows += reader.RecordBatch().NumRows()
			}
			// The scan starts again if it notices before the first file's rows have gone out.
			if reader.Err() == nil {
				equal(t, "rows", rows, want)
			} else if !errors.Is(reader.Err(), fragment.ErrChanged) {
				t.Errorf("%s: got %v", name, reader.Err())
			}
			reader.Release()
			equal(t, "rows on the next try", must(s.Count(ctx)), want)
		}
	}
}

func TestAKeptFooterDoesNotHideAChange(t *testing.T) {
	t.Chdir(t.TempDir())
	fs := afero.NewOsFs()
	save(fs, "ds/a.parquet", encode(numbers(0, 5), nil))
	s := scanner.New(open(fs), nil)
	equal(t, "rows", must(s.Count(ctx)), 5)
	save(fs, "ds/a.parquet", encode(numbers(0, 70), nil))
	if rows, err := s.Count(ctx); rows != 70 && !errors.Is(err, fragment.ErrChanged) {
		t.Errorf("got %d rows, %v", rows, err)
	}
	equal(t, "rows on the next try", must(s.Count(ctx)), 70)
}

func TestLeavingEarlyLeaksNothing(t *testing.T) {
	fs := testfs.New(afero.NewMemMapFs())
	for i := range 6 {
		save(fs, fmt.Sprintf("ds/k=%d/p.parquet", i), encode(numbers(0, 20000), &parquet.WriteOptions{Compression: "none", NoDictionary: true, RowGroupRows: 5000}))
	}
	ds := open(fs)
	for _, threads := range []int{1, 4} {
		s := scanner.New(ds, &scanner.Options{Allocator: watched(t), Threads: threads, BatchRows: 100, ReadAhead: 50000})
		for _, err := range s.Batches(ctx) {
			check(err)
			break
		}
		if st := s.Stats(); st.Rows.Read > 5000*int64(threads) {
			t.Errorf("read %d rows ahead of a consumer that took 100", st.Rows.Read)
		}

		reader := must(s.Reader(ctx))
		equal(t, "a first batch", reader.Next(), true)
		reader.Release()

		cancellable, cancel := context.WithCancel(ctx)
		var last error
		for _, last = range s.Batches(cancellable) {
			cancel()
		}
		cancel()
		equal(t, "the last error", last, context.Canceled)
		equal(t, "open handles", fs.OpenHandles(), 0)
	}
}

func TestErrorPastTheLimitIsNotRaised(t *testing.T) {
	fs := afero.NewMemMapFs()
	save(fs, "ds/1.parquet", encode(table("x:int64", model.Row{1}, model.Row{2}, model.Row{1 << 62}), nil))
	save(fs, "ds/2.parquet", []byte("PAR1 torn"))
	opts := &scanner.Options{Columns: columns("x * 4 AS y"), Limit: 2, Threads: 4, Allocator: watched(t)}
	expect(t, scanner.New(open(fs), opts), table("y:int64", model.Row{4}, model.Row{8}))
	opts.Limit = 3
	_, err := model.Collect(scanner.New(open(fs), opts).Batches(ctx))
	mentions(t, err, "overflow", "1.parquet")

	_, err = scanner.New(open(fs), &scanner.Options{Threads: 4}).Schema(ctx)
	mentions(t, err, "2.parquet")
}

func TestNullConditionRulesOutAFailure(t *testing.T) {
	fs := afero.NewMemMapFs()
	save(fs, "ds/k=1/p.parquet", encode(table("x:int64, y:int64", model.Row{-1, nil}, model.Row{5, 1}), nil))
	for _, plain := range []bool{false, true} {
		s := scanner.New(open(fs), &scanner.Options{Filter: where("x::UTINYINT > 0 AND y = k"), Columns: columns("x"), NoPushdown: plain})
		expect(t, s, table("x:int64", model.Row{5}))
	}
}
