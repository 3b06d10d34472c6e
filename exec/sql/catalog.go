// Package sql runs statements of SQL, in DuckDB's dialect, on files and datasets.
//
// Importing it registers the driver "dsscan" with database/sql:
//
//	db, err := sql.Open("dsscan", "/srv/tables") // or "/srv/tables?write=true"
//
// A [Catalog] sets more than a DSN can, and turns a query into an [exec.Plan], for Arrow batches or structs.
// A [Session] runs scripts, and keeps views. The manual is docs/sql.md.
package sql

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
)

// A Catalog says what statements may reach, and how they run. It is a connector for database/sql's OpenDB.
//
// It remembers the datasets that its statements have opened, and so their footers. It is safe for concurrent use,
// as long as its fields do not change.
type Catalog struct {
	// Dir holds the tables. A statement's paths start there, and reach nothing outside it. Empty means no directory.
	Dir string
	// Tables gives names to datasets. They come before the entries of Dir, and cannot be written.
	Tables map[string]fragment.Dataset
	// Paths gives names to paths, globs or lists of them, which are as a statement's own.
	Paths map[string][]string
	// Writable allows COPY, INSERT and DELETE.
	Writable bool
	// Unconfined, if set, lets a statement name any path or URL, as a command's user may. A path then starts in the
	// working directory, and Dir is only for bare names. It returns the file system of a path; nil is the operating system's.
	Unconfined func(path string) (afero.Fs, error)

	// Runner runs the statements; nil means a new one, with the default options.
	Runner *exec.Runner
	// Cluster, if set, runs the statements. The plans that are handed to the caller run where it says.
	Cluster Cluster
	// Read and Write are the options for all files, which a statement may add to. Their FS is not used.
	// Read.CacheBytes holds for each dataset, and is 64 MiB by default.
	Read  hive.Options
	Write hive.WriteOptions
	// Logs is for the paths that are Delta or Iceberg tables. Each statement reads their logs afresh.
	Logs LogOptions

	defaultRunner sync.Once
	ownRunner     *exec.Runner
	datasets      datasetCache
}

// A Cluster runs actions elsewhere, as that of package exec/temporal does.
type Cluster interface {
	Reader(context.Context, exec.Plan) (array.RecordReader, error)
	Write(context.Context, exec.Plan, string, *hive.WriteOptions) (hive.WriteResult, error)
	Delete(context.Context, *exec.Runner, string, expr.Expr, *hive.WriteOptions) (hive.WriteResult, error)
	DeleteFrom(context.Context, exec.Plan, string, []exec.JoinKey, *hive.WriteOptions) (hive.WriteResult, error)
}

// Plan is [Session.Plan], with no views.
func (c *Catalog) Plan(query string, args ...any) (exec.Plan, error) {
	return c.Session().Plan(query, args...)
}

// Session returns a new session, which has no views yet.
func (c *Catalog) Session() *Session { return &Session{catalog: c} }

// Close forgets the datasets that statements have opened, and frees the copies of any streams.
// No statement may be running. It closes neither Tables nor Runner.
func (c *Catalog) Close() error { return c.datasets.close() }

func (c *Catalog) runner() *exec.Runner {
	if c.Runner != nil {
		return c.Runner
	}
	c.defaultRunner.Do(func() { c.ownRunner = exec.NewRunner(nil) })
	return c.ownRunner
}

func (c *Catalog) actions() Cluster {
	if c.Cluster != nil {
		return c.Cluster
	}
	return here{}
}

// here runs actions in this process.
type here struct{}

func (here) Reader(ctx context.Context, p exec.Plan) (array.RecordReader, error) {
	return p.Reader(ctx)
}

func (here) Write(ctx context.Context, p exec.Plan, dest string, opts *hive.WriteOptions) (hive.WriteResult, error) {
	return p.Write(ctx, dest, opts)
}

func (here) Delete(ctx context.Context, r *exec.Runner, dest string, filter expr.Expr, opts *hive.WriteOptions) (hive.WriteResult, error) {
	return r.Delete(ctx, dest, filter, opts)
}

func (here) DeleteFrom(ctx context.Context, list exec.Plan, dest string, on []exec.JoinKey, opts *hive.WriteOptions) (hive.WriteResult, error) {
	return list.DeleteFrom(ctx, dest, on, opts)
}
