package join

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// A partition is the rows of both sides that have one value in each key of Spec.PartitionedBy.
type partition [2]flow.Partition

// MayGoByPartition reports whether the join goes partition by partition, given partitions that are even enough.
func (s *Spec) MayGoByPartition() bool {
	small, large := min(s.Rows[Left], s.Rows[Right]), max(s.Rows[Left], s.Rows[Right])
	prunes := small >= 0 && small <= fewRows && small < large/4 // its keys can skip more than whole partitions
	return len(s.PartitionedBy) > 0 && !prunes
}

// joinPartitioned returns the join of one partition after another, each on one worker and in its share
// of the memory. It returns nil where the join of the whole sides is better.
func joinPartitioned(ctx context.Context, env *flow.Env, spec *Spec, inputs [2]flow.Stream) (flow.Stream, error) {
	if env.Plain || !spec.MayGoByPartition() {
		return nil, nil
	}
	partitions, _, err := pairPartitions(ctx, spec, inputs)
	if partitions == nil || !keepsBusy(partitions, env.Threads) {
		return nil, err
	}
	if err := warnPartitioned(ctx, env, spec, partitions); err != nil {
		return nil, err
	}
	return flow.Tasks(env, spec.Schema, len(partitions), func(ctx context.Context, _, i int, emit flow.Emit) error {
		return partitions[i].withJoiner(env, spec, func(j *joiner, inputs [2]flow.Stream) error {
			return j.run(ctx, inputs, func(s flow.Stream) error { return s.InOrder(ctx, nil, emit) })
		})
	}), nil
}

// withJoiner passes the partition's joiner, which has one worker's share of env and gives no notice.
func (p partition) withJoiner(env *flow.Env, spec *Spec, use func(*joiner, [2]flow.Stream) error) error {
	own, ownSpec := *env, *spec
	own.Threads, own.Budget, own.Counters = 1, mem.NewBudget(env.Budget.Limit()/int64(env.Threads)), flow.NewCounters(1)
	ownSpec.Rows = [2]int64{p[Left].Rows, p[Right].Rows}
	j := &joiner{Spec: &ownSpec, env: &own, checkSize: func(float64, func() (tally, error)) error { return nil }}
	err := use(j, [2]flow.Stream{p[Left].Stream, p[Right].Stream})
	env.Counters.Spilled(own.Counters.IntermediateRows.Load(), own.Counters.SpilledBytes.Load())
	return err
}

// pairPartitions returns the partitions that can give rows, in the order of their keys, or nil if
// a side cannot be split. It also returns the most rows that each side has in the others.
func pairPartitions(ctx context.Context, spec *Spec, inputs [2]flow.Stream) (_ []partition, skipped [2]int64, _ error) {
	byKey := map[string]partition{}
	for side, in := range inputs {
		fields, names := make([]arrow.Field, len(spec.PartitionedBy)), make([]string, len(spec.PartitionedBy))
		for i, k := range spec.PartitionedBy {
			fields[i] = in.Schema().Field(spec.Keys[k][side])
			names[i] = fields[i].Name
		}
		parts, err := flow.Partitions(ctx, in, names)
		if parts == nil {
			return nil, skipped, err
		}
		for _, part := range parts {
			key := sortable(fields, part.Keys)
			p := byKey[key]
			p[side] = part
			byKey[key] = p
		}
	}
	partitions := []partition{}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		p, wanted := byKey[key], true
		for side, in := range inputs {
			if p[side].Stream == nil {
				p[side].Stream, wanted = flow.Concat(in.Schema(), nil), spec.Unmatched[1-side]
			}
		}
		if wanted {
			partitions = append(partitions, p)
			continue
		}
		for side, part := range p {
			skipped[side] += max(part.Rows, 0)
		}
	}
	return partitions, skipped, nil
}

// sortable returns bytes whose order is that of the values.
func sortable(fields []arrow.Field, values []any) string {
	var key []byte
	for i, field := range fields {
		arr := column.Constant(mem.Recycler, column.Decoded(field.Type), values[i], 1)
		key = keys.NewFromColumns([][]arrow.ArrayData{{arr.Data()}}, []keys.Key{{}}).Append(key, 0)
		arr.Release()
	}
	return string(key)
}

// keepsBusy reports whether no partition is more than half of a worker's fair share.
func keepsBusy(partitions []partition, threads int) bool {
	var total, largest int64
	for _, p := range partitions {
		rows := max(p[Left].Rows+p[Right].Rows, 1)
		total, largest = total+rows, max(largest, rows)
	}
	return 2*largest*int64(threads) <= total
}
