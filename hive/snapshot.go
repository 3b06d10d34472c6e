package hive

import (
	"context"
	"slices"

	"github.com/dsscan/dsscan/hive/internal/commit"
)

// betweenWrites calls list until one call overlaps no write to any of the sources.
func (d *Dataset) betweenWrites(ctx context.Context, list func() error) error {
	if d.stale.Swap(false) {
		d.forget()
	}
	return d.watch(ctx, d.sources, list)
}

func (d *Dataset) watch(ctx context.Context, sources []*source, list func() error) error {
	i := slices.IndexFunc(sources, func(src *source) bool { return src.dir != "" })
	if i < 0 {
		return list()
	}
	src := sources[i]
	_, err := commit.List(ctx, d.fs.Afero, src.dir, src.view, func(view *commit.View) error {
		if view != src.view {
			src.view = view
			d.forget()
		}
		return d.watch(ctx, sources[i+1:], list)
	})
	return err
}
