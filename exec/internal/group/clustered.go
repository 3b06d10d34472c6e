package group

import (
	"context"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
)

// EndsEarly reports whether RunClustered can give the groups as they end.
func (s Spec) EndsEarly() bool {
	return !slices.ContainsFunc(s.Calls, func(c aggregate.Call) bool { return c.Distinct || c.UsesOrder() || c.KeepsValues() })
}

// RunClustered is Run for an input whose batches are stretches of one sequence that is sorted by
// some of the keys. Only a batch's first and last run of those can go on in another batch, so the
// rows in between are grouped and given at once, and nothing is stored for them.
func RunClustered(env *flow.Env, in flow.Stream, spec Spec, by []int) flow.Stream {
	if !spec.EndsEarly() {
		return Run(env, in, spec)
	}
	return flow.Deferred(spec.Output, func(ctx context.Context, run func(flow.Stream) error) error {
		edges, inner := newBare(env, spec, env.Budget.Limit()), newBare(env, spec, env.Budget.Limit())
		defer edges.close()
		defer inner.close()
		inner.neverFull = true
		in.Hint(spec.Hint(env))
		whole := flow.Map(in, spec.Output, func(worker int, batch arrow.RecordBatch, emit flow.Emit) error {
			w := inner.worker(worker)
			lo, hi, err := w.innerRuns(batch, by)
			add := func(to *grouping, lo, hi int) {
				if err == nil && lo < hi {
					rows := batch.NewSlice(int64(lo), int64(hi))
					defer rows.Release()
					err = to.add(worker, flow.Position{}, rows)
				}
			}
			add(edges, 0, lo)
			add(edges, hi, int(batch.NumRows()))
			add(inner, lo, hi)
			if err != nil || lo == hi {
				return err
			}
			defer w.reset(w.table.Len())
			return w.emit(1, w.table.Len()+1, emit)
		}, nil)
		rest := flow.Deferred(spec.Output, func(ctx context.Context, run func(flow.Stream) error) error {
			result, err := edges.result(ctx)
			if err != nil {
				return err
			}
			return run(result)
		})
		return run(flow.Concat(spec.Output, []flow.Stream{whole, rest}))
	})
}

// innerRuns returns the rows [lo, hi) that differ in the columns from both the first and the last.
func (w *worker) innerRuns(batch arrow.RecordBatch, by []int) (lo, hi int, err error) {
	columns, pair, types := make([]rowkey.Column, len(by)), make([]rowkey.Column, len(by)), make([]arrow.DataType, len(by))
	for i, c := range by {
		if columns[i], err = w.viewers[c].View(batch.Column(c)); err != nil {
			return 0, 0, err
		}
		types[i] = w.types[c]
	}
	encoder := rowkey.Encoder{Format: rowkey.NewFormat(types)}
	same := func(a, b int) bool {
		for i, c := range columns {
			pair[i] = c
			pair[i].Index = []int32{c.Index[a], c.Index[b]}
		}
		keys, failed := encoder.Encode(pair, 2)
		if failed != nil {
			err = failed
		}
		return failed != nil || slices.Equal(keys.Key(0), keys.Key(1))
	}
	n := int(batch.NumRows())
	lo = sort.Search(n, func(row int) bool { return !same(0, row) })
	hi = sort.Search(n, func(row int) bool { return same(row, n-1) })
	if hi < lo || hi-lo > rowkey.MostGroups {
		return 0, 0, err
	}
	return lo, hi, err
}
