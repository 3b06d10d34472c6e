package hive

import (
	"context"
	"iter"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/structs"
)

// WriteRows is [Write] for Go structs. Their exported fields are the columns, with the names and
// types that their parquet tags give, as for scanner.Rows. Only pointers, and fields tagged optional, can be null.
func WriteRows[T any](ctx context.Context, dest string, rows []T, opts *WriteOptions) (WriteResult, error) {
	return writeStructs(ctx, dest, structs.Each(rows), opts)
}

// WriteSeq is [WriteRows] for rows that need not fit in memory. It has copied each row before it asks
// for the next. If the sequence yields an error, WriteSeq returns it, and the dataset is as it was.
//
// It cannot tell which rows the sequence left out: under [OverwritePartitions], a partition that gets
// no row keeps its old ones.
func WriteSeq[T any](ctx context.Context, dest string, rows iter.Seq2[T, error], opts *WriteOptions) (WriteResult, error) {
	return writeStructs(ctx, dest, func(yield func(T, error) bool) {
		for row, err := range rows {
			if err == nil {
				err = ctx.Err() // a slow source may take hours to fill a batch
			}
			if !yield(row, err) {
				return
			}
		}
	}, opts)
}

func writeStructs[T any](ctx context.Context, dest string, rows iter.Seq2[T, error], opts *WriteOptions) (WriteResult, error) {
	storage, err := structs.StorageOf[T]()
	if err != nil {
		return WriteResult{}, err
	}
	schema, batches, err := structs.Batches(rows)
	if err != nil {
		return WriteResult{}, err
	}
	reader := pipeline.Reader(schema, batches)
	defer reader.Release()
	return writeBatches(ctx, dest, reader, storage, opts)
}
