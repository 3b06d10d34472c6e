package aggregate

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/mem"
)

// A Sorter emits a stream's rows in the order of its first column, and spills if it must.
type Sorter func(in flow.Stream, emit flow.Emit) error

// sortedBatchBytes is the size of the batches that a Sorter gets.
const sortedBatchBytes = 64 << 10

func (a *collector) finishGiant(s slots, group int, tails tailReplay, sort Sorter) error {
	if sort == nil {
		w := wave{lo: group, hi: group + 1}
		a.open(s, w)
		if err := tails(func(tail []uint64) { a.take(w, group, tail) }); err != nil {
			return err
		}
		return a.close(s, w)
	}
	var failure error
	err := a.conclude(state[collectorState](s, uint32(group)), group, func(yield func([]byte) bool) {
		more := true
		failure = sort(streamOf(tails), func(batch arrow.RecordBatch) error {
			values := batch.Column(1).(*array.Binary)
			for i := 0; i < values.Len() && more; i++ {
				if values.IsNull(i) {
					more = yield(nil)
				} else {
					more = yield(present(values.Value(i)))
				}
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	return failure
}

// streamOf returns the keys and values of a collector's tails.
func streamOf(tails tailReplay) flow.Stream {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "key", Type: arrow.BinaryTypes.Binary},
		{Name: "value", Type: arrow.BinaryTypes.Binary, Nullable: true},
	}, nil)
	return flow.Serial(schema, func(_ context.Context, emit flow.Emit) (failure error) {
		rows := array.NewRecordBuilder(mem.Recycler, schema)
		defer rows.Release()
		keys, values := rows.Field(0).(*array.BinaryBuilder), rows.Field(1).(*array.BinaryBuilder)
		send := func() error {
			batch := rows.NewRecordBatch()
			defer batch.Release()
			return emit(batch)
		}
		err := tails(func(tail []uint64) {
			for items := itemsIn(tail); len(items) > 0 && failure == nil; {
				key, value, size := cutItem(items)
				items = items[size:]
				keys.Append(key)
				if value == nil {
					values.AppendNull()
				} else {
					values.Append(value)
				}
				if keys.DataLen()+values.DataLen() >= sortedBatchBytes {
					failure = send()
				}
			}
		})
		switch {
		case err != nil:
			return err
		case failure != nil:
			return failure
		}
		return send()
	})
}
