package dataset

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/store/commit"
)

// WithTypesOf returns a dataset of the same sources, which reads text in the types of a schema. It asks
// for that whenever it lists text. The streams stay d's own.
func (d *Dataset) WithTypesOf(schema func(context.Context) (*arrow.Schema, error)) *Dataset {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	typed := &Dataset{opts: d.opts, fs: d.fs, formats: d.formats, view: commit.NewView(d.fs, d.opts.Threads), like: schema,
		turn: newTurn(), cache: newCache(-1)} // it serves one write
	typed.tables.FS, typed.web.fresh = d.fs, d.web.fresh
	for _, src := range d.sources {
		own := *src
		own.free = nil
		typed.sources = append(typed.sources, &own)
		if src.remote != nil {
			typed.web.all = append(typed.web.all, &own)
		}
	}
	typed.opts.Notify = d.notify // so that each is given once
	return typed
}

func (d *Dataset) likeFields(ctx context.Context) ([]arrow.Field, error) {
	if d.like == nil {
		return nil, nil
	}
	schema, err := d.like(ctx)
	if err != nil {
		return nil, err
	}
	return schema.Fields(), nil
}
