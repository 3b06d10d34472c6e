package shuffle

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
)

// Ranged is a carrier of batches that can split them by key range. Keys are bytes, in their order.
//
// No task knows where the ranges should end, so each writes its rows sorted and in short batches.
// The carrier chooses the ranges from those batches' keys, and gives a part every batch that
// reaches into its range.
type Ranged interface {
	// WriteSorted stores the next batch of a task's sorted rows, given the keys of its two ends.
	WriteSorted(batch arrow.RecordBatch, first, last []byte) error
	// Range returns the keys that a part of a stage's rows is to keep.
	Range(ctx context.Context, stage, part int) (Range, error)
}

// A Range is the keys from From on, and before To.
type Range struct {
	From, To []byte
	Endless  bool // To does not count
}

// Conformed passes emit a stored batch under the schema that it was written with. Arrow IPC does not
// tell an extension type from a plain one with its metadata. The columns named in coded may stay so.
func Conformed(alloc memory.Allocator, schema *arrow.Schema, emit func(arrow.RecordBatch) error, coded ...string) func(arrow.RecordBatch) error {
	mayBeCoded := column.Among(schema, coded)
	return func(batch arrow.RecordBatch) error {
		out, err := column.MapColumns(schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
			if arr := batch.Column(i); mayBeCoded[i] && column.SameType(column.Decoded(arr.DataType()), schema.Field(i).Type) {
				arr.Retain()
				return arr, nil
			}
			return column.Convert(alloc, batch.Column(i), schema.Field(i).Type)
		})
		if err != nil {
			return err
		}
		defer out.Release()
		return emit(out)
	}
}
