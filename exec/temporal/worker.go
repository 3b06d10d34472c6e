package temporal

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/temporal/internal/allow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/store"
)

// WorkerOptions says what a worker may use. It needs an Address and at least one root in Allow.
type WorkerOptions struct {
	Connection
	// Allow lists the directories and URL prefixes that queries may read and write under:
	// sources, destinations and scratch. A symbolic link counts as the place where it leads.
	Allow []string
	// FS is the object store that holds URLs, such as that of package fragment/s3.
	// If it is a fragment.Configurable, a query's settings are laid over its own.
	FS afero.Fs
	// Formats are the custom formats that it reads. They are matched by name.
	Formats []format.Format
	// Functions are the caller's own that plans may call. They are matched by name and types.
	Functions []*expr.Function
	// Threads is how many tasks it runs at once; 0 means one per core.
	Threads int
	// MemoryLimit is shared evenly among those tasks; 0 means [exec.DefaultMemoryLimit].
	MemoryLimit int64
	// TempDir is where tasks spill, to files that no query can name; empty means the system's default.
	TempDir string
	// Notify hears that it has started, and of each try that fails. It may be nil.
	Notify func(format.Notice)
}

// Work runs tasks until the context ends, and then returns nil. It outlasts restarts of the server.
// Tasks that do not finish within a few seconds of the end are left to other workers, and lose none of their tries.
func Work(ctx context.Context, opts *WorkerOptions) error {
	w, err := newWorker(opts)
	if err != nil {
		return err
	}
	return w.serve(ctx)
}

type taskWorker struct {
	WorkerOptions
	name       string
	roots      *allow.Roots
	alloc      memory.Allocator
	grace      time.Duration
	signatures []string // of Functions

	mu   sync.Mutex
	jobs map[string]*loadedJob // by directory
}

func newWorker(opts *WorkerOptions) (w *taskWorker, err error) {
	w = &taskWorker{name: processName(), alloc: mem.Recycler, grace: graceTime, jobs: map[string]*loadedJob{}}
	if opts != nil {
		w.WorkerOptions = *opts
	}
	w.Connection, w.Threads = w.withDefaults(), store.Threads(cmp.Or(max(w.Threads, 0), runtime.GOMAXPROCS(0)))
	if w.MemoryLimit <= 0 {
		w.MemoryLimit = exec.DefaultMemoryLimit()
	}
	if w.Notify == nil {
		w.Notify = func(format.Notice) {}
	}
	if w.signatures, err = physical.Signatures(w.Functions); err != nil {
		return nil, err
	}
	w.FS = mark(w.FS)
	w.roots, err = allow.New(w.Allow, w.FS)
	return w, err
}

func processName() string {
	host, _ := os.Hostname() // it is only for people to read
	return fmt.Sprintf("%d@%s", os.Getpid(), host)
}

// A registry is a worker of the SDK's, or its test environment.
type registry interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
	RegisterActivityWithOptions(any, activity.RegisterOptions)
}

func (w *taskWorker) register(r registry, task step[taskCall, accepted]) {
	r.RegisterWorkflowWithOptions(runQuery, workflow.RegisterOptions{Name: queryWorkflow})
	r.RegisterWorkflowWithOptions(runTasks, workflow.RegisterOptions{Name: tasksWorkflow})
	r.RegisterActivityWithOptions(supervised(w, task), activity.RegisterOptions{Name: taskActivity})
	r.RegisterActivityWithOptions(supervised(w, w.collect), activity.RegisterOptions{Name: collectActivity})
}

func (w *taskWorker) card() poller {
	card := poller{Name: w.name, Cores: w.Threads}
	for _, f := range w.Formats {
		card.Formats = append(card.Formats, f.Name())
	}
	return card
}

func (w *taskWorker) serve(ctx context.Context) error {
	conn, err := w.dial(ctx, w.card().identity(), defaultTimeout)
	if err != nil {
		return err
	}
	defer conn.Close()
	broken, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	defer fail(nil)
	running := worker.New(conn, w.TaskQueue, worker.Options{
		MaxConcurrentActivityExecutionSize: w.Threads,
		MaxConcurrentActivityTaskPollers:   min(max(w.Threads, 2), 16),
		MaxConcurrentWorkflowTaskPollers:   8, // half are for the queue's four partitions
		StickyScheduleToStartTimeout:       2 * time.Second,
		DeadlockDetectionTimeout:           time.Minute, // tasks keep every core busy
		WorkerStopTimeout:                  graceTime + handOverTime,
		MaxHeartbeatThrottleInterval:       longestBeat,
		DisableRegistrationAliasing:        true,
		OnFatalError:                       fail,
	})
	w.register(running, w.runTask)
	if err := running.Start(); err != nil {
		return fmt.Errorf("cannot poll %s: %w", w.Connection, err)
	}
	defer running.Stop()
	w.Notify(format.Notice{Message: fmt.Sprintf("worker %s polls %s for tasks, and runs up to %d at once", w.name, w.Connection, w.Threads)})
	select {
	case <-ctx.Done():
		return nil
	case <-broken.Done():
		return fmt.Errorf("cannot poll %s: %w", w.Connection, context.Cause(broken))
	}
}
