// Package hive reads and writes datasets whose partition keys are the names of directories:
//
//	readings/
//	  period=2026-01/part-0.parquet
//	  period=2026-02/part-0.parquet
//
// [Open] finds such a dataset, in Parquet, CSV, JSON or Arrow IPC files, and [Write] makes one.
// Every later release reads what Write stores.
package hive

import (
	"cmp"
	"context"
	"io"
	"net/http"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/dataset"
)

// Kinds of failure in finding a dataset, for [errors.Is].
var (
	// ErrNoFiles says that a path exists, but holds no data.
	ErrNoFiles = dataset.ErrNoFiles
	// ErrLayout says that the files disagree on their keys or their format, or that a key does not fit its type.
	ErrLayout = dataset.ErrLayout
	// ErrTableLog says that a directory is, or lies within, a table whose log says which files count:
	// Delta Lake, Iceberg, Hudi, Hive ACID, or a Spark streaming sink. Packages fragment/delta and fragment/iceberg read the first two.
	ErrTableLog = dataset.ErrTableLog
)

// A KeyClash says what to read where a file stores a column that is named like a key.
type KeyClash = dataset.KeyClash

const (
	// RefuseClash fails with [ErrKeyClash] if the column holds another value than the key.
	RefuseClash KeyClash = dataset.RefuseClash
	// PathWins reads the key, and ignores the column.
	PathWins KeyClash = dataset.PathWins
	// FileWins reads the column. Since any file may have one, every footer is read.
	FileWins KeyClash = dataset.FileWins
)

// ErrKeyClash says that a file's column holds other values than the key of the same name.
var ErrKeyClash = dataset.ErrKeyClash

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
	// CacheBytes bounds what the dataset remembers for later queries: footers, page indexes, bloom filters
	// and bounds. 0 means 256 MiB. A negative number suits a program that makes one query:
	// only some footers are kept, from finding the schema to the scan.
	CacheBytes int64

	// HTTPClient fetches https:// files, and so can add headers or trust other certificates; nil works.
	HTTPClient *http.Client
	// Stdin is what the path "-" reads; nil is [os.Stdin].
	Stdin io.Reader
	// TempDir is where streams are spooled; empty means the system's default.
	TempDir string
	// Threads bounds the goroutines that list and describe files; 0 means one per core.
	Threads int
	// Notify hears of skipped files and ignored columns, once each and one call at a time.
	Notify func(format.Notice)
}

// A Dataset is a [fragment.Dataset] of files. It lists only the directories that a filter keeps.
// It remembers them and its files' footers, and each query first checks them for changes, so a server
// keeps one for all its requests. A scan that has given rows, and then meets a changed file, fails with [fragment.ErrChanged].
type Dataset struct{ engine *dataset.Dataset }

// Open returns the dataset at path: a directory, a file, a glob, an https:// URL, or "-" for standard input.
// It checks that the path exists, but lists and opens nothing yet; only a stream is read at once.
func Open(ctx context.Context, path string, opts *Options) (*Dataset, error) {
	return OpenAll(ctx, []string{path}, opts)
}

// OpenAll is [Open] for several paths, which form one dataset.
func OpenAll(ctx context.Context, paths []string, opts *Options) (*Dataset, error) {
	engine, err := dataset.Open(ctx, paths, dataset.Options(*cmp.Or(opts, new(Options))))
	if err != nil {
		return nil, err
	}
	return &Dataset{engine}, nil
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

// WithTypesOf returns the same dataset, but that CSV and JSON are read in the types that other's columns
// of the same names have, so that 01234 and 1.50 stay text if they are text there. Values that need a wider
// type get one. other is usually the dataset that the rows will join; exec's Plan.Write does this by itself.
//
// [Options.Types] and [Options.Schema] win over it. Only d needs closing.
func (d *Dataset) WithTypesOf(other interface {
	Schema(context.Context) (*arrow.Schema, error)
}) *Dataset {
	return &Dataset{d.engine.WithTypesOf(other.Schema)}
}

// Close frees the copies of streams. A dataset of ordinary files holds nothing, and need not be closed.
func (d *Dataset) Close() error { return d.engine.Close() }

// Refresh lists again every directory that the dataset knows, and forgets the files that have changed.
// Each query checks for changes by itself, by cheaper signs. Call Refresh after another tool has made one that leaves
// no such sign: through a hard link elsewhere, by mounting a disk, or on a file system whose directories keep no times.
func (d *Dataset) Refresh(ctx context.Context) error { return d.engine.Refresh(ctx) }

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
	return d.engine.Draft(ctx, filter)
}

// Is implements [fragment.Drafter].
func (d *Dataset) Is(ds fragment.Dataset) bool { return ds == fragment.Dataset(d) }
