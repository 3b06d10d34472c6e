package typed

import (
	"cmp"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// A Batch computes expressions on some rows. What several of them share, it computes once.
type Batch frame

// NewBatch returns a Batch that must be closed. It fails with [column.ErrTooLarge] rather than
// make far more than the rows hold, unless there is only one.
func NewBatch(alloc memory.Allocator, rows arrow.RecordBatch) *Batch {
	f := newFrame(alloc, rows)
	f.Confine(f.rows, rows.Columns()...)
	return (*Batch)(f)
}

// Close frees all but the results.
func (b *Batch) Close() { (*frame)(b).close() }

// Eval returns n's value for each row, as type t: n's own, or for a column an encoding of it.
// If mayCode is set, text may come as a dictionary with int32 indices instead.
func (b *Batch) Eval(n *Node, t arrow.DataType, mayCode bool) (arrow.Array, error) {
	f := (*frame)(b)
	switch value, isConst := n.Constant(); {
	case isConst && !f.FitsText(len(n.value.Text)*f.rows):
		return nil, f.Err
	case isConst:
		f.Spend((len(n.value.Text) + column.Width(t)) * f.rows)
		return column.TryConstant(f.Allocator, t, value, f.rows)
	case n.kind == kindColumn:
		return f.columnAs(n, t)
	}
	defer f.Release(f.Mark())
	v, failed := f.evalCoded(n, f.Filled(f.rows, true))
	if !mayCode || !n.family.Is(vector.Bytes) {
		v = v.Decode(&f.Scratch)
	}
	if err := cmp.Or(f.Err, failed.err()); err != nil {
		return nil, err
	}
	if v.Entries != nil {
		f.Spend(4 * f.rows)
		return f.storeCodes(n, v, t), nil
	}
	if n.family.Is(vector.Flat) {
		if !f.FitsResult(v.Size(t)) {
			return nil, f.Err
		}
		return v.Store(f.Allocator, t), nil
	}
	arr := f.Array(v, t)
	if f.Err != nil || !f.FitsResult(int(column.ArrayBytes(arr))) {
		return nil, f.Err
	}
	arr.Retain()
	return arr, nil
}

func (f *frame) columnAs(n *Node, t arrow.DataType) (arrow.Array, error) {
	arr := f.array(n)
	if arr == nil {
		return nil, f.Err
	}
	if arrow.TypeEqual(arr.DataType(), t) || arr.DataType().ID() == arrow.STRUCT && cell.Plain(t).ID() == arrow.STRUCT {
		arr.Retain()
		return arr, nil
	}
	return column.Convert(f.Allocator, arr, t)
}

// Eval is [Batch.Eval] for a caller that needs all the rows in one array, however large that is.
func (n *Node) Eval(alloc memory.Allocator, batch arrow.RecordBatch, t arrow.DataType) (arrow.Array, error) {
	f := newFrame(alloc, batch)
	defer f.close()
	if !n.family.Is(vector.Bytes | vector.Other) { // the result is small, though what leads to it may not be
		f.Confine(f.rows, batch.Columns()...)
	}
	arr, err := (*Batch)(f).Eval(n, t, false)
	if errors.Is(f.Err, column.ErrTooLarge) && f.rows > 1 && n.family != vector.Other {
		f.reset()
		return n.evalInHalves(alloc, batch, t)
	}
	return arr, err
}
