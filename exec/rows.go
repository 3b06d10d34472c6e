package exec

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/internal/structs"
)

// Rows yields each row of the result as a T, and ends after the first error. T is as for [scanner.Rows]:
// a struct, whose fields are a last [Plan.Select]; map[string]any; []any; or the type of the only column.
func Rows[T any](ctx context.Context, p Plan) iter.Seq2[T, error] {
	return run.AgainUntilGiven(run.Plan(p), func(p run.Plan) iter.Seq2[T, error] { return structs.Rows[T](Plan(p).query(ctx)) })
}

// Collect returns all that [Rows] would yield. The memory limit does not cover it.
func Collect[T any](ctx context.Context, p Plan) ([]T, error) {
	return run.Again(run.Plan(p), func(p run.Plan) ([]T, error) { return structs.Collect[T](Plan(p).query(ctx)) })
}

func (p Plan) query(ctx context.Context) structs.Query {
	return func(projection structs.Projection) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error], error) {
		projected := p
		if projection != nil {
			projected = p.then("select", plan.Chosen(projection))
		}
		prepared, batches, err := projected.prepare(ctx)
		if fault, ok := errors.AsType[*StepError](err); ok {
			if _, earlier := p.Schema(ctx); earlier == nil {
				err = fault.Err // the caller wrote no such step
			}
		}
		if err != nil {
			return nil, nil, err
		}
		return prepared.Schema, batches, nil
	}
}
