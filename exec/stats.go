package exec

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/scanner"
)

// Stats counts the work of a runner's actions. Rows.Returned counts the rows of their results.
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
func (r *Runner) Stats() Stats {
	counters := r.engine().Counters()
	st := Stats{
		Stages:           counters.Stages.Load(),
		SpilledBytes:     counters.SpilledBytes.Load(),
		IntermediateRows: counters.IntermediateRows.Load(),
		WorkerRows:       counters.WorkerRows(),
	}
	for _, s := range r.engine().Scanners() {
		st.Stats = scanner.SumStats(st.Stats, s.Stats())
	}
	st.Rows.Returned, st.Tasks = counters.Returned.Load(), counters.Tasks.Load()+st.RowGroups.Read
	st.BusiestWorker = slices.Index(st.WorkerRows, slices.Max(st.WorkerRows))
	return st
}

// Census reads the footers that the actions so far skipped, so that Stats knows the totals.
func (r *Runner) Census(ctx context.Context) error {
	for _, s := range r.engine().Scanners() {
		if err := s.Census(ctx); err != nil {
			return err
		}
	}
	return nil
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
