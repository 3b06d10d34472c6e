package run

import (
	"context"
	"errors"

	"github.com/dsscan/dsscan/exec/internal/optimise"
	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/internal/plan"
)

// A Plan is a query with its runner. It converts to and from exec.Plan, and so has no exported field.
type Plan struct {
	runner *Runner
	query  *plan.Query
	onEnd  func(Stats)
}

// Plan returns the plan of a query on r.
func (r *Runner) Plan(q *plan.Query) Plan { return Plan{runner: r, query: q} }

// Of returns the plan of another query, which runs as p does.
func (p Plan) Of(q *plan.Query) Plan { return Plan{p.runner, q, p.onEnd} }

// OnEnd returns the plan whose actions pass their counters to report.
func (p Plan) OnEnd(report func(Stats)) Plan { return Plan{p.runner, p.query, report} }

// Runner returns that of the plan's actions.
func (p Plan) Runner() *Runner { return p.runner }

// Query returns the plan as written.
func (p Plan) Query() *plan.Query { return p.query }

// Check fails for a plan or a runner that is a zero value.
func (p Plan) Check() error {
	switch {
	case p.runner == nil:
		return plan.ErrEmpty
	case p.runner.pool == nil:
		return errors.New("the runner is empty: make one with exec.NewRunner")
	}
	return nil
}

// Bind returns the logical plan. It reads every kept footer under a limit, unless it may read rows.
func (p Plan) Bind(ctx context.Context, readRows bool) (*plan.Relation, error) {
	if err := p.Check(); err != nil {
		return nil, err
	}
	return plan.Bind(ctx, p.query, plan.Settings{Threads: p.runner.opts.Threads, NoPushdown: p.runner.opts.NoPushdown, ReadRows: readRows})
}

// Prepare returns the plan ready to run whole.
func (p Plan) Prepare(ctx context.Context) (*Prepared, error) {
	bound, err := p.Bind(ctx, true)
	if err != nil {
		return nil, err
	}
	return p.runner.Prepare(ctx, bound, false)
}

// Prepare optimises and lowers a logical plan, which it uses up.
func (r *Runner) Prepare(ctx context.Context, bound *plan.Relation, staged bool) (*Prepared, error) {
	o := &r.opts
	logical, err := optimise.Optimise(ctx, bound.Node, optimise.Options{
		Level: o.Level, Off: o.RulesOff, Threads: o.Threads, Tasks: o.Tasks, NoPushdown: o.NoPushdown, Staged: staged,
	})
	if err != nil {
		return nil, err
	}
	root, err := physical.Lower(logical)
	if err != nil {
		return nil, err
	}
	root.Schema = bound.Schema // with its metadata, and whichever rules have applied
	return &Prepared{Node: root, logical: logical}, nil
}

// Split returns a logical plan as a job for r's threads, and counts here what it prunes. It reads footers, and no rows.
func (r *Runner) Split(ctx context.Context, bound *plan.Relation) (*physical.Job, error) {
	j, err := r.split(ctx, bound)
	if err != nil {
		return nil, err
	}
	action := r.start(nil)
	defer action.End()
	j.Root.Walk(func(n *physical.Node) {
		if scan, ok := n.Step.(physical.Scan); ok {
			action.remember(scan.Prepared())
		}
	})
	return j, nil
}

func (r *Runner) split(ctx context.Context, bound *plan.Relation) (*physical.Job, error) {
	prepared, err := r.Prepare(ctx, bound, true)
	if err != nil {
		return nil, err
	}
	return physical.Split(prepared.Node, physical.Sizing{Threads: r.opts.Threads, Tasks: r.opts.Tasks})
}

// Explain describes the job that Split would make, and counts nothing.
func (p Plan) Explain(ctx context.Context) (string, error) {
	bound, err := p.Bind(ctx, false)
	if err != nil {
		return "", err
	}
	asWritten, err := physical.Lower(optimise.Baseline(bound.Node))
	if err != nil {
		return "", err
	}
	stages := asWritten.Stages()
	j, err := p.runner.split(ctx, bound)
	if err != nil {
		return "", err
	}
	return j.Explain(ctx, stages, p.runner.opts.Tasks), nil
}
