// Package scanplan is the work that a scanner hands out to package exec, which schedules it itself.
package scanplan

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
)

// A Plan is the work that is left after pruning.
type Plan struct {
	Keys  []string // the partition keys
	Tasks []Task   // one for each row group that may hold a match, in scan order
	Reader
}

// A Reader reads the tasks of one plan, any number at once.
type Reader interface {
	// Facts returns what keys and statistics prove of a dataset's column in a task's whole row group.
	Facts(t Task, column expr.Path) expr.Facts
	// Run lends the result's batches of one task to emit, on the calling goroutine.
	Run(ctx context.Context, t Task, emit func(arrow.RecordBatch) error) error
}

// A Task is one row group of a fragment. Fragment, Path and RowGroup are enough to name it.
type Task struct {
	Fragment int // among those that the dataset listed
	Path     string
	Keys     map[string]any
	RowGroup int

	Rows     int64 // in the whole row group; -1 if only reading it can tell
	Bytes    int64 // about how much of the file the row group takes
	AllMatch bool  // keys and statistics prove the filter for every row
}

// Rows returns the rows of the tasks, or -1 if only reading can tell.
func Rows(tasks []Task) (rows int64) {
	for _, task := range tasks {
		if task.Rows < 0 {
			return -1
		}
		rows += task.Rows
	}
	return rows
}
