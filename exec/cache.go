package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/lineage"
)

// Cache runs the plan, and returns the plan of the stored result. A runner's caches take up to half
// of its memory limit, and go on in a spill file. They last until [Runner.Close].
//
// The cached plan remembers what it is sorted by, so sorting it that way again costs nothing.
func (p Plan) Cache(ctx context.Context) (Plan, error) {
	n, err := p.optimised(ctx)
	if err != nil {
		return Plan{}, err
	}
	r := p.runner
	env := r.newOpener(n, 0).env
	env.Budget = r.cached
	c := &cache{schema: n.schema, hold: shuffle.NewHold(&env, n.schema), runner: r, from: readsOf(n)}
	kept := false
	defer func() {
		if !kept {
			c.hold.Close()
		}
	}()
	if !n.unordered {
		c.order = sortedBy(n)
	}
	err = r.run(ctx, n, r.opts.MemoryLimit-r.cached.Limit(), func(batch arrow.RecordBatch) error {
		held, err := c.hold.Keep(batch)
		c.batches = append(c.batches, held)
		return err
	})
	if err != nil {
		return Plan{}, err
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	r.holds, kept = append(r.holds, c.hold), true
	return r.From(c), nil
}

// A cache is a dataset of one fragment, and that fragment's file, whose row groups are batches.
type cache struct {
	runner  *Runner
	schema  *arrow.Schema
	order   []flow.SortKey
	hold    *shuffle.Hold
	batches []shuffle.Held
	from    []lineage.Read
}

var errCacheClosed = errors.New("the cached result is gone: its runner was closed")

func (c *cache) sortedBy() []flow.SortKey { return c.order }

func (c *cache) reads() []lineage.Read { return c.from }

func (c *cache) Schema(context.Context) (*arrow.Schema, error) { return c.schema, nil }

func (c *cache) Fragments(context.Context, expr.Expr) (*fragment.Listing, error) {
	return &fragment.Listing{Schema: c.schema, Fragments: []*fragment.Fragment{{Path: "cache", Open: c.open}}}, nil
}

func (c *cache) open(context.Context) (format.File, error) {
	c.runner.lock.Lock()
	defer c.runner.lock.Unlock()
	if !slices.Contains(c.runner.holds, c.hold) {
		return nil, errCacheClosed
	}
	return cacheFile{c}, nil
}

type cacheFile struct{ cache *cache }

func (f cacheFile) Schema() *arrow.Schema { return f.cache.schema }

func (f cacheFile) RowGroups() []format.RowGroup {
	groups := make([]format.RowGroup, len(f.cache.batches))
	for i, held := range f.cache.batches {
		groups[i] = format.RowGroup{Rows: held.Rows, Bytes: held.Bytes}
	}
	return groups
}

func (f cacheFile) Read(ctx context.Context, group int, req *format.Request, emit flow.Emit) (counts format.Counts, err error) {
	err = f.cache.hold.Get(f.cache.batches[group], func(batch arrow.RecordBatch) error {
		return format.ReadBatch(ctx, batch, req, &counts, emit)
	})
	return counts, err
}
