package temporal

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func list(text string) []expr.Expr { return must(expr.ParseList(text)) }

// A testCluster is a cluster whose server is the SDK's test environment.
type testCluster struct {
	*Cluster
	t      *testing.T
	root   string // all that the worker may use
	worker *taskWorker
	// around, if set, stands in for each try of a task. It may call run.
	around func(ctx context.Context, call taskCall, try int, run func() error) error
	// alter, if set, changes the workflow's argument.
	alter func(*queryCall)
}

// newTestCluster fails the test if a query leaves anything in scratch, or a worker any buffer.
func newTestCluster(t *testing.T, opts WorkerOptions) *testCluster {
	c := &testCluster{t: t, root: t.TempDir()}
	scratch := filepath.Join(c.root, "scratch")
	opts.Allow, opts.Threads, opts.TempDir = append(opts.Allow, c.root), 4, t.TempDir()
	c.Cluster, c.worker = must(newCluster(&Options{Scratch: scratch, Timeout: time.Minute})), must(newWorker(&opts))
	alloc := memory.NewCheckedAllocator(mem.Recycler)
	c.dispatcher, c.worker.alloc = c, alloc
	t.Cleanup(func() {
		if left, _ := os.ReadDir(scratch); len(left) > 0 || alloc.CurrentAlloc() != 0 {
			t.Errorf("%v are left in scratch, and %d bytes in buffers", left, alloc.CurrentAlloc())
		}
	})
	return c
}

func discardLog() log.Logger { return log.NewStructuredLogger(slog.New(slog.DiscardHandler)) }

func newEnvironment() *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(discardLog())
	env := suite.NewTestWorkflowEnvironment().SetTestTimeout(5 * time.Minute)
	return env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute, DisableRegistrationAliasing: true})
}

func (c *testCluster) close() {}

func (c *testCluster) pollers(context.Context) ([]poller, error) {
	return []poller{pollerOf(c.worker.card().identity())}, nil
}

func (c *testCluster) run(ctx context.Context, _ string, call queryCall, _ watcher) error {
	// Unlike a server, the environment does not wait for the activities that it cancels.
	var running sync.RWMutex
	ended, end := context.WithCancel(context.Background())
	defer func() {
		end()
		running.Lock()
		defer running.Unlock()
	}()
	env := newEnvironment()
	c.worker.register(env, func(ctx context.Context, call taskCall) (done accepted, err error) {
		running.RLock()
		defer running.RUnlock()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(ended, cancel)()
		run := func() (err error) {
			if err = ended.Err(); err == nil {
				done, err = c.worker.runTask(ctx, call)
			}
			return err
		}
		if c.around == nil {
			err = run()
		} else {
			err = c.around(ctx, call, call.Earlier+int(activity.GetInfo(ctx).Attempt), run)
		}
		return done, err
	})
	if c.alter != nil {
		c.alter(&call)
	}
	defer context.AfterFunc(ctx, env.CancelWorkflow)()
	env.ExecuteWorkflow(queryWorkflow, call)
	if err := env.GetWorkflowError(); err != nil && ctx.Err() == nil {
		return fromWire(err)
	}
	return ctx.Err()
}

// store writes a table under the worker's root, in row groups of 100 rows.
func (c *testCluster) store(name string, table *model.Table, keys ...string) string {
	dir, reader := filepath.Join(c.root, name), table.Reader(nil, model.Rand(0), 300)
	defer reader.Release()
	_, err := hive.Write(c.t.Context(), dir, reader, &hive.WriteOptions{
		PartitionBy: keys, Mode: hive.Overwrite, Parquet: parquet.WriteOptions{RowGroupRows: 100, Compression: "none"},
	})
	check(c.t, err)
	return dir
}

func (c *testCluster) open(path string, tasks int) exec.Plan {
	return exec.NewRunner(&exec.Options{Tasks: tasks}).From(must(hive.Open(c.t.Context(), path, nil)))
}

// agree fails the test unless the cluster gives what the plan's own runner does.
func (c *testCluster) agree(plan exec.Plan, leeway ...model.Leeway) {
	c.t.Helper()
	want, err := model.Collect(plan.Batches(c.t.Context()))
	check(c.t, err)
	got, err := model.Collect(c.Batches(c.t.Context(), plan))
	check(c.t, err)
	if len(want.Rows)+len(got.Rows) == 0 {
		return
	}
	// Under a limit, a local run leaves footers unread, and so must allow for nulls that a cluster rules out.
	alike := slices.EqualFunc(want.Schema.Fields(), got.Schema.Fields(), func(local, own arrow.Field) bool {
		own.Nullable = own.Nullable || local.Nullable
		return local.Equal(own)
	})
	if diff := model.Diff(want, got, leeway...); diff != "" || !alike {
		c.t.Fatalf("%s\n%v\n%v\n%s", diff, want.Schema, got.Schema, must(plan.Explain(c.t.Context())))
	}
}

// numbers has the columns id, part (a quarter each), k (shuffled, with repeats) and text.
func numbers(rows int) *model.Table {
	whole := arrow.PrimitiveTypes.Int64
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: whole}, {Name: "part", Type: whole}, {Name: "k", Type: whole}, {Name: "text", Type: arrow.BinaryTypes.String},
	}, nil)}
	for i := range int64(rows) {
		table.Rows = append(table.Rows, model.Row{i, i * 4 / int64(rows), i * 7919 % 1009, fmt.Sprint(i)})
	}
	return table
}
