package temporal

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/scanner"
)

// Stats counts the work of a cluster's actions, in the tries that were accepted. Here Tasks counts
// those that have finished, and a worker is a process. While an action runs, only Stages and the
// counts of its tasks and retries are up to date.
type Stats struct {
	exec.Stats
	Coordination
}

// Coordination counts what a cluster adds to the work.
type Coordination struct {
	// PlannedTasks is more than Tasks while an action runs, and where a limit left some undone.
	PlannedTasks int64 `json:"planned_tasks"`
	Retries      int64 `json:"retries"`
	// Items is the cost of coordination: three a task or a bundle of small blocks, one a stage, and two a retry.
	Items int64 `json:"items"`
	// RowsPerItem divides the sum of WorkerRows by Items.
	RowsPerItem int64 `json:"rows_per_item"`
	// ShuffledBytes is the compressed size of the rows that tasks left in scratch, the result included.
	ShuffledBytes int64 `json:"shuffled_bytes"`
	// Workers names those of WorkerRows, as PID@HOST.
	Workers []string `json:"workers"`
}

// String lays the counters out as a table.
func (st Stats) String() string {
	return st.Stats.String() + "\n" + st.Coordination.String()
}

// String puts the counters on one line.
func (st Coordination) String() string {
	return fmt.Sprintf("workers: %d; retries: %s; items: %s; rows per item: %s; shuffled bytes: %s", len(st.Workers),
		scanner.Count(st.Retries), scanner.Count(st.Items), scanner.Count(st.RowsPerItem), scanner.Count(st.ShuffledBytes))
}

func (c *Cluster) started() []*query {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.queries)
}

// Census is [exec.Runner.Census].
func (c *Cluster) Census(ctx context.Context) error {
	for _, q := range c.started() {
		if err := q.planner.Census(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Stats returns the counters of all the actions so far.
func (c *Cluster) Stats() (st Stats) {
	var all tally
	for _, q := range c.started() {
		work := q.work()
		st.Stats.Stats = scanner.SumStats(st.Stats.Stats, work.Scan)
		st.Stages += int64(len(q.job.Stages))
		for _, stage := range q.job.Stages {
			st.PlannedTasks += int64(len(stage.Tasks))
		}
		all.add(work)
	}
	st.Tasks, st.Retries, st.Items = all.Tasks, all.Retries, 3*(all.Tasks+all.Bundles)+st.Stages+2*all.Retries
	st.ShuffledBytes, st.SpilledBytes, st.IntermediateRows = all.ShuffledBytes, all.SpilledBytes, all.IntermediateRows
	st.Workers = slices.Sorted(maps.Keys(all.WorkerRows))
	var rows int64
	for i, name := range st.Workers {
		st.WorkerRows, rows = append(st.WorkerRows, all.WorkerRows[name]), rows+all.WorkerRows[name]
		if st.WorkerRows[i] > st.WorkerRows[st.BusiestWorker] {
			st.BusiestWorker = i
		}
	}
	st.RowsPerItem = rows / max(st.Items, 1)
	return st
}
