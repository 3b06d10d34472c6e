package parquet

import (
	"cmp"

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
	group, errs := &EncodedGroup{chunks: make([]*encode.Chunk, len(w.leaves))}, make([]error, len(w.leaves))
	var bytes int64
	for _, batch := range batches {
		if err := w.check(batch); err != nil {
			return nil, err
		}
		group.rows, bytes = group.rows+batch.NumRows(), bytes+column.PlainBytes(batch)
	}
	var workers pipeline.Group
	workers.SetLimit(w.opts.Threads)
	for i, leaf := range w.leaves {
		work := func() {
			group.chunks[i], errs[i] = encode.Encode(leaf, batches, encode.Options{
				Codec: w.codec, PageRows: w.opts.PageRows, Dictionary: !w.opts.NoDictionary, Bloom: w.bloom[i],
			})
		}
		if bytes < parallelBytes {
			work()
		} else {
			workers.Start(work)
		}
	}
	workers.Join() // the errors are in errs, where the first column's comes first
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
