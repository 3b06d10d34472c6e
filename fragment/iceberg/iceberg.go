// Package iceberg reads Apache Iceberg tables. The manual is docs/iceberg.md.
//
// A [Table] is a dataset for packages scanner and exec. It cannot be written.
package iceberg

import (
	"cmp"
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/table"
	"github.com/dsscan/dsscan/internal/table/iceberg"
)

// Kinds of failure, for [errors.Is]. A damaged log gives format.ErrCorrupt, an unknown feature
// format.ErrUnsupported, and a missing file or table [io/fs.ErrNotExist].
var (
	// ErrNoVersion says that the table does not have the snapshot that was asked for, or no longer has it.
	ErrNoVersion = table.ErrNoVersion
	// ErrOutside says that the log names a file that is neither below the table's root nor below one of [Options.Allow].
	ErrOutside = table.ErrOutside
	// ErrAmbiguous says that a root has several metadata files that may be the current one. The error lists them.
	ErrAmbiguous = iceberg.ErrAmbiguous
)

// Options says how to read a table. The zero value, and nil, work.
type Options struct {
	// FS holds the files; nil is the operating system's.
	FS afero.Fs
	// Version, if set, is the id of a snapshot to read in place of the current one.
	Version *int64
	// AsOf, if set, chooses the snapshot that was current then.
	AsOf time.Time
	// Allow lists other directories and URL prefixes below which the log may name files, as that of imported files does.
	Allow []string
	// FileColumn and RowColumn, if set, name two more columns:
	// the path of each row's file, and its position there, from 0.
	FileColumn, RowColumn string
	// Threads bounds the goroutines that read the log; 0 means one per core.
	Threads int
}

func (o *Options) engine() table.Options { return table.Options(*cmp.Or(o, new(Options))) }

// A Commit is an entry of a table's history.
type Commit = table.Commit

// A Table is one snapshot of a table, and stays so whatever is committed later; open it again to see that.
// It is safe for concurrent use, and need not be closed.
type Table struct{ engine *iceberg.Table }

// Open returns the table whose root, the directory that has "metadata", is at path; or that of a *.metadata.json.
// It reads the schema and the list of manifests, and no data file.
func Open(ctx context.Context, path string, opts *Options) (*Table, error) {
	return wrap(iceberg.Open(ctx, path, opts.engine()))
}

func wrap(engine *iceberg.Table, err error) (*Table, error) {
	if err != nil {
		return nil, err
	}
	return &Table{engine}, nil
}

// Format returns "Iceberg".
func (t *Table) Format() string { return t.engine.Format() }

// Version returns the id of the snapshot that is read, or -1 if the table has none yet.
func (t *Table) Version() int64 { return t.engine.Version() }

// History lists the snapshots that were current, up to Version, the oldest first.
// For a snapshot that never was, such as a branch's, it lists its ancestors.
func (t *Table) History(ctx context.Context) ([]Commit, error) { return t.engine.History(ctx) }

// Schema returns the current columns or, if the options chose a snapshot, those that it had.
func (t *Table) Schema(ctx context.Context) (*arrow.Schema, error) { return t.engine.Schema(ctx) }

// Fragments lists the files that neither their partitions nor their statistics rule out.
func (t *Table) Fragments(ctx context.Context, filter expr.Expr) (*fragment.Listing, error) {
	return t.engine.Fragments(ctx, filter)
}

// Draft implements [fragment.Drafter].
func (t *Table) Draft(ctx context.Context, filter expr.Expr) (fragment.Draft, error) {
	return t.engine.Draft(ctx, filter)
}

// Is implements [fragment.Drafter].
func (t *Table) Is(ds fragment.Dataset) bool { return ds == fragment.Dataset(t) }
