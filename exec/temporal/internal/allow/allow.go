// Package allow confines a worker to some directories and URL prefixes.
package allow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// ErrOutside says that a path is under no root.
var ErrOutside = fmt.Errorf("it is outside the worker's %w roots", remedy.New("temporal.WorkerOptions.Allow", "", ""))

// Roots is the places that may be read and written.
type Roots struct {
	dirs    []string // with no link in them; the outermost first
	urls    []string
	objects afero.Fs
}

// New returns the roots. Those that are URLs need the object store that holds them.
func New(roots []string, objects afero.Fs) (*Roots, error) {
	if len(roots) == 0 {
		return nil, errors.New("a worker needs at least one root that it may read and write under")
	}
	r := &Roots{objects: objects}
	for _, root := range roots {
		if root == "" {
			return nil, errors.New("an allowed root is empty")
		}
		if err := store.CheckURL(objects, root); err != nil {
			return nil, err
		}
		path, err := Absolute(root)
		if err != nil {
			return nil, err
		}
		if paths.IsURL(path) {
			r.urls = append(r.urls, path)
		} else {
			r.dirs = append(r.dirs, resolve(path))
		}
	}
	slices.Sort(r.dirs)
	return r, nil
}

// Absolute returns a path that means the same in any working directory.
func Absolute(path string) (string, error) {
	if paths.IsURL(path) || filepath.IsAbs(path) {
		return paths.Clean(path), nil
	}
	path = filepath.Clean(path)
	if !strings.HasPrefix(path, "..") {
		return filepath.Abs(path)
	}
	dir, err := os.Getwd() // which may be spelled with links, whose parents are others
	return filepath.Join(resolve(dir), path), err
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	path = filepath.Clean(path)
	if path == filepath.Dir(path) {
		return path
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

// Find returns the file system that holds a path, or fails with [ErrOutside].
// That of a local path checks again at every call.
func (r *Roots) Find(path string) (afero.Fs, error) {
	if !paths.IsURL(path) {
		_, _, err := r.locate(path)
		return confined{afero.NewReadOnlyFs(afero.NewMemMapFs()), r}, err
	}
	if err := paths.Check(path); err != nil {
		return nil, err
	}
	clean := paths.Clean(path)
	if slices.ContainsFunc(r.urls, func(root string) bool { return strings.HasPrefix(clean+"/", root+"/") }) {
		return r.objects, nil
	}
	return nil, fmt.Errorf("%s: %w", path, ErrOutside)
}

// locate returns a directory, and the way from it to where a path leads.
func (r *Roots) locate(path string) (dir, below string, err error) {
	if !filepath.IsAbs(path) {
		return "", "", fmt.Errorf("%s: %w", path, ErrOutside)
	}
	resolved := resolve(path)
	for _, dir := range r.dirs {
		if dir == resolved { // the root is a file
			return filepath.Dir(dir), filepath.Base(dir), nil
		}
		if below, err := filepath.Rel(dir, resolved); err == nil && filepath.IsLocal(below) {
			return dir, below, nil
		}
	}
	if resolved != path {
		return "", "", fmt.Errorf("%s, which leads to %s: %w", path, resolved, ErrOutside)
	}
	return "", "", fmt.Errorf("%s: %w", path, ErrOutside)
}

// confined has the calls that a worker makes. Any other goes to an empty file system.
type confined struct {
	afero.Fs
	roots *Roots
}

// within makes a call through an [os.Root], which also stops a link that appears after the check.
func (c confined) within(path string, call func(root *os.Root, below string) error) error {
	dir, below, err := c.roots.locate(path)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = call(root, below)
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		named.Path = path
	}
	return err
}

func (c confined) Open(path string) (afero.File, error) { return c.OpenFile(path, os.O_RDONLY, 0) }

func (c confined) OpenFile(path string, flag int, mode fs.FileMode) (file afero.File, err error) {
	err = c.within(path, func(root *os.Root, below string) error {
		opened, err := root.OpenFile(below, flag, mode)
		if err == nil {
			file = opened
		}
		return err
	})
	return file, err
}

func (c confined) Stat(path string) (info fs.FileInfo, err error) {
	err = c.within(path, func(root *os.Root, below string) (err error) {
		info, err = root.Stat(below)
		return err
	})
	return info, err
}

func (c confined) Remove(path string) error { return c.within(path, (*os.Root).Remove) }

// Rename stays within the directory of from.
func (c confined) Rename(from, to string) error {
	if _, _, err := c.roots.locate(to); err != nil {
		return err
	}
	if filepath.Dir(from) != filepath.Dir(to) {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: errors.ErrUnsupported}
	}
	return c.within(from, func(root *os.Root, below string) error {
		return root.Rename(below, filepath.Join(filepath.Dir(below), filepath.Base(to)))
	})
}
