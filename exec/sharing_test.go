package exec_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
)

type numbered struct{ N int64 }

// shuffledNumbers has each number below n once, unless 7919 divides n.
func shuffledNumbers(t *testing.T, n int64) fragment.Dataset {
	rows := make([]numbered, n)
	for i := range n {
		rows[i].N = i * 7919 % n
	}
	ds, err := fragment.FromRows(rows)
	if err != nil {
		t.Fatal(err)
	}
	return ds
}

func checkNumbers(t *testing.T, p exec.Plan, n int) {
	rows, err := exec.Collect[numbered](t.Context(), p)
	for i, row := range rows {
		if row.N != int64(i) {
			t.Errorf("row %d is %d", i, row.N)
			return
		}
	}
	if err != nil || len(rows) != n {
		t.Errorf("%d rows and %v, want %d", len(rows), err, n)
	}
}

// A changedFragments is a dataset whose fragments have passed through change.
type changedFragments struct {
	fragment.Dataset
	change func(*fragment.Fragment)
}

func (d changedFragments) Fragments(ctx context.Context, filter expr.Expr) (*fragment.Listing, error) {
	listing, err := d.Dataset.Fragments(ctx, filter)
	if err != nil {
		return nil, err
	}
	changed := &fragment.Listing{Schema: listing.Schema}
	for _, f := range listing.Fragments {
		changed.Fragments = append(changed.Fragments, new(*f))
		d.change(changed.Fragments[len(changed.Fragments)-1])
	}
	return changed, nil
}

// gated opens no fragment until the gate is closed.
func gated(ds fragment.Dataset, gate chan struct{}) fragment.Dataset {
	return changedFragments{ds, func(f *fragment.Fragment) {
		open := f.Open
		f.Open = func(ctx context.Context) (format.File, error) {
			<-gate
			return open(ctx)
		}
	}}
}

// These rows fit the limit, and not a sixteenth of it.
const sharedRows, sharedLimit = 20_000, 2 << 20

func TestActionsShareTheirRunnersMemory(t *testing.T) {
	ds, dir := shuffledNumbers(t, sharedRows), t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		runner, gate := exec.NewRunner(&exec.Options{MemoryLimit: sharedLimit, TempDir: dir}), make(chan struct{})
		sorted := runner.From(ds).Sort(exec.Asc("N"))
		var actions sync.WaitGroup
		actions.Go(func() { checkNumbers(t, runner.From(gated(ds, gate)).Sort(exec.Asc("N")), sharedRows) })
		synctest.Wait()

		ended := make(chan exec.Stats, 3)
		for range cap(ended) {
			actions.Go(func() { checkNumbers(t, sorted.OnStats(func(st exec.Stats) { ended <- st }), sharedRows) })
		}
		ctx, cancel := context.WithCancel(t.Context())
		var cancelled error
		actions.Go(func() { _, cancelled = exec.Collect[numbered](ctx, sorted) })
		synctest.Wait()
		cancel()
		synctest.Wait()
		if len(ended) > 0 || !errors.Is(cancelled, context.Canceled) {
			t.Errorf("%d large sorts have not waited, and the cancelled one gave %v", len(ended), cancelled)
		}

		checkNumbers(t, runner.From(ds).Filter(expr.Col("N").Lt(100)).Sort(exec.Asc("N")), 100)
		once := changedFragments{ds, func(f *fragment.Fragment) { f.Once = true }}
		checkNumbers(t, runner.From(once).Sort(exec.Asc("N")), sharedRows) // it spills, since it cannot start again
		if len(ended) > 0 {
			t.Error("a small sort has waited for the large ones")
		}

		close(gate)
		actions.Wait()
		for range cap(ended) {
			if st := <-ended; st.Rows.Total != sharedRows || st.Rows.Returned != sharedRows {
				t.Errorf("a sort that started again counts\n%s", st)
			}
		}
	})
}

func TestActionsWithinALoopOverAnothersRows(t *testing.T) {
	ds, dir := shuffledNumbers(t, sharedRows), t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		runner := exec.NewRunner(&exec.Options{MemoryLimit: sharedLimit, TempDir: dir})
		sorted := runner.From(ds).Sort(exec.Asc("N"))
		for _, err := range sorted.Batches(t.Context()) {
			if st := runner.Stats(); err != nil || st.SpilledBytes > 0 {
				t.Fatalf("a lone sort gave %v, and spilled %d bytes", err, st.SpilledBytes)
			}
			for range sorted.Batches(t.Context()) {
				checkNumbers(t, sorted, sharedRows)
				break
			}
			opts := new(hive.WriteOptions)
			opts.Parquet.Compression = parquet.Snappy // Zstandard's encoders are shared with tests outside the bubble
			if result, err := sorted.Write(t.Context(), dir+"/copy", opts); err != nil || result.Rows != sharedRows {
				t.Errorf("the write gave %+v and %v", result, err)
			}
			break
		}
		if runner.Stats().SpilledBytes == 0 {
			t.Error("the inner actions had memory of their own")
		}
	})
}

func TestCountersOfEachActionAddUp(t *testing.T) {
	var own []int64
	var workerRows int64
	p := exec.From(shuffledNumbers(t, 100)).OnStats(func(st exec.Stats) {
		own = append(own, st.Rows.Returned)
		for _, rows := range st.WorkerRows {
			workerRows += rows
		}
	})
	var want []int64
	for n := range 100 {
		checkNumbers(t, p.Filter(expr.Col("N").Lt(n)).Sort(exec.Asc("N")), n)
		want = append(want, int64(n))
	}
	st := p.Runner().Stats()
	for _, rows := range st.WorkerRows {
		workerRows -= rows
	}
	if !slices.Equal(own, want) || st.Rows.Returned != 4950 || st.Rows.Total != 100*100 || workerRows != 0 {
		t.Errorf("the actions returned %v, and the totals are\n%s", own, st)
	}
}
