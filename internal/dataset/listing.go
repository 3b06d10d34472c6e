package dataset

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	engine "github.com/dsscan/dsscan/internal/parquet"
)

// listing returns the draft's fragments under a settled schema.
func (dr *draft) listing(schema *arrow.Schema, partial bool) (_ *fragment.Listing, err error) {
	if dr.fragments == nil {
		dr.reportStrays(dr.strays)
		if dr.fragments, err = dr.newFragments(schema); err != nil {
			return nil, err
		}
	}
	listing := &fragment.Listing{Schema: schema, Partial: partial, Fragments: dr.fragments}
	for _, key := range dr.keys {
		listing.Keys = append(listing.Keys, key.Name)
	}
	for _, stored := range dr.unified.stores {
		listing.Keys = slices.DeleteFunc(listing.Keys, func(key string) bool { return slices.Contains(stored, key) })
	}
	if dr.cache.lasting && dr.opts.KeyClash != FileWins && len(dr.parts) > 0 && IsParquet(dr.first.format) {
		listing.SetShortlist(func(filter *expr.Bound) *fragment.Shortlist { return dr.shortlist(schema, filter) })
	}
	if len(dr.pruned) > 0 {
		listing.Pruned = dr.listPruned
	} else if len(dr.parts) == 0 { // a dataset with no files at all is an error
		listing.EmptySource = dr.sources[0].path
	}
	return listing, nil
}

func (dr *draft) newFragments(schema *arrow.Schema) (_ []*fragment.Fragment, err error) {
	extras := &extraColumns{dataset: dr.Dataset, schema: schema}
	list, fragments := make([]*fragment.Fragment, len(dr.parts)), make([]fragment.Fragment, len(dr.parts))
	locations := make([]fragment.Location, len(dr.parts))
	var keys map[string]any
	for i := range dr.parts {
		p := &dr.parts[i]
		if i == 0 || p.leaf != dr.parts[i-1].leaf || dr.opts.FileColumn != "" || dr.opts.KeyClash == FileWins {
			keys = dr.keysOf(*p)
		}
		if dr.opts.KeyClash == FileWins {
			if err := dr.yieldKeys(*p, keys, schema); err != nil {
				return nil, err
			}
		}
		fragments[i] = fragment.Fragment{Path: p.Path, Bytes: p.Size, Keys: keys, RowColumn: dr.opts.RowColumn,
			Open: func(ctx context.Context) (format.File, error) {
				opened, err := dr.openPart(ctx, *p)
				if err == nil {
					extras.report(p.Path, opened.Schema())
				}
				return opened, err
			}}
		_, fragments[i].Once = p.format.(streamed)
		if !fragments[i].Once {
			locations[i] = p.Location(dr.familyOf(p.format))
			fragments[i].SetLocation(&locations[i])
		}
		list[i] = &fragments[i]
	}
	return list, nil
}

func (dr *draft) keysOf(p part) map[string]any {
	keys := make(map[string]any, len(dr.keys))
	for k, key := range dr.keys {
		keys[key.Name] = p.leaf.values[k]
	}
	if dr.opts.FileColumn != "" {
		keys[dr.opts.FileColumn] = p.Path
	}
	return keys
}

// openPart opens a part for a scan. It needs no lock.
func (dr *draft) openPart(ctx context.Context, p part) (format.File, error) {
	dr.noteScan()
	opened, err := dr.describe(ctx, p)
	if err == nil && dr.opts.KeyClash == RefuseClash {
		err = checkStoredKeys(ctx, p, opened)
	}
	if err != nil {
		return nil, err
	}
	if parquet, ok := opened.(*engine.File); ok {
		dr.summarize(p.file, parquet)
	}
	return opened, nil
}

// prunedParts lists what lies below some directories. If it is lenient, it leaves out what the
// query would not have been allowed to read, or would have refused.
func (d *Dataset) prunedParts(ctx context.Context, pruned []*dir, formats map[*source]choice, lenient bool) (parts []part, err error) {
	var holding []*dir
	err = d.descend(ctx, pruned, lenient, func(in *dir) bool {
		holding = append(holding, in)
		return true
	})
	if err != nil {
		return nil, err
	}
	holding = slices.DeleteFunc(holding, func(in *dir) bool { return len(in.files) == 0 })
	if parts, _, err = d.classify(ctx, holding, maps.Clone(formats)); err == nil || !lenient {
		return parts, err
	}
	for _, in := range holding {
		own, _, err := d.classify(ctx, []*dir{in}, maps.Clone(formats))
		if err != nil && !isNoConcern(err) {
			return nil, fmt.Errorf("in a directory that the filter rules out: %w", err)
		}
		parts = append(parts, own...)
	}
	return parts, nil
}

// partsRuledOut is prunedParts, for a draft that has been made.
func (dr *draft) partsRuledOut(ctx context.Context, lenient bool) (parts []part, err error) {
	err = dr.turn.take(ctx, func() error {
		parts, err = dr.prunedParts(ctx, dr.pruned, dr.choices, lenient)
		return err
	})
	return parts, err
}

func (dr *draft) listPruned(ctx context.Context) ([]*fragment.Fragment, error) {
	parts, err := dr.partsRuledOut(ctx, false)
	if err != nil {
		return nil, err
	}
	fragments := make([]*fragment.Fragment, len(parts))
	for i, p := range parts {
		fragments[i] = &fragment.Fragment{Path: p.Path, Bytes: p.Size, Open: func(ctx context.Context) (format.File, error) {
			return dr.open(ctx, p, nil)
		}}
	}
	return fragments, nil
}
