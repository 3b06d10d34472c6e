package store

import (
	"context"
	"io"
	"io/fs"

	"github.com/dsscan/dsscan/internal/store/web"
)

// WebFile returns the present content of a file on the web, under a name that is fit to show.
// If it had to be copied whole, free is not nil.
func WebFile(ctx context.Context, name string, remote *web.File, tempDir string) (file *File, free func() error, err error) {
	version, err := remote.Describe(ctx, func(whole io.Reader) (err error) {
		file, free, err = spool(name, whole, tempDir)
		return err
	})
	if err != nil {
		return nil, nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	if file == nil {
		file = &File{Path: name, Stamp: Stamp{Size: version.Size, etag: version.Tag}, web: remote}
	}
	return file, free, nil
}
