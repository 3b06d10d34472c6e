package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/tablelog"
)

// looksBeforeWatch keeps a program that makes a few queries from paying for a watch.
const looksBeforeWatch = 3

// current returns the draft of the dataset as it is at some moment after a query arrived, when so many looks had begun.
func (d *Dataset) current(ctx context.Context, filter expr.Expr, arrived int64) (found *draft, err error) {
	if d.scanned.Load() {
		d.cache.warmUp()
	}
	// One look serves all the queries that were waiting when it began.
	if d.held > arrived && !d.stale.Load() {
		found = d.remembered(d.onKeys(filter))
		if found != nil && found.checkFiles(ctx) == nil {
			return found, nil
		}
	}
	look := d.looks.Add(1)
	if look > looksBeforeWatch && d.cache.warm.Load() {
		d.view.Watch()
	}
	d.held, d.checkedAll = 0, d.checkIfFew()
	err = d.betweenWrites(ctx, func() (err error) {
		found, err = d.recall(ctx, filter)
		return err
	})
	if err == nil {
		d.held = look
	}
	return found, err
}

// Refresh is documented in package hive.
func (d *Dataset) Refresh(ctx context.Context) error {
	return d.turn.take(ctx, func() error {
		d.view.Unwatch()
		d.view.Doubt()
		d.held, d.tables = 0, tablelog.Finder{FS: d.fs}
		return d.betweenWrites(ctx, func() error { return nil })
	})
}

// betweenWrites calls list until all that one call has listed is the dataset of one moment.
func (d *Dataset) betweenWrites(ctx context.Context, list func() error) error {
	if len(d.web.all) > 0 && !d.web.fresh {
		changed, err := d.describeWeb(ctx)
		if changed {
			d.forget()
		}
		if err != nil {
			return err
		}
	}
	d.web.fresh = false
	if d.blank.Swap(false) {
		d.forget()
	}
	if d.stale.Swap(false) {
		d.view.Doubt()
	}
	err := d.view.Read(ctx, func(changed bool) error {
		if changed {
			d.stale.Store(false)
			d.forget()
		}
		return list()
	})
	for _, src := range d.sources {
		src.wasData = src.wasData || err == nil && src.shown
	}
	return err
}

// entries lists a directory, but for what an unfinished write hides. The result must not be changed.
func (d *Dataset) entries(ctx context.Context, path string) ([]store.Entry, error) {
	entries, err := d.view.List(ctx, path)
	if slices.ContainsFunc(d.sources, func(src *source) bool { return src.dir == path }) && d.isBlankPrefix(ctx, path, err) {
		d.blank.Store(true)
		return nil, nil
	}
	if errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(d.sources, func(src *source) bool { return src.dir == path }) {
		return nil, fmt.Errorf("%s: %w", path, fragment.ErrChanged)
	} else if err != nil {
		return nil, err
	}
	return entries, d.refuseTable(ctx, path, entries)
}

// namedFile returns the match for a source that is one file, or none if an unfinished write hides
// it, since a shell's wildcard knows nothing of commit records.
func (d *Dataset) namedFile(ctx context.Context, src *source) ([]match, error) {
	entry, hidden, err := d.view.Stat(ctx, src.path)
	src.shown = err == nil && !hidden
	switch {
	case err != nil:
		return nil, err
	case hidden && src.wasData: // a write has replaced it, and is about to delete it
		return nil, &fs.PathError{Op: "open", Path: src.path, Err: fs.ErrNotExist}
	case hidden:
		return nil, nil
	}
	return []match{{src.path, entry}}, nil
}
