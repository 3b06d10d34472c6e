// Package job is an optimised plan as plain data, split so that its tasks can run anywhere.
// Package exec makes jobs and runs single tasks; package exec/temporal carries them between machines.
//
// To run a job, run its stages in order. The result is the last one's batches in task order,
// after the job's Offset and Limit.
package job

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/lineage"
)

// Version changes whenever steps, or the states that groupings exchange, change their form.
const Version = 1

// A Job goes to JSON and back, but for Schema, Datasets and Reads.
type Job struct {
	Version int
	Steps   []Step  // each comes after its inputs
	Stages  []Stage // each comes after its inputs; the last gives the result
	// Offset and Limit select the result from the rows of the last stage's tasks, taken in order.
	Offset, Limit int64
	// Schema is that of the result.
	Schema *arrow.Schema `json:"-"`
	// Datasets are what the scans read, each with its listing settled, whatever the filter.
	// Whoever decodes a Job provides the same listings.
	Datasets []fragment.Dataset `json:"-"`
	// Reads is for the process that publishes a write of the result.
	Reads []lineage.Read `json:"-"`
}

// A Step is one step of a [Job]. What Args holds is private to this version.
type Step struct {
	Kind      string
	Args      json.RawMessage
	Inputs    []int `json:",omitempty"` // indexes of Job.Steps
	Unordered bool  `json:",omitempty"` // nobody can see the order of its rows
	Rows      int64 // the most that it can give; -1 if unknown
}

// A Stage is tasks that can run at once, when those of its inputs have finished.
type Stage struct {
	Inputs []int `json:",omitempty"` // indexes of Job.Stages
	Tasks  []Task
	// Each task deals its rows into Parts parts by Exchange, one for each task that takes them.
	Exchange Exchange
	Parts    int
	Rows     int64 // the most that its tasks take in; -1 if unknown
	// Consumer is the step that takes its rows, or -1. A join's two stages have the same ranges.
	Consumer int
	// Enough is the number of rows, from its first tasks on, after which the others need not run.
	Enough int64
}

// Items returns what coordinating a stage costs: for each task its definition, its dispatch and
// its result, and one collection.
func Items(tasks int) int { return 3*tasks + 1 }

// A Task runs a stage's steps on some row groups of a scan, or on one part of earlier stages' rows.
type Task struct {
	Stage, Index int        // it is Job.Stages[Stage].Tasks[Index]
	Source       int        // the step that its rows start from
	Part         int        `json:",omitempty"`
	RowGroups    []RowGroup `json:",omitempty"`
}

// A RowGroup names one row group of a scan.
type RowGroup struct {
	Fragment int // among those listed for the scan
	Path     string
	Index    int
	Rows     int64 // -1 if unknown
	Bytes    int64
}

// An Exchange says how the rows that leave a stage are spread over the tasks of the next.
type Exchange struct {
	Kind ExchangeKind
	Keys []string `json:",omitempty"`
}

// An ExchangeKind is a way to spread rows over tasks.
type ExchangeKind string

// The kinds of exchange.
const (
	ByHash  ExchangeKind = "hash"   // rows with equal keys meet; with no keys, rows are dealt evenly
	ByRange ExchangeKind = "range"  // each task takes a range of the keys, and the ranges are in order
	Gather  ExchangeKind = "gather" // one task takes everything, in order
)

// A Shuffle carries one task's batches from earlier stages, and to the next.
// Before a grouping they hold aggregate states, and not rows.
type Shuffle interface {
	// Read yields what a stage's tasks wrote for one part: task by task, and in the order written.
	Read(ctx context.Context, stage, part int) iter.Seq2[arrow.RecordBatch, error]
	// Write stores a batch for one part. It retains what it needs of it.
	//
	// Where the stage's exchange is [ByRange], every batch comes as part 0, because no one task
	// knows where the ranges should end. A shuffle.Ranged gets them another way, and splits them.
	Write(ctx context.Context, part int, batch arrow.RecordBatch) error
}
