package physical

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
)

// Version changes whenever steps, or the states that groupings exchange, change their form.
const Version = 7

// A Job is a plan split so that its tasks can run anywhere. It goes to JSON and back, but for the
// fields that say otherwise.
//
// To run a job, run its stages in order. The result is the last one's batches in task order, after Limit.
type Job struct {
	Version int
	Stages  []Stage // each comes after its inputs
	Limit   plan.Limit
	// Datasets are what the scans read, each with its listing settled, whatever the filter.
	// Whoever decodes a Job provides the same listings.
	Datasets []fragment.Dataset `json:"-"`
	// Functions are the caller's own that its steps call. Whoever decodes a Job provides the same.
	Functions []*expr.Function `json:"-"`
	Root      *Node            `json:"-"` // the plan before it was split
}

// A Stage is tasks that can run at once, when those of its inputs have finished.
type Stage struct {
	Steps json.RawMessage // finished: see Decode
	Tasks []Task
	// Each task spreads its rows over Parts parts by Exchange, one for each task that takes them.
	Exchange Exchange
	Parts    int
	Readers  int   // the tasks that take each part: one, but for a broadcast
	Rows     int64 // the most that its tasks take in; -1 if unknown
	// Consumer numbers the step that takes its rows, or is -1. Two stages with one consumer have the same ranges.
	Consumer int
	// Enough is the number of rows, from its first tasks on, after which the others need not run.
	Enough int64

	nodes    []*Node // inputs first, before they were split
	consumer *Node
}

// A Task runs a stage's steps on some row groups of a scan, or on one part of earlier stages' rows.
type Task struct {
	Stage, Index int        // it is Job.Stages[Stage].Tasks[Index]
	Source       int        // that of the node that its rows start from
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

// An encodedNode comes after its inputs.
type encodedNode struct {
	*Node
	Kind   string
	Args   json.RawMessage
	Arity  int
	Fields []byte `json:",omitempty"` // its schema, unless that is its first input's
}

func encode(root *Node) (_ json.RawMessage, err error) {
	var nodes []encodedNode
	root.Walk(func(n *Node) {
		out := encodedNode{Node: n, Kind: reflect.TypeOf(n.Step).Name(), Arity: len(n.Inputs)}
		if err == nil {
			out.Args, err = json.Marshal(n.Step)
		}
		if err == nil && (out.Arity == 0 || n.Schema != n.Inputs[0].Schema) {
			out.Fields, err = shuffle.EncodeSchema(n.Schema)
		}
		nodes = append(nodes, out)
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(nodes)
}

// ErrForeignTask says that a task and its job do not fit together.
var ErrForeignTask = errors.New("the task is not one of this job")

// Decode returns the steps of a task's stage, ready to open: its partial step, if any, is on top.
func (j *Job) Decode(task Task) (_ *Node, err error) {
	if j.Version != Version {
		return nil, fmt.Errorf("the job is of plan version %d, and this program runs version %d", j.Version, Version)
	}
	if task.Stage < 0 || task.Stage >= len(j.Stages) || j.Stages[task.Stage].Parts < 1 {
		return nil, ErrForeignTask
	}
	var nodes []encodedNode
	if err := json.Unmarshal(j.Stages[task.Stage].Steps, &nodes); err != nil {
		return nil, err
	}
	var stack []*Node
	for _, n := range nodes {
		rest := len(stack) - n.Arity
		if steps[n.Kind] == nil || n.Node == nil || n.Arity < 0 || rest < 0 || n.Arity == 0 && n.Fields == nil {
			return nil, fmt.Errorf("there is no step of kind %q with %d inputs", n.Kind, n.Arity)
		}
		step := reflect.New(steps[n.Kind])
		if err := json.Unmarshal(n.Args, step.Interface()); err != nil {
			return nil, err
		}
		j.attachFunctions(step)
		n.Step, n.Inputs, stack = step.Elem().Interface().(Step), slices.Clone(stack[rest:]), stack[:rest]
		if n.Fields == nil {
			n.Schema = n.Inputs[0].Schema
		} else if n.Schema, err = shuffle.DecodeSchema(n.Fields); err != nil {
			return nil, err
		}
		stack = append(stack, n.Node)
	}
	if len(stack) != 1 {
		return nil, ErrForeignTask
	}
	return stack[0], nil
}
