package physical

import (
	"cmp"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
)

// Sizing says how many tasks the stages get.
type Sizing struct {
	Threads int // of all the machines together
	Tasks   int // the most for one source; 0 chooses by the number of rows
}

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
func (s Sizing) width(source *Node) int {
	if s.Tasks > 0 {
		return s.Tasks
	}
	rows, bytes := source.load()
	threads := int64(s.Threads)
	wanted := min(max(tasksPerThread*threads, rows/taskRows, bytes/taskBytes), mostTasks)
	n := min(wanted, (rows/rowsPerItem-1)/3)
	if n > threads {
		n -= n % threads // or the last few would run alone
	}
	return int(max(n, 1))
}

// load returns about how many rows a node takes in and, of a scan, how many stored bytes.
func (n *Node) load() (rows, bytes int64) {
	if scan, ok := n.logical.Step.(plan.Scan); ok {
		for _, t := range scan.Kept.Tasks {
			if t.Rows < 0 {
				t.Rows = t.Bytes / rowBytes
			}
			rows, bytes = rows+t.Rows, bytes+t.Bytes
		}
	}
	for _, input := range n.Inputs {
		rows = plan.AddRows(rows, input.mostRows())
	}
	return rows, bytes
}

// mostRows returns the most that a node gives or, if that is unknown, what it takes in.
func (n *Node) mostRows() int64 {
	if n.Rows >= 0 {
		return n.Rows
	}
	if n.guessed == nil {
		rows, _ := n.load()
		n.guessed = &rows
	}
	return *n.guessed
}

// parts returns the number of tasks that a step with exchanges is run as.
func (s Sizing) parts(n *Node) int {
	if n.exchanges[0].Kind == plan.OneTask {
		return 1
	}
	return cmp.Or(n.logical.Step.Needs(0).Parts, s.Tasks, min(s.width(n), mostParts))
}

// scanTasks divides a scan's row groups into runs of about equal bytes.
func (s Sizing) scanTasks(source *Node, divisible bool) []Task {
	kept := source.logical.Step.(plan.Scan).Kept
	// A unit is row groups that one task must have.
	units := slices.Collect(slices.Chunk(kept.Tasks, 1))
	if source.byPartition {
		units = plan.Partitions(kept.Tasks, kept.Keys, keysOfTask)
	}
	n := min(s.width(source), len(units))
	if n == 0 || !divisible {
		n = 1
	}
	var total, done int64
	for _, t := range kept.Tasks {
		total += max(t.Bytes, 1)
	}
	tasks := []Task{{}}
	for i, unit := range units {
		if i > 0 && len(tasks) < n && (done >= total/int64(n)*int64(len(tasks)) || len(units)-i <= n-len(tasks)) {
			tasks = append(tasks, Task{})
		}
		task := &tasks[len(tasks)-1]
		for _, t := range unit {
			task.RowGroups = append(task.RowGroups, RowGroup{Fragment: t.Fragment, Path: t.Path, Index: t.RowGroup, Rows: t.Rows, Bytes: t.Bytes})
			done += max(t.Bytes, 1)
		}
	}
	return tasks
}
