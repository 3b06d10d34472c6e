package exec

import (
	"context"
	"fmt"
	"strings"

	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/scanner"
)

// Stats counts the work of one action, or of all of a runner's. Rows.Returned counts the rows of the results.
type Stats struct {
	scanner.Stats
	Stages int64 `json:"stages"`
	// Tasks counts the row groups read, and the partitions that wide steps gave.
	Tasks        int64 `json:"tasks"`
	SpilledBytes int64 `json:"spilled_bytes"`
	// IntermediateRows counts the rows stored in a cache, a spill file or a shuffle.
	IntermediateRows int64 `json:"intermediate_rows"`
	// WorkerRows has, for each worker, the rows that its tasks gave to their stages.
	WorkerRows []int64 `json:"worker_rows"`
	// BusiestWorker is the index of the greatest of WorkerRows.
	BusiestWorker int `json:"busiest_worker"`
}

// Stats returns the counters of all the actions so far, those that are running included.
func (r *Runner) Stats() Stats { return Stats(r.engine().Stats()) }

// Census reads the footers that the latest actions skipped, so that Stats knows the totals.
// It reaches back 32 actions, or fewer where they had over 32,768 files in all.
func (r *Runner) Census(ctx context.Context) error { return r.engine().Census(ctx) }

// OnStats returns the plan whose actions, and those of the plans made from it, each pass their own
// counters to report as they end. Actions that run at once may call it at once.
func (p Plan) OnStats(report func(Stats)) Plan {
	if report == nil {
		return Plan(run.Plan(p).OnEnd(nil))
	}
	return Plan(run.Plan(p).OnEnd(func(st run.Stats) { report(Stats(st)) }))
}

// String lays the counters out as a table.
func (st Stats) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\nstages: %d; tasks: %s; intermediate rows: %s; spilled bytes: %s",
		st.Stats, st.Stages, scanner.Count(st.Tasks), scanner.Count(st.IntermediateRows), scanner.Count(st.SpilledBytes))
	var total int64
	for _, rows := range st.WorkerRows {
		total += rows
	}
	if total > 0 {
		fmt.Fprintf(&b, "\nrows per worker: %s on average; the busiest had %s",
			scanner.Count(total/int64(len(st.WorkerRows))), scanner.Count(st.WorkerRows[st.BusiestWorker]))
	}
	return b.String()
}
