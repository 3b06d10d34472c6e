package run

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
)

// A Shuffle carries one task's batches from earlier stages, and to the next.
// Before a grouping they hold aggregate states, and not rows.
type Shuffle interface {
	// Read yields what a stage's tasks wrote for one part: task by task, and in the order written.
	Read(ctx context.Context, stage, part int) iter.Seq2[arrow.RecordBatch, error]
	// Write stores a batch for one part. It retains what it needs of it.
	//
	// Where the stage's exchange is by range, every batch comes as part 0, because no one task
	// knows where the ranges should end. A shuffle.Ranged gets them another way, and splits them.
	Write(ctx context.Context, part int, batch arrow.RecordBatch) error
}

// RunTask runs one task of a job on one thread, within the runner's memory limit.
// A task may be run again, here or elsewhere, and then writes an equivalent output.
func (r *Runner) RunTask(ctx context.Context, j *physical.Job, task physical.Task, carrier Shuffle) error {
	root, err := j.Decode(task)
	if err != nil {
		return err
	}
	t := &taskRun{Task: task, job: j, stage: &j.Stages[task.Stage], carrier: carrier}
	var sorts int64
	if t.stage.Exchange.Kind == plan.ByRange {
		sorts++
	}
	action := r.start(nil)
	defer action.End()
	t.opener = action.newOpener(root, r.pool.Available(), sorts)
	t.env.Threads, t.replace = 1, func(n *physical.Node) (flow.Stream, error) { return t.streamOf(ctx, n) }
	t.env.Task = task.Index
	last := root
	sender, sends := root.Step.(physical.Sender)
	if sends {
		last = root.Inputs[0]
	}
	rows, err := t.open(last)
	switch {
	case err != nil:
		return err
	case !t.started:
		return physical.ErrForeignTask
	case sends:
		return sender.Send(ctx, t.envOf(root), root, rows, task.Index, t.stage.Parts, t.writer(ctx))
	}
	return t.send(ctx, root, rows)
}

type taskRun struct {
	physical.Task
	*opener
	job     *physical.Job
	stage   *physical.Stage
	carrier Shuffle
	started bool // the stage has the task's source
}

// streamOf returns the streams that differ from those of a plan run whole.
func (t *taskRun) streamOf(ctx context.Context, n *physical.Node) (flow.Stream, error) {
	if n.IsForOthers(t.Task) {
		return flow.FromBatches(t.envOf(n), n.Schema), nil
	}
	t.started = t.started || n.Source != 0
	switch s := n.Step.(type) {
	case physical.Scan:
		scan, err := s.OpenTask(ctx, t.envOf(n), n, t.job, t.Task)
		if err != nil {
			return nil, err
		}
		scan.Started = t.action.remember
		return scan, nil
	case physical.Receive:
		return flow.Serial(n.Schema, func(ctx context.Context, emit flow.Emit) error { return t.receive(ctx, s, n.Schema, emit) }), nil
	}
	return nil, nil
}

// receive passes on the task's part of an earlier stage's rows.
func (t *taskRun) receive(ctx context.Context, from physical.Receive, schema *arrow.Schema, emit flow.Emit) error {
	if carrier, ok := t.carrier.(shuffle.Ranged); ok && from.Exchange.Kind == plan.ByRange {
		keep, err := carrier.Range(ctx, from.Stage, t.Part)
		if err != nil {
			return err
		}
		key, err := rangeKeyOf(from.Exchange, schema)
		if err != nil {
			return err
		}
		if keep.From != nil || !keep.Endless { // the only range has its rows unsorted
			emit = key.within(keep, emit)
		}
	}
	if !from.States {
		emit = shuffle.Conformed(t.env.Allocator, schema, emit)
	}
	part := t.Part
	if from.Exchange.Broadcast {
		part = 0
	}
	return flow.Drain(t.carrier.Read(ctx, from.Stage, part), emit)
}

// send spreads the rows over the stage's parts.
func (t *taskRun) send(ctx context.Context, root *physical.Node, rows flow.Stream) error {
	exchange, write := t.stage.Exchange, t.writer(ctx)
	if carrier, ok := t.carrier.(shuffle.Ranged); ok && exchange.Kind == plan.ByRange && t.stage.Parts > 1 {
		return t.writeSorted(ctx, t.envOf(root), rows, carrier)
	}
	if exchange.Kind != plan.ByHash {
		return rows.InOrder(ctx, nil, func(batch arrow.RecordBatch) error { return write(0, batch) })
	}
	partitioner := shuffle.NewPartitioner(rows.Schema(), exchange.KeyNames(), t.stage.Parts)
	defer partitioner.Close()
	return rows.InOrder(ctx, nil, func(batch arrow.RecordBatch) error { return partitioner.Split(t.env.Allocator, batch, write) })
}

func (t *taskRun) writer(ctx context.Context) func(part int, batch arrow.RecordBatch) error {
	return func(part int, batch arrow.RecordBatch) error {
		if t.stage.Consumer >= 0 {
			t.env.Counters.IntermediateRows.Add(batch.NumRows())
		}
		return t.carrier.Write(ctx, part, batch)
	}
}
