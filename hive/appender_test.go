package hive_test

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

type event struct {
	ID   int64  `parquet:"id"`
	Kind string `parquet:"kind"`
}

var errDiskDown = errors.New("the disk is down")

// A pooled Zstandard encoder has a channel, which cannot pass between the bubbles of synctest.
var snappy = parquet.WriteOptions{Compression: parquet.Snappy}

func newAppender(t *testing.T, fsys afero.Fs, opts hive.AppenderOptions) *hive.Appender {
	t.Helper()
	opts.FS, opts.PartitionBy, opts.Threads = fsys, []string{"kind"}, 1
	opts.Parquet = snappy
	a, err := hive.NewAppender(t.Context(), "/ds", &opts)
	succeed(t, err)
	t.Cleanup(func() { a.Close() })
	return a
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func storedIDs(t *testing.T, fsys afero.Fs) []int64 {
	t.Helper()
	ds, err := hive.Open(t.Context(), "/ds", &hive.Options{FS: fsys})
	var ids []int64
	if err == nil {
		ids, err = scanner.Collect[int64](t.Context(), scanner.New(ds, &scanner.Options{Columns: expr.Cols("id")}))
	}
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, hive.ErrNoFiles) {
		succeed(t, err)
	}
	slices.Sort(ids)
	return ids
}

func wantStored(t *testing.T, fsys afero.Fs, want ...int64) {
	t.Helper()
	if got := storedIDs(t, fsys); !slices.Equal(got, want) {
		t.Fatalf("the dataset has %v, want %v", got, want)
	}
}

func TestAppenderCommitsBySizeTimeAndDemand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, disk := t.Context(), testfs.NewDisk()
		a := newAppender(t, disk, hive.AppenderOptions{CommitRows: 3, CommitAfter: time.Hour})
		succeed(t, a.Add(ctx, event{1, "a"}, &event{2, "b"}))
		time.Sleep(59 * time.Minute)
		wantStored(t, disk)
		time.Sleep(2 * time.Minute)
		wantStored(t, disk, 1, 2)

		succeed(t, a.Add(ctx, []event{{3, "a"}, {4, "a"}, {5, "a"}}))
		time.Sleep(time.Minute)
		wantStored(t, disk, 1, 2, 3, 4, 5)

		succeed(t, a.Add(ctx, event{6, "a"}))
		if result, err := a.Commit(ctx); err != nil || result.Rows != 1 {
			t.Fatal(result, err)
		}
		wantStored(t, disk.Crash(func() bool { return false }), 1, 2, 3, 4, 5, 6)

		// It holds no lock meanwhile.
		succeed(t, a.Add(ctx, event{7, "a"}))
		_, err := hive.WriteRows(ctx, "/ds", []event{{0, "a"}}, &hive.WriteOptions{FS: disk, Mode: hive.Overwrite, PartitionBy: []string{"kind"}, Wait: -1, Parquet: snappy})
		succeed(t, errors.Join(err, a.Close(), a.Close()))
		wantStored(t, disk, 0, 7)
		if err := a.Add(ctx, event{8, "a"}); !errors.Is(err, fs.ErrClosed) {
			t.Errorf("Add after Close gave %v", err)
		}
	})
}

func TestAppenderTakesRowsFromManyGoroutines(t *testing.T) {
	const writers, each = 4, 700
	ctx, disk := t.Context(), testfs.NewDisk()
	a := newAppender(t, disk, hive.AppenderOptions{CommitBytes: 8 << 10})
	var all sync.WaitGroup
	for w := range int64(writers) {
		all.Go(func() {
			row := &event{Kind: "a"} // which is reused
			for i := range int64(each) {
				row.ID = w*each + i
				if err := a.Add(ctx, row); err != nil {
					t.Error(err)
				}
			}
			if _, err := a.Commit(ctx); err != nil || !slices.Contains(storedIDs(t, disk), row.ID) {
				t.Errorf("a commit returned %v before %d was on disk", err, row.ID)
			}
		})
	}
	all.Wait()
	if ids := storedIDs(t, disk); len(ids) != writers*each || len(slices.Compact(ids)) != writers*each {
		t.Errorf("%d rows were stored", len(ids))
	}
}

func TestAppenderCopiesBatches(t *testing.T) {
	disk, ids := testfs.NewDisk(), []int64{1, 2}
	a := newAppender(t, disk, hive.AppenderOptions{})
	kinds, _, err := array.FromJSON(memory.DefaultAllocator, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, strings.NewReader(`["a", "b"]`))
	succeed(t, err)
	shared := array.MakeFromData(array.NewData(arrow.PrimitiveTypes.Int64, 2, []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(ids))}, nil, 0, 0))
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: shared.DataType()}, {Name: "kind", Type: kinds.DataType()}}, nil)
	batch := array.NewRecordBatch(schema, []arrow.Array{shared, kinds}, 2)
	succeed(t, a.AddBatch(t.Context(), batch))
	ids[0], ids[1] = 3, 4
	succeed(t, errors.Join(a.AddBatch(t.Context(), batch), a.Close()))
	wantStored(t, disk, 1, 2, 3, 4)
}

func TestAppenderWaitsWhileItIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, disk := t.Context(), testfs.NewDisk()
		fsys, stalled := testfs.New(disk), make(chan error)
		failures := make(chan error, 100)
		a := newAppender(t, fsys, hive.AppenderOptions{CommitBytes: 100, OnCommit: func(_ hive.WriteResult, err error) { failures <- err }})
		succeed(t, a.Add(ctx, event{0, "a"}))
		outcome := sync.OnceValue(func() error { return <-stalled })
		fsys.SetHook(func(testfs.Call) error { return outcome() })
		succeed(t, a.Add(ctx, slices.Repeat([]event{{1, "a"}}, 100)))

		impatient, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if err := a.Add(impatient, event{2, "a"}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Add to a full appender gave %v", err)
		}
		time.AfterFunc(time.Second, func() { stalled <- errDiskDown })
		if err := a.Add(ctx, event{3, "a"}); !errors.Is(err, errDiskDown) || !errors.Is(<-failures, errDiskDown) {
			t.Errorf("Add behind a failed commit gave %v", err)
		}
		fsys.SetHook(nil)
		succeed(t, errors.Join(a.Add(ctx, event{4, "a"}), a.Close())) // the committer tries again by itself
		wantStored(t, disk, slices.Concat([]int64{0}, slices.Repeat([]int64{1}, 100), []int64{4})...)
	})
}

func TestAFailedCommitNeitherLosesNorDoublesRows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, uncertain := t.Context(), 0
		for _, lasts := range []bool{false, true} {
			for n, reached := int64(1), true; reached; n++ {
				disk := testfs.NewDisk()
				fsys := testfs.New(disk)
				a := newAppender(t, fsys, hive.AppenderOptions{CommitAfter: -1})
				succeed(t, a.Add(ctx, event{0, "a"}))
				_, err := a.Commit(ctx)
				succeed(t, errors.Join(err, a.Add(ctx, event{1, "a"}, event{2, "b"})))
				var calls atomic.Int64
				fsys.SetHook(func(c testfs.Call) error {
					matters := c.Op == testfs.Rename || c.Op == testfs.Sync
					if matters && calls.Add(1) == n || lasts && calls.Load() >= n {
						return errDiskDown
					}
					return nil
				})
				_, err = a.Commit(ctx)
				fsys.SetHook(nil)
				if err == nil {
					wantStored(t, disk, 0, 1, 2)
				} else if errors.Is(err, hive.ErrUncertain) {
					uncertain++
				}
				if err := errors.Join(a.Add(ctx, event{3, "a"}), a.Close()); err != nil {
					t.Fatalf("after a fault at call %d (lasting: %v): %v", n, lasts, err)
				}
				wantStored(t, disk, 0, 1, 2, 3)
				reached = calls.Load() >= n
			}
		}
		if uncertain == 0 {
			t.Error("no fault left a commit in doubt")
		}
	})
}

func TestACancelledCommitKeepsItsRows(t *testing.T) {
	disk := testfs.NewDisk()
	fsys := testfs.New(disk)
	a := newAppender(t, fsys, hive.AppenderOptions{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	succeed(t, a.Add(ctx, event{1, "a"}))
	fsys.SetHook(func(c testfs.Call) error {
		if c.Op == testfs.Write {
			cancel()
		}
		return nil
	})
	if _, err := a.Commit(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("Commit gave %v", err)
	}
	wantStored(t, disk)
	succeed(t, a.Close())
	wantStored(t, disk, 1)
}

func TestABadRowSpoilsNoOthers(t *testing.T) {
	type narrow struct {
		ID   int32  `parquet:"id"`
		Kind string `parquet:"kind"`
	}
	ctx, disk := t.Context(), testfs.NewDisk()
	a := newAppender(t, disk, hive.AppenderOptions{})
	succeed(t, a.Add(ctx, event{1, "a"}, event{1 << 40, "a"}, event{2, "a"})) // there is no dataset yet to say otherwise
	_, err := hive.WriteRows(ctx, "/ds", []narrow{{0, "a"}}, &hive.WriteOptions{FS: disk, PartitionBy: []string{"kind"}})
	succeed(t, err)
	for range 2 {
		if _, err := a.Commit(ctx); !errors.Is(err, hive.ErrRejected) || !errors.Is(err, hive.ErrMismatch) {
			t.Fatalf("Commit gave %v", err)
		}
	}
	wantStored(t, disk, 0, 1, 2)
	if rejected := a.TakeRejected(); len(rejected) != 1 || rejected[0].Rows.Column(0).String() != "[1099511627776]" {
		t.Errorf("it rejected %v", rejected)
	}
	for _, bad := range []any{
		event{1 << 40, "a"}, event{9, "\xff"}, event{9, strings.Repeat("long", 100)}, struct{ Kind, Other string }{}, (*event)(nil), 9, nil,
	} {
		if err := a.Add(ctx, event{8, "a"}, bad); err == nil {
			t.Errorf("it took %v", bad)
		}
	}
	succeed(t, errors.Join(a.Add(ctx, event{3, "a"}), a.Close()))
	wantStored(t, disk, 0, 1, 2, 3)
}

func TestAppenderSplitsRowsThatFailOnlyTogether(t *testing.T) {
	disk := testfs.NewDisk()
	a := newAppender(t, disk, hive.AppenderOptions{WriteOptions: hive.WriteOptions{MaxPartitions: 2}})
	succeed(t, errors.Join(a.Add(t.Context(), []event{{1, "a"}, {2, "b"}, {3, "c"}, {4, "d"}, {5, "e"}}), a.Close()))
	wantStored(t, disk, 1, 2, 3, 4, 5)
}

func TestOldAndNewStructsAppendToOneDataset(t *testing.T) {
	type latest struct {
		event
		Tip float64
	}
	ctx, disk := t.Context(), testfs.NewDisk()
	old := newAppender(t, disk, hive.AppenderOptions{})
	upgraded := newAppender(t, disk, hive.AppenderOptions{WriteOptions: hive.WriteOptions{Evolve: true}})
	for id := int64(0); id < 6; id += 3 {
		succeed(t, old.Add(ctx, event{id, "a"}))
		_, err := old.Commit(ctx)
		succeed(t, errors.Join(err, upgraded.Add(ctx, latest{event{id + 1, "a"}, 0.5}, event{id + 2, "a"})))
		_, err = upgraded.Commit(ctx)
		succeed(t, err)
	}
	wantStored(t, disk, 0, 1, 2, 3, 4, 5)
}

func BenchmarkAppenderAdd(b *testing.B) {
	a, err := hive.NewAppender(b.Context(), b.TempDir(), nil)
	for id := int64(0); b.Loop() && err == nil; id++ {
		err = a.Add(b.Context(), event{id, "click"})
	}
	if err := errors.Join(err, a.Close()); err != nil {
		b.Fatal(err)
	}
}
