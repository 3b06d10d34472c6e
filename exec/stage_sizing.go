package exec

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/job"
	"github.com/dsscan/dsscan/internal/scan"
)

const (
	// rowsPerItem is how many rows make an item of coordination worth its cost.
	rowsPerItem = 10_000
	// tasksPerThread keeps every thread busy until near the end of a stage.
	tasksPerThread = 4
	// Past either of these, a task is long to repeat, and is likely to spill.
	taskRows, taskBytes = 16 << 20, 256 << 20
	// mostParts bounds an exchange, whose pieces are its tasks times its parts.
	mostTasks, mostParts = 100_000, 4096
	// rowBytes is the guess for a file that does not say how many rows it has.
	rowBytes = 64
)

// width returns the most tasks for a source.
func (r *Runner) width(source *node) int {
	if r.opts.Tasks > 0 {
		return r.opts.Tasks
	}
	rows, bytes := loadOf(source)
	threads := int64(r.opts.Threads)
	wanted := min(max(tasksPerThread*threads, rows/taskRows, bytes/taskBytes), mostTasks)
	n := min(wanted, (rows/rowsPerItem-1)/3)
	if n > threads {
		n -= n % threads // or the last few would run alone
	}
	return int(max(n, 1))
}

// loadOf returns about how many rows a node takes in and, of a scan, how many stored bytes.
func loadOf(n *node) (rows, bytes int64) {
	if n.kept != nil {
		for _, t := range n.kept.Tasks {
			if bytes += t.Bytes; t.Rows < 0 {
				t.Rows = t.Bytes / rowBytes
			}
			rows += t.Rows
		}
	}
	for _, input := range n.inputs {
		given := input.rows
		if given < 0 {
			given, _ = loadOf(input)
		}
		rows = cappedSum(rows, given)
	}
	return rows, bytes
}

// partsOf returns the number of tasks that a step which ends stages is run as.
func (r *Runner) partsOf(n *node) int {
	if s, ok := n.step.(repartitionStep); ok {
		return s.Parts
	}
	if exchange, _ := exchangeOf(n, 0); exchange.Kind == job.Gather {
		return 1
	}
	if r.opts.Tasks > 0 {
		return r.opts.Tasks
	}
	return min(r.width(n), mostParts)
}

func (r *Runner) tasksOf(s *stage, source *node) (tasks []job.Task) {
	scanning, ok := source.step.(scanStep)
	if !ok {
		for part := range r.partsOf(source) {
			tasks = append(tasks, job.Task{Part: part})
		}
		return tasks
	}
	// A unit is row groups that one task must have.
	units := slices.Collect(slices.Chunk(source.kept.Tasks, 1))
	if slices.ContainsFunc(s.steps, func(n *node) bool {
		g, ok := n.step.(groupStep)
		return ok && len(g.Apart) > 0 && n.inputs[0] == source
	}) {
		units = byPartition(source.kept.Tasks, func(t scan.Task) string { return partitionName(t.Keys, source.kept.Keys) })
	}
	n := min(r.width(source), len(units))
	if n == 0 || scanning.limited() && source != s.window {
		n = 1
	}
	var total, done int64
	for _, t := range source.kept.Tasks {
		total += max(t.Bytes, 1)
	}
	tasks = []job.Task{{}}
	for i, unit := range units {
		if i > 0 && len(tasks) < n && (done >= total/int64(n)*int64(len(tasks)) || len(units)-i <= n-len(tasks)) {
			tasks = append(tasks, job.Task{})
		}
		task := &tasks[len(tasks)-1]
		for _, t := range unit {
			task.RowGroups = append(task.RowGroups, job.RowGroup{Fragment: t.Fragment, Path: t.Path, Index: t.RowGroup, Rows: t.Rows, Bytes: t.Bytes})
			done += max(t.Bytes, 1)
		}
	}
	return tasks
}
