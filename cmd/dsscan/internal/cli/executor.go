package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/temporal"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
)

// An executor runs a plan's actions, in this process or on a cluster.
type executor interface {
	Reader(context.Context, exec.Plan) (array.RecordReader, error)
	Count(context.Context, exec.Plan) (int64, error)
	Write(context.Context, exec.Plan, string, *hive.WriteOptions) (hive.WriteResult, error)
	Upsert(context.Context, exec.Plan, string, *exec.UpsertOptions) (hive.WriteResult, error)
	Delete(context.Context, *exec.Runner, string, expr.Expr, *hive.WriteOptions) (hive.WriteResult, error)
	DeleteFrom(context.Context, exec.Plan, string, []exec.JoinKey, *hive.WriteOptions) (hive.WriteResult, error)
	Compact(context.Context, string, *exec.CompactOptions) (hive.WriteResult, error)
	Census(context.Context) error
	Close() error
	// Progress returns a line for the terminal.
	Progress(elapsed time.Duration, achieved string) string
	// Counters returns those of the plans, and a struct of those that a cluster adds, or nil.
	Counters() (exec.Stats, fmt.Stringer)
}

// newExecutor connects to the cluster, if there is one and the plan is to run.
func (j *job) newExecutor(ctx context.Context, runner *exec.Runner) (_ executor, err error) {
	c := j.cluster
	if c.address == "" || j.explain {
		return here{runner}, nil
	}
	opts := temporal.Options{Scratch: c.scratch, Timeout: c.timeout}
	if opts.Connection, err = c.connection(); err != nil {
		return nil, err
	}
	if opts.FS, err = j.fileSystem(c.scratch); err != nil {
		return nil, err
	}
	cluster, err := temporal.Dial(ctx, &opts)
	return onWorkers{cluster}, err
}

// here is the executor of this process.
type here struct{ *exec.Runner }

func (here) Reader(ctx context.Context, plan exec.Plan) (array.RecordReader, error) {
	return plan.Reader(ctx)
}

func (here) Count(ctx context.Context, plan exec.Plan) (int64, error) { return plan.Count(ctx) }

func (here) Write(ctx context.Context, plan exec.Plan, dest string, opts *hive.WriteOptions) (hive.WriteResult, error) {
	return plan.Write(ctx, dest, opts)
}

func (here) Upsert(ctx context.Context, plan exec.Plan, dest string, opts *exec.UpsertOptions) (hive.WriteResult, error) {
	return plan.Upsert(ctx, dest, opts)
}

func (here) Delete(ctx context.Context, runner *exec.Runner, dest string, filter expr.Expr, opts *hive.WriteOptions) (hive.WriteResult, error) {
	return runner.Delete(ctx, dest, filter, opts)
}

func (here) DeleteFrom(ctx context.Context, list exec.Plan, dest string, on []exec.JoinKey, opts *hive.WriteOptions) (hive.WriteResult, error) {
	return list.DeleteFrom(ctx, dest, on, opts)
}

func (here) Compact(ctx context.Context, dest string, opts *exec.CompactOptions) (hive.WriteResult, error) {
	return exec.Compact(ctx, dest, opts)
}

func (h here) Progress(elapsed time.Duration, achieved string) string {
	return display.Progress(h.Stats().Stats, elapsed, achieved)
}

func (h here) Counters() (exec.Stats, fmt.Stringer) { return h.Stats(), nil }

// onWorkers is the executor of a job with --cluster.
type onWorkers struct{ *temporal.Cluster }

func (w onWorkers) Progress(elapsed time.Duration, _ string) string {
	st := w.Stats()
	line := fmt.Sprintf("%d of %s done", st.Tasks, display.Count(st.PlannedTasks, "task"))
	if st.Retries > 0 {
		line += fmt.Sprintf(", %d repeated", st.Retries)
	}
	return fmt.Sprintf("%s (%.0f s)", line, elapsed.Seconds())
}

func (w onWorkers) Counters() (exec.Stats, fmt.Stringer) {
	st := w.Stats()
	return st.Stats, st.Coordination
}
