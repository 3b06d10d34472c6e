package run

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/scan"
)

// Cache runs the plan, and returns the stored result. It lasts until the runner is closed.
func (p Plan) Cache(ctx context.Context) (*Cache, error) {
	return Again(p, func(p Plan) (*Cache, error) { return p.cache(ctx) })
}

func (p Plan) cache(ctx context.Context) (*Cache, error) {
	prepared, err := p.Prepare(ctx)
	if err != nil {
		return nil, err
	}
	r, logical := p.runner, prepared.logical
	action := p.Start()
	defer action.End()
	env := action.newOpener(prepared.Node, 0, 0).env
	env.Budget, action.most = r.pool.Cached, r.pool.Limit-r.pool.Cached.Limit()
	c := &Cache{schema: prepared.Schema, buffer: shuffle.NewBuffer(&env, prepared.Schema), runner: r, from: prepared.Reads()}
	c.order = logical.Catalog.Names(logical.Columns()).Keys(logical.SortedBy(false))
	kept := false
	defer func() {
		if !kept {
			c.buffer.Close()
		}
	}()
	err = action.Run(ctx, prepared, func(batch arrow.RecordBatch) error {
		buffered, err := c.buffer.Keep(batch)
		c.batches = append(c.batches, buffered)
		return err
	})
	if err != nil {
		return nil, err
	}
	r.keep(c.buffer)
	kept = true
	return c, nil
}

// caches holds the rows of a runner's caches.
type caches struct {
	lock    sync.Mutex
	buffers []*shuffle.Buffer
}

func (r *Runner) keep(buffer *shuffle.Buffer) {
	r.caches.lock.Lock()
	defer r.caches.lock.Unlock()
	if r.shares && r.caches.buffers == nil { // or one that is never closed would keep its part of the pool for good
		runtime.AddCleanup(r, (*caches).close, r.caches)
	}
	r.caches.buffers = append(r.caches.buffers, buffer)
}

func (c *caches) holds(buffer *shuffle.Buffer) bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	return slices.Contains(c.buffers, buffer)
}

func (c *caches) close() {
	c.lock.Lock()
	defer c.lock.Unlock()
	for _, buffer := range c.buffers {
		buffer.Close()
	}
	c.buffers = slices.Delete(c.buffers, 0, len(c.buffers))
}

// A Cache is a dataset of one fragment, and that fragment's file, whose row groups are batches.
type Cache struct {
	runner  *Runner
	schema  *arrow.Schema
	order   []flow.SortKey
	buffer  *shuffle.Buffer
	batches []shuffle.Buffered
	from    []scan.Read
}

var errCacheClosed = errors.New("the cached result is gone: its runner was closed")

// SortedBy implements [plan.SortedDataset].
func (c *Cache) SortedBy() []flow.SortKey { return c.order }

// Reads implements [physical.StoredResult].
func (c *Cache) Reads() []scan.Read { return c.from }

func (c *Cache) Schema(context.Context) (*arrow.Schema, error) { return c.schema, nil }

func (c *Cache) Fragments(context.Context, expr.Expr) (*fragment.Listing, error) {
	return &fragment.Listing{Schema: c.schema, Fragments: []*fragment.Fragment{{Path: "cache", Open: c.open}}}, nil
}

func (c *Cache) open(context.Context) (format.File, error) {
	if !c.runner.caches.holds(c.buffer) {
		return nil, errCacheClosed
	}
	return cacheFile{c}, nil
}

type cacheFile struct{ cache *Cache }

func (f cacheFile) Schema() *arrow.Schema { return f.cache.schema }

func (f cacheFile) RowGroups() []format.RowGroup {
	groups := make([]format.RowGroup, len(f.cache.batches))
	for i, buffered := range f.cache.batches {
		groups[i] = format.RowGroup{Rows: buffered.Rows, Bytes: buffered.Bytes}
	}
	return groups
}

func (f cacheFile) Read(ctx context.Context, group int, req *format.Request, emit flow.Emit) (counts format.Counts, err error) {
	defer runtime.KeepAlive(f.cache.runner)
	err = f.cache.buffer.Get(f.cache.batches[group], func(batch arrow.RecordBatch) error {
		return format.ReadBatch(ctx, batch, req, &counts, emit)
	})
	return counts, err
}
