// Package dataset is the engine of package hive's reader: it finds files, their keys and their schema.
//
//	source, glob ─▶ tree, prune ─▶ classify ─▶ keys, key_types ─▶ draft ─▶ footers, schema ─▶ listing
//
// For later queries it keeps its drafts (recall), its footers (cache), and its files' bounds (summary, bounds, fan).
package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/store/tablelog"
)

// These are documented in package hive.
var (
	ErrNoFiles  = errors.New("no data files")
	ErrLayout   = errors.New("inconsistent layout")
	ErrTableLog = tablelog.ErrTable
)

// Options converts from hive.Options, where it is documented.
type Options struct {
	FS                    afero.Fs
	Format                format.Format
	Formats               []format.Format
	Partitioning          []arrow.Field
	KeyClash              KeyClash
	Schema                *arrow.Schema
	Types                 []arrow.Field
	UnifySchemas          bool
	FileColumn, RowColumn string
	IgnoreTableLog        bool
	CacheBytes            int64
	HTTPClient            *http.Client
	Stdin                 io.Reader
	TempDir               string
	Threads               int
	Notify                func(format.Notice)
}

// A Dataset is documented in package hive.
type Dataset struct {
	opts    Options
	fs      *store.FS
	formats formatSet
	sources []*source
	like    func(context.Context) (*arrow.Schema, error) // see WithTypesOf; it may be nil
	web     webSources
	stale   atomic.Bool
	blank   atomic.Bool // a source was an empty prefix, which the view does not watch
	view    *commit.View
	tables  tablelog.Finder

	turn       turn          // for the view, and what follows
	roots      []*dir        // nil until listed
	drafts     []*draft      // the latest last
	lastKeys   []arrow.Field // those of the latest draft; nil before the first
	looks      atomic.Int64  // counts the times that the view was checked
	held       int64         // the latest look that succeeded
	checkedAll bool          // that look has asked for every file's stamp

	formerMu sync.Mutex
	former   map[string]*file // by path, the files of earlier listings that this one has yet to take

	cache    *cache
	filtered filtered
	scanned  atomic.Bool

	noticeMu sync.Mutex
	noticed  map[format.Notice]bool
	extras   sync.Map // the names of the ignored columns that have had their notice
}

// Open is hive.OpenAll.
func Open(ctx context.Context, paths []string, opts Options) (*Dataset, error) {
	d := &Dataset{opts: opts, turn: newTurn(), cache: newCache(opts.CacheBytes)}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%w: no path was given", ErrNoFiles)
	}
	if err := d.opts.check(); err != nil {
		return nil, err
	}
	d.fs, d.formats = store.New(d.opts.FS), newFormatSet(&d.opts)
	d.view, d.tables.FS = commit.NewView(d.fs, d.opts.Threads), d.fs
	opened := false
	defer func() {
		if !opened {
			d.Close()
		}
	}()
	for _, path := range paths {
		src, err := d.newSource(ctx, path)
		if err != nil {
			return nil, err
		}
		d.sources = append(d.sources, src)
	}
	if _, err := d.describeWeb(ctx); err != nil {
		return nil, err
	}
	d.web.fresh, opened = true, true
	return d, nil
}

func (o *Options) check() error {
	if o.FileColumn != "" && o.FileColumn == o.RowColumn {
		return fmt.Errorf("the file column and the row column are both named %q", o.FileColumn)
	}
	for i, key := range o.Partitioning {
		if FieldNamed(o.Partitioning, key.Name) != i {
			return fmt.Errorf("the key %q is declared twice", key.Name)
		}
		if _, nested := key.Type.(arrow.NestedType); nested {
			return fmt.Errorf("the key %q cannot be of the nested type %s", key.Name, key.Type)
		}
	}
	if o.KeyClash < RefuseClash || o.KeyClash > FileWins {
		return fmt.Errorf("unknown KeyClash %d", o.KeyClash)
	}
	for i, given := range o.Types {
		if given.Type == nil || FieldNamed(o.Types, given.Name) != i {
			return fmt.Errorf("the column %q must be given exactly one type", given.Name)
		}
	}
	if o.Schema != nil {
		for _, field := range o.Schema.Fields() {
			if len(o.Schema.FieldIndices(field.Name)) > 1 {
				return fmt.Errorf("the schema has two columns named %q", field.Name)
			}
		}
	}
	return nil
}

func (d *Dataset) Close() error { return d.turn.take(context.Background(), d.close) }

func (d *Dataset) close() error {
	d.view.Unwatch()
	var errs []error
	for _, src := range d.sources {
		if src.free != nil {
			errs = append(errs, src.free())
			src.free = nil
		}
	}
	if fsys, ok := d.opts.FS.(*store.IOFS); ok {
		errs = append(errs, fsys.Close())
	}
	return errors.Join(errs...)
}

// Draft implements [fragment.Drafter].
func (d *Dataset) Draft(ctx context.Context, filter expr.Expr) (fragment.Draft, error) {
	var found *draft
	var roots []*dir
	arrived := d.looks.Load()
	err := d.turn.take(ctx, func() (err error) {
		defer func() { roots = d.roots }()
		found, err = d.current(ctx, filter, arrived)
		return err
	})
	if _, deferred := errors.AsType[firstFileError](err); err != nil && !deferred {
		return nil, err
	}
	unreadable := err
	return func(ctx context.Context, need fragment.Need) (listing *fragment.Listing, err error) {
		if err = unreadable; err == nil {
			listing, err = found.settle(ctx, need)
		}
		if err == nil || !need.Lenient {
			return listing, err
		}
		// It is not remembered, since a scan must not inherit a schema that passed over a file.
		lenient, err := d.draftInTurn(ctx, roots, filter, true)
		if err != nil {
			return nil, err
		}
		return lenient.settle(ctx, need)
	}, nil
}

func (d *Dataset) draftInTurn(ctx context.Context, roots []*dir, filter expr.Expr, lenient bool) (dr *draft, err error) {
	err = d.turn.take(ctx, func() error {
		dr, err = d.newDraft(ctx, roots, filter, lenient)
		return err
	})
	return dr, err
}

// notify passes on a notice, unless it has before.
func (d *Dataset) notify(notice format.Notice) {
	if d.opts.Notify == nil {
		return
	}
	d.noticeMu.Lock()
	defer d.noticeMu.Unlock()
	if !d.noticed[notice] {
		if d.noticed == nil {
			d.noticed = map[format.Notice]bool{}
		}
		d.noticed[notice] = true
		d.opts.Notify(notice)
	}
}

func FieldNamed(fields []arrow.Field, name string) int {
	return slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name })
}
