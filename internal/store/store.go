// Package store is the one place where datasets touch a file system: it lists directories, opens
// files, notices when they change, and meters the bytes read.
package store

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// FS reads an afero.Fs by the best means that it offers.
type FS struct {
	Afero afero.Fs
	local bool // a path that is no URL is the operating system's
}

// New wraps a file system; nil is the operating system's.
func New(fsys afero.Fs) *FS {
	if fsys == nil {
		fsys = afero.NewOsFs()
	}
	_, local := fsys.(*afero.OsFs)
	_, remote := fsys.(fragment.ObjectStore)
	_, confined := fsys.(Confined)
	return &FS{Afero: fsys, local: local || remote || confined}
}

// A Kind is what a name stands for, after following links.
type Kind uint8

// The kinds of entry.
const (
	Regular Kind = iota
	Directory
	Special // a pipe, a socket or a device
	Broken  // a link that leads nowhere
)

// An Entry is a name in a directory.
type Entry struct {
	Name string
	Kind Kind
	Link bool
	Stamp
	Access access.Access // unknown for a directory in a listing
}

// A Stamp tells one content of a file from another.
type Stamp struct {
	Size     int64
	modified int64  // 0 if unknown
	touched  int64  // when it last changed in any way, which no tool can set; 0 if unknown
	inode    uint64 // 0 if unknown
	etag     string // of an object
}

func (s Stamp) matches(t Stamp) bool {
	return s.Size == t.Size && (s.modified == t.modified || t.modified == 0) && (s.inode == t.inode || s.inode == 0 || t.inode == 0)
}

func entryOf(info fs.FileInfo) Entry {
	e := Entry{Name: info.Name(), Stamp: Stamp{Size: info.Size(), modified: info.ModTime().UnixNano(), touched: changeTime(info)}, Access: access.Of(info)}
	if versioned, ok := info.(fragment.Versioned); ok {
		e.etag = versioned.Version()
	}
	if info.IsDir() {
		e.Kind = Directory
	} else if info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDevice) != 0 {
		e.Kind = Special
	}
	return e
}

// Requests returns how many calls to make at once, given the threads that the user allows.
func (f *FS) Requests(threads int) int {
	if _, remote := f.Afero.(fragment.ObjectStore); remote {
		return max(threads, RemoteRequests)
	}
	return Threads(threads)
}

// Absolute returns the path from the root, if the file system has a working directory.
func (f *FS) Absolute(path string) string {
	if f.local && !paths.IsURL(path) {
		if absolute, err := filepath.Abs(path); err == nil {
			return absolute
		}
	}
	return paths.Clean(path)
}

// Info describes a path, following links.
func (f *FS) Info(ctx context.Context, path string) (fs.FileInfo, error) {
	if objects := Objects(f.Afero, path); objects != nil {
		return objects.StatContext(ctx, path)
	}
	return f.Afero.Stat(path)
}

// Stat is Info, as an Entry.
func (f *FS) Stat(ctx context.Context, path string) (Entry, error) {
	info, err := f.Info(ctx, path)
	if err != nil {
		return Entry{}, err
	}
	return entryOf(info), nil
}

// ModTime returns when a path was last changed. Only the operating system is known to keep such
// times for directories, so on any other file system it is zero.
func (f *FS) ModTime(path string) (time.Time, error) {
	switch {
	case !f.IsSystem(path):
		return time.Time{}, nil
	case hasDirectCalls:
		return modTimeDirect(path)
	}
	info, err := f.Afero.Stat(path)
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// ListTimed is [FS.ModTime], and then [FS.List].
func (f *FS) ListTimed(ctx context.Context, dir string) ([]Entry, time.Time, error) {
	if f.IsSystem(dir) && hasDirectCalls {
		if err := f.checkListing(dir); err != nil {
			return nil, time.Time{}, err
		}
		return listDirect(dir)
	}
	modified, err := f.ModTime(dir)
	if err != nil {
		return nil, modified, err
	}
	entries, err := f.List(ctx, dir)
	return entries, modified, err
}

// List returns a directory's entries, in no order.
func (f *FS) List(ctx context.Context, dir string) ([]Entry, error) {
	if f.IsSystem(dir) && hasDirectCalls {
		entries, _, err := f.ListTimed(ctx, dir)
		return entries, err
	}
	infos, err := f.readDir(ctx, dir)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(infos))
	for i, info := range infos {
		if info.Mode()&fs.ModeSymlink == 0 {
			entries[i] = entryOf(info)
			continue
		}
		entries[i], err = f.Stat(ctx, Join(dir, info.Name()))
		if errors.Is(err, fs.ErrNotExist) || isLinkLoop(err) {
			entries[i].Kind = Broken
		} else if err != nil && !errors.Is(err, ErrOutside) { // opening it will fail
			return nil, err
		}
		entries[i].Name, entries[i].Link = info.Name(), true
	}
	return entries, nil
}

// Names is List for a directory that may be huge. Where that saves a call for each, it does not
// describe regular files, whose Size is then -1. It may stop once it has enough.
func (f *FS) Names(ctx context.Context, dir string, enough int) ([]Entry, error) {
	if f.IsSystem(dir) && hasDirectCalls {
		if err := f.checkListing(dir); err != nil {
			return nil, err
		}
		return namesDirect(dir, enough)
	}
	return f.List(ctx, dir)
}

// FirstNames is Names that also stops early in an object store, where each further page is a request.
func (f *FS) FirstNames(ctx context.Context, dir string, enough int) ([]Entry, error) {
	return f.Names(context.WithValue(ctx, enoughNamesKey{}, enough), dir, enough)
}

type enoughNamesKey struct{}

// HasEnoughNames tells an object store whether it may end a listing with so many names.
func HasEnoughNames(ctx context.Context, names int) bool {
	enough, ok := ctx.Value(enoughNamesKey{}).(int)
	return ok && names >= enough
}

func (f *FS) readDir(ctx context.Context, dir string) ([]fs.FileInfo, error) {
	if objects := Objects(f.Afero, dir); objects != nil {
		infos, err := objects.ReadDirContext(ctx, dir)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil // a prefix goes with its last object, though some stores go on listing it
		}
		return infos, err
	}
	opened, err := f.Afero.Open(dir)
	if err != nil {
		return nil, err
	}
	defer opened.Close() // which afero.ReadDir does not do after a panic
	infos, err := opened.Readdir(-1)
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return infos, err
}

// Join is filepath.Join for a clean directory and one name, without its cost.
func Join(dir, name string) string {
	switch {
	case dir == ".":
		return name
	case dir[len(dir)-1] == filepath.Separator:
		return dir + name
	case filepath.Separator != '/' && paths.IsURL(dir):
		return dir + "/" + name
	}
	return dir + string(filepath.Separator) + name
}
