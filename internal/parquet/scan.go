package parquet

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/parquet/chunk"
)

// A scan is the reading of some rows of one row group.
type scan struct {
	file  *File
	group *chunk.Group
	index int
	rows  chunk.Range

	// Why rows were passed over, for the counts.
	byBloom      bool
	byIndex      chunk.Ranges
	byDictionary chunk.Ranges
}

func (s *scan) run(ctx context.Context, req *format.ScanRequest, emit func(arrow.RecordBatch) error) error {
	prefetcher := s.newPrefetcher(req)
	prefetcher.announceIndexes(false)
	ranges, err := s.prune(req.Filter)
	if err != nil || s.byBloom {
		return err
	}
	out, err := s.newSink(req, emit)
	if err != nil {
		return err
	}
	prefetcher.announceFilter(ranges)
	filter, err := s.newFilter(req.Filter)
	if err != nil {
		return err
	}
	defer filter.release()
	for _, candidate := range ranges {
		for rows := candidate.Range; rows.Start < rows.End; {
			if err := ctx.Err(); err != nil {
				return passed(err)
			}
			var survivors chunk.Selection
			if candidate.allMatch {
				survivors = chunk.Selection{Base: rows.Start, N: int(min(rows.End-rows.Start, int64(out.room())))}
				rows.Start += int64(survivors.N)
			} else if survivors, rows.Start, err = filter.next(rows); err != nil {
				return err
			}
			prefetcher.announceOutput(ranges, survivors)
			if err := out.add(survivors, rows.Start); err != nil {
				return err
			}
		}
	}
	return out.flush()
}

// counts says what was read of the scan's rows. A page counts where its first row lies.
func (s *scan) counts() (c format.Counts) {
	var anyColumn []chunk.Range
	for visits := range s.group.Visits {
		first := len(anyColumn)
		for _, page := range visits {
			if page.Decoded {
				anyColumn = append(anyColumn, page.Range)
			}
			if page.Start >= s.rows.Start && page.Start < s.rows.End && !s.byBloom {
				*s.counterOf(page, &c.Pages)++
			}
		}
		decoded := chunk.Union(anyColumn[first:])
		anyColumn = anyColumn[:first+len(decoded)]
		c.Values += decoded.Count(s.rows)
	}
	c.Rows = chunk.Union(anyColumn).Count(s.rows)
	byIndex, byDictionary := s.byIndex.Count(s.rows), s.byDictionary.Count(s.rows)
	switch {
	case s.byBloom:
		c.Skipped = format.BloomFilter
	case c.Rows > 0 || byIndex+byDictionary < max(1, s.rows.End-s.rows.Start):
	case byDictionary > 0:
		c.Skipped = format.Dictionary
	default:
		c.Skipped = format.PageIndex
	}
	return c
}

func (s *scan) counterOf(page chunk.Visit, pages *format.Pages) *int64 {
	rows := chunk.Range{Start: page.Start, End: min(page.End, s.rows.End)}
	byIndex := s.byIndex.Count(rows)
	switch n := rows.End - rows.Start; {
	case page.Decoded:
		return &pages.Read
	case byIndex == n:
		return &pages.ByIndex
	case byIndex+s.byDictionary.Count(rows) == n:
		return &pages.ByDictionary
	}
	return &pages.ByFilter
}

// ReadsLeaves implements [format.LeafReader].
func (*File) ReadsLeaves() {}
