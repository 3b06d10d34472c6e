package parquet

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format/parquet/internal/encode"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/friend"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/rowgroup"
)

// stepwise lets the dataset writer encode a row group apart from writing it.
type stepwise = friend.Access[rowgroup.Steps]

// parallelBytes is the smallest row group that is worth more than one goroutine.
const parallelBytes = 256 << 10

// An encodedGroup is a row group that does not know its place in a file yet.
type encodedGroup struct {
	rows   int64
	chunks []*encode.Chunk
}

func (g *encodedGroup) Release() {
	for _, chunk := range g.chunks {
		if chunk != nil {
			chunk.Release()
		}
	}
}

// encodeGroup changes nothing in the writer.
func (w *Writer) encodeGroup(batches []arrow.RecordBatch) (rowgroup.Encoded, error) {
	group, errs := &encodedGroup{chunks: make([]*encode.Chunk, len(w.leaves))}, make([]error, len(w.leaves))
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

func (w *Writer) appendGroup(encoded rowgroup.Encoded) error {
	group := encoded.(*encodedGroup)
	defer group.Release()
	if w.err == nil {
		w.err = w.file.WriteRowGroup(group.rows, group.chunks)
	}
	return w.err
}
