package window

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/group"
	"github.com/dsscan/dsscan/internal/column"
)

// A rowSource yields, in order, those rows of frame i that decide its result. It is asked for the frames in order.
type rowSource func(f frames, i int) iter.Seq[int]

func everyRow(f frames, i int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, part := range f {
			for row := part.starts[i]; row < part.ends[i]; row++ {
				if !yield(row) {
					return
				}
			}
		}
	}
}

// alone runs an operator of its own on this goroutine, within a part of the memory.
func (s *sheet) alone(open func(*flow.Env) flow.Stream, visit func(arrow.RecordBatch)) {
	env := s.within(1, 8*int64(s.env.Threads))
	env.Threads, env.Counters = 1, flow.NewCounters(1)
	defer func() { s.env.Counters.Spilled(0, env.Counters.SpilledBytes.Load()) }()
	check(open(env).InOrder(s.ctx, nil, func(batch arrow.RecordBatch) error { return attempt(func() { visit(batch) }) }))
}

// produced is the stream of the batches that a function gives, each of which is released for it.
func produced(schema *arrow.Schema, produce func(give func(rows int, column func(i int) arrow.Array))) flow.Stream {
	return flow.Serial(schema, func(ctx context.Context, emit flow.Emit) error {
		return attempt(func() {
			produce(func(rows int, columnAt func(int) arrow.Array) {
				check(ctx.Err())
				batch := must(column.MapColumns(schema, rows, func(i int) (values arrow.Array, err error) {
					err = attempt(func() { values = columnAt(i) })
					return values, err
				}))
				defer batch.Release()
				check(emit(batch))
			})
		})
	})
}

func schemaOf(types ...arrow.DataType) *arrow.Schema {
	fields := make([]arrow.Field, len(types))
	for i, t := range types {
		fields[i] = arrow.Field{Name: fmt.Sprint(i), Type: t, Nullable: true}
	}
	return arrow.NewSchema(fields, nil)
}

// regrouped returns the reducer that hands the rows of each frame to a grouping. It is for the aggregates
// whose results are as large as their frames, and for frames that are whole partitions.
func (a *aggregation) regrouped(rowsOf rowSource) reducer {
	number := arrow.PrimitiveTypes.Uint32
	spec := group.Spec{Input: schemaOf(append(slices.Clone(a.types), number)...), Output: schemaOf(number, a.result),
		Keys: []int{len(a.args)}, Calls: []aggregate.Call{a.Call}}
	ofNothing, width := a.ofNothing(spec), int64(8)
	for _, arg := range a.args {
		width += arg.widestRow()
	}
	batchRows := int(min(max(a.pageBytes/width, 1), int64(a.stepRows)))
	return func(f frames) arrow.Array {
		done := 0
		rows := produced(spec.Input, func(give func(int, func(int) arrow.Array)) {
			var rows []int
			var frameOf []uint32
			flush := func() {
				give(len(rows), func(i int) arrow.Array {
					if i < len(a.args) {
						return a.args[i].take(rows)
					}
					return numbers(a.env.Allocator, number, len(rows), nil, func(dst []uint32) { copy(dst, frameOf) })
				})
				rows, frameOf = rows[:0], frameOf[:0]
			}
			for total := int64(0); done < f.len() && total < a.pageBytes; done++ {
				for row := range rowsOf(f, done) {
					rows, frameOf, total = append(rows, row), append(frameOf, uint32(done)), total+width
					if len(rows) == batchRows {
						flush()
					}
				}
			}
			flush()
		})
		ofNothing.Retain()
		results, places := []arrow.Array{ofNothing}, make([]uint64, f.len())
		defer func() { column.ReleaseAll(results) }()
		a.alone(func(env *flow.Env) flow.Stream { return group.Run(env, rows, spec) }, func(batch arrow.RecordBatch) {
			for i, frame := range column.Values[uint32](batch.Column(0)) {
				places[frame] = uint64(len(results)<<column.ChunkShift + i)
			}
			batch.Column(1).Retain()
			results = append(results, batch.Column(1))
		})
		return must(gatherer(a.result, results...)(a.env.Allocator, places[:done]))
	}
}

// ofNothing returns the result for a frame with no rows, which has no group.
func (a *aggregation) ofNothing(spec group.Spec) (result arrow.Array) {
	spec.Keys, spec.Output = nil, schemaOf(a.result)
	a.alone(func(env *flow.Env) flow.Stream { return group.Run(env, flow.FromBatches(env, spec.Input), spec) }, func(batch arrow.RecordBatch) {
		result = batch.Column(0)
		result.Retain()
		a.cleanup = append(a.cleanup, result.Release)
	})
	return result
}
