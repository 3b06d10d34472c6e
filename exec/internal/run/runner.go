// Package run takes a query through the planner, and runs the physical plan: whole, or one task of it.
// Package exec is its public face, and package exec/temporal carries the tasks between machines.
package run

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/optimise"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/scan"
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
	opts     Options
	counters *Counters
	cached   *mem.Budget // the part of the limit that caches may take

	lock     sync.Mutex
	scanners []*scan.Scanner
	buffers  []*shuffle.Buffer

	progressLock sync.Mutex
}

// Counters is the work of all of a runner's actions, but for that of their scans.
type Counters struct {
	*flow.Counters
	Stages, Returned atomic.Int64
}

// NewRunner returns a runner.
func NewRunner(opts Options) *Runner {
	return &Runner{opts: opts, counters: &Counters{Counters: flow.NewCounters(opts.Threads)}, cached: mem.NewBudget(opts.MemoryLimit / 2)}
}

// Options returns those that the runner was made with.
func (r *Runner) Options() Options { return r.opts }

// Counters returns the runner's own.
func (r *Runner) Counters() *Counters { return r.counters }

// Available returns the memory that the caches leave.
func (r *Runner) Available() int64 { return r.opts.MemoryLimit - r.cached.Used() }

// Scanners returns those that the actions so far have started.
func (r *Runner) Scanners() []*scan.Scanner {
	r.lock.Lock()
	defer r.lock.Unlock()
	return slices.Clone(r.scanners)
}

func (r *Runner) remember(s *scan.Scanner) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.scanners = append(r.scanners, s)
}

// Close frees the caches.
func (r *Runner) Close() {
	r.lock.Lock()
	defer r.lock.Unlock()
	for _, buffer := range r.buffers {
		buffer.Close()
	}
	r.buffers = nil
}
