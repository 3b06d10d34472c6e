package inspect

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/scanner"
)

// A columnTally adds up the chunks of one stored column.
type columnTally struct {
	Column
	of       arrow.DataType
	metadata arrow.Metadata
	topLevel bool

	bounds    parquet.Summary
	unbounded bool
	rows      int64 // of the files that store it

	ranges          []parquet.Summary // of the current partition's row groups
	pairs, overlaps int64
}

func newColumnTally(first parquet.Chunk, listing *fragment.Listing) *columnTally {
	c := &columnTally{Column: Column{Name: first.Name, Encodings: []string{}}, of: first.Type, metadata: first.Metadata, topLevel: first.TopLevel}
	f := fieldNamed(listing.Schema, c.Name)
	if f.Type != nil && c.topLevel && column.FamilyOf(f.Type) == column.FamilyOf(c.of) {
		c.of, c.metadata = cell.Plain(f.Type), f.Metadata
	}
	return c
}

func (c *columnTally) add(chunk parquet.Chunk) {
	c.RowGroups++
	c.Bytes, c.UncompressedBytes = c.Bytes+chunk.Bytes, c.UncompressedBytes+chunk.UncompressedBytes
	c.Nulls = addCounts(c.Nulls, scanner.Count(chunk.Nulls))
	c.Compression = addName(c.Compression, chunk.Compression)
	for _, encoding := range chunk.Encodings {
		c.Encodings = addName(c.Encodings, encoding)
	}
	if chunk.PageIndex {
		c.PageIndexes++
	}
	if chunk.Bloom {
		c.BloomFilters++
	}
	if chunk.Empty || chunk.Min != nil {
		c.Statistics++
	}
	if bounds, ok := c.boundsOf(chunk); ok {
		c.bounds.Add(bounds)
		c.ranges = append(c.ranges, bounds)
	} else if !chunk.Empty {
		c.unbounded = true
	}
}

// boundsOf returns a chunk's bounds in the column's type, from which its file may have drifted.
func (c *columnTally) boundsOf(chunk parquet.Chunk) (parquet.Summary, bool) {
	_, isText := chunk.Min.(string)
	switch {
	case chunk.Min == nil || column.FamilyOf(chunk.Type) != column.FamilyOf(c.of):
		return parquet.Summary{}, false
	case isText || column.SameType(chunk.Type, c.of):
		return parquet.Summary{Min: chunk.Min, Max: chunk.Max}, true
	}
	stored := column.FromValues(memory.DefaultAllocator, chunk.Type, []any{chunk.Min, chunk.Max})
	defer stored.Release()
	converted, err := column.Convert(memory.DefaultAllocator, stored, c.of)
	if err != nil {
		return parquet.Summary{}, false
	}
	defer converted.Release()
	return parquet.Summarize(converted), true
}

// countOverlaps ends a partition. Ranges that only touch, as those of a sorted column may, do not overlap.
func (c *columnTally) countOverlaps() {
	slices.SortFunc(c.ranges, func(a, b parquet.Summary) int {
		return cmp.Or(parquet.Compare(a.Min, b.Min), parquet.Compare(a.Max, b.Max))
	})
	for i, r := range c.ranges {
		later := c.ranges[i+1:]
		c.pairs += int64(len(later))
		c.overlaps += int64(sort.Search(len(later), func(k int) bool { return parquet.Compare(later[k].Min, r.Max) >= 0 }))
	}
	c.ranges = c.ranges[:0]
}

// addAbsent accounts for the rows of files that lack the column. They are null, unless a key or a default fills them.
func (c *columnTally) addAbsent(all scanner.Count, filled map[string]bool, deletes bool) {
	parent, _, _ := strings.Cut(c.Name, ".")
	switch {
	case int64(all) == c.rows:
	case filled[c.Name] || filled[parent]:
		c.unbounded, c.Nulls = true, scanner.Unknown
	case !c.topLevel || deletes:
		c.Nulls = scanner.Unknown
	default:
		c.Nulls = addCounts(c.Nulls, all-scanner.Count(c.rows))
	}
}

func hasDefault(id format.FieldID) bool {
	return id.Default != nil || slices.ContainsFunc(id.Fields, hasDefault)
}

func (c *columnTally) finish() Column {
	field := arrow.Field{Type: c.of, Metadata: c.metadata}
	c.Type = cell.FieldTypeName(field)
	if !c.unbounded && c.bounds.Min != nil {
		c.Min, c.Max = new(parquet.Spell(field, c.bounds.Min)), new(parquet.Spell(field, c.bounds.Max))
	}
	if c.pairs > 0 {
		c.Overlap = new(float64(c.overlaps) / float64(c.pairs))
	}
	return c.Column
}
