package dataset

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	engine "github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/schema/drift"
)

// A summary is what it takes to rule out a whole file, and to count it. It is small, and outlasts the footer.
type summary struct {
	rowGroups, rows, values int64
	columns                 []columnSummary // one for each of the first of the filtered columns
}

type columnSummary struct {
	facts  expr.Facts
	stored arrow.DataType // nil if the facts hold in any type
}

var (
	nothingKnown = expr.Facts{MayNotFit: true}
	noValues     = expr.Facts{AllNull: true, NoNulls: true, NoNaN: true}
)

// mostFiltered bounds the columns that are summarised. Filters on others go by the footers.
const mostFiltered = 16

// filtered is the columns that filters have used so far. They keep their numbers.
type filtered struct {
	adding sync.Mutex
	paths  atomic.Pointer[[]expr.Path]
}

func (f *filtered) all() []expr.Path {
	if paths := f.paths.Load(); paths != nil {
		return *paths
	}
	return nil
}

// number returns -1 if there are too many.
func (f *filtered) number(path expr.Path) int {
	f.adding.Lock()
	defer f.adding.Unlock()
	all := f.all()
	i := slices.IndexFunc(all, func(known expr.Path) bool { return slices.Equal(known, path) })
	if i < 0 && len(all) < mostFiltered {
		f.paths.Store(new(append(slices.Clip(all), path)))
		return len(all)
	}
	return i
}

func (s *summary) covers(columns int) bool { return s != nil && len(s.columns) >= columns }

// summarize remembers the file's bounds in the filtered columns.
func (d *Dataset) summarize(f *file, opened *engine.File) *summary {
	paths, s := d.filtered.all(), f.summary.Load()
	if len(paths) == 0 || s.covers(len(paths)) {
		return s
	}
	rows := format.Rows(opened)
	s = &summary{int64(len(opened.RowGroups())), rows, rows * int64(opened.Leaves()), make([]columnSummary, len(paths))}
	for i, path := range paths {
		s.columns[i] = summarizeColumn(opened, path)
	}
	d.cache.keepSummary(f, s)
	return s
}

func summarizeColumn(opened *engine.File, path expr.Path) columnSummary {
	schema := opened.Schema()
	c := columnSummary{noValues, drift.TypeAt(schema, path)}
	if c.stored == nil {
		if slices.ContainsFunc(schema.Fields(), func(f arrow.Field) bool { return strings.EqualFold(f.Name, path[0]) }) {
			return columnSummary{facts: nothingKnown} // only the scan knows how it is read
		}
		return columnSummary{facts: expr.Facts{AllNull: true, NoNaN: true}}
	}
	for i, group := range opened.RowGroups() {
		if group.Rows > 0 {
			c.facts = either(c.facts, sound(opened.Facts(i, path)))
		}
	}
	return c
}

// in returns the facts of the column as it is read in a type.
func (c columnSummary) in(t arrow.DataType) expr.Facts {
	if c.stored == nil || scan.KeepsFacts(c.stored, t) {
		return c.facts
	}
	return nothingKnown
}

func (s *summary) bytes() int64 {
	if s == nil {
		return 0
	}
	const own, perColumn = 48, 96
	bytes := own + perColumn*len(s.columns)
	for _, c := range s.columns {
		low, _ := c.facts.Min.(string)
		high, _ := c.facts.Max.(string)
		bytes += len(low) + len(high)
	}
	return int64(bytes)
}

// sound drops the bounds that a proof would ignore, which merging could make look right.
func sound(f expr.Facts) expr.Facts {
	isNaN := func(bound any) bool { x, ok := bound.(float64); return ok && math.IsNaN(x) }
	if isNaN(f.Min) || isNaN(f.Max) || f.Min != nil && f.Max != nil && outer(f.Min, f.Max, 1) != f.Max {
		f.Min, f.Max = nil, nil
	}
	return f
}

// either returns what holds for the rows of both.
func either(a, b expr.Facts) expr.Facts {
	noNulls := a.NoNulls && b.NoNulls
	switch {
	case a.AllNull:
		a = b
	case !b.AllNull:
		a = expr.Facts{Min: outer(a.Min, b.Min, -1), Max: outer(a.Max, b.Max, 1), NoNaN: a.NoNaN && b.NoNaN, MayNotFit: a.MayNotFit || b.MayNotFit}
	}
	a.NoNulls = noNulls
	return a
}

// outer returns the bound that lies further in a direction.
func outer(a, b any, direction int) any {
	switch {
	case a == nil || reflect.TypeOf(a) != reflect.TypeOf(b):
		return nil
	case direction*engine.Compare(a, b) > 0:
		return a
	}
	return b
}
