package exec

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

type filterStep struct{ Condition expr.Expr }

func (filterStep) kind() string     { return "filter" }
func (s filterStep) String() string { return s.Condition.String() }

func (s filterStep) resolve(inputs []*arrow.Schema) (step, *arrow.Schema, error) {
	bound, err := expr.BindFilter(s.Condition, inputs[0])
	if err != nil {
		return nil, nil, err
	}
	if bound == nil {
		return filterStep{expr.Lit(true)}, inputs[0], nil
	}
	return filterStep{tree.Unalias(binding.Expr(bound))}, inputs[0], nil
}

func (s filterStep) prune(_ *node, wanted columnSet) (step, []columnSet) {
	return s, []columnSet{wanted.with(s.Condition)}
}

func (filterStep) sortedBy(n *node) []flow.SortKey { return sortedBy(n.inputs[0]) }

func (s filterStep) open(env *flow.Env, n *node, inputs []flow.Stream) (flow.Stream, error) {
	bound, err := expr.BindFilter(s.Condition, n.schema)
	if err != nil {
		return nil, err
	}
	return flow.Map(inputs[0], n.schema, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		rows := int(batch.NumRows())
		keep := mem.Get[uint64](kernel.Words(rows))
		defer mem.Put(keep)
		kernel.Fill(keep, rows)
		if err := bound.Match(batch, keep); err != nil {
			return err
		}
		switch kernel.Count(keep) {
		case 0:
			return nil
		case rows:
			return emit(batch)
		}
		kept := column.FilterBatch(env.Allocator, batch, keep)
		defer kept.Release()
		return emit(kept)
	}, func(h flow.Hint) flow.Hint { return h }), nil
}
