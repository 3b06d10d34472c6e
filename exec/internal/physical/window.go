package physical

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/window"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// A Window adds the results of some calls that share their keys.
type Window struct{ window.Spec }

// A Best drops most of the rows that are not among the first few of their partitions.
type Best struct{ window.Best }

// A Number adds a column that rises with the order of the rows: the task's number, and then the row's within it.
type Number struct{}

func init() {
	register(func(n *plan.Node, s plan.Window) Window {
		names := n.Catalog.Names(n.Columns())
		spec := window.Spec{PartitionBy: names.Of(s.Partition), OrderBy: names.Keys(s.Order), Sorted: s.Sorted}
		for _, call := range s.Calls {
			spec.Calls = append(spec.Calls, call.Restated(names.Expr))
		}
		return Window{spec}
	})
	register(func(n *plan.Node, s plan.Best) Best {
		names := inputNames(n, 0)
		return Best{window.Best{PartitionBy: names.Of(s.Partition), OrderBy: names.Keys(s.Order), Count: s.Count, Ties: s.Ties}}
	})
	register(func(*plan.Node, plan.Number) Number { return Number{} })
}

func (s Window) Describe(n *Node) (string, string) {
	var calls []string
	for i, call := range s.Calls {
		calls = append(calls, callText(call)+" AS "+expr.Col(n.Schema.Field(n.Schema.NumFields()-len(s.Calls)+i).Name).String())
	}
	return "window", strings.TrimSuffix(strings.Join(calls, ", ")+"; "+keysText(s.PartitionBy, s.OrderBy), "; ")
}

func callText(call window.Call) string {
	var args []string
	for _, arg := range call.Args {
		args = append(args, arg.String())
	}
	var text string
	if call.Aggregate != nil {
		text = plan.CallText(*call.Aggregate, func(i int) string { return args[i] })
	} else {
		if call.N != 0 && !strings.HasSuffix(call.Func, "t_value") {
			args = slices.Insert(args, min(len(args), 1), fmt.Sprint(call.N))
		}
		text = call.Func + "(" + strings.Join(args, ", ")
		if call.IgnoreNulls {
			text += " IGNORE NULLS"
		}
		text += ")"
	}
	if f := call.Frame; !f.IsWhole() {
		text = strings.TrimSpace(fmt.Sprint(text, " ", f.Unit, " BETWEEN ", edgeText(f.Start), " AND ", edgeText(f.End), " ", f.Exclude))
	}
	return text
}

func edgeText(edge window.Edge) string {
	switch {
	case !edge.Bound.IsZero():
		return edge.Bound.String()
	case edge.Kind == syntax.Preceding || edge.Kind == syntax.Following:
		return fmt.Sprint(edge.Offset, " ", edge.Kind)
	}
	return edge.Kind
}

func (s Window) notes(*Node) []string {
	switch {
	case s.Sorted:
		return []string{"its input is in order already"}
	case s.Groups() || len(s.PartitionBy)+len(s.OrderBy) == 0:
		return []string{"it needs no sort"}
	}
	return nil
}

func keysText(partition []string, order []flow.SortKey) string {
	var parts, keys []string
	for _, key := range order {
		keys = append(keys, key.Column+syntax.Key{Descending: key.Descending, NullsFirst: key.NullsFirst}.Direction())
	}
	if len(partition) > 0 {
		parts = append(parts, "of each "+strings.Join(partition, ", "))
	}
	if len(keys) > 0 {
		parts = append(parts, "by "+strings.Join(keys, ", "))
	}
	return strings.Join(parts, " ")
}

func (s Window) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	if len(s.Calls) == 0 {
		return inputs[0], nil
	}
	return window.Run(env, inputs[0], s.Spec, n.Schema)
}

func (s Best) Describe(*Node) (string, string) {
	text := fmt.Sprint(s.Count, " ", keysText(s.PartitionBy, s.OrderBy))
	if s.Ties {
		text += ", with ties"
	}
	return "best", text
}

func (s Best) Open(env *flow.Env, _ *Node, inputs []flow.Stream) (flow.Stream, error) {
	return s.Sift(env, inputs[0]), nil
}

func (Number) Describe(*Node) (string, string) { return "number", "the rows" }

func (Number) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	const taskShift = 40
	return flow.Serial(n.Schema, func(ctx context.Context, emit flow.Emit) error {
		numbers, next := array.NewInt64Builder(env.Allocator), int64(env.Task)<<taskShift
		defer numbers.Release()
		return inputs[0].InOrder(ctx, nil, func(batch arrow.RecordBatch) error {
			numbers.Reserve(int(batch.NumRows()))
			for range batch.NumRows() {
				numbers.UnsafeAppend(next)
				next++
			}
			return flow.Widen(n.Schema, batch, int(batch.NumCols()), func(int) (arrow.Array, error) { return numbers.NewArray(), nil }, emit)
		})
	}), nil
}
