package store

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
)

const (
	// mergeGap is the most unwanted bytes that are fetched to save a request.
	mergeGap = 128 << 10
	// A longer range is fetched by several requests, since one connection is slow.
	largestBlock  = 2 << 20
	smallestBlock = 32 << 10
	// runDepth is how many blocks of a run are fetched ahead of its reader, at least.
	runDepth = 2
)

// A RangeCache holds parts of one object, fetched ahead of their readers.
//
// One goroutine fills it: by reads under [RangeCache.Filling], and then by [RangeCache.Load].
// From then on any number may read under [WithRangeCache], until [RangeCache.Release].
type RangeCache struct {
	ctx    context.Context
	file   *File    // the one that was opened under Filling
	blocks []*block // in order, and no two overlap

	requests pipeline.Group
}

// A block is the bytes of one request.
type block struct {
	span
	run   *run // nil for a block that is kept
	index int  // in the run

	// These are set from the start of the request until the block is dropped.
	data   []byte
	done   chan struct{}
	cancel context.CancelFunc
	err    error
}

// A run is blocks that are too many to keep. They are fetched just ahead of their one reader,
// and dropped behind it.
type run struct {
	blocks   []*block
	ahead    int64 // bytes
	from, to int   // only blocks[from:to] may be held
}

// NewRangeCache returns an empty cache, whose requests end with ctx.
func NewRangeCache(ctx context.Context) *RangeCache { return &RangeCache{ctx: ctx} }

// Cost returns about how much memory Load would take.
func Cost(runs [][]Range) int64 { return merge(runs...).bytes() }

// Load starts to fetch all of the runs.
func (s *RangeCache) Load(runs [][]Range) {
	if s.file != nil {
		s.keep(s.lacks(merge(runs...)))
	}
}

// Release ends the requests, and frees the memory. It raises the panic of any of them.
func (s *RangeCache) Release() {
	for _, b := range s.blocks {
		if b.done != nil {
			b.cancel()
		}
	}
	for _, b := range s.blocks {
		b.drop()
	}
	s.blocks = nil
	s.requests.Join()
}

// merge returns the ranges in order, with those joined that lie close.
func merge(runs ...[]Range) (merged spans) {
	all := slices.Concat(runs...)
	slices.SortFunc(all, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	for _, r := range all {
		switch last := len(merged) - 1; {
		case r.Start < 0 || r.End <= r.Start:
		case last >= 0 && r.Start-merged[last].end <= mergeGap:
			merged[last].end = max(merged[last].end, r.End)
		default:
			merged = append(merged, span{r.Start, r.End})
		}
	}
	return merged
}

// from returns the blocks that end after an offset. A nil cache has none.
func (s *RangeCache) from(offset int64) []*block {
	if s == nil {
		return nil
	}
	return s.blocks[sort.Search(len(s.blocks), func(i int) bool { return s.blocks[i].end > offset }):]
}

// lacks returns the parts of the wanted spans that are in the file, and in no block.
func (s *RangeCache) lacks(wanted spans) (lacking spans) {
	if s == nil {
		return wanted
	}
	for _, w := range wanted {
		w.end = min(w.end, s.file.Size)
		for _, b := range s.from(w.start) {
			if b.start >= w.end {
				break
			}
			if b.start > w.start {
				lacking = append(lacking, span{w.start, b.start})
			}
			w.start = b.end
		}
		if w.start < w.end {
			lacking = append(lacking, w)
		}
	}
	return lacking
}

// add makes blocks of spans that the cache lacks, and fetches none.
func (s *RangeCache) add(lacking spans, blockBytes int64) (added []*block) {
	for _, whole := range lacking {
		for left := (whole.end - whole.start + blockBytes - 1) / blockBytes; left > 0; left-- {
			end := whole.start + (whole.end-whole.start)/left
			added, whole.start = append(added, &block{span: span{whole.start, end}}), end
		}
	}
	s.blocks = append(s.blocks, added...)
	slices.SortFunc(s.blocks, func(a, b *block) int { return cmp.Compare(a.start, b.start) })
	return added
}

func (s *RangeCache) keep(lacking spans) {
	for _, b := range s.add(lacking, largestBlock) {
		s.fetch(b)
	}
}

// stream adds a run of which about readAhead bytes are held at a time.
func (s *RangeCache) stream(lacking spans, readAhead int64) {
	blockBytes := min(max(readAhead/(2*runDepth), smallestBlock), largestBlock)
	r := &run{blocks: s.add(lacking, blockBytes), ahead: max(readAhead-2*blockBytes, runDepth*blockBytes)}
	for i, b := range r.blocks {
		b.run, b.index = r, i
	}
	if len(r.blocks) > 0 {
		s.reach(r.blocks[0], 0)
	}
}

// reach moves a run on to a block, in which a read starts that ends at the given offset.
func (s *RangeCache) reach(b *block, end int64) {
	r := b.run
	from, to := max(b.index-1, 0), b.index // the block before stays, for a reader that steps back
	for ahead := int64(0); to < len(r.blocks) && (ahead < r.ahead || r.blocks[to].start < end); to++ {
		s.fetch(r.blocks[to])
		ahead += r.blocks[to].end - r.blocks[to].start
	}
	for i := r.from; i < min(from, r.to); i++ {
		r.blocks[i].drop()
	}
	r.from, r.to = from, max(r.to, to)
}

func (s *RangeCache) fetch(b *block) {
	if b.done != nil {
		return
	}
	var ctx context.Context
	ctx, b.cancel = context.WithCancel(s.ctx)
	b.data, b.done = mem.Get[byte](int(b.end-b.start)), make(chan struct{})
	s.requests.Start(func() {
		defer close(b.done)
		b.err = pipeline.ErrPanicked // what readers find, unless the request returns
		b.err = s.file.readRange(ctx, b.data, b.start)
	})
}

func (b *block) drop() {
	if b.done != nil {
		b.cancel()
		<-b.done
		mem.Put(b.data)
		b.data, b.done = nil, nil
	}
}

// read copies what the block has from an offset on, once it has arrived.
func (b *block) read(ctx context.Context, p []byte, offset int64) (int, error) {
	select {
	case <-b.done:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if b.err != nil {
		return 0, b.err
	}
	return copy(p, b.data[offset-b.start:]), nil
}
