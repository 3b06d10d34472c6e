package ship

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/temporal/internal/scratch"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/ipc"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store"
)

// Unpack returns the datasets. It opens nothing yet, and then only what dir.Find allows.
// Formats are the worker's custom ones.
func (c *Cargo) Unpack(dir scratch.Dir, formats []format.Format, opts format.OpenOptions) ([]fragment.Dataset, error) {
	openers := make([]*opener, len(c.Families))
	for i, f := range c.Families {
		candidates := []format.Format{parquet.Format{}, ipc.Format{}, f.CSV, f.JSON}
		if f.Custom {
			candidates = formats
		}
		at := slices.IndexFunc(candidates, func(have format.Format) bool { return have.Name() == f.Format })
		if at < 0 {
			return nil, lacking("a source", f.Format)
		}
		opts.Schema, opts.Types, opts.Sample, opts.SampleBytes = f.Schema.Arrow, f.Types.Arrow.Fields(), nil, f.SampleBytes
		opts.Like = f.Like.Arrow.Fields()
		for _, p := range f.Sample {
			opts.Sample = append(opts.Sample, p.source(dir))
		}
		openers[i] = &opener{format: candidates[at], opts: opts, places: map[string]int{}}
	}
	ids := make([][]format.FieldID, len(c.FieldIDs))
	for i, packed := range c.FieldIDs {
		ids[i] = unpackIDs(packed)
	}
	datasets := make([]fragment.Dataset, len(c.Listings))
	for i, l := range c.Listings {
		out := &fragment.Listing{Schema: l.Schema.Arrow, Keys: l.Keys}
		for _, p := range l.Fragments {
			f := p.Description.fragment(ids)
			if p.Location != "" {
				f.Open = openers[p.Family].add(p, dir)
			} else {
				file := &copiedFile{dir, c.Copies, c.Schemas[p.Schema].Arrow, p.Groups}
				f.Open = func(context.Context) (format.File, error) { return file, nil }
			}
			out.Fragments = append(out.Fragments, f)
		}
		datasets[i] = settled{out}
	}
	return datasets, nil
}

func (p parcel) source(dir scratch.Dir) format.Source {
	// The file stays the same value, since what is fetched ahead is kept for it.
	find := sync.OnceValues(func() (*store.File, error) {
		fsys, err := dir.Find(p.Location)
		return &store.File{FS: store.New(fsys), Path: p.Location, Stamp: p.Pin.Stamp()}, err
	})
	return format.Source{Path: p.Description.Path, Open: func(ctx context.Context) (format.Handle, error) {
		file, err := find()
		if err != nil {
			return nil, err
		}
		return file.Open(ctx)
	}}
}

type settled struct{ listing *fragment.Listing }

func (s settled) Schema(context.Context) (*arrow.Schema, error) { return s.listing.Schema, nil }

func (s settled) Fragments(context.Context, expr.Expr) (*fragment.Listing, error) {
	return s.listing, nil
}

// An opener opens the files of a family.
type opener struct {
	format  format.Format
	opts    format.OpenOptions
	sources []format.Source
	places  map[string]int // in sources

	mu       sync.Mutex
	inferred []format.File
}

func (o *opener) add(p parcel, dir scratch.Dir) func(context.Context) (format.File, error) {
	i, ok := o.places[p.Location]
	if !ok {
		i, o.places[p.Location] = len(o.sources), len(o.sources)
		o.sources = append(o.sources, p.source(dir))
	}
	return func(ctx context.Context) (format.File, error) { return o.open(ctx, i) }
}

func (o *opener) open(ctx context.Context, i int) (format.File, error) {
	inferrer, ok := o.format.(format.Inferrer)
	if !ok || o.opts.Schema != nil {
		return o.format.Open(ctx, o.sources[i], o.opts)
	}
	// What a value means, such as 03/04/2031, may show only in another file.
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.inferred == nil {
		files, err := inferrer.OpenAll(ctx, o.sources, o.opts)
		if err != nil {
			return nil, err
		}
		o.inferred = files
	}
	return o.inferred[i], nil
}

// A copiedFile is a fragment's rows in scratch.
type copiedFile struct {
	dir    scratch.Dir
	file   scratch.File
	schema *arrow.Schema
	groups []copiedGroup
}

func (f *copiedFile) Schema() *arrow.Schema { return f.schema }

func (f *copiedFile) RowGroups() []format.RowGroup {
	groups := make([]format.RowGroup, len(f.groups))
	for i, g := range f.groups {
		groups[i] = g.RowGroup
	}
	return groups
}

func (f *copiedFile) Read(ctx context.Context, group int, req *format.Request, emit func(arrow.RecordBatch) error) (counts format.Counts, err error) {
	answer := func(batch arrow.RecordBatch) error { return format.ReadBatch(ctx, batch, req, &counts, emit) }
	for _, piece := range f.groups[group].Pieces {
		if err := f.dir.ReadPiece(ctx, f.file, piece, req.Allocator, answer); err != nil {
			return counts, err
		}
	}
	return counts, nil
}
