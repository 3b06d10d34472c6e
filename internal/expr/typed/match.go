package typed

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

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
	f := newFrame(batch)
	defer f.close()
	f.Allocator = mem.Recycler
	offered := f.Copy(keep)
	failed := f.match(n, keep)
	if errors.Is(f.Err, vector.ErrTooManyItems) && rows > 1 {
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
	switch {
	case n.kind == kindUnknown:
	case n.kind == kindAnd:
		for _, term := range n.args {
			failed = append(failed, f.match(term, keep)...)
		}
		failed = failed.only(keep)
	case n.kind == kindOr:
		failed = f.matchAny(n.args, keep)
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

func (f *frame) matchAny(terms []*Node, keep []uint64) (failed faults) {
	open, hit := f.Copy(keep), f.Copy(keep) // open rows have no true term yet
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
