package group

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

var errTooLarge = errors.New("the partition does not fit")

const (
	// A partition of this few groups is not split, however large they are.
	fewestGroups = 16
	// Splitting is tried this many times. Only keys with one hash need more.
	deepestLevel = 24
	// Reading a partition more often than this for its quantiles and lists costs more than splitting it.
	mostWaves = 4
	// With less, a sort would spill each batch by itself.
	leastSortBytes = 256 << 10
)

// merge emits the results of a partition. If it is too large, that level's hash splits it.
func (w *worker) merge(ctx context.Context, p partition, level int, emit flow.Emit) error {
	maySplit := level < deepestLevel
	w.prepare(0)
	// Partitions are alike, so the last one tells how many groups to expect.
	w.table.Reset(min(p.records(), w.sizes.table/256, max(w.table.Len(), groupsPerPartition)))
	w.states.Reset()
	err := w.replay(ctx, p, func(groups []uint32, records *aggregate.Records) error {
		w.states.Grow(w.table.Len())
		w.states.Merge(groups, records)
		fixed, tails := w.states.Bytes()
		if w.table.Len() > rowkey.MostGroups || maySplit && w.table.Len() > fewestGroups && w.table.Bytes()+fixed+tails > w.sizes.table {
			return errTooLarge
		}
		return nil
	})
	if errors.Is(err, errTooLarge) || err == nil && maySplit && w.states.QuantileWaves(w.sizes.table) > mostWaves {
		return w.split(ctx, p, level, emit)
	}
	if err != nil {
		return err
	}
	w.states.Sort = func(in flow.Stream, emit flow.Emit) error { return w.sort(ctx, in, emit) }
	w.states.Parallel = nil
	if !w.env.Plain && !slices.ContainsFunc(p, func(b *bucket) bool { return len(b.spilled) > 0 }) {
		w.states.Parallel = func(n int, do func(int)) error {
			return flow.Parallel(ctx, w.env.Threads, n, func(_ context.Context, _, i int) error {
				do(i)
				return nil
			})
		}
	}
	err = w.states.FinishQuantiles(w.sizes.table, func(visit func([]uint32, *aggregate.Records)) error {
		return w.replay(ctx, p, func(groups []uint32, records *aggregate.Records) error {
			visit(groups, records)
			return nil
		})
	})
	for lo, rows := 1, min(w.env.BatchRows, cachedRows); lo <= w.table.Len() && err == nil; lo += rows {
		err = w.emit(lo, min(lo+rows, w.table.Len()+1), emit)
	}
	return err
}

// sort is an aggregate.Sorter, on this goroutine and within this worker's memory.
func (w *worker) sort(ctx context.Context, in flow.Stream, emit flow.Emit) error {
	env := flow.NewEnv(1, max(2*int64(w.sizes.table), leastSortBytes))
	env.Allocator, env.TempDir, env.ReadAhead = mem.Recycler, w.env.TempDir, 1
	defer func() { w.env.Counters.Spilled(env.Counters.IntermediateRows.Load(), env.Counters.SpilledBytes.Load()) }()
	return order.Sort(env, in, []flow.SortKey{{Column: in.Schema().Field(0).Name}}).InOrder(ctx, nil, emit)
}

// replay numbers a partition's records, a piece at a time.
func (w *worker) replay(ctx context.Context, p partition, visit func(groups []uint32, records *aggregate.Records) error) error {
	return w.eachRecords(ctx, p, func() error {
		w.table.Number(w.groups, &w.records.Keys)
		return visit(w.groups[:len(w.records.Spans)], &w.records)
	})
}

// eachRecords shows a partition in w.records, a piece at a time.
func (w *worker) eachRecords(ctx context.Context, p partition, visit func() error) error {
	return w.store.each(ctx, p, func(words []uint64) error { return w.states.Parse(&w.records, words, w.mostRecords, visit) })
}

func (w *worker) split(ctx context.Context, p partition, level int, emit flow.Emit) error {
	out := newScatter(w.grouping, min(w.sizes.partitions, 32), level)
	defer out.free()
	if err := w.eachRecords(ctx, p, func() error { return w.records.CopyTo(out) }); err != nil {
		return err
	}
	for _, part := range partitionsOf(out) {
		if err := w.merge(ctx, part, level+1, emit); err != nil {
			return err
		}
	}
	return nil
}

// emit gives the results of the groups [lo, hi).
func (w *worker) emit(lo, hi int, emit flow.Emit) error {
	w.keys.Words, w.keys.Spans = w.table.Spans(w.keys.Spans, lo, hi)
	columns, err := w.decoder.Decode(nil, w.env.Allocator, w.keys.Words, w.keys.Spans)
	if err == nil {
		if columns, err = w.states.Results(columns, w.env.Allocator, lo, hi); err != nil {
			err = fmt.Errorf("%s: %w", w.spec.Output.Field(len(columns)).Name, err)
		}
	}
	defer column.ReleaseAll(columns)
	if err != nil {
		return err
	}
	batch := array.NewRecordBatch(w.spec.Output, columns, int64(hi-lo))
	defer batch.Release()
	return emit(batch)
}
