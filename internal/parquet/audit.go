package parquet

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/stats"
)

// An audit compares what the footer and the indexes claim of one column chunk with its values.
// Of each of those claims it reports only the first fault.
type audit struct {
	judge  stats.Column
	of     arrow.Field
	report func(error)

	admits    func(value any) bool // the bloom filter, if any
	claims    *meta.ColumnIndex    // the page index, if any
	locations []meta.PageLocation

	row, rows    int64
	page         int
	inPage, seen Summary
}

// begin checks the pages' framing and reads the indexes. It reports whether the values are worth decoding.
func (a *audit) begin(g *chunk.Group, found *Findings) bool {
	var pages []meta.PageLocation
	var values int64
	err := g.Walk(a.judge.Leaf, func(header *meta.PageHeader, offset int64) {
		found.Pages++
		if header.HasChecksum {
			found.Checksums++
		}
		if header.IsData() && header.Values > 0 {
			pages = append(pages, meta.PageLocation{Offset: offset, FirstRow: values})
			values += header.Values
		}
	})
	if err != nil {
		a.report(err)
		return false
	}
	a.rows = g.Rows
	if a.rows == 0 {
		return true
	}
	if err := a.readPageIndex(g, pages); err != nil {
		a.report(err)
	}
	if a.admits, err = a.judge.Bloom(g); err != nil {
		a.report(err)
	}
	return true
}

func (a *audit) readPageIndex(g *chunk.Group, pages []meta.PageLocation) error {
	c, inList := a.judge.Stored, a.judge.Leaf.Max.Rep > 0
	if c.OffsetIndex.Offset <= 0 {
		return nil
	}
	locations, err := g.Locations(a.judge.Leaf.Index)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(locations, pages, func(x, y meta.PageLocation) bool { return x == y || inList && x.Offset == y.Offset }) {
		return meta.Corruptf("the offset index does not match the pages")
	}
	if c.ColumnIndex.Offset <= 0 {
		return nil
	}
	data, err := g.Index(c.ColumnIndex)
	if err != nil {
		return err
	}
	claims, err := meta.DecodeColumnIndex(data, len(locations))
	if !inList { // where a page's values cannot be told from its rows
		a.claims, a.locations = claims, locations
	}
	return err
}

// add takes the rows [start, end) of values, or as many nulls if they are absent.
func (a *audit) add(values arrow.Array, start, end int, absent bool) {
	for start < end {
		n, page := int64(end-start), chunk.Range{}
		if a.claims != nil {
			page = chunk.PageRows(a.locations, a.page, a.rows)
			n = min(n, page.End-a.row)
		}
		summary := Summary{Nulls: n}
		if !absent {
			slice := array.NewSlice(values, int64(start), int64(start)+n)
			summary = Summarize(slice)
			a.probeBloom(slice)
			slice.Release()
		}
		a.seen.Add(summary)
		a.inPage.Add(summary)
		start, a.row = start+int(n), a.row+n
		if a.claims != nil && a.row == page.End {
			a.endPage(page.End - page.Start)
		}
	}
}

func (a *audit) probeBloom(values arrow.Array) {
	for i := 0; a.admits != nil && i < values.Len(); i++ {
		v := column.Value(values, i)
		if v != nil && !a.admits(v) {
			a.report(meta.Corruptf("the bloom filter lacks the value %s", a.spell(v)))
			a.admits = nil
		}
	}
}

func (a *audit) endPage(rows int64) {
	counts := meta.Statistics{Nulls: -1, NaNs: -1}
	if a.claims.Nulls != nil {
		counts.Nulls = a.claims.Nulls[a.page]
	}
	if a.claims.NaNs != nil {
		counts.NaNs = a.claims.NaNs[a.page]
	}
	fault := a.contradiction(a.judge.Page(a.claims, a.page, rows), counts, a.inPage)
	if fault != "" {
		a.report(meta.Corruptf("the index of page %d gives %s", a.page+1, fault))
		a.claims = nil
	}
	a.page, a.inPage = a.page+1, (Summary{})
	if a.page == len(a.locations) {
		a.claims = nil
	}
}

func (a *audit) end() {
	if a.judge.HasImpossibleBounds() {
		a.report(meta.Corruptf("the statistics give bounds that are reversed, or outside the type"))
	} else if fault := a.contradiction(a.judge.Chunk(), a.judge.Stored.Stats, a.seen); fault != "" {
		a.report(meta.Corruptf("the statistics give %s", fault))
	}
}

// contradiction words the first claim that the values refute. Bounds may be loose, but must hold.
func (a *audit) contradiction(bounds expr.Facts, counts meta.Statistics, seen Summary) string {
	bounded, leaf := bounds.Min != nil && seen.Min != nil, a.judge.Leaf
	switch {
	case bounded && Compare(seen.Min, bounds.Min) < 0:
		return fmt.Sprintf("the minimum %s, but there is a value %s", a.spell(bounds.Min), a.spell(seen.Min))
	case bounded && Compare(seen.Max, bounds.Max) > 0:
		return fmt.Sprintf("the maximum %s, but there is a value %s", a.spell(bounds.Max), a.spell(seen.Max))
	// Writers disagree on what counts as a null within a struct or a list.
	case leaf.TopLevel && counts.Nulls >= 0 && counts.Nulls != seen.Nulls && leaf.Storage.ID() != arrow.NULL:
		return fmt.Sprintf("a null count of %d, but it is %d", counts.Nulls, seen.Nulls)
	case leaf.Max.Rep == 0 && counts.NaNs >= 0 && counts.NaNs != seen.NaNs:
		return fmt.Sprintf("a NaN count of %d, but it is %d", counts.NaNs, seen.NaNs)
	}
	return ""
}

func (a *audit) spell(value any) string {
	if _, isText := value.(string); isText && !cell.IsUUID(a.of) {
		return fmt.Sprintf("%.60q", value)
	}
	return Spell(a.of, value)
}
