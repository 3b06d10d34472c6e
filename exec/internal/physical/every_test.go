package physical

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/internal/column"
)

// This file is the operator that CONTRIBUTING.md adds: it keeps every nth row.

// EveryNth is the logical step and its own clause. In package plan it would be called Every.
type EveryNth struct {
	plan.SameColumns
	N int64
}

func (s EveryNth) Bind(inputs []*plan.Relation) (*plan.Relation, error) {
	return inputs[0].Then(s), nil
}
func (s EveryNth) Prune(plan.Set) plan.Step { return s }
func (EveryNth) Needs(int) plan.Needs       { return plan.Needs{Order: plan.NeedsPositions} }
func (EveryNth) Gives() plan.Gives          { return plan.Gives{Rows: plan.DropsRows, Order: plan.InputOrder} }

type Every struct{ N int64 }

func init() { register(func(_ *plan.Node, s EveryNth) Every { return Every{s.N} }) }

func (s Every) Describe(*Node) (string, string) { return "every", fmt.Sprint(s.N) }

func (s Every) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	return flow.Serial(n.Schema, func(ctx context.Context, emit flow.Emit) error {
		var position int64
		return inputs[0].InOrder(ctx, nil, func(batch arrow.RecordBatch) error {
			var rows []uint32
			for row := range uint32(batch.NumRows()) {
				if position%s.N == 0 {
					rows = append(rows, row)
				}
				position++
			}
			kept := column.TakeBatch(env.Allocator, batch, rows)
			defer kept.Release()
			return emit(kept)
		})
	}), nil
}
