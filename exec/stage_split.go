package exec

import (
	"context"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/job"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/scan"
)

// split returns the plan as a job, and the stages that it was made from.
func (p Plan) split(ctx context.Context) (*job.Job, []*stage, error) {
	root, err := p.resolve(ctx, false)
	if err == nil {
		root, err = optimise(root, &p.runner.opts)
	}
	if err == nil && finalWindow(root) == nil {
		root, err = liftWindow(root)
	}
	if err == nil {
		err = p.runner.measure(ctx, root, true)
	}
	if err != nil {
		return nil, nil, err
	}
	stages, j := stagesOf(root), &job.Job{Version: job.Version, Schema: root.schema, Reads: readsOf(root)}
	window := windowOf(stages[len(stages)-1].window)
	j.Offset, j.Limit = window.Offset, window.Limit
	numbers, err := encodeSteps(j, root)
	if err != nil {
		return nil, nil, err
	}
	for i, s := range stages {
		out := job.Stage{Exchange: s.exchange, Parts: 1, Consumer: -1, Enough: window.end()}
		if s.consumer == nil {
			out.Exchange.Kind = job.Gather
		} else {
			out.Parts, out.Consumer, out.Enough = p.runner.partsOf(s.consumer), numbers[s.consumer], noLimit
			if limit, ok := s.consumer.step.(limitStep); ok {
				out.Enough = limit.end()
			}
		}
		for _, input := range s.inputs {
			out.Inputs = append(out.Inputs, slices.Index(stages, input))
		}
		for _, source := range s.sources {
			for _, task := range p.runner.tasksOf(s, source) {
				task.Stage, task.Index, task.Source = i, len(out.Tasks), numbers[source]
				out.Tasks = append(out.Tasks, task)
			}
			out.Rows = addRows(out.Rows, rowsInto(source))
		}
		j.Stages = append(j.Stages, out)
	}
	return j, stages, nil
}

// liftWindow takes the limit and the columns out of a limited scan that only selects come after.
// Many tasks can then look for the rows, where otherwise one would have to.
func liftWindow(n *node) (_ *node, err error) {
	switch s := n.step.(type) {
	case selectStep:
		n.inputs[0], err = liftWindow(n.inputs[0])
	case scanStep:
		if !s.limited() {
			break
		}
		o, whole := new(optimiser), s
		whole.Columns = projection(expr.Cols(namesOf(s.source.listing.Schema)...)).only(columnSet{}.with(s.Columns...))
		whole.Window = limitStep{Limit: noLimit}
		n.step = whole
		n = o.above(selectStep{s.Columns}, o.above(s.Window, o.refresh(n)))
		err = o.err
	}
	return n, err
}

// rowsInto returns the most rows that a source takes in, or -1.
func rowsInto(source *node) (rows int64) {
	if source.kept != nil {
		return scan.Rows(source.kept.Tasks)
	}
	for _, input := range source.inputs {
		rows = addRows(rows, input.rows)
	}
	return rows
}
