package hive

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/drift"
	"github.com/dsscan/dsscan/internal/foreign"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

func (d *Dataset) openOptions(notify func(format.Notice)) format.OpenOptions {
	return format.OpenOptions{Schema: d.opts.Schema, Threads: d.opts.Threads, TempDir: d.opts.TempDir, Notify: notify}
}

func (d *Dataset) open(ctx context.Context, p part, notify func(format.Notice)) (format.File, error) {
	opened, err := p.format.Open(ctx, p.Source(), d.openOptions(notify))
	if err != nil {
		return nil, err
	}
	if err := checkVersion(p.Path, opened.Schema()); err != nil {
		return nil, err
	}
	return opened, nil
}

// storedSchema returns the schema of the first part, or one that fits them all.
func (d *Dataset) storedSchema(ctx context.Context, dr *draft, parts []part) (*arrow.Schema, error) {
	if err := d.inferTogether(ctx, dr, parts); err != nil {
		return nil, err
	}
	wanted := 1
	if d.opts.UnifySchemas && d.opts.Schema == nil {
		wanted = len(parts)
	}
	var unreadable error
	for some := range slices.Chunk(parts, wanted) {
		opened, err := d.openAll(ctx, dr, some)
		if len(opened) > 0 {
			return dr.unify(opened)
		} else if !store.AnySchema(ctx) || ctx.Err() != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		unreadable = cmp.Or(unreadable, err)
	}
	return nil, unreadable
}

func (dr *draft) unify(parts []part) (*arrow.Schema, error) {
	var all drift.Unifier
	for _, p := range parts {
		if err := all.Add(p.Path, dr.opened[p.file].Schema(), dr.keys); err != nil {
			return nil, err
		}
	}
	return all.Schema(), nil
}

// inferTogether opens the parts whose types come from their values, so that they agree.
func (d *Dataset) inferTogether(ctx context.Context, dr *draft, parts []part) error {
	if d.opts.Schema != nil {
		return nil
	}
	for _, f := range d.formats.all {
		inferrer, ok := f.(format.Inferrer)
		if !ok {
			continue
		}
		var files []*file
		var sources []format.Source
		for _, p := range parts {
			if sameFormat(p.format, f) && dr.opened[p.file] == nil {
				files, sources = append(files, p.file), append(sources, p.Source())
			}
		}
		if len(files) == 0 {
			continue
		}
		opened, err := inferrer.OpenAll(ctx, sources, d.openOptions(d.notify))
		if err != nil {
			return err
		}
		for i, file := range files {
			dr.opened[file] = opened[i]
		}
	}
	return nil
}

// openAll returns the parts that it has opened: all or none, unless any schema will do.
// The error says why there are none.
func (d *Dataset) openAll(ctx context.Context, dr *draft, parts []part) (opened []part, err error) {
	files, errs, goOn := make([]format.File, len(parts)), make([]error, len(parts)), store.AnySchema(ctx)
	err = pipeline.Each(ctx, d.fs.Requests(d.opts.Threads), len(parts), func(ctx context.Context, _, i int) error {
		if files[i] = dr.opened[parts[i].file]; files[i] == nil {
			files[i], errs[i] = d.open(ctx, parts[i], d.notify)
		}
		if goOn {
			return nil
		}
		return errs[i]
	})
	if err != nil {
		return nil, err
	}
	for i, p := range parts {
		if errs[i] == nil {
			dr.opened[p.file], opened = files[i], append(opened, p)
		}
	}
	if len(opened) == 0 {
		return nil, errs[0]
	}
	return opened, nil
}

// fullSchema adds the keys, and the file and row columns. With unseen files to come, which may
// lack any column, all are nullable.
func (d *Dataset) fullSchema(stored *arrow.Schema, keys []arrow.Field, manyFiles bool) (*arrow.Schema, error) {
	fields, metadata := stored.Fields(), withoutOwnEntries(stored.Metadata())
	if given := d.opts.Schema; given != nil {
		fields = given.Fields()
		if given.HasMetadata() {
			metadata = given.Metadata()
		}
	}
	if d.opts.Schema != nil || manyFiles && !d.opts.UnifySchemas {
		for i := range fields {
			fields[i].Nullable = true
			if d.opts.Schema == nil {
				fields[i] = foreign.Shared(fields[i], arrow.Field{})
			}
		}
	}
	for _, key := range keys {
		if i := fieldNamed(fields, key.Name); i >= 0 {
			fields[i] = key
		} else {
			fields = append(fields, key)
		}
	}
	for _, added := range []arrow.Field{
		{Name: d.opts.FileColumn, Type: arrow.BinaryTypes.String},
		{Name: d.opts.RowColumn, Type: arrow.PrimitiveTypes.Int64},
	} {
		if added.Name == "" {
			continue
		}
		if fieldNamed(fields, added.Name) >= 0 {
			return nil, fmt.Errorf("cannot add the column %q: the dataset has one of that name", added.Name)
		}
		fields = append(fields, added)
	}
	schema := arrow.NewSchema(fields, &metadata)
	if manyFiles {
		schema = foreign.Rearranged(schema)
	}
	return schema, nil
}
