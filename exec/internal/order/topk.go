package order

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// best collects only the rows that may be among the first k.
type best struct {
	side *Side
	in   flow.Stream
	k    int64
	// bound is the key of the kth row so far. It comes from rows earlier in the input than any
	// still to be seen, so a row that only equals it loses.
	bound atomic.Pointer[keys.Set]
}

func collectBest(ctx context.Context, side *Side, in flow.Stream, k int64) error {
	b := &best{side: side, in: in, k: k}
	sifted := flow.Map(in, in.Schema(), func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		return InChunks(batch, func(part arrow.RecordBatch) error { return b.sift(ctx, part, emit) })
	}, nil)
	return side.collect(ctx, sifted, func() error {
		// If twice k rows do not fit in memory, this becomes a sort that spills.
		if held := side.Table.Rows + side.pending.rows; held >= 2*k || held >= k && b.bound.Load() == nil {
			return b.trim(ctx)
		}
		return nil
	})
}

// sift emits the rows of a batch that beat the bound, and no more than k of them.
func (b *best) sift(ctx context.Context, batch arrow.RecordBatch, emit flow.Emit) error {
	rows := mem.Get[uint32](int(batch.NumRows()))
	defer mem.Put(rows)
	set := keys.Of(batch, b.side.Keys)
	if bound := b.bound.Load(); bound != nil {
		rows = set.Before(bound, rows)
	}
	if int64(len(rows)) > 4*b.k && len(rows) > 4*sampleRows {
		var err error
		if rows, err = b.beatSample(ctx, batch, set, rows); err != nil {
			return err
		}
	}
	switch n := int64(len(rows)); {
	case n == 0:
		return nil
	case n > 4*b.k && n > batch.NumRows()/4:
		sorted, err := set.Sort(Workers(ctx, 1))
		if err != nil {
			return err
		}
		defer sorted.Release()
		rows = rows[:b.k]
		for i := range rows {
			rows[i] = uint32(sorted.Words[0][i] & sorted.PlaceMask())
		}
	case n == batch.NumRows():
		return emit(batch)
	}
	kept := column.TakeBatch(mem.Recycler, batch, rows)
	defer kept.Release()
	return emit(kept)
}

const sampleRows = 512

// beatSample narrows many rows to a few more than k, at far less cost than sorting them, if a
// sample of the batch has a row that so many come before.
func (b *best) beatSample(ctx context.Context, batch arrow.RecordBatch, set *keys.Set, rows []uint32) ([]uint32, error) {
	picks, step := make([]uint32, sampleRows), batch.NumRows()/sampleRows
	for i := range picks {
		picks[i] = uint32(int64(i) * step)
	}
	sample := column.TakeBatch(mem.Recycler, batch, picks)
	defer sample.Release()
	sorted, err := keys.Of(sample, b.side.Keys).Sort(Workers(ctx, 1))
	if err != nil {
		return nil, err
	}
	defer sorted.Release()
	rank := min(2*b.k/step+4, sampleRows-1)
	bound := column.TakeBatch(mem.Recycler, sample, []uint32{uint32(sorted.Words[0][rank] & sorted.PlaceMask())})
	defer bound.Release()
	fewer := mem.Get[uint32](int(batch.NumRows()))
	defer mem.Put(fewer)
	fewer = set.Before(keys.Of(bound, b.side.Keys), fewer)
	if int64(len(fewer)) < b.k || len(fewer) >= len(rows) {
		return rows, nil
	}
	return rows[:copy(rows, fewer)], nil
}

// trim keeps the first k rows, and tightens the bound.
func (b *best) trim(ctx context.Context) error {
	s := b.side
	if err := s.flush(); err != nil {
		return err
	}
	old := s.Table
	s.Table = Table{Schema: old.Schema}
	defer old.Release()
	s.clear()
	result, err := s.sort(ctx, &old, s.store.Env.Threads, old.Schema)
	if err != nil {
		return err
	}
	defer result.Release()
	result.alloc, result.batchRows = mem.Recycler, result.picker.rowsIn(result.batchBytes)
	if err := result.emit(s.add, result.morsels(b.k)...); err != nil {
		return err
	}
	// Workers may be using the bound at any time, so the garbage collector owns it.
	last, err := result.picker.Batch(memory.DefaultAllocator, old.Schema, Rows{Places: []uint64{result.Words[0][b.k-1] & result.PlaceMask()}})
	if err != nil {
		return err
	}
	b.bound.Store(keys.Of(last, s.Keys))
	hintBound(b.in, last, s.Keys, false)
	return nil
}

// mostHinted is the number of keys that a hint compares.
const mostHinted = 3

// hintBound tells a stream of the last row that is wanted, if ties count, or else of the first that is not.
func hintBound(in flow.Stream, bound arrow.RecordBatch, by []keys.Key, ties bool) {
	// A stream passes over a hint that names a column which it computes, so the shorter ones go first.
	for n := 1; n <= min(len(by), mostHinted); n++ {
		keep := precedes(bound, by[:n], ties || n < len(by))
		if !keep.IsZero() {
			in.Hint(flow.Hint{Keep: keep})
		}
	}
}

// precedes is beats, for several keys. The first key's condition stands apart, where a scan tests it cheaply.
func precedes(bound arrow.RecordBatch, by []keys.Key, ties bool) expr.Expr {
	first := beats(bound, by[0], ties || len(by) > 1)
	if len(by) == 1 || first.IsZero() {
		return first
	}
	onTie := precedes(bound, by[1:], ties)
	if onTie.IsZero() {
		return first
	}
	return expr.And(first, expr.Or(beats(bound, by[0], false), onTie))
}

// beats returns a condition that holds for each row that comes before the bound's only row by this
// key, or that equals it if ties count. It is zero if there is none to give.
func beats(bound arrow.RecordBatch, key keys.Key, ties bool) expr.Expr {
	arr, col := bound.Column(key.Column), expr.Col(bound.ColumnName(key.Column))
	value := column.Value(arr, 0)
	number, float := value.(float64)
	var keep expr.Expr
	switch literal, ok := Literal(arr, 0); {
	case value == nil && key.NullsFirst:
		return col.IsNull()
	case value == nil, float && math.IsNaN(number) && !key.Descending, !ok:
		return keep
	case float && math.IsNaN(number):
		keep = expr.Call("isnan", col)
	case key.Descending && ties:
		keep = col.Ge(literal)
	case key.Descending:
		keep = col.Gt(literal)
	case ties:
		keep = col.Le(literal)
	default:
		keep = col.Lt(literal)
	}
	if float && key.Descending && !math.IsNaN(number) {
		keep = expr.Or(keep, expr.Call("isnan", col))
	}
	if key.NullsFirst {
		keep = expr.Or(keep, col.IsNull())
	}
	return keep
}

// Literal returns what stands for a row's value in a comparison with a column of the same type.
func Literal(arr arrow.Array, row int) (literal expr.Expr, ok bool) {
	t, value := arr.DataType(), column.Value(arr, row)
	switch id := t.ID(); {
	case value == nil || id == arrow.EXTENSION:
		return literal, false
	case arrow.IsInteger(id) || id == arrow.BOOL:
		return expr.Lit(value), true
	case column.IsText(t):
		if text, ok := t.(arrow.BinaryDataType); ok && text.IsUtf8() {
			return expr.Lit(value), true
		}
		return expr.Lit([]byte(value.(string))), true
	}
	// Text is read as the column's type. A value that is out of its type's range does not read back.
	text := string(cell.Formatter(arr)(nil, row))
	back, err := cell.Parse(text, t)
	literal = expr.Lit(text)
	if arrow.IsFloating(t.ID()) {
		literal = literal.Cast(t) // or it would equal the narrower floats that it spells too
	}
	return literal, err == nil && (back == value || text == "NaN")
}
