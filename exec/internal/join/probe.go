package join

import (
	"context"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
)

// tryProbe finishes the join as a hash join of the side that is in memory, unless the keys must be merged.
func (j *joiner) tryProbe(ctx context.Context, build int, inputs [2]keyed, run func(flow.Stream) error) (done bool, err error) {
	side, spec := j.sides[build], j.asHash(build)
	taken := side.Rows * keys.LookupBytesPerRow
	if spec == nil || !j.env.Unordered || side.Rows == 0 || !j.isSmall(build) || !j.env.Budget.TryTake(taken) {
		return false, nil
	}
	defer j.env.Budget.Give(taken)
	h, lent := &hashJoin{HashSpec: spec, env: j.env, probe: 1 - build, inputs: inputs}, &buildSide{Table: side.Table}
	defer func() { column.ReleaseAll(lent.keys) }()
	table, err := h.newHashTable(ctx, lent)
	if err != nil {
		return false, err
	}
	if j.Pairs { // only a merge can count duplicates before it gives rows
		if repeats, err := table.lookup.RepeatsOver(blowUp, order.Workers(ctx, j.env.Threads)); repeats || err != nil {
			return false, err
		}
	}
	return true, table.runProbe(ctx, j.wanted, run)
}

// asHash returns nil for an as-of join, or if a column must take its values from both sides.
func (s *Spec) asHash(build int) *HashSpec {
	if s.AsOf != nil {
		return nil
	}
	spec := &HashSpec{Kind: s.Kind, Build: build, Schema: s.Schema}
	for _, key := range s.Keys {
		spec.Keys = append(spec.Keys, HashKey{Columns: key})
	}
	for _, columns := range s.Sources {
		side := Left
		if columns[Left] == None {
			side = Right
		} else if columns[Right] != None {
			return nil
		}
		spec.Sources = append(spec.Sources, Source{side, columns[side]})
	}
	return spec
}
