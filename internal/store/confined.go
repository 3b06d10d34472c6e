package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/internal/store/paths"
)

// ErrOutside says that a path, or a link in it, leads out of a [Confined] directory.
var ErrOutside = fmt.Errorf("%w: it is outside the directory of the tables", fs.ErrPermission)

// Confined is the operating system's files below one directory. Each call goes through an [os.Root], so
// it also stops a link that appears after a check.
//
// Readers and writers look above a dataset, for a table's log or a write that covers it. So a path that is spelled
// as outside can be described and opened, though never made, changed or read as data. A user's path must pass [Confined.Resolve].
type Confined struct {
	afero.OsFs
	dir   string // absolute, and with no link in it
	given string // absolute
}

// Confine returns the files below a directory.
func Confine(dir string) (Confined, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Confined{}, err
	}
	system := New(nil)
	return Confined{dir: system.Real(dir), given: system.Absolute(dir)}, root.Close()
}

// Resolve returns the absolute path of one that is relative to the directory, or fails with [ErrOutside].
func (c Confined) Resolve(path string) (string, error) {
	below := path
	for _, dir := range []string{c.given, c.dir} {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			below = relative
		}
	}
	if !paths.IsURL(path) && filepath.IsLocal(below) {
		if whole := filepath.Join(c.dir, below); c.holds(New(nil).Real(whole)) {
			return whole, nil
		}
	}
	return "", fmt.Errorf("%s: %w", paths.Shown(path), ErrOutside)
}

func (c Confined) holds(path string) bool { return paths.Within(c.dir, filepath.Clean(path)) }

// below returns the way from the directory to where a path leads. A Root follows no absolute
// link, so links are resolved here: all of them, or all but the last name.
func (c Confined) below(path string, follow bool) (string, error) {
	var resolved string
	if follow || path == c.dir {
		resolved = New(nil).Real(path)
	} else {
		resolved = filepath.Join(New(nil).Real(filepath.Dir(path)), filepath.Base(path))
	}
	if !c.holds(resolved) {
		return "", &fs.PathError{Op: "open", Path: path, Err: ErrOutside}
	}
	return filepath.Rel(c.dir, resolved)
}

func (c Confined) within(path string, follow bool, call func(root *os.Root, below string) error) error {
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	below, err := c.below(path, follow)
	if err != nil {
		return err
	}
	err = call(root, below)
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		named.Path = path
	}
	return err
}

// checkListing fails for a directory that links have led out to.
func (f *FS) checkListing(dir string) (err error) {
	if c, ok := f.Afero.(Confined); ok && c.holds(dir) {
		_, err = c.below(dir, true)
	}
	return err
}

// openData opens a file whose content a user will see.
func (c Confined) openData(path string) (afero.File, error) { return c.openBelow(path, os.O_RDONLY, 0) }

func (c Confined) openBelow(path string, flag int, mode fs.FileMode) (file afero.File, err error) {
	err = c.within(path, flag&os.O_EXCL == 0, func(root *os.Root, below string) error {
		opened, err := root.OpenFile(below, flag, mode.Perm())
		if err == nil {
			file = opened
		}
		return err
	})
	return file, err
}

// The methods of afero.Fs follow.

func (c Confined) Open(path string) (afero.File, error) { return c.OpenFile(path, os.O_RDONLY, 0) }

func (c Confined) Create(path string) (afero.File, error) {
	return c.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

func (c Confined) OpenFile(path string, flag int, mode fs.FileMode) (afero.File, error) {
	if !c.holds(path) && flag&(os.O_CREATE|os.O_TRUNC|os.O_APPEND|os.O_WRONLY) == 0 {
		return c.OsFs.OpenFile(path, flag, mode)
	}
	return c.openBelow(path, flag, mode)
}

func (c Confined) Stat(path string) (info fs.FileInfo, err error) {
	if c.holds(path) {
		if _, err := c.below(path, true); err != nil {
			return nil, err
		}
	}
	return c.OsFs.Stat(path)
}

func (c Confined) Mkdir(path string, mode fs.FileMode) error {
	return c.within(path, false, func(root *os.Root, below string) error { return root.Mkdir(below, mode.Perm()) })
}

func (c Confined) MkdirAll(path string, mode fs.FileMode) error {
	return c.within(path, true, func(root *os.Root, below string) error { return root.MkdirAll(below, mode.Perm()) })
}

func (c Confined) Remove(path string) error { return c.within(path, false, (*os.Root).Remove) }

func (c Confined) RemoveAll(path string) error { return c.within(path, false, (*os.Root).RemoveAll) }

func (c Confined) Rename(from, to string) error {
	target, err := c.below(to, false)
	if err != nil {
		return err
	}
	return c.within(from, false, func(root *os.Root, below string) error { return root.Rename(below, target) })
}

func (c Confined) Chmod(path string, mode fs.FileMode) error {
	return c.within(path, true, func(root *os.Root, below string) error { return root.Chmod(below, mode) })
}

func (c Confined) Chown(path string, uid, gid int) error {
	return c.within(path, true, func(root *os.Root, below string) error { return root.Chown(below, uid, gid) })
}

func (c Confined) Chtimes(path string, accessed, modified time.Time) error {
	return c.within(path, true, func(root *os.Root, below string) error { return root.Chtimes(below, accessed, modified) })
}
