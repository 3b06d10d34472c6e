// Package hive reads and writes datasets whose partition keys are the names of directories:
//
//	readings/
//	  period=2026-01/part-0.parquet
//	  period=2026-02/part-0.parquet
//
// [Open] finds such a dataset, in Parquet, CSV, JSON or Arrow IPC files, and [Write] makes one.
// Every later release reads what Write stores.
package hive

// The files of this package, in the order of the work:
//
//	read   source, glob ─▶ tree, prune ─▶ classify ─▶ keys, key_types ─▶ draft ─▶ footers, schema ─▶ listing
//	write  write_layout ─▶ write_target ─▶ internal/stage ─▶ write_plan ─▶ internal/commit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive/internal/commit"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/tablelog"
)

// Kinds of failure in finding a dataset, for [errors.Is].
var (
	// ErrNoFiles says that a path exists, but holds no data.
	ErrNoFiles = errors.New("no data files")
	// ErrLayout says that the files disagree on their keys or their format, or that a key does not fit its type.
	ErrLayout = errors.New("inconsistent layout")
	// ErrTableLog says that a directory is, or lies within, a table whose log says which files count:
	// Delta Lake, Iceberg, Hudi, Hive ACID, or a Spark streaming sink.
	ErrTableLog = tablelog.ErrTable
)

// Options says how to find a dataset. The zero value, and nil, work.
type Options struct {
	// FS holds the files; nil is the operating system's.
	FS afero.Fs
	// Format, if set, is the format of the files, whatever their names say.
	Format format.Format
	// Formats are detected along with the built-in ones, and replace those of the same name.
	Formats []format.Format

	// Partitioning declares keys and their types; a nil Type is found as usual.
	// It also names, in order, the levels of directories that have no "key=".
	Partitioning []arrow.Field
	// KeyClash says what to read where a file stores a column that is named like a key.
	KeyClash KeyClash
	// Schema, if set, replaces the schema of the files. Keys that it lacks are added.
	Schema *arrow.Schema
	// Types sets the types of some columns or keys, and leaves the rest alone. Under it and Schema,
	// values are converted wherever nothing is lost.
	Types []arrow.Field
	// UnifySchemas reads every footer, so that the schema is the same under any filter and limit.
	// Otherwise it covers the files that a query reads.
	UnifySchemas bool
	// FileColumn and RowColumn, if set, name two more columns:
	// the path of each row's file, and its position there, from 0.
	FileColumn, RowColumn string
	// IgnoreTableLog reads a table with a log as plain files, deleted rows and all.
	IgnoreTableLog bool

	// Stdin is what the path "-" reads; nil is [os.Stdin].
	Stdin io.Reader
	// TempDir is where streams are spooled; empty means the system's default.
	TempDir string
	// Threads bounds the goroutines that list and describe files; 0 means one per core.
	Threads int
	// Notify hears of skipped files and ignored columns, once each and one call at a time.
	Notify func(format.Notice)
}

// A Dataset is a [fragment.Dataset] of files. It lists only the directories that a filter keeps,
// and remembers them until it sees a sign of change: a [Write], or a file that has been replaced.
// A scan that meets such a file fails with [fragment.ErrChanged].
type Dataset struct {
	opts    Options
	fs      *store.FS
	formats formatSet
	sources []*source
	stale   atomic.Bool
	view    *commit.View
	tables  tablelog.Finder

	mu     sync.Mutex
	roots  []*dir   // nil until listed
	drafts []*draft // the latest last

	footerBytes atomic.Int64 // of the footers that its files keep

	noticeMu sync.Mutex
	noticed  map[format.Notice]bool
	extras   sync.Map // the names of the ignored columns that have had their notice
}

const maxDrafts = 4

// Open returns the dataset at path: a directory, a file, a glob, or "-" for standard input.
// It checks that the path exists, but lists and opens nothing yet; only a stream is read at once.
func Open(ctx context.Context, path string, opts *Options) (*Dataset, error) {
	return OpenAll(ctx, []string{path}, opts)
}

// OpenAll is [Open] for several paths, which form one dataset.
func OpenAll(ctx context.Context, paths []string, opts *Options) (*Dataset, error) {
	d := new(Dataset)
	if opts != nil {
		d.opts = *opts
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%w: no path was given", ErrNoFiles)
	}
	if err := d.opts.check(); err != nil {
		return nil, err
	}
	d.fs, d.formats = store.New(d.opts.FS), newFormatSet(&d.opts)
	d.view, d.tables.FS = commit.NewView(d.fs, d.opts.Threads), d.fs
	defer func() {
		if len(d.sources) < len(paths) {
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
	return d, nil
}

// OpenReader returns the dataset in a stream, which it copies to its end. Close frees the copy.
// With [Options.Schema], long CSV and JSON Lines are not copied, and so can be scanned only once.
func OpenReader(ctx context.Context, r io.Reader, opts *Options) (*Dataset, error) {
	var own Options
	if opts != nil {
		own = *opts
	}
	own.Stdin = r
	return Open(ctx, "-", &own)
}

func (o *Options) check() error {
	if o.FileColumn != "" && o.FileColumn == o.RowColumn {
		return fmt.Errorf("the file column and the row column are both named %q", o.FileColumn)
	}
	for i, key := range o.Partitioning {
		if fieldNamed(o.Partitioning, key.Name) != i {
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
		if given.Type == nil || fieldNamed(o.Types, given.Name) != i {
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

// Close frees the copies of streams. A dataset of ordinary files holds nothing, and need not be closed.
func (d *Dataset) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var errs []error
	for _, src := range d.sources {
		if src.free != nil {
			errs = append(errs, src.free())
			src.free = nil
		}
	}
	return errors.Join(errs...)
}

// Schema returns the schema of a scan that has no filter.
func (d *Dataset) Schema(ctx context.Context) (*arrow.Schema, error) {
	listing, err := d.Fragments(ctx, expr.Expr{})
	if err != nil {
		return nil, err
	}
	return listing.Schema, nil
}

// Fragments lists the files whose keys the filter does not rule out, and unifies their schemas.
func (d *Dataset) Fragments(ctx context.Context, filter expr.Expr) (*fragment.Listing, error) {
	draft, err := d.Draft(ctx, filter)
	if err != nil {
		return nil, err
	}
	return draft(ctx, fragment.Need{})
}

// Draft implements [fragment.Drafter].
func (d *Dataset) Draft(ctx context.Context, filter expr.Expr) (fragment.Draft, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var found *draft
	err := d.betweenWrites(ctx, func() (err error) {
		found, err = d.recall(ctx, filter)
		return err
	})
	if _, deferred := errors.AsType[firstFileError](err); err != nil && !deferred {
		return nil, err
	}
	roots, unreadable := d.roots, err
	return func(ctx context.Context, need fragment.Need) (listing *fragment.Listing, err error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if err = unreadable; err == nil {
			listing, err = found.settle(ctx, need)
		}
		if err == nil || !need.Lenient {
			return listing, err
		}
		// It is not remembered, since a scan must not inherit a schema that passed over a file.
		lenient, err := d.newDraft(ctx, roots, filter, true)
		if err != nil {
			return nil, err
		}
		return lenient.settle(ctx, need)
	}, nil
}

// Is implements [fragment.Drafter].
func (d *Dataset) Is(ds fragment.Dataset) bool { return ds == fragment.Dataset(d) }

func (d *Dataset) forget() {
	d.roots, d.drafts = nil, nil
	d.footerBytes.Store(0)
}

func (d *Dataset) recall(ctx context.Context, filter expr.Expr) (dr *draft, err error) {
	if i := slices.IndexFunc(d.drafts, func(dr *draft) bool { return dr.filter.Equal(filter) }); i >= 0 {
		return d.drafts[i], nil
	}
	if d.roots == nil {
		if d.roots, err = d.findRoots(ctx); err != nil {
			return nil, err
		}
	}
	if dr, err = d.newDraft(ctx, d.roots, filter, false); err != nil {
		return nil, err
	}
	if len(d.drafts) == maxDrafts {
		d.drafts = slices.Delete(d.drafts, 0, 1)
	}
	d.drafts = append(d.drafts, dr)
	return dr, nil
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

func fieldNamed(fields []arrow.Field, name string) int {
	return slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name })
}
