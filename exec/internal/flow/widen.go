package flow

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
)

// Widen emits a batch of the schema: the first own columns of batch, and then the added ones, which count from 0.
func Widen(schema *arrow.Schema, batch arrow.RecordBatch, own int, added func(i int) (arrow.Array, error), emit Emit) error {
	wider, err := column.MapColumns(schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
		if i >= own {
			return added(i - own)
		}
		batch.Column(i).Retain()
		return batch.Column(i), nil
	})
	if err != nil {
		return err
	}
	defer wider.Release()
	return emit(wider)
}
