package hive

import (
	"context"
	"maps"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/friend"
	"github.com/dsscan/dsscan/internal/store"
)

// listingOf turns the final draft into fragments.
func (d *Dataset) listingOf(dr *draft) *fragment.Listing {
	d.reportStrays(dr.strays)
	listing := &fragment.Listing{Schema: dr.schema, Fragments: make([]*fragment.Fragment, len(dr.parts))}
	for _, key := range dr.keys {
		listing.Keys = append(listing.Keys, key.Name)
	}
	extras := &extraColumns{dataset: d, schema: dr.schema}
	fragments := make([]fragment.Fragment, len(dr.parts))
	origins, family := make([]store.Origin, len(dr.parts)), &store.Family{Schema: d.opts.Schema}
	var keys map[string]any
	for i, p := range dr.parts {
		if i == 0 || p.leaf != dr.parts[i-1].leaf || d.opts.FileColumn != "" {
			keys = make(map[string]any, len(dr.keys))
			for k, key := range dr.keys {
				keys[key.Name] = p.leaf.values[k]
			}
			if d.opts.FileColumn != "" {
				keys[d.opts.FileColumn] = p.Path
			}
		}
		ready := dr.opened[p.file]
		fragments[i] = fragment.Fragment{Path: p.Path, Bytes: p.Size, Keys: keys, RowColumn: d.opts.RowColumn,
			Open: func(ctx context.Context) (opened format.File, err error) {
				if opened = ready; opened == nil {
					if opened, err = d.open(ctx, p, d.notify); err != nil {
						return nil, err
					}
				}
				extras.report(p.Path, opened.Schema())
				return opened, nil
			}}
		if _, once := p.format.(streamed); !once {
			origins[i] = store.Origin{File: p.File, Format: p.format, Family: family}
			friend.Grant[any](&fragments[i], &origins[i])
		}
		listing.Fragments[i] = &fragments[i]
	}
	if pruned, formats := dr.pruned, dr.formats; len(pruned) > 0 {
		listing.Pruned = func(ctx context.Context) ([]*fragment.Fragment, error) { return d.listPruned(ctx, pruned, formats) }
	}
	return listing
}

func (d *Dataset) listPruned(ctx context.Context, pruned []*dir, formats map[*source]choice) ([]*fragment.Fragment, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	sel, err := d.walk(ctx, pruned, keepAll)
	if err != nil {
		return nil, err
	}
	parts, _, err := d.classify(ctx, sel.kept, maps.Clone(formats))
	if err != nil {
		return nil, err
	}
	fragments := make([]*fragment.Fragment, len(parts))
	for i, p := range parts {
		fragments[i] = &fragment.Fragment{Path: p.Path, Bytes: p.Size, Open: func(ctx context.Context) (format.File, error) {
			return d.open(ctx, p, nil)
		}}
	}
	return fragments, nil
}
