package parquet

import (
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// AboutDistinct guesses from the size of its dictionary how many values a column has in a row group.
// It returns 0 if the footer cannot tell.
func (f *File) AboutDistinct(group int, column expr.Path) int64 {
	judge, ok := f.statsOf(group, column)
	c := judge.Stored
	if !ok || c.Start() == c.DataOffset || c.OtherPages > 0 {
		return 0
	}
	const headerBytes = 12
	entryBytes, facts := 6, judge.Chunk() // of a number, compressed
	if least, isText := facts.Min.(string); isText {
		most, _ := facts.Max.(string)
		entryBytes = 3 + (len(least)+len(most))/3
	}
	return max(1, min(c.Values, (c.DataOffset-c.Start()-headerBytes)/int64(entryBytes)))
}

// AboutBytes returns the size of a column's pages in a row group, once they are decompressed.
func (f *File) AboutBytes(group int, column string) (bytes int64) {
	for _, leaf := range appendLeaves(nil, f.schema.Find(column), nil) {
		bytes += f.leafBytes(group, leaf)
	}
	return bytes
}

// leafBytes keeps what the footer claims within bounds, so that sums do not overflow.
func (f *File) leafBytes(group int, leaf *schema.Leaf) int64 {
	return min(max(f.footer.RowGroups[group].Outlines[leaf.Index].UncompressedBytes, 0), 1<<36)
}
