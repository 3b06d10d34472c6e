package window

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/group"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

// byHash computes aggregates of whole partitions. It groups the rows while it sets them aside, and then gives each
// the results of its group. Only if those do not fit in memory does it sort after all.
func (o *operator) byHash(in flow.Stream) flow.Stream {
	return flow.Deferred(o.output, func(ctx context.Context, run func(flow.Stream) error) error {
		rows, hashers := newHeld(o.within(1, 4), in.Schema()), newHashers(o.env.Threads, in.Schema(), o.spec.PartitionBy)
		defer rows.Close()
		defer hashers.close()
		var table rowkey.Table
		defer table.Free()
		spec, terms := o.grouping()
		grouped := group.Run(o.within(1, 4), o.arguments(tee{in, rows}, spec.Input, terms), spec)
		results, err := o.index(ctx, grouped, &table)
		if errors.Is(err, errNoRoom) || errors.Is(err, column.ErrTooLarge) {
			table.Free()
			sorter := *o
			sorter.env = o.within(1, 2)
			sorter.env.Unordered = o.env.Unordered
			return run(sorter.bySheets(rows.stream(o.within(1, 1))))
		} else if err != nil || results == nil {
			return err
		}
		defer results.Release()
		return run(flow.Map(rows.stream(o.env), o.output, func(worker int, batch arrow.RecordBatch, emit flow.Emit) error {
			groups := mem.Get[uint32](int(batch.NumRows()))
			defer mem.Put(groups)
			if err := hashers[worker].eachPiece(batch, func(lo, hi int, keys *rowkey.Keys) { table.Find(groups[lo:hi], keys) }); err != nil {
				return err
			}
			return o.emitWithResults(batch, results, groups, emit)
		}, nil))
	})
}

// A tee keeps each batch of a stream as it passes. It is only for Each.
type tee struct {
	flow.Stream
	kept *held
}

func (t tee) Each(ctx context.Context, sink flow.Sink) error {
	return t.Stream.Each(ctx, func(worker int, at flow.Position, batch arrow.RecordBatch) error {
		if err := t.kept.keep(at, batch); err != nil {
			return err
		}
		return sink(worker, at, batch)
	})
}

// grouping returns the grouping of the partitions, and the term of each column of its input.
func (o *operator) grouping() (spec group.Spec, terms []term) {
	var inputs, outputs []arrow.DataType
	for i, field := range project(o.plain, o.spec.PartitionBy).Fields() {
		terms, spec.Keys, outputs = append(terms, term{field: field}), append(spec.Keys, i), append(outputs, field.Type)
	}
	for i, call := range o.spec.Calls {
		first, placed := len(terms), *call.Aggregate
		placed.Args, placed.OrderBy = slices.Clone(placed.Args), slices.Clone(placed.OrderBy)
		for j := range placed.Args {
			placed.Args[j] += first
		}
		for j := range placed.OrderBy {
			placed.OrderBy[j].Column += first
		}
		if placed.Filter != nil {
			placed.Filter = new(*placed.Filter + first)
		}
		for _, arg := range call.Args {
			terms = append(terms, o.terms[arg])
		}
		spec.Calls, outputs = append(spec.Calls, placed), append(outputs, o.plain.Field(o.inputs+i).Type)
	}
	for _, t := range terms {
		inputs = append(inputs, t.field.Type)
	}
	spec.Input, spec.Output = schemaOf(inputs...), schemaOf(outputs...)
	return spec, terms
}

// arguments computes the terms for each batch. A column keeps its dictionary, which a grouping makes use of.
func (o *operator) arguments(in flow.Stream, schema *arrow.Schema, terms []term) flow.Stream {
	return flow.Map(in, schema, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		args, err := column.MapColumns(schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
			if terms[i].bound != nil {
				return terms[i].eval(mem.Recycler, batch)
			}
			values := batch.Column(batch.Schema().FieldIndices(terms[i].field.Name)[0])
			values.Retain()
			return values, nil
		})
		if err != nil {
			return err
		}
		defer args.Release()
		return emit(args)
	}, nil)
}

// index numbers the groups in a table, and returns their results in that order, or nil if there are none.
func (o *operator) index(ctx context.Context, grouped flow.Stream, table *rowkey.Table) (arrow.RecordBatch, error) {
	var names []string
	for _, field := range grouped.Schema().Fields()[:len(o.spec.PartitionBy)] {
		names = append(names, field.Name)
	}
	hashers, schema := newHashers(1, grouped.Schema(), names), arrow.NewSchema(o.plain.Fields()[o.inputs:], nil)
	defer hashers.close()
	var results []arrow.RecordBatch
	defer func() { column.ReleaseAll(results) }()
	var groups []uint32
	var bytes int64
	err := grouped.InOrder(ctx, nil, func(batch arrow.RecordBatch) error {
		results = append(results, array.NewRecordBatch(schema, batch.Columns()[len(names):], batch.NumRows()))
		bytes += 2 * column.Bytes(results[len(results)-1]) // they are copied once
		if len(results) > 1 && bytes+int64(table.Bytes()) > o.env.Budget.Limit()/4 || table.Len()+int(batch.NumRows()) > rowkey.MostGroups {
			return errNoRoom
		}
		return hashers[0].eachPiece(batch, func(lo, hi int, keys *rowkey.Keys) {
			groups = rowkey.Sized(groups, hi-lo)
			table.Number(groups, keys)
		})
	})
	if err != nil || results == nil {
		return nil, err
	}
	return column.ConcatBatches(o.env.Allocator, results)
}

// emitWithResults adds to each row of a batch the results of its group.
func (o *operator) emitWithResults(batch, results arrow.RecordBatch, groups []uint32, emit flow.Emit) error {
	for i := range groups {
		groups[i]-- // they count from 1
	}
	for start, cut := 0, column.Cutter(results, groups, o.pageBytes); start < len(groups); {
		end := cut(start, len(groups))
		rows := batch.NewSlice(int64(start), int64(end))
		err := flow.Widen(o.output, rows, o.inputs, func(i int) (arrow.Array, error) {
			return column.TryTake(o.env.Allocator, results.Column(i), groups[start:end])
		}, emit)
		rows.Release()
		if err != nil {
			return err
		}
		start = end
	}
	return nil
}
