package dataset

import (
	"cmp"
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	engine "github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

func (d *Dataset) openOptions(notify func(format.Notice)) format.OpenOptions {
	o := &d.opts
	return format.OpenOptions{Schema: o.Schema, Types: o.Types, Threads: o.Threads, TempDir: o.TempDir, Notify: notify}
}

func (d *Dataset) open(ctx context.Context, p part, notify func(format.Notice)) (format.File, error) {
	opened, err := p.format.Open(ctx, p.Source(), d.openOptions(notify))
	if err != nil {
		return nil, err
	}
	if err := CheckVersion(p.Path, opened.Schema()); err != nil {
		return nil, err
	}
	return opened, nil
}

// describe is open, but for what has been opened before.
func (dr *draft) describe(ctx context.Context, p part) (format.File, error) {
	if Infers(p.format) {
		if opened := dr.inferred[p.file]; opened != nil {
			return opened, nil
		}
		return dr.open(ctx, p, dr.notify)
	}
	if kept := p.footer.Load(); kept != nil {
		if !kept.used.Load() {
			kept.used.Store(true)
		}
		if !dr.cache.warm.Load() {
			store.MeterOf(ctx).Repeat(p.File)
		}
		return kept.File, nil
	}
	opened, err := dr.open(ctx, p, dr.notify)
	if err != nil {
		return nil, err
	}
	dr.cache.keepSchema(p.file, opened.Schema())
	if dr.cache.warm.Load() || dr.cache.hasRoom(len(dr.parts)) {
		dr.cache.keep(p.file, opened)
	}
	return opened, nil
}

// schemaOf is describe, for a caller that needs no more.
func (dr *draft) schemaOf(ctx context.Context, p part) (*arrow.Schema, error) {
	if stored := p.stored.Load(); stored != nil && dr.cache.warm.Load() {
		return stored, nil
	}
	if _, builtin := p.format.(parquet.Format); builtin && p.footer.Load() == nil && !dr.cache.hasRoom(len(dr.parts)) {
		schema, err := engine.ReadSchema(ctx, p.Source())
		if err == nil {
			err = CheckVersion(p.Path, schema)
		}
		if err != nil {
			return nil, err
		}
		dr.cache.keepSchema(p.file, schema)
		return schema, nil
	}
	opened, err := dr.describe(ctx, p)
	if err != nil {
		return nil, err
	}
	return cmp.Or(p.stored.Load(), opened.Schema()), nil
}

// metered is for work that a draft remembers. Until the dataset is warm, its reads go to a meter of
// their own, which every query that uses the work includes: one query may ask for its schema first.
func (d *Dataset) metered(ctx context.Context) (context.Context, *store.Meter) {
	if d.cache.warm.Load() {
		return ctx, nil
	}
	meter := new(store.Meter)
	return store.WithMeter(ctx, meter), meter
}

// mostAtOnce bounds the schemas that wait to be visited.
const mostAtOnce = 1 << 10

// errFound ends a visit early.
var errFound = errors.New("found")

// eachSchema passes the parts' schemas to visit, in order. It opens so many parts at once, and then
// ever more. It stops at the first part that cannot be opened, unless it is lenient.
func (dr *draft) eachSchema(ctx context.Context, parts []part, atOnce int, lenient bool, visit func(part, *arrow.Schema) error) error {
	for ; len(parts) > 0; atOnce = min(2*atOnce, mostAtOnce) {
		some := parts[:min(atOnce, len(parts))]
		parts = parts[len(some):]
		schemas, faults := make([]*arrow.Schema, len(some)), make([]error, len(some))
		err := pipeline.Each(ctx, dr.fs.Requests(dr.opts.Threads), len(some), func(ctx context.Context, _, i int) error {
			schemas[i], faults[i] = dr.schemaOf(ctx, some[i])
			return nil // so that the first fault in order is the one reported
		})
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		for i, p := range some {
			if faults[i] == nil {
				err = visit(p, schemas[i])
			} else if !lenient || errors.Is(faults[i], fragment.ErrChanged) {
				err = faults[i]
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
