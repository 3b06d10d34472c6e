package cli

import (
	"context"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/table/iceberg"
	"github.com/dsscan/dsscan/internal/table/source"
)

var errNoSource = wrongCallf("name a SOURCE: a directory, a file, a glob, an s3:// or https:// URL, or - for standard input")

// patience is how long a user is kept waiting for a completion.
const patience = 2 * time.Second

// datasets opens a command's sources, and closes them together.
type datasets struct {
	*environment
	flags     *sourceFlags
	opened    []*hive.Dataset
	usedStdin bool
	opener    source.Opener
	tables    int // of the sources so far
}

func (d *datasets) open(ctx context.Context, sources []string, joined bool) (fragment.Dataset, error) {
	for _, path := range sources {
		if path == "-" && d.usedStdin {
			return nil, wrongCallf("standard input (-) can be read only once")
		}
		d.usedStdin = d.usedStdin || path == "-"
	}
	opts := d.flags.options(joined)
	opts.Stdin = &interruptibleReader{ctx: ctx, source: os.Stdin}
	opts.CacheBytes = -1 // a command makes one query
	opts.Threads, opts.TempDir, opts.Notify = d.engine.Threads, d.engine.TempDir, d.engine.Notify
	var err error
	if opts.FS, err = d.fileSystem(slices.DeleteFunc(slices.Concat(sources, d.flags.tables.Allow), source.IsInCatalog)...); err != nil {
		return nil, err
	}
	request := source.Request{Paths: sources, Formats: source.Formats(), Table: d.flags.tables.options(joined), Files: dataset.Options(*opts)}
	request.Catalog, request.Locate = iceberg.Catalog(d.flags.tables.Catalog), func(root string) (afero.Fs, string, error) {
		fsys, err := d.fileSystem(root)
		return fsys, root, err
	}
	request.Plain = func(paths []string) (fragment.Dataset, error) {
		files, err := hive.OpenAll(ctx, paths, opts)
		if err != nil {
			return nil, err
		}
		d.opened = append(d.opened, files)
		return files, nil
	}
	opened, tables, err := d.opener.Open(ctx, request)
	if err == nil && request.Table.Version != nil && tables < len(sources) {
		return nil, wrongCallf("--table-version needs a SOURCE that is the root of a Delta or Iceberg table")
	}
	d.tables += tables
	return opened, err
}

// checkAsOf is for when all the sources are open.
func (d *datasets) checkAsOf() error {
	if d.tables == 0 && !d.flags.tables.AsOf.IsZero() {
		return wrongCallf("--as-of needs a source that is the root of a Delta or Iceberg table; for a join's closest match, use --asof")
	}
	return nil
}

func (d *datasets) close() {
	for _, dataset := range d.opened {
		dataset.Close()
	}
}

// An interruptibleReader gives up on a source that blocks, when its context ends.
type interruptibleReader struct {
	ctx    context.Context
	source io.Reader
	pipe   *io.PipeReader
}

func (r *interruptibleReader) Read(p []byte) (int, error) {
	if r.pipe == nil {
		reader, writer := io.Pipe()
		r.pipe = reader
		context.AfterFunc(r.ctx, func() { writer.CloseWithError(r.ctx.Err()) })
		go func() {
			_, err := io.Copy(writer, r.source)
			writer.CloseWithError(err)
		}()
	}
	return r.pipe.Read(p)
}
