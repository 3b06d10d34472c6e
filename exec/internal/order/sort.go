package order

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// CanSort reports whether a column of type t can be a key.
func CanSort(t arrow.DataType) bool { return keys.Supports(column.Decoded(t)) }

// Sort orders a stream, stably.
func Sort(env *flow.Env, in flow.Stream, by []flow.SortKey) flow.Stream {
	return TopK(env, in, by, math.MaxInt64)
}

// TopK is a stream whose first k rows are those of Sort. It may have more.
// As it learns which rows cannot be among them, it tells its input.
func TopK(env *flow.Env, in flow.Stream, by []flow.SortKey, k int64) flow.Stream {
	schema := in.Schema()
	return flow.Deferred(schema, func(ctx context.Context, run func(flow.Stream) error) error {
		sortKeys, err := findKeys(schema, by)
		if err != nil {
			return err
		}
		if err := narrowToBest(ctx, env, in, by, k); err != nil {
			return err
		}
		store, in := NewStore(env), Plain(in)
		defer store.Close()
		side := store.NewSide(in.Schema(), sortKeys, false)
		if k < math.MaxInt32 && !env.Plain {
			err = collectBest(ctx, side, in, k)
		} else {
			err = side.Collect(ctx, in)
		}
		if err != nil {
			return err
		}
		return side.Sorted(ctx, schema, k, run)
	})
}

// Sorted passes to run a stream of the side's first columns, in a schema's types, whose first k rows are in order.
func (s *Side) Sorted(ctx context.Context, schema *arrow.Schema, k int64, run func(flow.Stream) error) error {
	env := s.store.Env
	if s.store.Spilled() {
		if err := s.store.Finish(ctx); err != nil {
			return err
		}
		s.store.arena.release() // the ranges need only a part of it
		loads, err := s.store.loads(ctx, s.Runs)
		if err != nil {
			return err
		}
		return run(s.sortedLoads(schema, loads))
	}
	if s.Table.Rows == 0 {
		return run(flow.FromBatches(env, schema))
	}
	result, err := s.sort(ctx, &s.Table, env.Threads, schema)
	if err != nil {
		return err
	}
	defer result.Release()
	morsels := result.morsels(k)
	return run(flow.Tasks(env, schema, len(morsels), func(_ context.Context, _, task int, emit flow.Emit) error {
		return result.emit(emit, morsels[task])
	}))
}

func findKeys(schema *arrow.Schema, by []flow.SortKey) ([]keys.Key, error) {
	found := make([]keys.Key, len(by))
	for i, key := range by {
		columns := schema.FieldIndices(key.Column)
		if len(columns) == 0 {
			return nil, fmt.Errorf("there is no column %q to sort by", key.Column)
		}
		if t := schema.Field(columns[0]).Type; !CanSort(t) {
			return nil, fmt.Errorf("cannot sort by %q, which is a %s", key.Column, cell.TypeName(t))
		}
		found[i] = keys.Key{Column: columns[0], Descending: key.Descending, NullsFirst: key.NullsFirst}
	}
	return found, nil
}

func (s *Side) sortedLoads(schema *arrow.Schema, loads []Load) flow.Stream {
	return flow.Tasks(s.store.Env, schema, len(loads), func(ctx context.Context, _, task int, emit flow.Emit) error {
		t, err := s.Read(loads[task])
		if err != nil || t.Rows == 0 {
			return err
		}
		defer t.Release()
		result, err := s.sort(ctx, t, 1, schema)
		if err != nil {
			return err
		}
		defer result.Release()
		return result.emit(emit, result.morsels(t.Rows)...)
	})
}

// A sortedTable makes batches of a table's rows, in order.
type sortedTable struct {
	*keys.Sorted
	picker     *Picker
	schema     *arrow.Schema
	alloc      memory.Allocator
	batchBytes int64
	batchRows  int
}

func (s *Side) sort(ctx context.Context, t *Table, threads int, schema *arrow.Schema) (sortedTable, error) {
	sorted, err := keys.New(t.Chunks, s.Keys).Sort(Workers(ctx, threads))
	picker, env := s.pickAll(t), s.store.Env
	return sortedTable{sorted, picker, schema, env.Allocator, s.store.BatchBytes, min(picker.rowsIn(s.store.BatchBytes), env.BatchRows)}, err
}

// A morsel is some consecutive words of a range: the share of one task.
type morsel struct {
	from  *keys.Range
	words []uint64
}

// morsels cuts up the first rows.
func (t sortedTable) morsels(rows int64) (morsels []morsel) {
	for i := range t.Ranges {
		r := &t.Ranges[i]
		words := r.Words[0][:min(rows, int64(len(r.Words[0])))]
		for words := range slices.Chunk(words, t.batchRows*max(1024/t.batchRows, 2)) {
			morsels = append(morsels, morsel{r, words})
		}
		rows -= int64(len(words))
	}
	return morsels
}

func (t sortedTable) emit(emit flow.Emit, morsels ...morsel) error {
	buf := mem.Get[uint64](t.batchRows)
	defer mem.Put(buf)
	for _, p := range morsels {
		for words := range slices.Chunk(p.words, t.batchRows) {
			rows := Rows{t.Places(buf, words), p.from, words}
			build := func(start, end int) (arrow.RecordBatch, error) {
				return t.picker.Batch(t.alloc, t.schema, rows.Slice(start, end))
			}
			for start := 0; start < len(words); {
				end := start + t.picker.Fit(rows.Places[start:], t.batchBytes)
				if err := column.EmitFitting(start, end, build, emit); err != nil {
					return err
				}
				start = end
			}
		}
	}
	return nil
}
