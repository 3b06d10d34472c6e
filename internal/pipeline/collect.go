package pipeline

import (
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Table gathers all the batches.
func Table(schema *arrow.Schema, batches iter.Seq2[arrow.RecordBatch, error]) (arrow.Table, error) {
	var kept []arrow.RecordBatch
	defer func() {
		for _, batch := range kept {
			batch.Release()
		}
	}()
	var rows int64
	for batch, err := range batches {
		if err != nil {
			return nil, err
		}
		batch.Retain()
		kept = append(kept, batch)
		rows += batch.NumRows()
	}
	if schema.NumFields() == 0 {
		return array.NewTable(schema, nil, rows), nil
	}
	return array.NewTableFromRecords(schema, kept), nil
}
