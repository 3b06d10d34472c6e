package scan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// positionField is the last column of a batch that has lost rows: each one's place in its row group.
var positionField = arrow.Field{Name: "\x00position", Type: arrow.PrimitiveTypes.Int64}

// liveRows returns the rows that are not deleted, or -1 if only reading can tell.
func (g group) liveRows() int64 {
	if g.Rows < 0 {
		return -1
	}
	return g.Rows - g.deleted
}

// split is [layout.split], except that a condition must not get to fail on a deleted row.
func (m morsel) split(filter *expr.Bound) (pushed, rest *expr.Bound) {
	pushed, rest = m.layout.split(filter)
	if m.group.deleted == 0 || !binding.CanFail(pushed) {
		return pushed, rest
	}
	conditions := binding.Conjuncts(pushed) // the whole filter, as only then may it fail
	safe := func(condition *expr.Bound) bool { return !binding.CanFail(condition) }
	return binding.AllOf(slices.DeleteFunc(slices.Clone(conditions), binding.CanFail)...),
		binding.AllOf(slices.DeleteFunc(slices.Clone(conditions), safe)...)
}

// takeLive drops a batch's deleted rows before anything is converted or computed.
func (r *reader) takeLive(stored arrow.RecordBatch) error {
	if r.group.deleted == 0 {
		return r.take(stored)
	}
	rows, first := int(stored.NumRows()), r.nextRow
	defer func() { r.nextRow = first + int64(rows) }()
	if stored.NumCols() == int64(r.route.request.NumFields()) { // the file has not filtered it
		positions := r.countFrom(first-r.group.firstRow, rows)
		defer positions.Release()
		schema := arrow.NewSchema(append(stored.Schema().Fields(), positionField), nil)
		stored = array.NewRecordBatch(schema, append(slices.Clone(stored.Columns()), positions), int64(rows))
		defer stored.Release()
	}
	keep := mem.Get[uint64](kernel.Words(rows))
	defer mem.Put(keep)
	clear(keep)
	at, word := int64(-1), uint64(0)
	for i, position := range column.Values[int64](stored.Column(int(stored.NumCols()) - 1)) {
		row := r.group.firstRow + position
		if row>>6 != at {
			at = row >> 6
			word = r.deleted.Word(at)
		}
		keep[i/64] |= (^word >> (row & 63) & 1) << (i % 64)
	}
	live := column.FilterBatch(r.Allocator, stored, keep)
	defer live.Release()
	return r.take(live)
}

// rowOf returns the place in the file of a stored batch's row.
func (r *reader) rowOf(stored arrow.RecordBatch, i int64) int64 {
	if last := r.route.request.NumFields(); int(stored.NumCols()) > last {
		return r.group.firstRow + column.Values[int64](stored.Column(last))[i]
	}
	return r.nextRow + i
}
