package typed

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
)

// matchInHalves is Match for a batch whose values are too large to compute at once. It sets keep from the rows that were offered.
func (n *Node) matchInHalves(batch arrow.RecordBatch, offered, keep []uint64) error {
	clear(keep)
	return column.InHalves(batch, func(half arrow.RecordBatch, start int) error {
		rows := int(half.NumRows())
		part := make([]uint64, kernel.Words(rows))
		kernel.OrBits(part, 0, column.Cast[byte](offered), start, rows)
		err := n.Match(half, part)
		kernel.OrBits(keep, start, column.Cast[byte](part), 0, rows)
		return err
	})
}

// evalInHalves is Eval for such a batch, if the result is flat.
func (n *Node) evalInHalves(alloc memory.Allocator, batch arrow.RecordBatch, t arrow.DataType) (arrow.Array, error) {
	var parts []arrow.Array
	defer func() { column.ReleaseAll(parts) }()
	err := column.InHalves(batch, func(half arrow.RecordBatch, _ int) error {
		part, err := n.Eval(alloc, half, t)
		if err == nil {
			parts = append(parts, part)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return column.Concat(alloc, parts)
}
