package join

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// A HashSpec is a join that promises no order, on any number of keys and any other condition.
// One side, the build side, is held in a table, and the other streams past it. With no keys, every pair is tried.
type HashSpec struct {
	Kind
	Keys []HashKey
	// Condition must also hold, unless it is nil. It is bound to the columns that it Reads.
	Condition *expr.Bound
	Reads     []Source
	Pair      *arrow.Schema // of those

	Build   int
	Schema  *arrow.Schema
	Sources []Source // a last column that has none says whether the left row has a match
}

// A HashKey is a column of each side.
type HashKey struct {
	Columns    [2]int
	NullsMatch bool `json:",omitempty"` // and NaNs
}

// A Source is a column of one side.
type Source struct{ Side, Column int }

// Hash joins two streams.
func Hash(env *flow.Env, spec *HashSpec, left, right flow.Stream) flow.Stream {
	h := &hashJoin{HashSpec: spec, env: env, probe: 1 - spec.Build}
	h.Stream = flow.Deferred(spec.Schema, func(ctx context.Context, run func(flow.Stream) error) error {
		return h.run(ctx, [2]flow.Stream{left, right}, run)
	})
	return h
}

type hashJoin struct {
	flow.Stream
	*HashSpec
	env   *flow.Env
	probe int

	inputs [2]keyed
	// keyOf has, for each of the inputs' key columns, the key that it is a form of.
	keyOf []int

	mu   sync.Mutex
	hint flow.Hint // of the consumer
}

func (h *hashJoin) Schema() *arrow.Schema { return h.HashSpec.Schema }

// Hint takes effect only before the run.
func (h *hashJoin) Hint(hint flow.Hint) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if hint.Codes != nil {
		h.hint.Codes = slices.Clone(hint.Codes)
	}
	if !hint.Keep.IsZero() {
		h.hint.Keep = hint.Keep
	}
}

func (h *hashJoin) run(ctx context.Context, raw [2]flow.Stream, run func(flow.Stream) error) error {
	h.mu.Lock()
	wanted := h.hint
	h.mu.Unlock()
	h.addKeys(raw)
	h.inputs[h.Build].Hint(flow.Hint{Keep: allOf(h.conditionsOn(h.Build, wanted.Keep))})

	held := h.newBuildSide()
	defer held.release()
	spilled, err := h.collect(ctx, held)
	if spilled != nil {
		defer spilled.close()
	}
	if err != nil {
		return err
	}
	keep := h.conditionsOn(h.probe, wanted.Keep)
	if spilled != nil {
		h.inputs[h.probe].Hint(flow.Hint{Keep: allOf(keep)})
		return h.runSpilled(ctx, spilled, run)
	}
	if held.Rows == 0 && !h.Unmatched[h.probe] {
		return run(flow.FromBatches(h.env, h.Schema()))
	}
	table, err := h.newHashTable(held)
	if err != nil {
		return err
	}
	if !h.env.Plain {
		h.inputs[h.probe].Hint(flow.Hint{Keep: allOf(append(keep, table.runtimeFilter()...)), Codes: h.codesOfProbe(wanted.Codes)})
	}
	return run(table.withBuildRows(flow.Map(h.inputs[h.probe], h.Schema(), func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		return order.InChunks(batch, func(part arrow.RecordBatch) error { return table.join(ctx, part, nil, true, emit) })
	}, nil)))
}

func allOf(conditions []expr.Expr) expr.Expr {
	if len(conditions) == 0 {
		return expr.Expr{}
	}
	return expr.And(conditions...)
}

// conditionsOn restates for one side the parts of a condition on the result that its rows can be dropped by.
func (h *hashJoin) conditionsOn(side int, keep expr.Expr) (conditions []expr.Expr) {
	if tree.Op(keep) == "and" {
		for _, part := range tree.Args(keep) {
			conditions = append(conditions, h.conditionsOn(side, part)...)
		}
		return conditions
	}
	ok := !keep.IsZero() && !h.Unmatched[1-side]
	below := tree.Rewrite(keep, func(part expr.Expr) (expr.Expr, bool) {
		name, isColumn := tree.Column(part)
		if !isColumn {
			return part, false
		}
		i := h.Schema().FieldIndices(name)
		if len(i) == 0 || i[0] == len(h.Sources) || h.Sources[i[0]].Side != side {
			ok = false
			return part, true
		}
		return expr.Col(h.inputs[side].Schema().Field(h.Sources[i[0]].Column).Name), true
	})
	if !ok {
		return nil
	}
	return []expr.Expr{below}
}

// codesOfProbe returns the probe side's columns that the consumer wants as codes, and that are only passed on.
func (h *hashJoin) codesOfProbe(wanted []string) (names []string) {
	for i, source := range h.Sources {
		isKey := slices.ContainsFunc(h.Keys, func(key HashKey) bool { return key.Columns[h.probe] == source.Column })
		if source.Side == h.probe && !isKey && !slices.Contains(h.Reads, source) && slices.Contains(wanted, h.Schema().Field(i).Name) {
			names = append(names, h.inputs[h.probe].Schema().Field(source.Column).Name)
		}
	}
	return names
}
