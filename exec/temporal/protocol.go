package temporal

import (
	"fmt"
	"time"

	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/temporal/internal/scratch"
	"github.com/dsscan/dsscan/exec/temporal/internal/ship"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/write"
	"github.com/dsscan/dsscan/scanner"
)

// version changes with any type in this file or within them, and with what the workflows do.
// Package exec checks that of the steps.
const version = 5

// The names that Temporal knows.
const (
	queryWorkflow   = "dsscan.Query"
	tasksWorkflow   = "dsscan.Tasks"
	taskActivity    = "dsscan.Task"
	collectActivity = "dsscan.Collect"
	progressQuery   = "progress"
	interruptedType = "interrupted" // of an activity's error
)

// What goes through Temporal, and stays in its history: numbers, and the name and the settings of one directory.
type (
	// A ticket is in every call.
	ticket struct {
		Version  int
		Dir      string
		Timeout  time.Duration            // without a heartbeat, after which a worker counts as dead
		Settings fragment.RequestSettings `json:",omitzero"` // for Dir
	}

	queryCall struct {
		Ticket ticket
		Cores  int
		Stages []stagePlan
	}

	stagePlan struct {
		Tasks int
		// Enough, if not 0, is the number of rows after which no further task is needed.
		Enough int64
		// Collect lists the stages to collect after this one. The left side of a join waits for the right.
		Collect []int
	}

	// A tasksCall is for the tasks [From, To) of a stage.
	tasksCall struct {
		Ticket          ticket
		Stage, From, To int
		Enough          int64
		Bundles         bool `json:",omitempty"` // the tasks are those that bundle the stage's blocks
	}

	taskCall struct {
		Ticket      ticket
		Stage, Task int
		Earlier     int  `json:",omitempty"` // the tries of activities that were interrupted
		Bundle      bool `json:",omitempty"`
	}

	// accepted has, for some tasks in a row, the number of the try that counts.
	accepted struct {
		Tries []byte
		Rows  int64
	}

	collectCall struct {
		Ticket ticket
		Stages []int
		Tries  [][]byte // for each of Stages
	}

	progress struct{ Tasks, Retries int64 }
)

func (t ticket) check() error {
	if t.Version != version {
		return fmt.Errorf("the query is of plan version %d, and a worker runs version %d: %w", t.Version, version, ErrVersion)
	}
	return nil
}

// What goes through scratch.
type (
	// A manifest is all that workers need to know of a query.
	manifest struct {
		JobVersion int
		Stages     []physical.Stage
		Functions  []string // the signatures of the caller's own
		Cargo      *ship.Cargo
		Schema     ship.Schema // of the result
		BatchRows  int
		NoPushdown bool
		Write      *writeOrder // if set, the last stage stages files, and gives no rows
	}

	writeOrder struct {
		Dir                         string
		Outer                       []string
		Keys, Columns               ship.Schema
		PartitionBy                 []string
		Parquet                     parquet.WriteOptions
		FileRows, FileBytes         int64
		MaxPartitions, MaxOpenFiles int
		Settings                    fragment.RequestSettings // for Dir
		ReplaceWhere                []byte                   // as text
		Merge                       *mergeOrder              // if set, the tasks are its own, and there are no rows
		Rewrites                    []ship.Rewrite           // if set, the rows are numbers of these
	}

	// An output is the note of a try's file.
	output struct {
		Blocks []scratch.Block
		Work   tally
	}

	// A tally is the work of one task, or of a stage.
	tally struct {
		Scan                                          scanner.Stats
		Tasks, Retries, Bundles                       int64
		ShuffledBytes, SpilledBytes, IntermediateRows int64
		WorkerRows                                    map[string]int64
		Notices                                       []format.Notice
		Staged                                        []write.Share
		Merged                                        map[int]write.Merged      // by the numbers of the partitions of [writeOrder.Merge]
		Rewritten                                     map[int64]write.Rewritten // by the numbers of [writeOrder.Rewrites]
	}
)

const manifestName = "job"

func outputName(stage, task, try int) string { return fmt.Sprintf("%d-%d-try%d", stage, task, try) }
func bundleName(stage, bundle int) string    { return fmt.Sprintf("%d-bundle%d", stage, bundle) }
func orderName(stage, bundle int) string     { return bundleName(stage, bundle) + "-order" }
func routesName(stage int) string            { return fmt.Sprint(stage, "-routes") }
func tallyName(stage int) string             { return fmt.Sprint(stage, "-tally") }
