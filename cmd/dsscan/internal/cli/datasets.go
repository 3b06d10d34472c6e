package cli

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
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
}

func (d *datasets) open(ctx context.Context, sources []string, joined bool) (fragment.Dataset, error) {
	for _, source := range sources {
		if source == "-" && d.usedStdin {
			return nil, wrongCallf("standard input (-) can be read only once")
		}
		d.usedStdin = d.usedStdin || source == "-"
	}
	opts := d.flags.options(joined)
	opts.Stdin = &interruptibleReader{ctx: ctx, source: os.Stdin}
	opts.CacheBytes = -1 // a command makes one query
	opts.Threads, opts.TempDir, opts.Notify = d.engine.Threads, d.engine.TempDir, d.engine.Notify
	var err error
	if opts.FS, err = d.fileSystem(sources...); err != nil {
		return nil, err
	}
	dataset, err := hive.OpenAll(ctx, sources, opts)
	if err != nil {
		return nil, err
	}
	d.opened = append(d.opened, dataset)
	return dataset, nil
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
