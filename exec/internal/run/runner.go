// Package run takes a query through the planner, and runs the physical plan: whole, or one task of it.
// Package exec is its public face, and package exec/temporal carries the tasks between machines.
package run

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/optimise"
	"github.com/dsscan/dsscan/exec/internal/share"
	"github.com/dsscan/dsscan/format"
)

// Options is exec.Options, with its defaults filled in.
type Options struct {
	Threads, BatchRows, Tasks int
	MemoryLimit               int64
	TempDir                   string
	Allocator                 memory.Allocator
	NoPushdown                bool
	Level                     optimise.Level
	RulesOff                  []string
	Notify                    func(format.Notice)
	Progress                  func() // may be nil
}

// A Runner runs plans in this process, and counts their work. It converts to and from exec.Runner,
// and so has no exported field.
type Runner struct {
	opts   Options
	pool   *share.Pool
	shares bool // the pool, with other runners
	ledger ledger
	caches *caches

	progressLock sync.Mutex
}

// NewRunner returns a runner with memory and threads of its own.
func NewRunner(opts Options) *Runner {
	r := &Runner{opts: opts, pool: share.NewPool(opts.MemoryLimit, opts.Threads), caches: new(caches)}
	r.ledger.earlier.WorkerRows = make([]int64, opts.Threads)
	return r
}

// NewRunnerIn returns a runner that shares a pool with others.
func NewRunnerIn(pool *share.Pool, opts Options) *Runner {
	r := NewRunner(opts)
	r.pool, r.shares = pool, true
	return r
}

// Options returns those that the runner was made with.
func (r *Runner) Options() Options { return r.opts }

func (r *Runner) start(onEnd func(Stats)) *Action {
	a := &Action{Counters: flow.NewCounters(r.opts.Threads), runner: r, onEnd: onEnd, most: r.opts.MemoryLimit}
	r.ledger.start(a)
	return a
}

// Close frees the caches.
func (r *Runner) Close() {
	if r.caches != nil {
		r.caches.close()
	}
}
