package s3

import (
	"context"
	"io"
	"io/fs"
	"path"
	"slices"
	"syscall"

	"github.com/dsscan/dsscan/fragment"
)

// Read fetches this much at first, and twice as much each time, up to the most.
const (
	firstRead = 256 << 10
	mostRead  = 8 << 20
)

// A file is an afero.File: an object that is read, a prefix, or an upload.
type file struct {
	fs     *FS
	name   string
	info   *info
	upload fragment.Upload // nil unless it is written
	closed bool

	position int64
	buffer   []byte // a copy of the object from bufferAt
	bufferAt int64

	listed  bool
	entries []fs.FileInfo // that Readdir has yet to return
}

func newUploadFile(f *FS, name string) *file {
	return &file{fs: f, name: name, info: &info{name: path.Base(name)}, upload: f.Upload(context.Background(), name)}
}

func (f *file) Name() string               { return f.name }
func (f *file) Stat() (fs.FileInfo, error) { return new(*f.info), nil }

// Sync does nothing: Close stores an object.
func (f *file) Sync() error { return nil }

func (f *file) Truncate(int64) error               { return unsupported("truncate", f.name) }
func (f *file) WriteAt([]byte, int64) (int, error) { return 0, unsupported("change", f.name) }
func (f *file) WriteString(s string) (int, error)  { return f.Write([]byte(s)) }

func (f *file) refuse(op string, why error) error {
	return &fs.PathError{Op: op, Path: f.name, Err: why}
}

func (f *file) Write(p []byte) (int, error) {
	if f.upload == nil {
		return 0, f.refuse("write", fs.ErrPermission)
	}
	n, err := f.upload.Write(p)
	f.info.size += int64(n)
	return n, err
}

func (f *file) Close() error {
	if f.closed {
		return f.refuse("close", fs.ErrClosed)
	}
	f.closed, f.buffer = true, nil
	if f.upload != nil {
		return f.upload.Commit()
	}
	return nil
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	switch {
	case f.closed:
		return 0, f.refuse("read", fs.ErrClosed)
	case f.info.dir:
		return 0, f.refuse("read", syscall.EISDIR)
	case f.upload != nil:
		return 0, unsupported("read", f.name)
	case offset < 0:
		return 0, f.refuse("read", fs.ErrInvalid)
	}
	n := int(max(0, min(int64(len(p)), f.info.size-offset)))
	if err := f.fs.ReadRange(context.Background(), f.name, f.info.etag, p[:n], offset); err != nil {
		return 0, err
	} else if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *file) Read(p []byte) (int, error) {
	if f.position < f.bufferAt || f.position >= f.bufferAt+int64(len(f.buffer)) {
		size := int(max(1, min(int64(max(2*len(f.buffer), firstRead, len(p))), mostRead, f.info.size-f.position)))
		f.buffer = slices.Grow(f.buffer[:0], size)
		n, err := f.ReadAt(f.buffer[:size], f.position)
		f.buffer, f.bufferAt = f.buffer[:n], f.position
		if n == 0 {
			return 0, err
		}
	}
	n := copy(p, f.buffer[f.position-f.bufferAt:])
	f.position += int64(n)
	return n, nil
}

func (f *file) Seek(offset int64, whence int) (int64, error) {
	switch {
	case f.upload != nil:
		return 0, unsupported("seek", f.name)
	case whence == io.SeekCurrent:
		offset += f.position
	case whence == io.SeekEnd:
		offset += f.info.size
	}
	if offset < 0 {
		return 0, f.refuse("seek", fs.ErrInvalid)
	}
	f.position = offset
	return offset, nil
}

func (f *file) Readdir(count int) (entries []fs.FileInfo, err error) {
	if !f.info.dir {
		return nil, f.refuse("list", syscall.ENOTDIR)
	}
	if !f.listed {
		if f.entries, err = f.fs.ReadDirContext(context.Background(), f.name); err != nil {
			return nil, err
		}
		f.listed = true
	}
	switch {
	case count > 0 && len(f.entries) == 0:
		return nil, io.EOF
	case count <= 0 || count > len(f.entries):
		count = len(f.entries)
	}
	entries, f.entries = f.entries[:count:count], f.entries[count:]
	return entries, nil
}

func (f *file) Readdirnames(count int) ([]string, error) {
	entries, err := f.Readdir(count)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}
