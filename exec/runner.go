package exec

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/friend"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/scan"
)

// Options says how plans run. The zero value, and nil, work.
type Options struct {
	// Threads is how many goroutines work at once, the caller's included; 0 means one per core.
	Threads int
	// BatchRows is the most rows in a batch; 0 means 32,768.
	BatchRows int
	// MemoryLimit bounds the bytes that one action and the runner's caches hold. Past it, work
	// spills and the answer is the same. 0 means [DefaultMemoryLimit].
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
// It remembers every scan for its counters, so use one for a job, not for the life of a server.
type Runner struct {
	stageable
	opts     Options
	counters *flow.Counters
	cached   *mem.Budget // the part of the limit that caches may take

	stages, returned atomic.Int64

	lock     sync.Mutex
	scanners []*scan.Scanner
	holds    []*shuffle.Hold

	progressMu sync.Mutex
}

// NewRunner returns a runner. Start its plans with [Runner.From].
func NewRunner(opts *Options) *Runner {
	r := &Runner{}
	friend.Grant(&r.stageable, staging{r})
	if opts != nil {
		r.opts = *opts
	}
	o := &r.opts
	if o.Threads <= 0 {
		o.Threads = runtime.GOMAXPROCS(0)
	}
	if o.BatchRows <= 0 {
		o.BatchRows = 32 << 10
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
	o.Tasks = max(o.Tasks, 0)
	r.counters, r.cached = flow.NewCounters(o.Threads), mem.NewBudget(o.MemoryLimit/2)
	return r
}

// Close frees what [Plan.Cache] has kept; the plans that use it can no longer run.
// No action may be running. A runner without caches need not be closed.
func (r *Runner) Close() error {
	r.lock.Lock()
	defer r.lock.Unlock()
	for _, hold := range r.holds {
		hold.Close()
	}
	r.holds = nil
	return nil
}
