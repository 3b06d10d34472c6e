package parquet

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/parquet/encode"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// parallelBytes is the smallest row group that is worth more than one goroutine.
const parallelBytes = 256 << 10

// An EncodedGroup is a row group that does not know its place in a file yet.
// It is appended to one file, or else released.
type EncodedGroup struct {
	rows   int64
	chunks []*encode.Chunk
}

// Release frees the group.
func (g *EncodedGroup) Release() {
	for _, chunk := range g.chunks {
		if chunk != nil {
			chunk.Release()
		}
	}
}

// Encode makes a row group of batches, which it borrows, and which hold some rows.
// Alone of the writer's methods, it is safe for concurrent use.
func (w *Writer) Encode(batches []arrow.RecordBatch) (*EncodedGroup, error) {
	for _, batch := range batches {
		if err := w.check(batch); err != nil {
			return nil, err
		}
	}
	return w.encodeLeaves(w.stored.Leaves, w.bloom, batches)
}

func (w *Writer) encodeLeaves(leaves []*encode.Leaf, bloom []bool, batches []arrow.RecordBatch) (*EncodedGroup, error) {
	group, errs := &EncodedGroup{chunks: make([]*encode.Chunk, len(leaves))}, make([]error, len(leaves))
	var bytes int64
	for _, batch := range batches {
		group.rows, bytes = group.rows+batch.NumRows(), bytes+column.PlainBytes(batch)
	}
	threads := w.opts.Threads
	if bytes < parallelBytes {
		threads = 1
	}
	// The errors go to errs, where the first column's comes first.
	_ = pipeline.Each(context.Background(), threads, len(leaves), func(_ context.Context, _, i int) error {
		group.chunks[i], errs[i] = encode.Encode(leaves[i], batches, encode.Options{
			Codec: w.codec, PageRows: w.opts.PageRows, Dictionary: !w.opts.NoDictionary, Bloom: bloom[i],
		})
		return nil
	})
	if err := cmp.Or(errs...); err != nil {
		group.Release()
		return nil, err
	}
	return group, nil
}

// Append writes and frees a row group that any writer of the same schema and options has encoded.
// The writer must hold no rows of its own.
func (w *Writer) Append(group *EncodedGroup) error {
	defer group.Release()
	if w.err == nil {
		w.err = w.file.WriteRowGroup(group.rows, group.chunks)
	}
	return w.err
}
