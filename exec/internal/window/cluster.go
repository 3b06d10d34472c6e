package window

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

const buckets = 256

// clustered orders each batch by a hash of the partition keys, its bucket, while it is in the cache. A sort that goes by
// the bucket first then finds a sheet's rows in a few short stretches, where otherwise each would be a cache miss.
//
// After the input's columns come each row's position, if the order is seen, and its bucket.
func (o *operator) clustered(in flow.Stream, hashers hashers) flow.Stream {
	schema := in.Schema()
	if !o.env.Unordered {
		schema = widened(schema, "position", arrow.PrimitiveTypes.Int64, o.output)
	}
	schema = widened(schema, "bucket", arrow.PrimitiveTypes.Uint8, o.output)
	stream := flow.Map(in, schema, func(worker int, batch arrow.RecordBatch, emit flow.Emit) error {
		return order.InChunks(batch, func(chunk arrow.RecordBatch) error { return o.cluster(&hashers[worker], schema, chunk, emit) })
	}, nil)
	if o.env.Unordered {
		return stream
	}
	return positioned{stream, o.inputs}
}

func (o *operator) cluster(h *hasher, schema *arrow.Schema, batch arrow.RecordBatch, emit flow.Emit) error {
	n := int(batch.NumRows())
	bucketOf, rows := mem.Get[uint8](n), mem.Get[uint32](n)
	defer mem.Put(bucketOf)
	defer mem.Put(rows)
	var next [buckets]uint32
	err := h.eachPiece(batch, func(lo, hi int, keys *rowkey.Keys) {
		for i, hash := range keys.Hashes[:hi-lo] {
			bucketOf[lo+i] = uint8(hash >> 56)
			next[hash>>56]++
		}
	})
	if err != nil {
		return err
	}
	var total uint32
	for bucket, count := range next {
		next[bucket], total = total, total+count
	}
	for row, bucket := range bucketOf {
		rows[next[bucket]] = uint32(row)
		next[bucket]++
	}
	out, err := column.MapColumns(schema, n, func(i int) (arrow.Array, error) {
		switch {
		case i < o.inputs:
			return column.TryTake(mem.Recycler, batch.Column(i), rows)
		case i < schema.NumFields()-1:
			return integers(mem.Recycler, n, func(dst []int64) { column.ConvertSlice(dst, rows) }), nil
		}
		return numbers(mem.Recycler, arrow.PrimitiveTypes.Uint8, n, nil, func(dst []uint8) {
			for i, row := range rows {
				dst[i] = bucketOf[row]
			}
		}), nil
	})
	if err != nil {
		return err
	}
	defer out.Release()
	return emit(out)
}

// positioned makes a column that numbers the rows within each batch count from the start of the stream.
// It is only for InOrder, with a transform that keeps each batch's rows together.
type positioned struct {
	flow.Stream
	column int
}

func (p positioned) InOrder(ctx context.Context, transform flow.Transform, emit flow.Emit) error {
	var before int64
	return p.Stream.InOrder(ctx, transform, func(batch arrow.RecordBatch) error {
		positions := column.Values[int64](batch.Column(p.column))
		for i := range positions {
			positions[i] += before
		}
		before += batch.NumRows()
		return emit(batch)
	})
}
