package binding

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/typed"
)

// A Projector computes the columns of a [List], and what they share only once.
type Projector struct {
	Schema   *arrow.Schema
	Computed []*expr.Bound // by column; nil for one that is only copied
	MayCode  []bool        // by column, or nil: its text may come as a dictionary with int32 indices
}

// Each column of a batch costs as much as some hundred of its values. So thousands of columns get room for
// leastRows of their fixed-width values, up to mostSpareBytes, besides what any batch may make.
const leastRows, mostSpareBytes = 512, 4 << 20

// Project returns the columns for a batch, and asks copied for those that it does not compute.
// If they are far larger than the batch it fails with [column.ErrTooLarge], and fewer rows will fit.
func (p Projector) Project(alloc memory.Allocator, batch arrow.RecordBatch, copied func(i int) (arrow.Array, error)) (arrow.RecordBatch, error) {
	rows, width := typed.NewBatch(alloc, batch), 0
	defer rows.Close()
	for _, b := range p.Computed {
		if b != nil {
			width += column.Width(b.Type())
		}
	}
	rows.Spend(-min(width*leastRows, mostSpareBytes))
	if !rows.Fits(width * int(batch.NumRows())) {
		return nil, rows.Err
	}
	return column.MapColumns(p.Schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
		if b := p.Computed[i]; b != nil {
			return rows.Eval(root(b), b.Type(), p.MayCode != nil && p.MayCode[i])
		}
		return copied(i)
	})
}

// EntryColumns returns the inputs that are better given as codes, since some function of each
// alone is then computed once for each entry.
func (p Projector) EntryColumns() map[string]bool {
	names := map[string]bool{}
	for _, b := range p.Computed {
		if b != nil {
			root(b).EntryColumns(func(name string) { names[name] = true })
		}
	}
	return names
}

// EvalIfFits is [expr.Bound.Eval], but fails as [Projector.Project] does rather than make far more than the batch holds.
func EvalIfFits(b *expr.Bound, alloc memory.Allocator, batch arrow.RecordBatch) (arrow.Array, error) {
	rows := typed.NewBatch(alloc, batch)
	defer rows.Close()
	return rows.Eval(root(b), b.Type(), false)
}
