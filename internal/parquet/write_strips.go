package parquet

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/parquet/encode"
)

// WriteStrips writes a row group a few columns at a time, so that it is never whole in memory.
// Each call of next hands over all the rows of the next columns. The writer must hold no rows of its own.
func (w *Writer) WriteStrips(rows int64, next func() ([]arrow.RecordBatch, error)) error {
	if w.err == nil {
		w.err = w.writeStrips(rows, next)
	}
	return w.err
}

func (w *Writer) writeStrips(rows int64, next func() ([]arrow.RecordBatch, error)) error {
	out := w.file.StartRowGroup(rows)
	for leaf := 0; leaf < len(w.stored.Leaves); {
		batches, err := next()
		if err != nil {
			return err
		}
		strip, err := w.encodeStrip(leaf, batches)
		if err != nil {
			return err
		}
		if strip.rows == rows {
			err = out.Write(strip.chunks)
		} else {
			err = fmt.Errorf("column %q has %d rows, in a row group of %d", w.stored.Leaves[leaf].Name, strip.rows, rows)
		}
		leaf += len(strip.chunks)
		strip.Release()
		if err != nil {
			return err
		}
	}
	return out.End()
}

// encodeStrip takes over batches whose first column starts with the given leaf.
func (w *Writer) encodeStrip(firstLeaf int, batches []arrow.RecordBatch) (*EncodedGroup, error) {
	defer column.ReleaseAll(batches)
	first := w.stored.Leaves[firstLeaf].Column
	for _, batch := range batches {
		if err := w.checkFrom(first, batch); err != nil {
			return nil, err
		}
	}
	var leaves []*encode.Leaf
	for _, leaf := range w.stored.Leaves[firstLeaf:] {
		inStrip := *leaf
		if inStrip.Column -= first; inStrip.Column == int(batches[0].NumCols()) {
			break
		}
		leaves = append(leaves, &inStrip)
	}
	return w.encodeLeaves(leaves, w.bloom[firstLeaf:], batches)
}
