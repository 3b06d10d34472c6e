package temporal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/s3test"
)

var errDisk = &fs.PathError{Op: "write", Path: "disk", Err: syscall.EIO}

func (c *testCluster) failure(plan exec.Plan) error {
	_, err := model.Collect(c.Batches(c.t.Context(), plan))
	return err
}

func wantError(t *testing.T, err, kind error, texts ...string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want %v", err, kind)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("no %q in: %v", text, err)
		}
	}
}

// countTries returns the highest number that a try has had.
func (c *testCluster) countTries() *atomic.Int64 {
	var highest atomic.Int64
	c.around = func(_ context.Context, _ taskCall, try int, run func() error) error {
		for seen := highest.Load(); seen < int64(try) && !highest.CompareAndSwap(seen, int64(try)); {
			seen = highest.Load()
		}
		return run()
	}
	return &highest
}

func filesUnder(dir string) (files []string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		files = append(files, path)
		return nil
	})
	return files
}

// The failed tries have stored all their rows, as a slow one may have.
func TestOnlyTheAcceptedTryCounts(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	var failures atomic.Int64
	c.around = func(_ context.Context, call taskCall, try int, run func() error) error {
		if err := run(); err != nil || try > call.Task%3 {
			return err
		}
		failures.Add(1)
		return errDisk
	}
	p := c.open(c.store("in", numbers(2000), "part"), 6)
	plan := p.Join(p.GroupBy("k").Agg(expr.Count().As("n")), &exec.JoinOptions{On: exec.On("k")})
	c.agree(plan)
	if st := c.Stats(); st.Retries != failures.Load() || st.Retries == 0 || st.Items != 3*st.Tasks+st.Stages+2*st.Retries {
		t.Errorf("after %d failures: %+v", failures.Load(), st.Coordination)
	}
	dest := filepath.Join(c.root, "out")
	must(c.Write(t.Context(), plan, dest, nil))
	if diff := model.Diff(must(model.Collect(plan.Batches(t.Context()))), must(model.Collect(c.open(dest, 0).Batches(t.Context())))); diff != "" {
		t.Error(diff)
	}
	if files := filesUnder(dest); len(files) != 1+6 {
		t.Errorf("the dataset has %q", files)
	}
}

func TestThirdFailureEndsTheQueryAndPublishesNothing(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	dir := c.store("in", numbers(2000), "part")
	before := filesUnder(dir)
	var failures atomic.Int64
	c.around = func(_ context.Context, call taskCall, _ int, run func() error) error {
		if err := run(); err != nil || call.Task != 2 {
			return err
		}
		failures.Add(1)
		return errDisk
	}
	_, err := c.Write(t.Context(), c.open(dir, 4), dir, &hive.WriteOptions{Mode: hive.Overwrite, PartitionBy: []string{"part"}})
	wantError(t, err, nil, "task 3 of stage 1 failed 3 times", errDisk.Error())
	if after := filesUnder(dir); failures.Load() != 3 || strings.Join(after, " ") != strings.Join(before, " ") {
		t.Errorf("after %d tries the dataset has %q", failures.Load(), after)
	}
}

func TestFaultsOfTheDataAreNotRetried(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	p, highest := c.open(c.store("in", numbers(400)), 3), c.countTries()
	wantError(t, c.failure(p.Select(list("(text || 'x')::INT AS n")...)), expr.ErrInvalidValue)
	wantError(t, c.failure(p.Select(list("(id + 2) * 9223372036854775807 AS n")...)), expr.ErrOverflow)
	if highest.Load() != 1 {
		t.Errorf("there were %d tries", highest.Load())
	}
}

func TestFaultOfTheStoreIsRetried(t *testing.T) {
	store := s3test.New(t)
	var refused atomic.Bool
	own, workers := store.Front(t, nil), store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, store http.Handler) {
		if strings.HasSuffix(r.URL.Path, ".parquet") && !refused.Swap(true) {
			s3test.Refuse(w, r, http.StatusServiceUnavailable, "SlowDown", "not now")
		} else {
			store.ServeHTTP(w, r)
		}
	})
	c := newTestCluster(t, WorkerOptions{FS: workers.FS, Allow: []string{store.URL}})
	c.opts.FS, c.opts.Scratch = own.FS, store.URL+"/scratch"
	local := c.open(c.store("in", numbers(1000)), 3)
	must(c.Write(t.Context(), local, store.URL+"/data", &hive.WriteOptions{FS: own.FS, PartitionBy: []string{"part"}}))
	c.agree(local.Runner().From(must(hive.Open(t.Context(), store.URL+"/data", &hive.Options{FS: own.FS}))).Sort(exec.Asc("k")))
	if keys := strings.Join(store.Keys(t), " "); c.Stats().Retries != 1 || strings.Contains(keys, "scratch") || strings.Contains(keys, "staged") {
		t.Errorf("%d retries left %s", c.Stats().Retries, keys)
	}
}

func TestAQueryOfADatasetThatChangesStartsAgain(t *testing.T) {
	for name, change := range map[string]func(c *testCluster, file string){
		"overwritten": func(c *testCluster, _ string) { c.store("in", numbers(800), "part") },
		"removed":     func(_ *testCluster, file string) { _ = os.Remove(file) },
		"replaced": func(c *testCluster, file string) {
			_ = os.Rename(filepath.Join(c.store("other", numbers(30).Select("id", "k", "text")), "part-0.parquet"), file)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newTestCluster(t, WorkerOptions{})
			dir := c.store("in", numbers(800), "part")
			var once sync.Once
			c.around = func(_ context.Context, _ taskCall, try int, run func() error) error {
				once.Do(func() { change(c, filepath.Join(dir, "part=3", "part-0.parquet")) })
				if try > 1 {
					t.Error("it was tried again")
				}
				return run()
			}
			got, err := model.Collect(c.Batches(t.Context(), c.open(dir, 4)))
			check(t, err)
			if diff := model.Diff(must(model.Collect(c.open(dir, 4).Batches(t.Context()))), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestCancellingStopsTheTasksAndCleansScratch(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	ctx, cancel := context.WithCancel(t.Context())
	c.around = func(task context.Context, call taskCall, _ int, run func() error) error {
		if call.Stage == 0 {
			return run()
		}
		cancel()
		<-task.Done()
		return task.Err()
	}
	dest := filepath.Join(c.root, "out")
	_, err := c.Write(ctx, c.open(c.store("in", numbers(400)), 2).Sort(exec.Asc("k")), dest, nil)
	if _, missing := os.Stat(dest); !errors.Is(err, context.Canceled) || missing == nil {
		t.Errorf("got %v, and the files %q", err, filesUnder(dest))
	}
}

func TestWorkerOfAnotherVersionRefuses(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	c.alter = func(call *queryCall) { call.Ticket.Version++ }
	wantError(t, c.failure(c.open(c.store("in", numbers(10)), 1)), ErrVersion, fmt.Sprint("plan version ", version+1), fmt.Sprint("runs version ", version))
	// Among several workers, one may get a task of a workflow that another runs.
	_, err := c.worker.load(t.Context(), ticket{Version: version + 1})
	wantError(t, err, ErrVersion)
}

func TestLimitDispatchesInWaves(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	p := c.open(c.store("in", numbers(3000)), 30)
	for _, want := range []struct {
		plan  exec.Plan
		tasks int64
	}{
		{p.Limit(100), 1},
		{p.Offset(100).Limit(400), 5},
		{p.Filter(expr.MustParse("id % 10 = 0")).Limit(200), 21},
		{p.Filter(expr.MustParse("id % 10 = 0")).Limit(9000), 30},
		// The fourth task would fail, and is in the wave of the second.
		{p.Select(list("(CASE WHEN id < 300 THEN text ELSE 'x' END)::INT AS n")...).Limit(150), 5},
	} {
		var mu sync.Mutex
		var last int
		c.around = func(_ context.Context, call taskCall, _ int, run func() error) error {
			mu.Lock()
			last = max(last, call.Task)
			mu.Unlock()
			return run()
		}
		c.agree(want.plan)
		if int64(last) >= want.tasks || last == 0 && want.tasks > 1 {
			t.Errorf("task %d was the last to run, and %d are enough for\n%s", last+1, want.tasks, must(want.plan.Explain(t.Context())))
		}
	}
}

func TestColumnFailsOnlyOnRowsThatTheLimitKeeps(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	p := c.open(c.store("in", numbers(600)), 6)
	failing := list("(CASE WHEN id >= 30 AND id < 150 THEN text ELSE 'x' END)::INT AS n")
	for _, rows := range []exec.Plan{p, p.Sort(exec.Asc("id")), p.Union(p), p.Join(p.Select(list("id")...), &exec.JoinOptions{On: exec.On("id")})} {
		c.agree(rows.Select(failing...).Offset(30).Limit(120))
		wantError(t, c.failure(rows.Select(failing...).Offset(30).Limit(121)), expr.ErrInvalidValue)
	}
	c.agree(p.Filter(expr.MustParse("id < 150")).Select(failing...).Offset(30))
	c.agree(p.Select(list("id, text, k + 0.5e0 AS x")...).Select(append(failing, list("x, x AS y")...)...).Offset(30).Limit(120))
	if written := must(c.Write(t.Context(), p.Select(failing...).Offset(30).Limit(120), filepath.Join(c.root, "out"), nil)); written.Rows != 120 {
		t.Errorf("wrote %d rows", written.Rows)
	}
}
