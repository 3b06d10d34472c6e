package hive

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/structs"
	"github.com/dsscan/dsscan/internal/write"
)

// Write stores rows under dest, as key=value/part-N.parquet. The options may be nil.
//
// It is all or nothing. After an error the dataset is as it was, and after a crash it reads as
// either the old one or the new. All rows are read before any file is published, so they may come
// from dest itself. Each partition keeps its rows in their order.
//
// If rows is the Reader of a scanner or a plan, and another write has changed what that listed of
// dest, Write fails with [fragment.ErrChanged]. Of any other reader it cannot tell.
//
// Write retains the batches that it needs, and does not release the reader.
func Write(ctx context.Context, dest string, rows array.RecordReader, opts *WriteOptions) (WriteResult, error) {
	return writeBatches(ctx, dest, rows, nil, opts)
}

func writeBatches(ctx context.Context, dest string, rows array.RecordReader, storage map[string]structs.Storage, opts *WriteOptions) (WriteResult, error) {
	in := write.Input{Schema: rows.Schema(), Storage: storage}
	if traced, ok := rows.(scan.TracedReader); ok {
		in.Reads = traced.Reads()
	}
	w, err := write.Begin(ctx, dest, write.OptionsOf(opts), in, nil)
	if err != nil {
		return WriteResult{}, err
	}
	defer w.Close()
	result, err := w.Store(ctx, rows)
	return WriteResult(result), err
}
