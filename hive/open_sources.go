package hive

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"

	"github.com/dsscan/dsscan/internal/store"
)

// OpenFS is [Open] for a path in an [fs.FS], such as an embed.FS or a zip.Reader; "." is all of it.
// [Options.FS] is not used. A file that is no [io.ReaderAt], as in a zip, is copied to TempDir
// when it is first read. Close frees the copies.
func OpenFS(ctx context.Context, fsys fs.FS, path string, opts *Options) (*Dataset, error) {
	own := *cmp.Or(opts, new(Options))
	own.FS = store.NewIOFS(fsys, own.TempDir)
	return Open(ctx, "./"+path, &own) // so that it is neither standard input nor a URL
}

// OpenReaderAt returns the dataset of one file of that size, which is not copied: a scan reads the
// parts that it needs, from many goroutines at once. The content must not change, and tells its format.
func OpenReaderAt(ctx context.Context, r io.ReaderAt, size int64, opts *Options) (*Dataset, error) {
	if size < 0 {
		return nil, fmt.Errorf("a size of %d bytes: %w", size, fs.ErrInvalid)
	}
	return OpenReader(ctx, store.Section{SectionReader: io.NewSectionReader(r, 0, size)}, opts)
}
