package table

import (
	"context"
	"fmt"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store"
)

// MostBytes bounds what is held at once of one file of a log.
const MostBytes = 1 << 30

var parquetFiles = &fragment.Family{Format: parquet.Format{}}

// Fragment returns a Parquet data file that a cluster's workers can open too. It reads nothing.
// The path comes from Resolve, and the size from the log.
func (r *Root) Fragment(path string, size int64) *fragment.Fragment {
	file := r.logged(path, size)
	f := &fragment.Fragment{Path: path, Bytes: size, Open: func(ctx context.Context) (format.File, error) {
		return parquet.Format{}.Open(ctx, file.Source(), format.OpenOptions{})
	}}
	f.SetLocation(new(file.Location(parquetFiles)))
	return f
}

func (r *Root) logged(path string, size int64) *store.File {
	return &store.File{FS: r.Store, Path: path, Stamp: store.Stamp{Size: size}}
}

// Source offers a file of the log, or of deletes, whose path comes from Join or Resolve.
// A negative size is unknown, which costs an object store one more request; the size is returned too.
func (r *Root) Source(ctx context.Context, path string, size int64) (format.Source, int64, error) {
	if size < 0 || r.Store.IsSystem(path) {
		entry, err := r.Stat(ctx, path)
		if err != nil {
			return format.Source{}, 0, err
		}
		size = entry.Size
	}
	file := r.logged(path, size)
	return format.Source{Path: path, Open: func(ctx context.Context) (format.Handle, error) { return file.Open(Unmetered(ctx)) }}, size, nil
}

// OpenParquet opens what [Root.Source] gives.
func (r *Root) OpenParquet(ctx context.Context, path string, size int64) (format.File, error) {
	src, _, err := r.Source(ctx, path, size)
	if err != nil {
		return nil, err
	}
	return parquet.Format{}.Open(ctx, src, format.OpenOptions{})
}

// ReadFile returns all of what [Root.Source] gives.
func (r *Root) ReadFile(ctx context.Context, path string, size int64) ([]byte, error) {
	return r.read(ctx, path, size, func(size int64) (int64, int64) { return 0, size })
}

// ReadRange returns a part of what [Root.Source] gives, which must lie within it.
func (r *Root) ReadRange(ctx context.Context, path string, size, offset, length int64) ([]byte, error) {
	return r.read(ctx, path, size, func(int64) (int64, int64) { return offset, length })
}

func (r *Root) read(ctx context.Context, path string, size int64, part func(size int64) (offset, length int64)) ([]byte, error) {
	src, _, err := r.Source(ctx, path, size)
	if err != nil {
		return nil, err
	}
	handle, err := src.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	offset, length := part(handle.Size())
	switch {
	case offset < 0 || length < 0 || length > handle.Size()-offset:
		return nil, Corruptf(path, "the log wants %d bytes from byte %d on, but it has %d", length, offset, handle.Size())
	case length > MostBytes:
		return nil, &format.Error{Path: path, Err: fmt.Errorf("%w: %d bytes of a table's log at once; the most is 1 GiB", format.ErrLimit, length)}
	}
	content := make([]byte, length)
	if _, err := handle.ReadAt(content, offset); err != nil {
		return nil, &format.Error{Path: path, Err: err}
	}
	return content, nil
}
