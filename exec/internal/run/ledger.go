package run

import (
	"context"
	"slices"
	"sync"

	"github.com/dsscan/dsscan/internal/scan"
)

// Stats converts to exec.Stats, where it is documented.
type Stats struct {
	scan.Stats
	Stages, Tasks, SpilledBytes, IntermediateRows int64
	WorkerRows                                    []int64
	BusiestWorker                                 int
}

// Stats returns the action's counters so far.
func (a *Action) Stats() Stats {
	st := Stats{Stages: a.Stages.Load(), SpilledBytes: a.SpilledBytes.Load(), IntermediateRows: a.IntermediateRows.Load(), WorkerRows: a.WorkerRows()}
	for _, counters := range a.Scans() {
		st.Stats = scan.SumStats(st.Stats, counters.Stats())
	}
	st.Rows.Returned, st.Tasks = a.Returned.Load(), a.Tasks.Load()+st.RowGroups.Read
	st.findBusiest()
	return st
}

func (st *Stats) findBusiest() {
	st.BusiestWorker = slices.Index(st.WorkerRows, slices.Max(st.WorkerRows))
}

func (st *Stats) add(other Stats) {
	st.Stats = scan.SumStats(st.Stats, other.Stats)
	st.Stages += other.Stages
	st.Tasks += other.Tasks
	st.SpilledBytes += other.SpilledBytes
	st.IntermediateRows += other.IntermediateRows
	for worker, rows := range other.WorkerRows {
		st.WorkerRows[worker] += rows
	}
	st.findBusiest()
}

// The latest actions stay apart from the totals, so that a census can still complete their counters.
// The very latest does however many fragments it has.
const (
	recentActions   = 32
	recentFragments = 32 << 10
)

// A ledger adds up a runner's actions, in a space that does not grow with their number.
type ledger struct {
	lock      sync.Mutex
	running   []*Action
	recent    []*Action
	fragments int // that recent has counters for
	earlier   Stats
}

func (l *ledger) start(a *Action) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.running = append(l.running, a)
}

func (l *ledger) end(a *Action) {
	l.lock.Lock()
	defer l.lock.Unlock()
	l.running = slices.DeleteFunc(l.running, func(other *Action) bool { return other == a })
	if a.undone {
		return
	}
	l.recent, l.fragments = append(l.recent, a), l.fragments+a.fragments()
	for len(l.recent) > recentActions || len(l.recent) > 1 && l.fragments > recentFragments {
		l.earlier.add(l.recent[0].Stats())
		l.fragments -= l.recent[0].fragments()
		l.recent = slices.Delete(l.recent, 0, 1)
	}
}

func (a *Action) fragments() (n int) {
	for _, counters := range a.Scans() {
		n += counters.Fragments()
	}
	return n
}

func (l *ledger) snapshot() (earlier Stats, others []*Action) {
	l.lock.Lock()
	defer l.lock.Unlock()
	earlier = l.earlier
	earlier.WorkerRows = slices.Clone(earlier.WorkerRows)
	return earlier, slices.Concat(l.recent, l.running)
}

// Stats returns the counters of all the actions so far.
func (r *Runner) Stats() Stats {
	st, actions := r.ledger.snapshot()
	for _, a := range actions {
		st.add(a.Stats())
	}
	return st
}

// Census completes the counters of the latest actions.
func (r *Runner) Census(ctx context.Context) error {
	_, actions := r.ledger.snapshot()
	for _, a := range actions {
		for _, counters := range a.Scans() {
			if err := counters.Census(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
