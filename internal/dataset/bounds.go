package dataset

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	engine "github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/schema/drift"
)

// A boundsTable has the bounds of a draft's files. It opens nothing: a file that it knows nothing of
// is kept, for the scan to open.
type boundsTable struct {
	mu      sync.Mutex
	columns []*columnBounds
	before  []totals // of the parts before each, and of all; one without a summary counts for nothing
	known   []*summary
}

type totals struct{ rowGroups, rows, values, bytes int64 }

type columnBounds struct {
	path    expr.Path
	number  int // among the filtered columns
	as      arrow.DataType
	runs    runs
	pending []int // the parts that are not known yet
}

// shortlist returns the parts that may hold a match of a filter, which is bound to the schema.
func (dr *draft) shortlist(schema *arrow.Schema, filter *expr.Bound) *fragment.Shortlist {
	dr.noteScan()
	if verdict, _ := filter.Simplify(func(expr.Path) expr.Facts { return nothingKnown }); verdict != expr.Maybe {
		return nil
	}
	t := &dr.bounds
	t.mu.Lock()
	defer t.mu.Unlock()
	var columns []*columnBounds
	for _, path := range filter.Columns() {
		if c := dr.boundsOf(schema, path); c != nil {
			columns = append(columns, c)
		}
	}
	if columns == nil {
		return nil
	}
	for _, c := range columns {
		dr.learn(c)
	}
	list := new(fragment.Shortlist)
	of := func(path expr.Path) runs {
		if i := slices.IndexFunc(columns, func(c *columnBounds) bool { return slices.Equal(c.path, path) }); i >= 0 {
			return columns[i].runs
		}
		return nil
	}
	columns[0].runs.sift(filter, of, func(first, end int, ruledOut bool) {
		if ruledOut {
			a, b := t.before[first], t.before[end]
			list.RowGroups, list.Rows = list.RowGroups+b.rowGroups-a.rowGroups, list.Rows+b.rows-a.rows
			list.Values, list.Bytes = list.Values+b.values-a.values, list.Bytes+b.bytes-a.bytes
			return
		}
		for i := first; i < end; i++ {
			list.Kept = append(list.Kept, i)
		}
	})
	return list
}

// boundsOf returns nil for a column that is not stored, or is one too many.
func (dr *draft) boundsOf(schema *arrow.Schema, path expr.Path) *columnBounds {
	t, as := &dr.bounds, drift.TypeAt(schema, path)
	if as == nil || FieldNamed(dr.keys, path[0]) >= 0 || path[0] == dr.opts.FileColumn || path[0] == dr.opts.RowColumn {
		return nil
	}
	number := dr.filtered.number(path)
	if number < 0 {
		return nil
	}
	// A limit may leave a column narrower than it is in all the files.
	if i := slices.IndexFunc(t.columns, func(c *columnBounds) bool { return c.number == number && column.SameType(c.as, as) }); i >= 0 {
		return t.columns[i]
	}
	c := &columnBounds{path: path, number: number, as: as, runs: newRuns(len(dr.parts)), pending: make([]int, len(dr.parts))}
	for i := range c.pending {
		c.pending[i] = i
	}
	if t.columns == nil {
		t.before, t.known = make([]totals, len(dr.parts)+1), make([]*summary, len(dr.parts))
	}
	t.columns = append(t.columns, c)
	return c
}

// learn takes in the files that have been described since the last time.
func (dr *draft) learn(c *columnBounds) {
	t, pending := &dr.bounds, len(c.pending)
	c.pending = slices.DeleteFunc(c.pending, func(i int) bool {
		s := dr.summaryOf(dr.parts[i], c.number)
		if s != nil {
			t.known[i], c.runs[0][i] = s, s.columns[c.number].in(c.as)
		}
		return s != nil
	})
	if len(c.pending) == pending {
		return
	}
	c.pending = slices.Clone(c.pending)
	c.runs.merge()
	for i, s := range t.known {
		sum := t.before[i]
		if s != nil {
			sum = totals{sum.rowGroups + s.rowGroups, sum.rows + s.rows, sum.values + s.values, sum.bytes + dr.parts[i].Size}
		}
		t.before[i+1] = sum
	}
}

// summaryOf returns one that has the column of that number, or nil if the file must be opened first.
func (dr *draft) summaryOf(p part, number int) *summary {
	s := p.summary.Load()
	if s.covers(number + 1) {
		return s
	}
	kept := p.footer.Load()
	if kept == nil {
		return nil
	}
	opened, ok := kept.File.(*engine.File)
	if !ok || dr.mayClash(p, opened.Schema()) {
		return nil
	}
	return dr.summarize(p.file, opened)
}
