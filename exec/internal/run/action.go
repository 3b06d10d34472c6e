package run

import (
	"context"
	"errors"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/internal/share"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/store"
)

// An Action is one run of a plan: its counters, and its part of the runner's memory and threads.
type Action struct {
	*flow.Counters
	Stages, Returned atomic.Int64

	runner   *Runner
	onEnd    func(Stats)
	reserved *share.Grant // half of which is a writer's
	undone   bool         // by a change to a dataset, so that the runner does not count it
	most     int64        // bounds the plan's memory

	lock     sync.Mutex
	scanners []*scan.Scanner
	scans    []*scan.Counters // in their place, once it has ended
	budgets  []*mem.Budget
}

// Start returns a new action, which must be ended.
func (p Plan) Start() *Action { return p.runner.start(p.onEnd) }

// Fail notes the error that ends a write.
func (a *Action) Fail(err error) { a.undone = errors.Is(err, fragment.ErrChanged) }

// End gives back what the action has reserved, and reports its counters.
func (a *Action) End() {
	if a.reserved != nil {
		a.reserved.Release()
	}
	onEnd := a.onEnd
	a.lock.Lock()
	a.scans = a.scansLocked()
	a.scanners, a.budgets, a.onEnd = nil, nil, nil
	a.lock.Unlock()
	a.runner.ledger.end(a)
	if onEnd != nil {
		onEnd(a.Stats())
	}
}

// expansion is about how much more room rows take in memory than in their files.
const expansion = 4

// Reserve is for a write, which does not start again for want of memory, and so goes by the size of its files. It waits
// for memory, and returns the writer's half of that, and its threads.
func (a *Action) Reserve(ctx context.Context, p *Prepared) (memory int64, threads int, err error) {
	var bytes int64
	for f := range p.fragments {
		bytes += f.Bytes
	}
	if expansion*bytes > a.runner.pool.SmallBytes() {
		return a.ReserveLarge(ctx)
	}
	return a.reserve(ctx, share.Small)
}

// ReserveLarge is Reserve for a write that cannot tell yet what it will read.
func (a *Action) ReserveLarge(ctx context.Context) (memory int64, threads int, err error) {
	return a.reserve(ctx, share.Large)
}

func (a *Action) reserve(ctx context.Context, need share.Need) (memory int64, threads int, err error) {
	pool := a.runner.pool
	if a.reserved, err = pool.Acquire(ctx, need, a); err != nil {
		return 0, 0, err
	}
	a.most = max(a.reserved.Bytes/2, 1)
	return a.most, pool.Crew.Share(), nil
}

// Batches is Run, and counts the rows that it returns.
func (a *Action) Batches(ctx context.Context, p *Prepared) iter.Seq2[arrow.RecordBatch, error] {
	return pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		return a.Run(ctx, p, func(batch arrow.RecordBatch) error {
			a.Returned.Add(batch.NumRows())
			return yield(batch)
		})
	})
}

// errOutgrown ends an attempt that has begun to spill within a small grant.
var errOutgrown = errors.New("the action needs more memory")

// Run passes the rows to emit, in batches of just the plan's schema, but for [Prepared.AllowCodes].
func (a *Action) Run(ctx context.Context, p *Prepared, emit flow.Emit) (err error) {
	defer func() {
		a.undone = errors.Is(err, fragment.ErrChanged)
		if a.undone && !p.canRunAgain() {
			err = scan.Final(err)
		}
	}()
	ctx, stop := a.runner.watch(pipeline.WithCrew(ctx, a.runner.pool.Crew))
	defer stop()
	defer store.NewHolder(p.fragments).Release() // for the scans that begin late
	a.Stages.Add(int64(p.Stages()))
	if a.reserved != nil {
		return a.run(ctx, p, a.most, emit)
	}
	need := share.Streams
	if holders(p.Node) > 0 {
		need = share.Small
	}
	err = a.attempt(ctx, p, need, emit)
	if errors.Is(err, errOutgrown) {
		a.forgetScans()
		err = a.attempt(ctx, p, share.Large, emit)
	}
	return err
}

func (a *Action) attempt(ctx context.Context, p *Prepared, need share.Need, emit flow.Emit) error {
	grant, err := a.runner.pool.Acquire(ctx, need, a)
	if err != nil {
		return err
	}
	defer grant.Release()
	// The first spill or the first row, whichever comes sooner, settles whether it goes on.
	var settled sync.Once
	outgrown := false
	a.OnSpill = nil
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	if grant.Need == share.Small {
		a.OnSpill = func() {
			settled.Do(func() {
				outgrown = p.canRunAgain()
				if outgrown {
					cancel()
				}
			})
		}
	}
	err = a.run(running, p, min(grant.Bytes, a.most), func(batch arrow.RecordBatch) error {
		settled.Do(func() {})
		if outgrown {
			return errOutgrown
		}
		return grant.Away(func() error { return emit(batch) })
	})
	a.OnSpill = nil
	if outgrown && err != nil {
		return errOutgrown
	}
	return pipeline.Ended(ctx, err)
}

func (a *Action) run(ctx context.Context, p *Prepared, memory int64, emit flow.Emit) error {
	o := a.newOpener(p.Node, memory, 0)
	o.shared = map[int]*shuffle.Replay{}
	defer func() {
		for _, rows := range o.shared {
			rows.Close()
		}
	}()
	stream, err := o.open(p.Node)
	if err != nil {
		return err
	}
	if p.coded != nil && !o.env.Plain {
		stream.Hint(flow.Hint{Codes: p.coded})
	}
	return stream.InOrder(ctx, nil, shuffle.Conformed(a.runner.opts.Allocator, p.Schema, emit, p.coded...))
}

// fragments yields those of all the plan's scans.
func (p *Prepared) fragments(yield func(*fragment.Fragment) bool) {
	more := true
	p.Walk(func(n *physical.Node) {
		if s, ok := n.Step.(physical.Scan); ok {
			for _, f := range s.Fragments() {
				more = more && yield(f)
			}
		}
	})
}

func (p *Prepared) canRunAgain() bool {
	for f := range p.fragments {
		if f.Once {
			return false
		}
	}
	return true
}

// Rows implements [share.Gauge].
func (a *Action) Rows() int64 {
	rows := a.IntermediateRows.Load()
	for _, produced := range a.WorkerRows() {
		rows += produced
	}
	return rows
}

// Held implements [share.Gauge]. A grouping does not count its tables in its budget, so it goes by the rows too.
func (a *Action) Held() (bytes int64) {
	const bytesPerRow = 128
	a.lock.Lock()
	defer a.lock.Unlock()
	for _, budget := range a.budgets {
		bytes += budget.Used()
	}
	return max(bytes, bytesPerRow*a.Rows())
}

func (a *Action) newBudget(limit int64) *mem.Budget {
	budget := mem.NewBudget(limit)
	a.lock.Lock()
	defer a.lock.Unlock()
	a.budgets = append(a.budgets, budget)
	return budget
}

func (a *Action) remember(s *scan.Scanner) {
	a.lock.Lock()
	defer a.lock.Unlock()
	a.scanners = append(a.scanners, s)
}

// forgetScans keeps the totals of a dataset from counting twice.
func (a *Action) forgetScans() {
	a.lock.Lock()
	defer a.lock.Unlock()
	a.scanners, a.budgets = nil, nil
}

// Scans returns the counters of the scans that have begun.
func (a *Action) Scans() []*scan.Counters {
	a.lock.Lock()
	defer a.lock.Unlock()
	return a.scansLocked()
}

func (a *Action) scansLocked() []*scan.Counters {
	scans := a.scans
	for _, s := range a.scanners {
		if counters := s.Counters(); counters != nil {
			scans = append(scans, counters)
		}
	}
	return scans
}
