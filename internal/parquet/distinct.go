package parquet

import "github.com/dsscan/dsscan/expr"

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
