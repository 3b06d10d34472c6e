// Package unnest turns a batch's lists into rows, in batches of a bounded size however long a list is.
package unnest

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/mem"
)

// repeatedBytes is about the most that the repeated columns take in one batch.
const repeatedBytes = 4 << 20

// A Spec describes an unnest. Its result has the kept columns, and then those of each list.
type Spec struct {
	Schema    *arrow.Schema
	Kept      []int // the input's columns that are repeated
	Lists     []List
	Coded     []bool // the result's columns that may stay dictionary codes; nil for none
	BatchRows int
	Allocator memory.Allocator
}

// A List is one of those that are unnested side by side, with the columns that are wanted of it.
type List struct {
	Of               *expr.Bound
	Items, Positions bool
}

// lists are one List's values in a batch. A null one is empty.
type lists struct {
	items        arrow.Array
	starts, ends []int32
}

func (l lists) Release() {
	l.items.Release()
	mem.Put(l.starts)
	mem.Put(l.ends)
}

// Apply emits the rows of one batch.
func (s *Spec) Apply(ctx context.Context, batch arrow.RecordBatch, emit flow.Emit) error {
	var all []lists
	defer func() { column.ReleaseAll(all) }()
	for _, list := range s.Lists {
		l, err := s.evaluate(list.Of, batch)
		if errors.Is(err, column.ErrTooLarge) && batch.NumRows() > 1 {
			column.ReleaseAll(all)
			all = nil
			return column.InHalves(batch, func(half arrow.RecordBatch, _ int) error { return s.Apply(ctx, half, emit) })
		}
		if err != nil {
			return err
		}
		all = append(all, l)
	}
	fields, kept := make([]arrow.Field, len(s.Kept)), make([]arrow.Array, len(s.Kept))
	for i, index := range s.Kept {
		fields[i], kept[i] = batch.Schema().Field(index), batch.Column(index)
	}
	c := cursor{Spec: s, lists: all, kept: array.NewRecordBatch(arrow.NewSchema(fields, nil), kept, batch.NumRows())}
	defer c.kept.Release()
	c.counts = mem.Get[int32](int(batch.NumRows()))
	defer mem.Put(c.counts)
	clear(c.counts)
	for _, l := range all {
		for row, end := range l.ends {
			c.counts[row] = max(c.counts[row], end-l.starts[row])
		}
	}
	for c.row < len(c.counts) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := c.emitNext(emit); err != nil {
			return err
		}
	}
	return nil
}

func (s *Spec) evaluate(of *expr.Bound, batch arrow.RecordBatch) (l lists, err error) {
	var arr arrow.Array
	if path, ok := binding.Column(of); ok && len(path) == 1 { // as it is, in case its items are codes
		arr = batch.Column(batch.Schema().FieldIndices(path[0])[0])
		arr.Retain()
	} else if arr, err = binding.EvalIfFits(of, s.Allocator, batch); err != nil {
		return l, err
	}
	defer arr.Release()
	if arr, err = column.TryDecode(s.Allocator, arr); err != nil {
		return l, err
	}
	defer arr.Release()
	l.starts, l.ends = mem.Get[int32](arr.Len()), mem.Get[int32](arr.Len())
	if arr.DataType().ID() == arrow.NULL {
		copy(l.ends, l.starts)
		l.items = array.NewNull(0)
		return l, nil
	}
	l.items, err = column.ListItems(arr, l.starts, l.ends)
	valid := column.Validity(arr.Data())
	if !valid.Full() {
		for row, start := range l.starts {
			l.ends[row] = start + (l.ends[row]-start)*int32(valid.Bit(row))
		}
	}
	return l, err
}

// A cursor is a place among the rows that a batch gives.
type cursor struct {
	*Spec
	kept   arrow.RecordBatch
	lists  []lists
	counts []int32 // the rows that each row gives
	row    int
	done   int32 // of that row's
}

// A piece is what one batch of the result takes: the rows from first to last, without the items
// before from in the one and from to on in the other.
type piece struct {
	counts      []int32
	first, last int
	from, to    int32
	rows        int
}

// stretch returns which of a row's items, counted from 0, are in the piece.
func (p *piece) stretch(row int) (from, to int32) {
	to = p.counts[row]
	if row == p.first {
		from = p.from
	}
	if row == p.last {
		to = p.to
	}
	return from, to
}

// next moves past a batch's worth of rows.
func (c *cursor) next() *piece {
	p := &piece{counts: c.counts, first: c.row, from: c.done, rows: -int(c.done)}
	for _, count := range c.counts[c.row:] {
		if p.rows >= c.BatchRows {
			break
		}
		p.rows += int(count)
		c.row++
	}
	extra := max(p.rows-c.BatchRows, 0)
	p.last, p.rows, c.done = c.row-1, p.rows-extra, 0
	p.to = c.counts[p.last] - int32(extra)
	if extra > 0 {
		c.row, c.done = p.last, p.to
	}
	return p
}

func (c *cursor) emitNext(emit flow.Emit) error {
	p := c.next()
	if p.rows == 0 {
		return nil
	}
	var added []arrow.Array
	defer func() { column.ReleaseAll(added) }()
	for i, list := range c.Lists {
		if list.Items {
			items, err := c.items(p, c.lists[i], len(c.Kept)+len(added))
			if err != nil {
				return err
			}
			added = append(added, items)
		}
		if list.Positions {
			added = append(added, c.positions(p, c.lists[i]))
		}
	}
	owners := mem.Get[uint32](p.rows)
	defer mem.Put(owners)
	for row, at := p.first, 0; len(c.Kept) > 0 && row <= p.last; row++ {
		for from, to := p.stretch(row); from < to; from++ {
			owners[at] = uint32(row - p.first)
			at++
		}
	}
	near := c.kept.NewSlice(int64(p.first), int64(p.last+1)) // so that the cost of a cut follows the piece
	defer near.Release()
	return c.emitRepeated(near, owners, added, emit)
}

// emitRepeated puts the kept columns of the owners beside the added ones, in several batches if they are wide.
func (c *cursor) emitRepeated(kept arrow.RecordBatch, owners []uint32, added []arrow.Array, emit flow.Emit) error {
	cut := column.Cutter(kept, owners, repeatedBytes)
	for start := 0; start < len(owners); {
		end := cut(start, len(owners))
		out, err := column.MapColumns(c.Schema, end-start, func(i int) (arrow.Array, error) {
			if i < len(c.Kept) {
				return column.TryTake(c.Allocator, kept.Column(i), owners[start:end])
			}
			return array.NewSlice(added[i-len(c.Kept)], int64(start), int64(end)), nil
		})
		if err != nil {
			return err
		}
		err = emit(out)
		out.Release()
		if err != nil {
			return err
		}
		start = end
	}
	return nil
}

// items returns the result's column of a list's items.
func (c *cursor) items(p *piece, l lists, index int) (arrow.Array, error) {
	items, err := c.pick(p, l)
	if err != nil {
		return nil, err
	}
	t := c.Schema.Field(index).Type
	if codes, ok := items.DataType().(*arrow.DictionaryType); ok && c.Coded != nil && c.Coded[index] && codes.IndexType.ID() == arrow.INT32 {
		return items, nil
	}
	defer items.Release()
	return column.Convert(c.Allocator, items, t)
}

func (c *cursor) pick(p *piece, l lists) (arrow.Array, error) {
	if len(c.lists) == 1 && slices.Equal(l.starts[p.first+1:p.last+1], l.ends[p.first:p.last]) { // they lie in order
		start := int64(l.starts[p.first] + p.from)
		return array.NewSlice(l.items, start, start+int64(p.rows)), nil
	}
	var picks column.Picks
	for row := p.first; row <= p.last; row++ {
		from, to := p.stretch(row)
		own := max(min(to, l.ends[row]-l.starts[row])-from, 0)
		picks.Add(0, int(l.starts[row])+int(from), int(own))
		picks.AddNulls(int(to - from - own))
	}
	return picks.Copy(c.Allocator, l.items)
}

// positions numbers a list's items from 1.
func (c *cursor) positions(p *piece, l lists) arrow.Array {
	b := array.NewInt64Builder(c.Allocator)
	defer b.Release()
	b.Reserve(p.rows)
	for row := p.first; row <= p.last; row++ {
		for at, to := p.stretch(row); at < to; at++ {
			if at < l.ends[row]-l.starts[row] {
				b.UnsafeAppend(int64(at) + 1)
			} else {
				b.AppendNull()
			}
		}
	}
	return b.NewArray()
}
