package dataset

import (
	"slices"

	"github.com/dsscan/dsscan/expr"
)

// runLength is how many items, or shorter runs, make a run.
const runLength = 8

// runs has the facts of one column: first for each of some items, and last for the one run of them all.
// So one proof can rule out many files or directories.
type runs [][]expr.Facts

// newRuns knows nothing of so many items.
func newRuns(items int) (r runs) {
	for ; len(r) == 0 || len(r[len(r)-1]) > 1; items = (items + runLength - 1) / runLength {
		r = append(r, slices.Repeat([]expr.Facts{nothingKnown}, items))
	}
	return r
}

// merge brings the runs up to date with their items.
func (r runs) merge() {
	for level, longer := range r[1:] {
		for i := range longer {
			longer[i] = noValues
			for _, facts := range r[level][i*runLength : min((i+1)*runLength, len(r[level]))] {
				longer[i] = either(longer[i], facts)
			}
		}
	}
}

// sift passes every item to take, in order and in ranges, and says whether the filter rules them out.
// of returns a column's runs, which are of the same items as r, or nil.
func (r runs) sift(filter *expr.Bound, of func(expr.Path) runs, take func(first, end int, ruledOut bool)) {
	var height, run int
	facts := func(path expr.Path) expr.Facts {
		if column := of(path); column != nil {
			return column[height][run]
		}
		return nothingKnown
	}
	var visit func(level, first, length int)
	visit = func(level, first, length int) {
		height, run = level, first/length
		end := min(first+length, len(r[0]))
		if verdict, _ := filter.Simplify(facts); verdict != expr.Maybe || level == 0 {
			take(first, end, verdict == expr.Never)
			return
		}
		for i := first; i < end; i += length / runLength {
			visit(level-1, i, length/runLength)
		}
	}
	length := 1
	for range r[1:] {
		length *= runLength
	}
	visit(len(r)-1, 0, length)
}
