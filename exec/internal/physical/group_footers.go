package physical

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/group"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/scan"
)

// fromFooters answers from statistics if they decide every row group, and else runs grouped.
func (s Group) fromFooters(env *flow.Env, n *Node, rows *ScanStream, grouped flow.Stream) flow.Stream {
	return flow.Deferred(n.Schema, func(ctx context.Context, run func(flow.Stream) error) error {
		rows.Hint(s.spec(n).Hint(env)) // the scanner that reads the footers may go on to the rows
		values, err := s.readFooters(ctx, rows)
		if err != nil {
			return err
		}
		if values == nil {
			return run(grouped)
		}
		// Each row group's bound is a row, and the grouping finds the best of them.
		out, err := column.MapColumns(n.Schema, 1, func(i int) (arrow.Array, error) {
			return s.best(ctx, env, n.Schema.Field(i), s.Calls[i], values[i])
		})
		if err != nil {
			return err
		}
		defer out.Release()
		return run(flow.Serial(n.Schema, func(_ context.Context, emit flow.Emit) error { return emit(out) }))
	})
}

// readFooters returns for each call its count, or its candidates; or nil if the footers cannot tell.
func (s Group) readFooters(ctx context.Context, rows *ScanStream) ([][]any, error) {
	values := make([][]any, len(s.Calls))
	if !slices.ContainsFunc(s.Calls, func(call aggregate.Call) bool { return len(call.Args) > 0 }) {
		count, err := rows.count(ctx)
		for i := range values {
			values[i] = []any{count}
		}
		return values, err
	}
	kept, err := rows.kept(ctx)
	if err != nil {
		return nil, err
	}
	for i, call := range s.Calls {
		var count int64
		for _, task := range kept.Tasks {
			facts := expr.Facts{NoNulls: true}
			if len(call.Args) > 0 {
				name, _ := tree.Column(tree.Unalias(rows.step.Columns[call.Args[0]]))
				facts = kept.Facts(task, expr.Path{name})
			}
			bound, known := boundOf(call.Func, task, facts)
			if !known {
				return nil, nil
			}
			if !facts.AllNull {
				count, values[i] = count+task.Rows, append(values[i], bound)
			}
		}
		if call.Func == "count" {
			values[i] = []any{count}
		}
	}
	return values, nil
}

func boundOf(function string, task scan.Task, facts expr.Facts) (bound any, known bool) {
	switch {
	case !task.AllMatch || task.Rows < 0:
		return nil, false
	case facts.AllNull || task.Rows == 0:
		return nil, true
	case function == "count":
		return nil, facts.NoNulls
	case function == "min":
		bound = facts.Min
	default:
		bound = facts.Max
	}
	// A writer may give a zero either sign.
	return bound, facts.Exact && bound != nil && bound != any(0.0)
}

func (Group) best(ctx context.Context, env *flow.Env, field arrow.Field, call aggregate.Call, values []any) (best arrow.Array, err error) {
	if call.Func == "count" {
		return column.FromValues(env.Allocator, field.Type, values), nil
	}
	schema := arrow.NewSchema([]arrow.Field{field}, nil)
	bounds, _ := column.MapColumns(schema, len(values), func(int) (arrow.Array, error) {
		return column.FromValues(env.Allocator, field.Type, values), nil
	})
	defer bounds.Release()
	call.Args = []int{0}
	spec := group.Spec{Input: schema, Output: schema, Calls: []aggregate.Call{call}}
	alone := flow.NewEnv(1, env.Budget.Limit())
	alone.Allocator, alone.TempDir = env.Allocator, env.TempDir
	err = group.Run(alone, flow.FromBatches(alone, schema, bounds), spec).InOrder(ctx, nil, func(batch arrow.RecordBatch) error {
		best = batch.Column(0)
		best.Retain()
		return nil
	})
	if err != nil && best != nil {
		best.Release()
	}
	return best, err
}
