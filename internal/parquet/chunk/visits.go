package chunk

import (
	"cmp"
	"slices"

	"github.com/dsscan/dsscan/internal/parquet/meta"
)

// A Range is the rows from Start up to End.
type Range struct{ Start, End int64 }

// Ranges is a set of rows, as ranges in order that do not touch.
type Ranges []Range

// Add adds a range that starts no earlier than the last one does.
func (s Ranges) Add(r Range) Ranges {
	n := len(s)
	if n > 0 && r.Start <= s[n-1].End {
		s[n-1].End = max(s[n-1].End, r.End)
		return s
	}
	return append(s, r)
}

// Union returns the set of the rows in any of the ranges, which it reorders.
func Union(ranges []Range) Ranges {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	set := Ranges(ranges[:0])
	for _, r := range ranges {
		set = set.Add(r)
	}
	return set
}

// Count returns how many of the set's rows lie within a range.
func (s Ranges) Count(within Range) (rows int64) {
	first, _ := slices.BinarySearchFunc(s, within.Start, func(r Range, row int64) int { return cmp.Compare(r.End, row) })
	for _, r := range s[first:] {
		if r.Start >= within.End {
			break
		}
		rows += min(r.End, within.End) - max(r.Start, within.Start)
	}
	return rows
}

// PageRows returns the rows of the ith of the pages of a row group of so many rows.
func PageRows(pages []meta.PageLocation, i int, rows int64) Range {
	if i+1 < len(pages) {
		rows = pages[i+1].FirstRow
	}
	return Range{pages[i].FirstRow, rows}
}

// A Visit is what became of a data page.
type Visit struct {
	Range
	Decoded bool
}

// A trail is the pages that one pager came to. It outlives the pager.
type trail struct {
	index int   // of the leaf
	pages int64 // as the footer counts them
	visit []Visit
}

// JoinTrails keeps one record of the pages for each leaf, however often it was read. No reader may be used again.
func (g *Group) JoinTrails() {
	slices.SortStableFunc(g.trails, func(a, b *trail) int { return a.index - b.index })
	joined := g.trails[:0]
	for _, t := range g.trails {
		if last := len(joined) - 1; last >= 0 && joined[last].index == t.index {
			joined[last].visit = merge(joined[last].visit, t.visit)
		} else {
			joined = append(joined, t)
		}
	}
	clear(g.trails[len(joined):])
	g.trails = joined
}

// Visits yields the data pages of each leaf that was asked for. Of the pages that the readers did
// not come to, it knows those that the offset index or the footer counts; the latter share a range.
func (g *Group) Visits(yield func([]Visit) bool) {
	g.JoinTrails()
	for _, p := range g.trails {
		visits := p.visit
		pages := g.locations[p.index]
		if pages != nil {
			listed := make([]Visit, len(pages))
			for i := range pages {
				listed[i].Range = PageRows(pages, i, g.Rows)
			}
			visits = merge(visits, listed)
		} else {
			visits = p.withUnseen(visits, g.Rows)
		}
		if !yield(visits) {
			return
		}
	}
}

func (t *trail) withUnseen(visits []Visit, rows int64) []Visit {
	unseen := Visit{Range: Range{0, rows}}
	if n := len(visits); n > 0 {
		unseen.Start = visits[n-1].End
	}
	for n := max(t.pages-int64(len(visits)), 1); n > 0 && unseen.Start < unseen.End; n-- {
		visits = append(visits, unseen)
	}
	return visits
}

// merge combines two accounts of one chunk's pages.
func merge(a, b []Visit) []Visit {
	all := append(slices.Clip(a), b...)
	slices.SortStableFunc(all, func(a, b Visit) int { return cmp.Compare(a.Start, b.Start) })
	merged := all[:0]
	for _, v := range all {
		n := len(merged)
		if n > 0 && merged[n-1].Start == v.Start {
			merged[n-1].End = max(merged[n-1].End, v.End)
			merged[n-1].Decoded = merged[n-1].Decoded || v.Decoded
		} else {
			merged = append(merged, v)
		}
	}
	return merged
}
