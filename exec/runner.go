package exec

import (
	"cmp"
	"runtime"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/optimise"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/exec/internal/share"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/store"
)

// Options says how plans run. The zero value, and nil, work.
type Options struct {
	// Threads is how many goroutines work at once, the callers' included; 0 means one per core.
	// Fewer work if the process may open too few files for them. Actions that run at once divide them, and each has at least its caller's.
	Threads int
	// BatchRows is the most rows in a batch; 0 means 32,768.
	BatchRows int
	// MemoryLimit bounds the bytes that all the runner's actions and caches hold. Past it, work
	// spills or waits its turn, and the answer is the same. 0 means [DefaultMemoryLimit].
	MemoryLimit int64
	// TempDir is where work spills; empty means the system's default.
	TempDir string
	// Allocator provides the batches' buffers; nil is Go's.
	Allocator memory.Allocator
	// NoOptimize runs the steps in the order written, each by itself.
	NoOptimize bool
	// NoPushdown prunes by partition only and takes no fast path: the same answer, slowly.
	NoPushdown bool
	// Tasks is the most tasks that a stage has on a cluster, and in [Plan.Explain];
	// 0 chooses by the number of rows.
	Tasks int
	// Notify receives what the user should hear of but is no error. It may be nil.
	Notify func(format.Notice)
	// Progress hears the counters ten times a second while an action runs, and at its end, one call at a time.
	Progress func(Stats)
}

// A Runner runs plans in this process, and counts their work. It is safe for concurrent use.
// Its actions share its memory and threads, so a server has one for all its requests.
type Runner run.Runner

func (r *Runner) engine() *run.Runner { return (*run.Runner)(r) }

// NewRunner returns a runner. Start its plans with [Runner.From].
func NewRunner(opts *Options) (r *Runner) {
	o := cmp.Or(opts, &Options{}).withDefaults()
	if opts != nil && opts.Progress != nil {
		progress := opts.Progress
		o.Progress = func() { progress(r.Stats()) }
	}
	return (*Runner)(run.NewRunner(o))
}

// defaultPool is that of the runners that [From] makes.
var defaultPool struct {
	sync.Mutex
	*share.Pool
	threads int
}

func defaultRunner() *Runner {
	o := new(Options).withDefaults()
	defaultPool.Lock()
	defer defaultPool.Unlock()
	// A program may set the runtime's limits at any time.
	if defaultPool.Pool == nil || defaultPool.Limit != o.MemoryLimit || defaultPool.threads != o.Threads {
		defaultPool.Pool, defaultPool.threads = share.NewPool(o.MemoryLimit, o.Threads), o.Threads
	}
	return (*Runner)(run.NewRunnerIn(defaultPool.Pool, o))
}

func (given *Options) withDefaults() run.Options {
	o := run.Options{
		Threads: store.Threads(cmp.Or(max(given.Threads, 0), runtime.GOMAXPROCS(0))), BatchRows: cmp.Or(max(given.BatchRows, 0), 32<<10),
		Tasks: max(given.Tasks, 0), MemoryLimit: given.MemoryLimit, TempDir: given.TempDir,
		Allocator: given.Allocator, NoPushdown: given.NoPushdown, Notify: given.Notify,
	}
	if o.MemoryLimit <= 0 {
		o.MemoryLimit = DefaultMemoryLimit()
	}
	if o.Allocator == nil {
		o.Allocator = memory.DefaultAllocator
	}
	if o.Notify == nil {
		o.Notify = func(format.Notice) {}
	}
	if given.NoOptimize {
		o.Level = optimise.AsWritten
	} else if given.NoPushdown {
		o.Level = optimise.Plain
	}
	return o
}

// Close frees what [Plan.Cache] has kept; the plans that use it can no longer run.
// No action may be running. A runner without caches need not be closed.
func (r *Runner) Close() error {
	r.engine().Close()
	return nil
}
