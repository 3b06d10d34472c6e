package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/hive"
)

// An Executor runs a plan's actions, in this process or on a cluster.
type Executor interface {
	Reader(context.Context, exec.Plan) (array.RecordReader, error)
	Count(context.Context, exec.Plan) (int64, error)
	Write(context.Context, exec.Plan, string, *hive.WriteOptions) (hive.WriteResult, error)
	Census(context.Context) error
	Close() error
	// Progress returns a line for the terminal.
	Progress(elapsed time.Duration, achieved string) string
	// Counters returns those of the plans, and a struct of those that a cluster adds, or nil.
	Counters() (exec.Stats, fmt.Stringer)
}

// Temporal stands for the package exec/temporal, and the three structs below for its options.
type Temporal interface {
	Dial(context.Context, ClusterOptions) (Executor, error)
	Work(context.Context, WorkerOptions) error
}

// A Connection says how to reach a Temporal server.
type Connection struct {
	Address, Namespace, TaskQueue string
	TLS                           *tls.Config
	APIKey                        string
}

// ClusterOptions are those of a job with --cluster.
type ClusterOptions struct {
	Connection
	Scratch string
	FS      afero.Fs
	Timeout time.Duration
}

// WorkerOptions are those of dsscan worker.
type WorkerOptions struct {
	Connection
	Allow       []string
	FS          afero.Fs
	Threads     int
	MemoryLimit int64
	TempDir     string
	Notify      func(format.Notice)
}

// newExecutor connects to the cluster, if there is one and the plan is to run.
func (j *job) newExecutor(ctx context.Context, runner *exec.Runner) (_ Executor, err error) {
	c := j.cluster
	if c.address == "" || j.explain {
		return here{runner}, nil
	}
	opts := ClusterOptions{Scratch: c.scratch, Timeout: c.timeout}
	if opts.Connection, err = c.connection(); err != nil {
		return nil, err
	}
	if opts.FS, err = j.fileSystem(c.scratch); err != nil {
		return nil, err
	}
	return j.temporal.Dial(ctx, opts)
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

func (h here) Progress(elapsed time.Duration, achieved string) string {
	return display.Progress(h.Stats().Stats, elapsed, achieved)
}

func (h here) Counters() (exec.Stats, fmt.Stringer) { return h.Stats(), nil }
