package scan

import (
	"context"
	"slices"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/schema/drift"
)

// An openFile is an opened fragment, and the row groups that the filter keeps.
type openFile struct {
	*fragment.Fragment
	unwanted bool // it was ruled out unopened, perhaps by a hint that came after its tasks were made
	index    int  // in the execution's listing
	counted  *fragmentCounters
	file     format.File
	pushdown format.Pushdown // nil for the plain path
	layout   *layout
	deleted  *fragment.RowSet
	groups   []group
	fetches  []*groupFetch // by row group, if a prefetcher fetches them
	rows     int64         // about how many the whole file has
}

// A group is a row group that may hold a wanted row.
type group struct {
	format.RowGroup
	index    int
	through  int         // the last row group that is read along with it; usually itself
	firstRow int64       // in the file
	deleted  int64       // its deleted rows; if it is uncounted, all the file's
	filter   *expr.Bound // what keys and statistics have left undecided; nil if every row matches
}

// estimate returns the rows, or a guess where only reading can tell.
func estimate(g format.RowGroup) int64 {
	if g.Rows < 0 {
		return g.Bytes/32 + 1
	}
	return g.Rows
}

// A keyedFilter is what is left of the filter given some keys.
type keyedFilter struct {
	keys    map[string]any
	verdict expr.Verdict
	rest    *expr.Bound
}

// filterGiven remembers its last answer, since neighbouring fragments mostly agree on the keys that matter.
func (ex *execution) filterGiven(keys map[string]any) (expr.Verdict, *expr.Bound) {
	last := ex.lastKeyed.Load()
	if last == nil || slices.ContainsFunc(ex.filterColumns, func(path expr.Path) bool {
		a, inLast := last.keys[path[0]]
		b, inThese := keys[path[0]]
		return inLast != inThese || !sameKey(a, b)
	}) {
		last = &keyedFilter{keys: keys}
		last.verdict, last.rest = binding.GivenKeys(ex.filter, keys)
		ex.lastKeyed.Store(last)
	}
	return last.verdict, last.rest
}

// sameKey may miss that two values are the same, as it does for floats, whose zeros are equal but differ.
func sameKey(a, b any) bool {
	switch a.(type) {
	case nil, bool, int64, uint64, string:
		return a == b
	}
	return false
}

// open prunes a fragment by its keys and statistics, and if that leaves it, opens it and prunes its row groups.
func (ex *execution) open(ctx context.Context, i int) (p *openFile, err error) {
	p = &openFile{Fragment: ex.listing.Fragments[i], index: i, counted: &ex.counters.fragments[i]}
	if err := checkKeys(p.Fragment, ex.listing.Schema); err != nil {
		return nil, err
	}
	if ex.previewed != nil && p.counted.takeIfAllBarren(&ex.previewed.counters.fragments[i]) {
		return p, nil
	}
	verdict, filter := ex.filterGiven(p.Keys)
	hinted, hint := binding.GivenKeys(ex.hint.Load(), p.Keys)
	if verdict == expr.Never || hinted == expr.Never {
		p.unwanted = true
		p.counted.skip(byPartition)
		return p, nil
	}
	if !ex.NoPushdown && (p.ruledOut(filter) || p.ruledOut(hint)) {
		p.unwanted = true
		p.counted.skip(byStatistics)
		return p, nil
	}
	if ex.planned != nil {
		p.file, p.deleted = ex.planned[i].file, ex.planned[i].deleted
	}
	if p.file == nil {
		if p.file, err = p.File(ctx); err != nil {
			return nil, err
		}
		if p.deleted, err = p.DeletedOf(ctx, format.Rows(p.file)); err != nil {
			return nil, err
		}
	}
	if adapter, ok := p.file.(drift.Adapter[format.File]); ok {
		p.file = adapter.Adapt(ex.listing.Schema)
	}
	if !ex.NoPushdown {
		p.pushdown, _ = p.file.(format.Pushdown)
	}
	p.layout = ex.layoutOf(p.Fragment, p.file.Schema(), p.pushdown)
	if ex.NoPushdown {
		filter = ex.filter
	} else if p.layout.missing != nil {
		verdict, filter = binding.GivenKeys(filter, p.layout.missing)
	}
	groups := p.file.RowGroups()
	p.counted.describe(p.file, groups)
	var firstRow int64
	uncounted := format.Rows(p.file) < 0
	for index, rows := range groups {
		g := group{RowGroup: rows, index: index, through: index, firstRow: firstRow, filter: filter}
		g.deleted = p.deleted.Count(firstRow, firstRow+rows.Rows)
		if uncounted && p.deleted.Len() > 0 {
			g.Rows, g.deleted = -1, p.deleted.Len()
		}
		firstRow += max(rows.Rows, 0)
		p.rows += estimate(rows)
		if verdict == expr.Never || g.liveRows() == 0 || !p.simplify(&g) {
			p.counted.skipGroup(index, byStatistics)
		} else {
			p.groups = append(p.groups, g)
		}
	}
	if uncounted && (p.RowColumn != "" || p.deleted.Len() > 0) && len(p.groups) > 1 {
		p.groups = p.groups[:1] // only one reader of them all can number the rows
		p.groups[0].Rows, p.groups[0].through = -1, len(groups)-1
	}
	if ex.probe != nil {
		p.groups = slices.DeleteFunc(p.groups, func(g group) bool {
			return p.counted.takeIfBarren(ex.probe.at(ex.counters.place(i)), g.index, g.through)
		})
	}
	return p, nil
}

// ruledOut reports whether the fragment's own statistics show that no row matches.
func (p *openFile) ruledOut(filter *expr.Bound) bool {
	if p.Stats == nil || filter == nil {
		return false
	}
	verdict, _ := filter.Simplify(p.Stats.Facts)
	return verdict == expr.Never
}

// simplify narrows a group's filter by its statistics, and reports whether any row may match.
func (p *openFile) simplify(g *group) bool {
	if g.filter == nil || p.pushdown == nil {
		return true
	}
	verdict, rest := g.filter.Simplify(func(path expr.Path) expr.Facts { return p.storedFacts(g, path) })
	g.filter = nil
	if verdict == expr.Maybe {
		g.filter = rest
	}
	return verdict != expr.Never
}

// storedFacts describes a column that is neither a key nor missing, in the dataset's type.
func (p *openFile) storedFacts(g *group, path expr.Path) expr.Facts {
	switch {
	case p.pushdown == nil:
	case p.layout.numbersRows(path[0]):
		return expr.Facts{Min: g.firstRow, Max: g.firstRow + g.Rows - 1, Exact: true, NoNulls: true}
	case p.layout.sharesFacts(path):
		return p.pushdown.Facts(g.index, p.layout.storedPath(path))
	}
	return expr.Facts{MayNotFit: true}
}

// withHint returns a group's filter and the caller's latest hint, and whether any row may match both.
func (p *openFile) withHint(g group, hint *expr.Bound) (*expr.Bound, bool) {
	if hint == nil {
		return g.filter, true
	}
	filter := g.filter
	for _, constants := range []map[string]any{p.Keys, p.layout.missing} {
		var verdict expr.Verdict
		verdict, hint = binding.GivenKeys(hint, constants)
		if verdict == expr.Never {
			return nil, false
		}
	}
	g.filter = hint
	if !p.simplify(&g) {
		return nil, false
	}
	switch {
	case g.filter == nil:
		return filter, true
	case filter == nil:
		return g.filter, true
	}
	return binding.AllOf(g.filter, filter), true
}
