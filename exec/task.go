package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/group"
	"github.com/dsscan/dsscan/exec/internal/job"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/scan"
)

func (r *Runner) runTask(ctx context.Context, j *job.Job, task job.Task, carrier job.Shuffle) error {
	nodes, err := decodeSteps(ctx, j)
	if err != nil {
		return err
	}
	root := nodes[len(nodes)-1]
	t := &taskRun{Task: task, carrier: carrier, stages: stagesOf(root), opener: r.newOpener(root, r.available())}
	if len(t.stages) != len(j.Stages) || task.Stage < 0 || task.Stage >= len(t.stages) || task.Source < 0 || task.Source >= len(nodes) ||
		!slices.Contains(t.stages[task.Stage].sources, nodes[task.Source]) || j.Stages[task.Stage].Parts < 1 {
		return errForeignTask
	}
	t.stage, t.source = t.stages[task.Stage], nodes[task.Source]
	t.env.Threads, t.replace = 1, t.streamOf
	last := t.stage.steps[len(t.stage.steps)-1]
	rows, err := t.open(last)
	if err != nil {
		return err
	}
	return t.deliver(ctx, rows, j.Stages[task.Stage].Parts)
}

var errForeignTask = errors.New("the task is not one of this job")

type taskRun struct {
	job.Task
	*opener
	carrier job.Shuffle
	stages  []*stage
	stage   *stage
	source  *node
}

// streamOf returns the streams that differ from those of a plan run whole.
func (t *taskRun) streamOf(n *node) (flow.Stream, error) {
	switch {
	case n == t.source:
		return t.start()
	case slices.Contains(t.stage.sources, n): // another input of a union
		return flow.FromBatches(t.envOf(n), n.schema), nil
	case n == t.stage.window:
		in, err := t.open(n.inputs[0])
		if err != nil {
			return nil, err
		}
		return limitStep{Limit: windowOf(n).end()}.open(nil, n, []flow.Stream{in})
	}
	return nil, nil
}

// start returns the rows of the task's source.
func (t *taskRun) start() (flow.Stream, error) {
	n, env := t.source, t.envOf(t.source)
	inputs := make([]flow.Stream, len(n.inputs))
	for i, input := range n.inputs {
		inputs[i] = flow.Serial(input.schema, func(ctx context.Context, emit flow.Emit) error {
			return t.receive(ctx, i, emit)
		})
	}
	switch s := n.step.(type) {
	case scanStep:
		return t.scan(s, env)
	case repartitionStep:
		return inputs[0], nil
	case groupStep:
		return group.FromStates(env, inputs[0], s.spec(n)), nil
	}
	return n.step.open(env, n, inputs)
}

// scan reads the task's row groups, and no footer but theirs.
func (t *taskRun) scan(s scanStep, env *flow.Env) (flow.Stream, error) {
	whole, window := s.source.listing, s.Window
	own := &fragment.Listing{Schema: whole.Schema, Keys: whole.Keys}
	var tasks []scan.Task
	for i, g := range t.RowGroups {
		if g.Fragment < 0 || g.Fragment >= len(whole.Fragments) || whole.Fragments[g.Fragment].Path != g.Path {
			return nil, fmt.Errorf("%s: %w", g.Path, fragment.ErrChanged)
		}
		if i == 0 || g.Fragment != t.RowGroups[i-1].Fragment {
			own.Fragments = append(own.Fragments, whole.Fragments[g.Fragment])
		}
		tasks = append(tasks, scan.Task{Fragment: len(own.Fragments) - 1, Path: g.Path, RowGroup: g.Index})
	}
	s.source, s.Window = &source{dataset: s.source.dataset, listed: listed{own}, listing: own}, limitStep{Limit: noLimit}
	scan := &scanStream{step: s, env: env, schema: t.source.schema, started: t.runner.remember}
	var rows flow.Stream = hinted{scan, flow.Deferred(scan.schema, func(ctx context.Context, run func(flow.Stream) error) error {
		plan, err := scan.plan(ctx)
		if err != nil {
			return err
		}
		return run(flow.Map(taskStream(scan.schema, plan, tasks), scan.schema, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
			env.Counters.Produced(0, batch.NumRows())
			return emit(batch)
		}, nil))
	})}
	if t.source == t.stage.window {
		window = limitStep{Limit: window.end()}
	}
	if window == s.Window {
		return rows, nil
	}
	return window.open(env, t.source, []flow.Stream{rows})
}

// A hinted stream passes its hints to another.
type hinted struct {
	to flow.Stream
	flow.Stream
}

func (h hinted) Hint(hint flow.Hint) { h.to.Hint(hint) }

// deliver does as much of the next step as one task can, and writes the parts.
func (t *taskRun) deliver(ctx context.Context, rows flow.Stream, parts int) (err error) {
	write := func(part int, batch arrow.RecordBatch) error {
		if t.stage.consumer != nil {
			t.env.Counters.IntermediateRows.Add(batch.NumRows())
		}
		return t.carrier.Write(ctx, part, batch)
	}
	if next := t.stage.consumer; next != nil {
		switch s := next.step.(type) {
		case groupStep:
			return group.ToStates(ctx, t.envOf(next), rows, s.spec(next), t.Index, parts, write)
		case limitStep:
			rows, err = limitStep{Limit: s.end()}.open(nil, next, []flow.Stream{rows})
		case sortStep:
			if s.Top != noLimit {
				rows, err = s.open(t.envOf(next), next, []flow.Stream{rows})
			}
		}
	}
	if err != nil {
		return err
	}
	if carrier, ok := t.carrier.(shuffle.Ranged); ok && t.stage.exchange.Kind == job.ByRange && parts > 1 {
		return t.writeSorted(ctx, rows, parts, carrier)
	}
	if t.stage.exchange.Kind != job.ByHash {
		return rows.InOrder(ctx, nil, func(batch arrow.RecordBatch) error { return write(0, batch) })
	}
	dealer := shuffle.NewDealer(rows.Schema(), t.stage.exchange.Keys, parts)
	defer dealer.Close()
	return rows.InOrder(ctx, nil, func(batch arrow.RecordBatch) error { return dealer.Deal(t.env.Allocator, batch, write) })
}
