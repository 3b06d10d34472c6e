package join

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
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
	return flow.Hinted(spec.Schema, func(ctx context.Context, wanted flow.Hint, run func(flow.Stream) error) error {
		return h.run(ctx, [2]flow.Stream{left, right}, wanted, run)
	})
}

type hashJoin struct {
	*HashSpec
	env   *flow.Env
	probe int

	inputs [2]keyed
}

func (h *hashJoin) run(ctx context.Context, raw [2]flow.Stream, wanted flow.Hint, run func(flow.Stream) error) error {
	h.addKeys(raw)
	h.inputs[h.Build].Hint(flow.Hint{Keep: h.conditionsOn(h.Build, wanted.Keep)})

	held := h.newBuildSide()
	defer held.release()
	spilled, err := h.collect(ctx, held)
	if spilled != nil {
		defer spilled.close()
	}
	if err != nil {
		return err
	}
	if spilled != nil {
		h.inputs[h.probe].Hint(flow.Hint{Keep: h.conditionsOn(h.probe, wanted.Keep)})
		return h.runSpilled(ctx, spilled, run)
	}
	if held.Rows == 0 && !h.Unmatched[h.probe] {
		return run(flow.FromBatches(h.env, h.Schema))
	}
	table, err := h.newHashTable(ctx, held)
	if err != nil {
		return err
	}
	return table.runProbe(ctx, wanted, run)
}

// runProbe runs the other side past the table.
func (t *hashTable) runProbe(ctx context.Context, wanted flow.Hint, run func(flow.Stream) error) error {
	in := t.inputs[t.probe]
	var pass func(flow.Hint) flow.Hint
	if !t.env.Plain {
		own := bothOf(t.runtimeFilter(ctx), t.onlyRowFilter())
		t.codeWanted(ctx, wanted.Codes)
		defer column.ReleaseAll(t.coded)
		in.Hint(flow.Hint{Keep: bothOf(own, t.conditionsOn(t.probe, wanted.Keep)), Codes: t.codesOfProbe(wanted.Codes), BatchRows: wanted.BatchRows})
		pass = func(later flow.Hint) flow.Hint { // such as the threshold of a top-k
			if keep := t.conditionsOn(t.probe, later.Keep); !keep.IsZero() {
				return flow.Hint{Keep: bothOf(own, keep)}
			}
			return flow.Hint{}
		}
	}
	return run(t.withBuildRows(flow.Map(in, t.Schema, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		return order.InChunks(batch, func(part arrow.RecordBatch) error { return t.join(ctx, part, nil, true, emit) })
	}, pass)))
}
