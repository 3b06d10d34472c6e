package order

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
)

// mostPreviewed is the largest k for which the rows are likely to leave pages or row groups out.
const mostPreviewed = 1 << 12

// narrowToBest finds the first k rows by their keys alone, if the input offers that, so that it reads
// the other columns only for those rows.
func narrowToBest(ctx context.Context, env *flow.Env, in flow.Stream, by []flow.SortKey, k int64) error {
	previewer, ok := in.(flow.Previewer)
	if !ok || env.Plain || k < 1 || k > mostPreviewed {
		return nil
	}
	hintByStatistics(ctx, in, by[0], k)
	names := make([]string, len(by))
	for i, key := range by {
		names[i] = key.Column
	}
	preview := previewer.Preview(ctx, names, k)
	if preview == nil {
		return nil
	}
	sortKeys, err := findKeys(preview.Schema(), by)
	if err != nil {
		return err
	}
	ordered := *env
	ordered.Unordered = false
	var parts []int64
	var last arrow.RecordBatch
	err = TopK(&ordered, Plain(preview), by, k).InOrder(ctx, nil, func(batch arrow.RecordBatch) error {
		n := min(batch.NumRows(), k-int64(len(parts)))
		parts = append(parts, column.Values[int64](batch.Column(int(batch.NumCols()) - 1))[:n]...)
		if n > 0 && int64(len(parts)) == k {
			last = column.TakeBatch(memory.DefaultAllocator, batch, []uint32{uint32(n - 1)})
		}
		return nil
	})
	if err != nil {
		return err
	}
	previewer.Narrow(parts)
	if last != nil {
		hintBound(in, last, sortKeys, true)
	}
	return nil
}

// hintByStatistics gives the input a bound before it has read a row. Without one, every row would
// win for a while where the best come last, as the latest of a log do.
func hintByStatistics(ctx context.Context, in flow.Stream, key flow.SortKey, k int64) {
	field := in.Schema().Field(in.Schema().FieldIndices(key.Column)[0])
	field.Type = column.Decoded(field.Type)
	value := in.(flow.Previewer).Surely(ctx, key, k)
	if value == nil || field.Type.ID() == arrow.FIXED_SIZE_BINARY { // whose bounds may be cut short
		return
	}
	if arr, err := column.TryConstant(memory.DefaultAllocator, field.Type, value, 1); err == nil {
		bound := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{arr}, 1)
		hintBound(in, bound, []keys.Key{{Descending: key.Descending, NullsFirst: key.NullsFirst}}, true)
	}
}
