package window

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
)

// A hasher makes the keys of one goroutine's batches.
type hasher struct {
	names   []string
	viewers []rowkey.Viewer
	encoder rowkey.Encoder
}

func newHashers(n int, schema *arrow.Schema, names []string) hashers {
	var types []arrow.DataType
	for _, field := range project(schema, names).Fields() {
		types = append(types, field.Type)
	}
	all, format := make(hashers, n), rowkey.NewFormat(types)
	for i := range all {
		all[i] = hasher{names: names, viewers: make([]rowkey.Viewer, len(names)), encoder: rowkey.Encoder{Format: format}}
	}
	return all
}

// Hashers has one for each worker.
type hashers []hasher

func (all hashers) close() {
	for _, h := range all {
		for i := range h.viewers {
			h.viewers[i].Close()
		}
	}
}

// eachPiece shows the keys of a batch, few enough at a time to stay in the cache.
func (h *hasher) eachPiece(batch arrow.RecordBatch, visit func(lo, hi int, keys *rowkey.Keys)) error {
	return h.eachView(batch, func(lo, hi int, piece []rowkey.Column) error {
		keys, err := h.encoder.Encode(piece, hi-lo)
		if err == nil {
			visit(lo, hi, keys)
		}
		return err
	})
}

// number sets the group of each row, by way of direct where that suits the keys.
func (h *hasher) number(groups []uint32, batch arrow.RecordBatch, table *rowkey.Table, direct *rowkey.Direct) error {
	return h.eachView(batch, func(lo, hi int, piece []rowkey.Column) error {
		if len(piece) > 0 {
			if done, err := direct.Number(groups[lo:hi], piece, table); done || err != nil {
				return err
			}
		}
		keys, err := h.encoder.Encode(piece, hi-lo)
		if err == nil {
			table.Number(groups[lo:hi], keys)
		}
		return err
	})
}

func (h *hasher) eachView(batch arrow.RecordBatch, visit func(lo, hi int, piece []rowkey.Column) error) (err error) {
	const pieceRows = 1024
	columns, piece := make([]rowkey.Column, len(h.names)), make([]rowkey.Column, len(h.names))
	for i, name := range h.names {
		if columns[i], err = h.viewers[i].View(batch.Column(batch.Schema().FieldIndices(name)[0])); err != nil {
			return err
		}
	}
	for lo, n := 0, int(batch.NumRows()); lo < n; lo += pieceRows {
		hi := min(lo+pieceRows, n)
		for i, c := range columns {
			piece[i] = c.Slice(lo, hi)
		}
		if err := visit(lo, hi, piece); err != nil {
			return err
		}
	}
	return nil
}
