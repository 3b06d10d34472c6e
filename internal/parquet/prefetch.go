package parquet

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/column"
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
	g := &chunk.Group{RowGroup: &f.footer.RowGroups[group], DataEnd: f.dataEnd, File: handle, Indexes: f.indexes}
	s := &scan{file: f, group: g, index: group, rows: chunk.Range{Start: req.Start, End: g.Rows}}
	if req.End > 0 {
		s.rows.End = min(req.End, g.Rows)
	}
	s.newPrefetcher(req).announceIndexes(g.Rows > leastDivided)
	ranges, err := s.prune(req.Filter)
	if err != nil {
		return nil, f.locate(err, group)
	}
	return s.runsOf(union(s.filterLeaves(req.Filter), s.outputLeaves(req.Schema)), ranges), nil
}

// A prefetcher announces a scan's reads to a handle that wants to hear of them. Nil announces nothing.
type prefetcher struct {
	scan           *scan
	handle         store.Prefetcher
	filter         *expr.Bound
	tested, output []*schema.Leaf
}

func (s *scan) newPrefetcher(req *format.ScanRequest) *prefetcher {
	handle, ok := s.group.File.(store.Prefetcher)
	if !ok {
		return nil
	}
	return &prefetcher{s, handle, req.Filter, s.filterLeaves(req.Filter), s.outputLeaves(req.Schema)}
}

// announceIndexes does nothing for a scan of every row, unless it may be divided.
func (p *prefetcher) announceIndexes(mayDivide bool) {
	if p == nil || p.filter == nil && p.scan.rows == (chunk.Range{End: p.scan.group.Rows}) && !mayDivide {
		return
	}
	var runs [][]store.Range
	add := func(extent meta.Extent, most int64) {
		if extent.Offset > 0 && extent.Length > 0 && extent.Length <= min(most, p.scan.group.DataEnd-extent.Offset) && p.scan.group.Indexes.Get(extent) == nil {
			runs = append(runs, []store.Range{{Start: extent.Offset, End: extent.Offset + extent.Length}})
		}
	}
	for _, condition := range binding.Conjuncts(p.filter) {
		if path, _, ok := binding.Candidates(condition); ok {
			if judge, ok := p.scan.file.statsOf(p.scan.index, path); ok && !judge.BloomIsKept(p.scan.group) {
				add(judge.Stored.Bloom, wholeBloom)
			}
		}
	}
	for _, leaf := range p.tested {
		add(p.scan.group.Chunk(leaf.Index).ColumnIndex, meta.MaxIndexBytes)
	}
	for _, leaf := range union(p.tested, p.output) {
		add(p.scan.group.Chunk(leaf.Index).OffsetIndex, meta.MaxIndexBytes)
	}
	p.handle.Prefetch(runs...)
}

func (p *prefetcher) announceFilter(ranges []candidateRange) {
	if p != nil {
		p.handle.Prefetch(p.scan.runsOf(p.tested, ranges)...)
	}
}

// announceOutput waits for the first survivor, since a filter may leave none.
func (p *prefetcher) announceOutput(ranges []candidateRange, survivors chunk.Selection) {
	if p != nil && p.output != nil && survivors.N > 0 {
		p.handle.Prefetch(p.scan.runsOf(p.output, ranges)...)
		p.output = nil
	}
}

func (s *scan) filterLeaves(filter *expr.Bound) []*schema.Leaf {
	if filter == nil {
		return nil
	}
	return union(s.outputLeaves(column.Prune(s.file.schema.Arrow, binding.Leaves(filter))))
}

func (s *scan) outputLeaves(wanted *arrow.Schema) (leaves []*schema.Leaf) {
	for _, field := range wanted.Fields() {
		leaves = appendLeaves(leaves, s.file.schema.Find(field.Name), field.Type)
	}
	return leaves
}

// appendLeaves adds the leaves of a node, less those that the wanted type leaves out.
func appendLeaves(leaves []*schema.Leaf, node *schema.Node, wanted arrow.DataType) []*schema.Leaf {
	switch some, isStruct := wanted.(*arrow.StructType); {
	case node == nil, wanted != nil && wanted.ID() == arrow.NULL && node.Field.Type.ID() != arrow.NULL:
	case node.Leaf != nil:
		leaves = append(leaves, node.Leaf)
	case isStruct:
		for _, field := range some.Fields() {
			leaves = appendLeaves(leaves, node.Child(field.Name), field.Type)
		}
	default:
		var item arrow.DataType
		if list, ok := wanted.(arrow.ListLikeType); ok {
			item = list.Elem()
		}
		for _, child := range node.Children {
			leaves = appendLeaves(leaves, child, item)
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
func (s *scan) runsOf(leaves []*schema.Leaf, ranges []candidateRange) (runs [][]store.Range) {
	if len(ranges) == 0 {
		return nil
	}
	for _, leaf := range leaves {
		c, dataEnd := s.group.Chunk(leaf.Index), s.group.DataEnd
		if c.Encrypted || c.Elsewhere || c.Start() < 0 || c.Start() >= dataEnd || c.Bytes <= 0 {
			continue
		}
		whole := store.Range{Start: c.Start(), End: min(c.Start()+min(c.Bytes, dataEnd)+s.group.Overrun, dataEnd)}
		firstPage, pages := s.pagesOf(leaf, whole, ranges)
		head := store.Range{Start: whole.Start, End: min(firstPage+pageOvershoot, whole.End)}
		runs = append(runs, []store.Range{head}, pages)
	}
	return runs
}

func (s *scan) pagesOf(leaf *schema.Leaf, whole store.Range, ranges []candidateRange) (firstPage int64, run []store.Range) {
	rows := s.group.Rows
	var pages []meta.PageLocation
	if leaf.TopLevel && (len(ranges) > 1 || ranges[0].Range != chunk.Range{End: rows}) {
		pages, _ = s.group.Locations(leaf.Index) // the scan meets the error again, if it needs the index
	}
	if len(pages) == 0 {
		// The pages must be walked from the first, and where the last wanted one ends is a guess.
		firstPage = min(max(s.group.Chunk(leaf.Index).DataOffset, whole.Start), whole.End)
		share := float64(ranges[len(ranges)-1].End) / float64(max(rows, 1))
		end := firstPage + int64(share*float64(whole.End-firstPage)) + usualPage
		return firstPage, []store.Range{{Start: firstPage, End: min(end, whole.End)}}
	}
	for i, page := range pages {
		held := chunk.PageRows(pages, i, rows)
		for len(ranges) > 0 && ranges[0].End <= held.Start {
			ranges = ranges[1:]
		}
		if len(ranges) > 0 && ranges[0].Start < held.End {
			end := whole.End
			if i+1 < len(pages) {
				end = min(end, pages[i+1].Offset+pageOvershoot)
			}
			run = append(run, store.Range{Start: page.Offset, End: end})
		}
	}
	return pages[0].Offset, run
}
