package store

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dsscan/dsscan/internal/store/paths"
)

// IsSystem reports whether a path is the operating system's own.
func (f *FS) IsSystem(path string) bool { return f.local && !paths.IsURL(path) }

// Lookup is [FS.Stat], and also says whether the path is a link.
func (f *FS) Lookup(ctx context.Context, path string) (Entry, error) {
	if !f.IsSystem(path) {
		return f.Stat(ctx, path)
	}
	info, err := os.Lstat(path)
	if err != nil {
		return Entry{}, err
	}
	if info.Mode()&fs.ModeSymlink == 0 {
		return entryOf(info), nil
	}
	entry, err := f.Stat(ctx, path)
	entry.Link = true
	return entry, err
}

// Real returns the absolute path that has no links in it. Its last names need not exist.
func (f *FS) Real(path string) string {
	if !f.IsSystem(path) {
		return paths.Clean(path)
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		if dir := filepath.Dir(path); dir != path {
			return filepath.Join(f.Real(dir), filepath.Base(path))
		}
		return f.Absolute(path)
	}
	if filepath.IsAbs(resolved) {
		return resolved
	}
	// The working directory may itself have been reached through a link.
	if here, err := filepath.EvalSymlinks(f.Absolute(".")); err == nil {
		return filepath.Join(here, resolved)
	}
	return f.Absolute(resolved)
}

// Spellings returns the absolute path and, if links make it another, the real one.
func (f *FS) Spellings(path string) []string {
	return slices.Compact([]string{f.Absolute(path), f.Real(path)})
}

// IsShared reports whether anyone may put files in a directory, as in /tmp. What lies there says
// nothing of its subdirectories.
func (f *FS) IsShared(dir string) bool {
	if !f.IsSystem(dir) {
		return false
	}
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&fs.ModeSticky != 0 && info.Mode()&0o002 != 0
}
