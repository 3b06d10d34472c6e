package scratch

import (
	"bytes"
	"slices"
	"sort"

	"github.com/dsscan/dsscan/exec/internal/shuffle"
)

// Routes says where each part of a stage's rows lies.
type Routes struct {
	Files  []File    // one a task, and then one a bundle
	Parts  [][]Piece // task by task, and in the order written
	Bounds [][]byte  // between ranges: the least key of each part but the first
}

// Route lists the blocks of each task's file by part: their own or, given bounds, each that their
// keys reach into.
func Route(files []File, blocks [][]Block, parts int, bounds [][]byte) *Routes {
	r := &Routes{Files: files, Parts: make([][]Piece, parts), Bounds: bounds}
	partOf := func(key []byte) int {
		return sort.Search(len(bounds), func(i int) bool { return bytes.Compare(bounds[i], key) > 0 })
	}
	for file, own := range blocks {
		for _, b := range own {
			first, last := b.Part, b.Part
			if len(bounds) > 0 {
				first, last = partOf(b.First), partOf(b.Last)
			}
			for part := first; part <= last; part++ {
				r.Parts[part] = Extend(r.Parts[part], file, b)
			}
		}
	}
	return r
}

// Range returns the keys of a part. One past the bounds has no blocks.
func (r *Routes) Range(part int) (keep shuffle.Range) {
	if 0 < part && part <= len(r.Bounds) {
		keep.From = r.Bounds[part-1]
	}
	keep.Endless = part >= len(r.Bounds)
	if !keep.Endless {
		keep.To = r.Bounds[part]
	}
	return keep
}

// Bounds cuts sorted blocks into at most that many ranges, of about equal numbers of rows.
// The blocks' first keys are a sample of all the keys, taken at even steps.
func Bounds(tasks [][]Block, parts int) (bounds [][]byte) {
	var blocks []*Block
	var left int64
	for _, own := range tasks {
		for i := range own {
			blocks, left = append(blocks, &own[i]), left+own[i].Rows
		}
	}
	slices.SortFunc(blocks, func(a, b *Block) int { return bytes.Compare(a.First, b.First) })
	var rows int64 // in the latest range
	for i, b := range blocks {
		// The share is of what is left, so that one frequent key does not use up several ranges.
		if ranges := int64(parts - len(bounds)); ranges > 1 && i > 0 && rows >= left/ranges && !bytes.Equal(b.First, blocks[i-1].First) {
			bounds, left, rows = append(bounds, b.First), left-rows, 0
		}
		rows += b.Rows
	}
	return bounds
}
