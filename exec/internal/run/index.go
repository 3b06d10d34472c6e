package run

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
)

// Index returns a cache of sorted rows as a dataset that a filter can prune. If it fails, it frees the cache.
func (c *Cache) Index(ctx context.Context) (fragment.Dataset, error) {
	x := &index{Cache: c}
	indexed := false
	defer func() {
		if !indexed {
			x.discard()
		}
	}()
	for _, buffered := range x.batches {
		if err := cmp.Or(ctx.Err(), x.buffer.Get(buffered, x.addBounds)); err != nil {
			return nil, err
		}
	}
	indexed = true
	return x, nil
}

// discard frees an index that no plan refers to, whose runner may never be closed.
func (x *index) discard() {
	c := x.runner.caches
	c.lock.Lock()
	defer c.lock.Unlock()
	c.buffers = slices.DeleteFunc(c.buffers, func(buffer *shuffle.Buffer) bool { return buffer == x.buffer })
	x.buffer.Close()
}

// An index is a cache in ascending order, whose row groups know the bounds of their keys.
type index struct {
	*Cache
	bounds []map[string]expr.Facts
}

// addBounds reads them off a batch's first and last rows. A key is in order only where those before
// it do not change.
func (x *index) addBounds(batch arrow.RecordBatch) error {
	bounds := map[string]expr.Facts{}
	for _, key := range x.order {
		arr := batch.Column(batch.Schema().FieldIndices(key.Column)[0])
		first, last := column.Value(arr, 0), column.Value(arr, arr.Len()-1)
		if first == nil && !key.NullsFirst {
			bounds[key.Column] = expr.Facts{AllNull: true}
			continue
		}
		if number, _ := last.(float64); last == nil || math.IsNaN(number) || key != (flow.SortKey{Column: key.Column}) ||
			column.FamilyOf(arr.DataType()) == column.Other {
			break
		}
		bounds[key.Column] = expr.Facts{Min: first, Max: last, NoNulls: true, NoNaN: true}
		if first != last {
			break
		}
	}
	x.bounds = append(x.bounds, bounds)
	return nil
}

func (x *index) Fragments(context.Context, expr.Expr) (*fragment.Listing, error) {
	open := func(ctx context.Context) (format.File, error) {
		file, err := x.open(ctx)
		return indexFile{file, x}, err
	}
	return &fragment.Listing{Schema: x.schema, Fragments: []*fragment.Fragment{{Path: "index", Open: open}}}, nil
}
