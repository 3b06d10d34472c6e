package parquet

import (
	"slices"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/stats"
)

// A candidateRange is a range of rows that the indexes do not rule out.
type candidateRange struct {
	chunk.Range
	allMatch bool
}

// prune consults the bloom filters and the page index.
func (s *scan) prune(filter *expr.Bound) (ranges []candidateRange, err error) {
	if filter == nil {
		return []candidateRange{{s.rows, true}}, nil
	}
	if s.byBloom, err = s.bloomRulesOut(filter); err != nil || s.byBloom {
		return nil, err
	}
	var indexes []*pageIndex
	for _, path := range filter.Columns() {
		index, err := s.readPageIndex(path)
		if err != nil {
			return nil, &format.Error{Column: path.String(), Err: err}
		}
		if index != nil {
			indexes = append(indexes, index)
		}
	}
	if indexes == nil {
		return []candidateRange{{s.rows, false}}, nil
	}
	return s.judgePages(filter, indexes), nil
}

func (s *scan) bloomRulesOut(filter *expr.Bound) (bool, error) {
	if !slices.ContainsFunc(s.group.Outlines, func(c meta.Outline) bool { return c.HasBloom }) {
		return false, nil
	}
	for _, condition := range binding.Conjuncts(filter) {
		path, values, ok := binding.Candidates(condition)
		if !ok {
			continue
		}
		if judge, ok := s.file.statsOf(s.index, path); ok {
			if lacks, err := judge.Lacks(s.group, values); err != nil {
				return false, &format.Error{Column: path.String(), Err: err}
			} else if lacks {
				return true, nil
			}
		}
	}
	return false, nil
}

// A pageIndex walks the statistics of one column's pages.
type pageIndex struct {
	path      expr.Path
	judge     stats.Column
	locations []meta.PageLocation
	claims    *meta.ColumnIndex

	page  int // the next one
	rows  chunk.Range
	facts expr.Facts
}

// readPageIndex returns nil where there is no index, or it can say no more than the footer does.
func (s *scan) readPageIndex(path expr.Path) (*pageIndex, error) {
	judge, ok := s.file.statsOf(s.index, path)
	if !ok {
		return nil, nil
	}
	c := judge.Stored
	if c.ColumnIndex.Offset <= 0 || c.DictionaryPages+c.OtherPages == 1 && c.Stats.Max != nil {
		return nil, nil
	}
	locations, err := s.group.Locations(judge.Leaf.Index)
	if locations == nil {
		return nil, err
	}
	data, err := s.group.Index(c.ColumnIndex)
	claims, _ := meta.DecodeColumnIndex(data, len(locations))
	if claims == nil {
		return nil, err
	}
	return &pageIndex{path: path, judge: judge, locations: locations, claims: claims}, nil
}

func (x *pageIndex) seek(row, groupRows int64) {
	for ; row >= x.rows.End; x.page++ {
		x.rows = chunk.PageRows(x.locations, x.page, groupRows)
		if row < x.rows.End {
			x.facts = x.judge.Page(x.claims, x.page, x.rows.End-x.rows.Start)
		}
	}
}

// judgePages simplifies the filter for each range of rows in which no column changes page.
func (s *scan) judgePages(filter *expr.Bound, indexes []*pageIndex) (ranges []candidateRange) {
	factsOf := func(path expr.Path) expr.Facts {
		for _, index := range indexes {
			if slices.Equal(index.path, path) {
				return index.facts
			}
		}
		return s.file.Facts(s.index, path)
	}
	for row := s.rows.Start; row < s.rows.End; {
		rows := chunk.Range{Start: row, End: s.rows.End}
		for _, index := range indexes {
			index.seek(row, s.group.Rows)
			rows.End = min(rows.End, index.rows.End)
		}
		verdict, _ := filter.Simplify(factsOf)
		allMatch, last := verdict == expr.Always, len(ranges)-1
		switch {
		case verdict == expr.Never:
			s.byIndex = s.byIndex.Add(rows)
		case last >= 0 && ranges[last].End == row && ranges[last].allMatch == allMatch:
			ranges[last].End = rows.End
		default:
			ranges = append(ranges, candidateRange{rows, allMatch})
		}
		row = rows.End
	}
	return ranges
}
