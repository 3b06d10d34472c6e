// Package delta reads Delta Lake tables. The manual is docs/tables.md.
//
// A [Table] is a dataset for packages scanner and exec. It cannot be written.
package delta

import (
	"cmp"
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/table"
	"github.com/dsscan/dsscan/internal/table/delta"
)

// Kinds of failure, for [errors.Is]. A damaged log gives format.ErrCorrupt, an unknown feature
// format.ErrUnsupported, and a missing file [io/fs.ErrNotExist].
var (
	// ErrNoVersion says that the log does not have the version that was asked for, or no longer has it.
	ErrNoVersion = table.ErrNoVersion
	// ErrOutside says that the log names a file that is neither below the table's root nor below one of [Options.Allow].
	ErrOutside = table.ErrOutside
)

// Options says how to read a table. The zero value, and nil, work.
type Options struct {
	// FS holds the files; nil is the operating system's.
	FS afero.Fs
	// Version, if set, is read in place of the latest.
	Version *int64
	// AsOf, if set, chooses the latest version that was committed by then.
	AsOf time.Time
	// Allow lists other directories and URL prefixes below which the log may name files, as a shallow clone's does.
	Allow []string
	// FileColumn and RowColumn, if set, name two more columns:
	// the path of each row's file, and its position there, from 0.
	FileColumn, RowColumn string
	// Threads bounds the goroutines that read the log; 0 means one per core.
	Threads int
}

// A Commit is an entry of a table's history.
type Commit = table.Commit

// A Table is one version of a table, and stays so whatever is committed later; open it again to see that.
// It is safe for concurrent use, and need not be closed.
type Table struct{ engine *delta.Table }

// Open returns the table whose root, the directory that has _delta_log, is at path.
// It reads the schema, and no data file.
func Open(ctx context.Context, path string, opts *Options) (*Table, error) {
	engine, err := delta.Open(ctx, path, table.Options(*cmp.Or(opts, new(Options))))
	if err != nil {
		return nil, err
	}
	return &Table{engine}, nil
}

// Format returns "Delta".
func (t *Table) Format() string { return t.engine.Format() }

// Version returns the version that is read.
func (t *Table) Version() int64 { return t.engine.Version() }

// History lists the commits that the log still has, up to Version, the oldest first.
func (t *Table) History(ctx context.Context) ([]Commit, error) { return t.engine.History(ctx) }

// Schema returns the columns that the log gives this version, under any filter.
func (t *Table) Schema(ctx context.Context) (*arrow.Schema, error) { return t.engine.Schema(ctx) }

// Fragments lists the files that neither their partition values nor their statistics rule out.
func (t *Table) Fragments(ctx context.Context, filter expr.Expr) (*fragment.Listing, error) {
	return t.engine.Fragments(ctx, filter)
}

// Draft implements [fragment.Drafter].
func (t *Table) Draft(ctx context.Context, filter expr.Expr) (fragment.Draft, error) {
	return t.engine.Draft(ctx, filter)
}

// Is implements [fragment.Drafter].
func (t *Table) Is(ds fragment.Dataset) bool { return ds == fragment.Dataset(t) }
