package dataset

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	engine "github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

// keptFooterBytes bounds the footers that a dataset keeps, so that a scan need not parse again
// what gave it its schema.
// The listing counts against it, at listedBytes a file: where only a few footers would fit, they save little.
const (
	keptFooterBytes  = 64 << 20
	leastFooterBytes = 2 << 20
	listedBytes      = 1 << 10
)

// A footer is an opened file, as the dataset keeps it.
type footer struct {
	format.File
	read    store.Reads
	scanned atomic.Bool
}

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
	meter := store.MeterOf(ctx)
	if kept := p.footer.Load(); kept != nil {
		meter.Add(p.File, kept.read)
		return kept.File, nil
	}
	opened, err := dr.open(ctx, p, dr.notify)
	if err != nil {
		return nil, err
	}
	if dr.hasRoom() {
		dr.footerBytes.Add(dr.sizeOf(p, opened))
		p.footer.Store(&footer{File: opened, read: meter.Of(p.File)})
	}
	return opened, nil
}

func (dr *draft) hasRoom() bool {
	return dr.footerBytes.Load() < max(leastFooterBytes, keptFooterBytes-listedBytes*int64(len(dr.parts)))
}

// schemaOf is describe, for a caller that needs no more.
func (dr *draft) schemaOf(ctx context.Context, p part) (*arrow.Schema, error) {
	if _, builtin := p.format.(parquet.Format); builtin && p.footer.Load() == nil && !dr.hasRoom() {
		schema, err := engine.ReadSchema(ctx, p.Source())
		if err != nil {
			return nil, err
		}
		return schema, CheckVersion(p.Path, schema)
	}
	opened, err := dr.describe(ctx, p)
	if err != nil {
		return nil, err
	}
	return opened.Schema(), nil
}

// sizeOf estimates the memory that an opened file holds.
func (dr *draft) sizeOf(p part, opened format.File) int64 {
	const tail, perChunk, spooled = 16 << 10, 400, 4 << 20
	stored, ok := opened.(format.Pushdown)
	if !ok {
		return min(4*p.Size, spooled) // it may have kept its content
	}
	size := min(p.Size, tail) + perChunk*int64(1+stored.Leaves()*len(stored.RowGroups()))
	if schema := stored.Schema(); schema != dr.stored { // files that are alike share one
		size += 2 * perChunk * int64(stored.Leaves())
		for _, value := range schema.Metadata().Values() {
			size += 2 * int64(len(value))
		}
	}
	return size
}

// checkKept fails if a file that an earlier scan has read from its kept footer has changed since.
// This scan may need no more than the footer, and would then never notice.
func checkKept(ctx context.Context, p part) error {
	if kept := p.footer.Load(); kept == nil || !kept.scanned.Swap(true) {
		return nil
	}
	handle, err := p.Open(ctx)
	if err != nil {
		return err
	}
	return handle.Close()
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
