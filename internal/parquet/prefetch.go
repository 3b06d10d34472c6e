package parquet

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
	"github.com/dsscan/dsscan/internal/store"
)

const (
	// pageOvershoot is how far past a page the pager may read, in search of the next header.
	pageOvershoot = 9 << 10
	// usualPage is about the largest page that writers make.
	usualPage = 1 << 20
	// Of a larger bloom filter, only the blocks that are probed are fetched.
	wholeBloom = 1 << 20
	// A row group of more rows may be scanned in pieces, which find their pages by the offset index.
	leastDivided = 1 << 14
)

var _ store.Locator = (*File)(nil)

// announceFooter asks for enough of the file's end to hold nearly any footer.
func announceFooter(handle format.Handle) {
	if ahead, ok := handle.(store.Prefetcher); ok {
		size := handle.Size()
		ahead.Prefetch([]store.Range{{Start: max(0, size-min(max(size/64, 128<<10), 2<<20)), End: size}})
	}
}

// Locate implements [store.Locator].
func (f *File) Locate(ctx context.Context, group int, req *format.ScanRequest) ([][]store.Range, error) {
	if f.whole != nil {
		return nil, nil
	}
	handle, err := f.src.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	g := &chunk.Group{RowGroup: &f.footer.RowGroups[group], DataEnd: f.dataEnd, File: handle}
	s := &scan{file: f, group: g, index: group, rows: chunk.Range{Start: req.Start, End: g.Rows}}
	if req.End > 0 {
		s.rows.End = min(req.End, g.Rows)
	}
	s.newHerald(req).announceIndexes(g.Rows > leastDivided)
	stretches, err := s.prune(req.Filter)
	if err != nil {
		return nil, f.locate(err, group)
	}
	return s.runsOf(union(s.filterLeaves(req.Filter), s.outputLeaves(req.Schema)), stretches), nil
}

// A herald announces a scan's reads to a handle that wants to hear of them. Nil announces nothing.
type herald struct {
	scan           *scan
	handle         store.Prefetcher
	filter         *expr.Bound
	tested, output []*schema.Leaf
}

func (s *scan) newHerald(req *format.ScanRequest) *herald {
	handle, ok := s.group.File.(store.Prefetcher)
	if !ok {
		return nil
	}
	return &herald{s, handle, req.Filter, s.filterLeaves(req.Filter), s.outputLeaves(req.Schema)}
}

// announceIndexes does nothing for a scan of every row, unless it may be divided.
func (h *herald) announceIndexes(mayDivide bool) {
	if h == nil || h.filter == nil && h.scan.rows == (chunk.Range{End: h.scan.group.Rows}) && !mayDivide {
		return
	}
	var runs [][]store.Range
	add := func(part meta.Extent, most int64) {
		if part.Offset > 0 && part.Length > 0 && part.Length <= min(most, h.scan.group.DataEnd-part.Offset) {
			runs = append(runs, []store.Range{{Start: part.Offset, End: part.Offset + part.Length}})
		}
	}
	chunks := h.scan.group.Chunks
	for _, condition := range binding.Conjuncts(h.filter) {
		if path, _, ok := binding.Candidates(condition); ok {
			if judge, ok := h.scan.file.statsOf(h.scan.index, path); ok {
				add(judge.Stored.Bloom, wholeBloom)
			}
		}
	}
	for _, leaf := range h.tested {
		add(chunks[leaf.Index].ColumnIndex, meta.MaxIndexBytes)
	}
	for _, leaf := range union(h.tested, h.output) {
		add(chunks[leaf.Index].OffsetIndex, meta.MaxIndexBytes)
	}
	h.handle.Prefetch(runs...)
}

func (h *herald) announceFilter(stretches []stretch) {
	if h != nil {
		h.handle.Prefetch(h.scan.runsOf(h.tested, stretches)...)
	}
}

// announceOutput waits for the first survivor, since a filter may leave none.
func (h *herald) announceOutput(stretches []stretch, survivors chunk.Selection) {
	if h != nil && h.output != nil && survivors.N > 0 {
		h.handle.Prefetch(h.scan.runsOf(h.output, stretches)...)
		h.output = nil
	}
}

func (s *scan) filterLeaves(filter *expr.Bound) (leaves []*schema.Leaf) {
	for _, path := range filter.Columns() {
		leaves = appendLeaves(leaves, s.file.schema.Find(path...), nil)
	}
	return union(leaves)
}

func (s *scan) outputLeaves(wanted *arrow.Schema) (leaves []*schema.Leaf) {
	for _, field := range wanted.Fields() {
		leaves = appendLeaves(leaves, s.file.schema.Find(field.Name), field.Type)
	}
	return leaves
}

// appendLeaves adds the leaves of a node, less the fields that a wanted struct lacks.
func appendLeaves(leaves []*schema.Leaf, node *schema.Node, wanted arrow.DataType) []*schema.Leaf {
	switch some, isStruct := wanted.(*arrow.StructType); {
	case node == nil:
	case node.Leaf != nil:
		leaves = append(leaves, node.Leaf)
	case isStruct:
		for _, field := range some.Fields() {
			leaves = appendLeaves(leaves, node.Child(field.Name), field.Type)
		}
	default:
		for _, child := range node.Children {
			leaves = appendLeaves(leaves, child, nil)
		}
	}
	return leaves
}

func union(sets ...[]*schema.Leaf) []*schema.Leaf {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b *schema.Leaf) int { return a.Index - b.Index })
	return slices.Compact(all)
}

// runsOf returns where the pages are that hold some rows of some leaves.
// A dictionary is a run of its own, because it is read only once a page needs it.
func (s *scan) runsOf(leaves []*schema.Leaf, stretches []stretch) (runs [][]store.Range) {
	if len(stretches) == 0 {
		return nil
	}
	for _, leaf := range leaves {
		c, dataEnd := &s.group.Chunks[leaf.Index], s.group.DataEnd
		if c.Encrypted || c.Elsewhere || c.Start() < 0 || c.Start() >= dataEnd || c.Bytes <= 0 {
			continue
		}
		whole := store.Range{Start: c.Start(), End: min(c.Start()+min(c.Bytes, dataEnd)+s.group.Overrun, dataEnd)}
		firstPage, pages := s.pagesOf(leaf, whole, stretches)
		head := store.Range{Start: whole.Start, End: min(firstPage+pageOvershoot, whole.End)}
		runs = append(runs, []store.Range{head}, pages)
	}
	return runs
}

func (s *scan) pagesOf(leaf *schema.Leaf, whole store.Range, stretches []stretch) (firstPage int64, run []store.Range) {
	rows := s.group.Rows
	var pages []meta.PageLocation
	if leaf.TopLevel && (len(stretches) > 1 || stretches[0].Range != chunk.Range{End: rows}) {
		pages, _ = s.group.Locations(leaf.Index) // the scan meets the error again, if it needs the index
	}
	if len(pages) == 0 {
		// The pages must be walked from the first, and where the last wanted one ends is a guess.
		firstPage = min(max(s.group.Chunks[leaf.Index].DataOffset, whole.Start), whole.End)
		share := float64(stretches[len(stretches)-1].End) / float64(max(rows, 1))
		end := firstPage + int64(share*float64(whole.End-firstPage)) + usualPage
		return firstPage, []store.Range{{Start: firstPage, End: min(end, whole.End)}}
	}
	for i, page := range pages {
		held := chunk.PageRows(pages, i, rows)
		for len(stretches) > 0 && stretches[0].End <= held.Start {
			stretches = stretches[1:]
		}
		if len(stretches) > 0 && stretches[0].Start < held.End {
			end := whole.End
			if i+1 < len(pages) {
				end = min(end, pages[i+1].Offset+pageOvershoot)
			}
			run = append(run, store.Range{Start: page.Offset, End: end})
		}
	}
	return pages[0].Offset, run
}
