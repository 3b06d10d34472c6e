package exec

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/scan"
)

// Schema returns the schema of the result. It checks every step, and reads no rows, except to find
// the files that a limit needs. A mistake in a step is a [*StepError].
func (p Plan) Schema(ctx context.Context) (*arrow.Schema, error) {
	bound, err := scan.Again(func() (*plan.Relation, error) { return run.Plan(p).Bind(ctx, true) })
	if err != nil {
		return nil, err
	}
	return bound.Schema, nil
}

// Batches yields the result, and ends after the first error. A batch is valid for one iteration;
// retain it to keep it. Leaving the loop stops the work.
func (p Plan) Batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return run.AgainUntilGiven(run.Plan(p), func(p run.Plan) iter.Seq2[arrow.RecordBatch, error] {
		return pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
			_, batches, err := Plan(p).prepare(ctx)
			if err != nil {
				return err
			}
			return flow.Drain(batches, yield)
		})
	})
}

// Reader returns the result as a reader. Releasing it stops the work and frees its files,
// and so does the end of ctx.
func (p Plan) Reader(ctx context.Context) (array.RecordReader, error) {
	tries, end := run.Plan(p).Tries()
	result, err := scan.Promised(func() (scan.Result, error) {
		prepared, batches, err := Plan(tries).prepare(ctx)
		if err != nil {
			return scan.Result{}, err
		}
		return scan.Result{Schema: prepared.Schema, Batches: batches, Reads: prepared.Reads()}, nil
	})
	if err != nil {
		return nil, err
	}
	return scan.Traced(pipeline.CallersReader(ctx, result.Schema, func(yield func(arrow.RecordBatch, error) bool) {
		defer end()
		result.Batches(yield)
	}), result.Reads), nil
}

// Table returns the whole result, which the caller releases. The memory limit does not cover it.
func (p Plan) Table(ctx context.Context) (arrow.Table, error) {
	return run.Again(run.Plan(p), func(p run.Plan) (arrow.Table, error) {
		prepared, batches, err := Plan(p).prepare(ctx)
		if err != nil {
			return nil, err
		}
		return pipeline.Table(prepared.Schema, batches)
	})
}

// Head returns the first n rows of the result, which the caller releases.
func (p Plan) Head(ctx context.Context, n int64) (arrow.Table, error) { return p.Limit(n).Table(ctx) }

// Count returns the number of rows in the result, and computes nothing else.
func (p Plan) Count(ctx context.Context) (count int64, err error) {
	return run.Again(run.Plan(p), func(p run.Plan) (int64, error) { return Plan(p).count(ctx) })
}

func (p Plan) count(ctx context.Context) (count int64, err error) {
	prepared, err := run.Plan(p.Agg(expr.Count())).Prepare(ctx)
	if err != nil {
		return 0, err
	}
	action := run.Plan(p).Start()
	defer action.End()
	err = action.Run(ctx, prepared, func(batch arrow.RecordBatch) error {
		count = batch.Column(0).(*array.Int64).Value(0)
		return nil
	})
	if err != nil {
		return 0, err
	}
	action.Returned.Add(count)
	action.Stages.Add(-1) // adding up the tasks' counts is their stage's collection
	return count, nil
}

// Explain describes how the plan would run: its stages and steps, what was pushed into each scan,
// the fragments kept, and the cost of coordinating its tasks. It reads footers, and no rows.
func (p Plan) Explain(ctx context.Context) (string, error) {
	return scan.Again(func() (string, error) { return run.Plan(p).Explain(ctx) })
}

// Cache runs the plan, and returns the plan of the stored result. A runner's caches take up to half
// of its memory limit, and go on in a spill file. They last until [Runner.Close].
//
// The cached plan remembers what it is sorted by, so sorting it that way again costs nothing.
func (p Plan) Cache(ctx context.Context) (Plan, error) {
	cache, err := run.Plan(p).Cache(ctx)
	if err != nil {
		return Plan{}, err
	}
	return p.Runner().From(cache), nil
}

// Index runs the plan, orders its rows by the named columns, and keeps them as [Plan.Cache] does.
//
// A join or a sort of the returned plan, on those columns or the first few of them, finds the rows
// in order. A filter on them, or a join with a small side, reads only the stretches that can match.
// For an as-of join, name the keys and then the time.
func (p Plan) Index(ctx context.Context, columns ...string) (Plan, error) {
	if len(columns) == 0 {
		return Plan{}, errors.New("an index needs at least one column")
	}
	keys := make([]SortKey, len(columns))
	for i, name := range columns {
		keys[i] = Asc(name)
	}
	cache, err := run.Plan(p.Sort(keys...)).Cache(ctx)
	if err != nil {
		return Plan{}, err
	}
	index, err := cache.Index(ctx)
	if err != nil {
		return Plan{}, err
	}
	return p.Runner().From(index), nil
}

// prepare returns the physical plan, and its batches. The action begins when those are asked for.
func (p Plan) prepare(ctx context.Context) (*run.Prepared, iter.Seq2[arrow.RecordBatch, error], error) {
	prepared, err := run.Plan(p).Prepare(ctx)
	if err != nil {
		return nil, nil, err
	}
	return prepared, func(yield func(arrow.RecordBatch, error) bool) {
		action := run.Plan(p).Start()
		defer action.End()
		action.Batches(ctx, prepared)(yield)
	}, nil
}
