package s3

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/internal/store/paths"
)

// Name returns "s3".
func (f *FS) Name() string { return "s3" }

// Stat is [FS.StatContext] with no deadline.
func (f *FS) Stat(name string) (fs.FileInfo, error) {
	if !paths.IsURL(name) {
		return f.local.Stat(name)
	}
	return f.StatContext(context.Background(), name)
}

// Open opens a prefix, or the version that an object has now.
func (f *FS) Open(name string) (afero.File, error) { return f.OpenFile(name, os.O_RDONLY, 0) }

// Create starts an object, which appears when it is closed.
func (f *FS) Create(name string) (afero.File, error) {
	return f.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// OpenFile opens an object for reading, or for writing from start to end. Writing needs O_TRUNC or
// O_EXCL, since an object cannot be changed. O_EXCL only looks: for a lock, use [FS.SwapObject].
func (f *FS) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	if !paths.IsURL(name) {
		return f.local.OpenFile(name, flag, perm)
	}
	if flag&(os.O_WRONLY|os.O_RDWR) == 0 {
		found, err := f.Stat(name)
		if err != nil {
			return nil, err
		}
		return &file{fs: f, name: name, info: found.(*info)}, nil
	}
	if _, err := parseObject(name); err != nil {
		return nil, err
	}
	if flag&(os.O_TRUNC|os.O_EXCL) == 0 {
		return nil, unsupported("change", name)
	}
	if creates := flag&os.O_CREATE != 0; !creates || flag&os.O_EXCL != 0 {
		if _, err := f.Stat(name); err == nil && creates {
			return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrExist}
		} else if err != nil && (!creates || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
	}
	return newUploadFile(f, name), nil
}

// Mkdir does nothing to a URL: a directory exists while there are objects below it.
func (f *FS) Mkdir(name string, perm fs.FileMode) error {
	if !paths.IsURL(name) {
		return f.local.Mkdir(name, perm)
	}
	_, err := parse(name)
	return err
}

// MkdirAll does nothing to a URL either.
func (f *FS) MkdirAll(name string, perm fs.FileMode) error {
	if !paths.IsURL(name) {
		return f.local.MkdirAll(name, perm)
	}
	return f.Mkdir(name, perm)
}

// Remove deletes an object, or the marker of an empty directory.
func (f *FS) Remove(name string) error {
	if !paths.IsURL(name) {
		return f.local.Remove(name)
	}
	ctx := context.Background()
	found, err := f.Stat(name)
	if err != nil {
		return err
	} else if !found.IsDir() {
		return f.RemoveObject(ctx, paths.Clean(name), "")
	}
	if entries, err := f.ReadDirContext(ctx, name); err != nil {
		return err
	} else if len(entries) > 0 {
		return &fs.PathError{Op: "remove", Path: name, Err: syscall.ENOTEMPTY}
	}
	return f.RemoveObject(ctx, name+"/", "")
}

// RemoveAll deletes an object, and all that is below it. It refuses to empty a whole bucket.
func (f *FS) RemoveAll(name string) error {
	if !paths.IsURL(name) {
		return f.local.RemoveAll(name)
	}
	if err := f.RemoveBelow(context.Background(), name); err != nil {
		return err
	}
	return f.RemoveObject(context.Background(), paths.Clean(name), "")
}

// Rename copies an object and then deletes it, which is not one step. It cannot move a prefix.
func (f *FS) Rename(from, to string) error {
	if !paths.IsURL(from) && !paths.IsURL(to) {
		return f.local.Rename(from, to)
	}
	src, err := parseObject(from)
	if err != nil {
		return err
	}
	if dst, err := parseObject(to); err != nil {
		return err
	} else if src == dst {
		_, err := f.Stat(from)
		return err
	}
	if err := f.CopyObject(context.Background(), from, to); err != nil {
		return err
	}
	return f.remove(context.Background(), src, "")
}

// Chmod fails for a URL, with [errors.ErrUnsupported].
func (f *FS) Chmod(name string, mode fs.FileMode) error {
	if !paths.IsURL(name) {
		return f.local.Chmod(name, mode)
	}
	return unsupported("chmod", name)
}

// Chown fails for a URL, with [errors.ErrUnsupported].
func (f *FS) Chown(name string, uid, gid int) error {
	if !paths.IsURL(name) {
		return f.local.Chown(name, uid, gid)
	}
	return unsupported("chown", name)
}

// Chtimes fails for a URL, with [errors.ErrUnsupported].
func (f *FS) Chtimes(name string, accessed, modified time.Time) error {
	if !paths.IsURL(name) {
		return f.local.Chtimes(name, accessed, modified)
	}
	return unsupported("chtimes", name)
}

func unsupported(op, name string) error {
	if _, err := parse(name); err != nil {
		return err
	}
	return &fs.PathError{Op: op, Path: name, Err: errors.ErrUnsupported}
}
