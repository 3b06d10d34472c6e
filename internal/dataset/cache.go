package dataset

import (
	"cmp"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/mem"
	engine "github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/store/paths"
)

const (
	defaultCacheBytes = 256 << 20

	// Until its second query, a dataset keeps footers only so that a scan need not parse again what
	// gave it its schema. The listing counts against them, at listedBytes a file: where only a few would fit,
	// they save little. No operator's budget covers them, so they also keep to a part of Go's memory limit.
	firstFooterBytes = 64 << 20
	leastFooterBytes = 2 << 20
	listedBytes      = 1 << 10
	partOfHeap       = 4

	mostSchemas = 64
)

// A cache accounts for what a dataset remembers of its files. Half of it is for footers, of which
// those that are not used make way. The rest is for summaries and for indexes, which go with their footers.
type cache struct {
	lasting bool // it is for more than one query
	// warm says that a scan has run, and another query has come. A footer then no longer counts as
	// read by the query that finds it here.
	warm atomic.Bool

	footers, indexes, summaries *mem.Budget
	firstBytes                  int64 // for footers and the listing, until it is warm

	mu      sync.Mutex
	clock   []*file // those that have a footer
	hand    int
	schemas []*arrow.Schema
}

// A footer is an opened file, as the dataset keeps it.
type footer struct {
	format.File
	bytes   int64
	indexes *chunk.Indexes
	place   int // on the clock
	used    atomic.Bool
}

func newCache(bytes int64) *cache {
	c := &cache{lasting: bytes >= 0, firstBytes: min(firstFooterBytes, debug.SetMemoryLimit(-1)/partOfHeap)}
	bytes = cmp.Or(max(bytes, 0), defaultCacheBytes)
	c.footers, c.indexes, c.summaries = mem.NewBudget(bytes/2), mem.NewBudget(bytes/8*3), mem.NewBudget(bytes/8)
	return c
}

// hasRoom reports whether another footer can be kept at no other's cost, in a listing of so many files.
func (c *cache) hasRoom(files int) bool {
	limit := c.footers.Limit()
	if !c.warm.Load() {
		limit = min(limit, max(leastFooterBytes, c.firstBytes-listedBytes*int64(files)))
	}
	return c.footers.Used() < limit
}

// keep takes a file that no scan has yet.
func (c *cache) keep(f *file, opened format.File) {
	kept := &footer{File: opened}
	if parquet, ok := opened.(*engine.File); ok && c.lasting {
		kept.indexes = parquet.KeepIndexes(c.indexes)
	}
	kept.measure(f, c.warm.Load())
	c.mu.Lock()
	defer c.mu.Unlock()
	fits := !f.gone && f.footer.Load() == nil && kept.bytes <= c.footers.Limit()
	for fits && !c.footers.TryTake(kept.bytes) {
		fits = c.warm.Load() && c.evictOne()
	}
	if !fits {
		kept.indexes.Release()
		return
	}
	kept.place, c.clock = len(c.clock), append(c.clock, f)
	f.footer.Store(kept)
}

// measure first drops, if it is to be lean, the rows that a small file on a disk has brought along.
func (kept *footer) measure(f *file, lean bool) {
	const own, spooled = 256, 4 << 20
	parquet, ok := kept.File.(*engine.File)
	if !ok {
		kept.bytes = own + min(4*f.Size, spooled) // it may have kept its content
		return
	}
	if lean && !paths.IsURL(f.Path) {
		parquet = parquet.WithoutContent()
	}
	held, read := parquet.Footprint()
	kept.File, kept.bytes = parquet, own+held
	f.Footer.Store(&read)
}

// evictOne drops a footer that has not been used since the hand last passed it.
func (c *cache) evictOne() bool {
	for range 2 * len(c.clock) {
		c.hand = (c.hand + 1) % len(c.clock)
		if f := c.clock[c.hand]; !f.footer.Load().used.Swap(false) {
			c.evict(f)
			return true
		}
	}
	return false
}

func (c *cache) evict(f *file) {
	kept := f.footer.Swap(nil)
	if kept == nil {
		return
	}
	last := len(c.clock) - 1
	if kept.place != last {
		c.clock[kept.place] = c.clock[last]
		c.clock[last].footer.Load().place = kept.place
	}
	c.clock = slices.Delete(c.clock, last, last+1)
	c.footers.Give(kept.bytes)
	kept.indexes.Release()
}

// drop forgets a file that has left the dataset. Scans of an earlier listing may still open it.
func (c *cache) drop(f *file) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f.gone = true
	c.evict(f)
	c.summaries.Give(f.summary.Swap(nil).bytes())
}

// warmUp is called when a second query comes.
func (c *cache) warmUp() {
	if !c.lasting || c.warm.Swap(true) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.clock {
		old := f.footer.Load()
		lean := &footer{File: old.File, indexes: old.indexes, place: old.place}
		lean.measure(f, true)
		c.footers.Give(old.bytes - lean.bytes)
		f.footer.Store(lean)
	}
}

// keepSchema lets a file's schema outlast its footer, if that is of one of a few kinds.
func (c *cache) keepSchema(f *file, schema *arrow.Schema) {
	if !c.lasting {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.schemas, schema)
	if i < 0 {
		i = slices.IndexFunc(c.schemas, func(s *arrow.Schema) bool { return isSameSchema(s, schema) })
	}
	if i < 0 && len(c.schemas) < mostSchemas && c.summaries.TryTake(schemaBytes(schema)) {
		i, c.schemas = len(c.schemas), append(c.schemas, schema)
	}
	if i >= 0 {
		f.stored.Store(c.schemas[i])
	}
}

func isSameSchema(a, b *arrow.Schema) bool {
	x, y := a.Metadata(), b.Metadata()
	return slices.Equal(x.Values(), y.Values()) && slices.Equal(x.Keys(), y.Keys()) && a.Equal(b)
}

func schemaBytes(schema *arrow.Schema) int64 {
	const perField = 250
	bytes := perField * schema.NumFields()
	for _, value := range schema.Metadata().Values() {
		bytes += len(value)
	}
	return int64(bytes)
}

// keepSummary replaces what is remembered of a file's statistics, if there is room.
func (c *cache) keepSummary(f *file, s *summary) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !f.gone && c.summaries.TryTake(s.bytes()-f.summary.Load().bytes()) {
		f.summary.Store(s)
	}
}
