package exec

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/lineage"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// Schema returns the schema of the result. It checks every step, and reads no rows, except to find
// the files that a limit needs. A mistake in a step is a [*StepError].
func (p Plan) Schema(ctx context.Context) (*arrow.Schema, error) {
	n, err := p.resolve(ctx, true)
	if err != nil {
		return nil, err
	}
	return n.schema, nil
}

// Batches yields the result, and ends after the first error. A batch is valid for one iteration;
// retain it to keep it. Leaving the loop stops the work.
func (p Plan) Batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		n, err := p.optimised(ctx)
		if err != nil {
			return err
		}
		return flow.Drain(p.runner.batches(ctx, n, p.runner.available()), yield)
	})
}

// Reader returns the result as a reader. Releasing it stops the work and frees its files,
// and so does the end of ctx.
func (p Plan) Reader(ctx context.Context) (array.RecordReader, error) {
	n, err := p.optimised(ctx)
	if err != nil {
		return nil, err
	}
	reads := readsOf(n)
	return &lineage.Rows{RecordReader: pipeline.CallersReader(ctx, n.schema, p.runner.batches(ctx, n, p.runner.available())), Reads: reads}, nil
}

// Table returns the whole result, which the caller releases. The memory limit does not cover it.
func (p Plan) Table(ctx context.Context) (arrow.Table, error) {
	n, err := p.optimised(ctx)
	if err != nil {
		return nil, err
	}
	return pipeline.Table(n.schema, p.runner.batches(ctx, n, p.runner.available()))
}

// Head returns the first n rows of the result, which the caller releases.
func (p Plan) Head(ctx context.Context, n int64) (arrow.Table, error) { return p.Limit(n).Table(ctx) }

// Count returns the number of rows in the result, and computes nothing else.
func (p Plan) Count(ctx context.Context) (count int64, err error) {
	n, err := p.Agg(expr.Count()).optimised(ctx)
	if err != nil {
		return 0, err
	}
	err = p.runner.run(ctx, n, p.runner.available(), func(batch arrow.RecordBatch) error {
		count = batch.Column(0).(*array.Int64).Value(0)
		return nil
	})
	if err != nil {
		return 0, err
	}
	p.runner.returned.Add(count)
	p.runner.stages.Add(-1) // adding up the tasks' counts is their stage's collection
	return count, nil
}

// resolve reads every kept footer under a limit, unless it may read rows.
func (p Plan) resolve(ctx context.Context, readRows bool) (*node, error) {
	switch {
	case p.runner == nil:
		return nil, errNoPlan
	case p.runner.counters == nil:
		return nil, errors.New("the runner is empty: make one with exec.NewRunner")
	}
	return (&resolver{opts: &p.runner.opts, readRows: readRows}).resolve(ctx, p.root)
}

func (p Plan) optimised(ctx context.Context) (*node, error) {
	n, err := p.resolve(ctx, true)
	if err != nil {
		return nil, err
	}
	return optimise(n, &p.runner.opts)
}
