package typed

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// Match clears the bits of keep where n is not true.
func (n *Node) Match(batch arrow.RecordBatch, keep []uint64) error {
	rows := int(batch.NumRows())
	switch {
	case !n.family.Is(vector.Bool | vector.Null):
		return fmt.Errorf("expected a condition, but %s", describe(n))
	case len(keep) < kernel.Words(rows):
		return fmt.Errorf("a bitmap of %d words is too short for %d rows", len(keep), rows)
	}
	keep = keep[:kernel.Words(rows)]
	if rows%64 != 0 {
		keep[rows/64] &= 1<<(rows%64) - 1
	}
	f := newFrame(mem.Recycler, batch)
	defer f.close()
	f.Confine(f.rows, batch.Columns()...)
	offered := f.Copy(keep)
	failed := f.match(n, keep)
	if errors.Is(f.Err, column.ErrTooLarge) && rows > 1 {
		offered = slices.Clone(offered)
		f.reset()
		return n.matchInHalves(batch, offered, keep)
	}
	return cmp.Or(f.Err, failed.err())
}

// match leaves in keep the rows where n is true, and those that failed.
func (f *frame) match(n *Node, keep []uint64) (failed faults) {
	if !vector.Any(keep) {
		return nil
	}
	mark := f.Mark()
	reused := n.isShared() && !n.canFail // as a value, NULL AND a failure would be an error
	switch {
	case n.kind == kindUnknown:
	case n.kind == kindAnd && !reused:
		failed = f.matchAll(n, keep)
	case n.kind == kindOr && !reused:
		failed = f.matchAny(n, keep)
	case n.kind == kindTest && n.args[0].kind == kindColumn && !f.isOuter(n) && f.matchArray(n, keep):
	default:
		var v *vector.Vector
		v, failed = f.eval(n, keep)
		kernel.And(keep, v.Valid)
		if v.Bits != nil {
			kernel.And(keep, v.Bits)
		}
		failed.rowsIn(keep)
	}
	if failed == nil { // a fault looks at its operands when it explains itself
		f.Release(mark)
	}
	return failed
}

// matchArray tests a column where it lies, if its predicate can.
func (f *frame) matchArray(n *Node, keep []uint64) bool {
	arr := f.array(n.args[0])
	if arr == nil || !n.predicate.filterArray(arr, keep, n.not) {
		return false
	}
	vector.DropNulls(&f.Scratch, keep, arr)
	return true
}

func (f *frame) matchAll(n *Node, keep []uint64) (failed faults) {
	neutral, terms := f.sift(n, keep, true)
	for _, term := range terms {
		failed = append(failed, f.match(term, keep)...)
	}
	failed = failed.only(keep)
	if neutral != nil {
		vector.Or(keep, neutral)
	}
	return failed
}

func (f *frame) matchAny(n *Node, keep []uint64) (failed faults) {
	open, hit := f.Copy(keep), f.Copy(keep) // open rows have no true term yet
	neutral, terms := f.sift(n, open, false)
	if neutral != nil {
		vector.AndNot(keep, neutral)
	}
	for _, term := range terms {
		copy(hit, open)
		more := f.match(term, hit)
		for _, fault := range more {
			vector.AndNot(hit, fault.rows)
		}
		vector.AndNot(open, hit)
		failed = append(failed, more...)
	}
	failed = failed.only(open)
	vector.AndNot(keep, open)
	failed.rowsIn(keep)
	return failed
}
