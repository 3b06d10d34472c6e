package main

import (
	"context"
	"fmt"
	"time"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/cli"
	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/temporal"
)

// temporalClient hands the command the package that it must not import.
type temporalClient struct{}

func (temporalClient) Dial(ctx context.Context, o cli.ClusterOptions) (cli.Executor, error) {
	cluster, err := temporal.Dial(ctx, &temporal.Options{
		Connection: temporal.Connection(o.Connection), Scratch: o.Scratch, FS: o.FS, Timeout: o.Timeout,
	})
	return onWorkers{cluster}, err
}

func (temporalClient) Work(ctx context.Context, o cli.WorkerOptions) error {
	return temporal.Work(ctx, &temporal.WorkerOptions{
		Connection: temporal.Connection(o.Connection), Allow: o.Allow, FS: o.FS,
		Threads: o.Threads, MemoryLimit: o.MemoryLimit, TempDir: o.TempDir, Notify: o.Notify,
	})
}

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
