package dataset

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// A dir is a directory, and its content once that has been listed.
type dir struct {
	path   string
	source *source
	parent *dir
	keys   []segment.Segment // all those on its path, outermost first
	linked bool              // reached through a symbolic link

	listed bool
	dirs   []*dir // in the order of their names, as are the files
	files  []*file
	fan    *fan
}

// A file is a directory's entry that may hold data.
type file struct {
	*store.File
	kind   store.Kind
	named  bool          // by the user, and so no stray
	byName format.Format // what its extension says

	sniffed bool
	byHead  []format.Format // the formats that recognise its first bytes

	// What the cache remembers of it.
	footer   atomic.Pointer[footer]
	summary  atomic.Pointer[summary]
	stored   atomic.Pointer[arrow.Schema]
	gone     bool
	keysHold atomic.Bool // its columns agree with the keys of their names
}

func (d *Dataset) newFile(path string, entry store.Entry) *file {
	if f := d.formerFile(path, entry); f != nil {
		return f
	}
	return &file{
		File:   &store.File{FS: d.fs, Path: path, Stamp: entry.Stamp, Stale: &d.stale},
		kind:   entry.Kind,
		byName: d.formats.byName(entry.Name),
	}
}

// IsHidden reports whether a name keeps an entry out of any dataset.
func IsHidden(entry store.Entry) bool {
	if entry.Name[0] == '_' {
		return entry.Kind != store.Directory || !strings.Contains(entry.Name, "=")
	}
	return entry.Name[0] == '.'
}

// listAll lists, in parallel, those of the directories that have not been.
func (d *Dataset) listAll(ctx context.Context, dirs []*dir) error {
	if !slices.ContainsFunc(dirs, func(in *dir) bool { return !in.listed }) {
		return nil
	}
	return pipeline.Each(ctx, d.fs.Requests(d.opts.Threads), len(dirs), func(ctx context.Context, _, i int) error {
		return d.list(ctx, dirs[i])
	})
}

func (d *Dataset) list(ctx context.Context, in *dir) (err error) {
	if in.listed {
		return nil
	}
	var loops bool
	if in.linked {
		if loops, err = Loops(ctx, d.fs, in.path); err != nil {
			return err
		}
	}
	if loops {
		d.notify(format.Notice{Path: in.path, Message: "skipped: the link leads back to a directory that holds it"})
		in.listed = true
		return nil
	}
	entries, err := d.entries(ctx, in.path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Link && !IsHidden(entry) {
			if err := d.refuseTableAbove(ctx, store.Join(in.path, entry.Name)); err != nil {
				return err
			}
		}
	}
	for _, entry := range entries {
		if IsHidden(entry) {
			continue
		}
		path := store.Join(in.path, entry.Name)
		if entry.Kind == store.Directory {
			in.dirs = append(in.dirs, &dir{path: path, source: in.source, parent: in,
				keys: d.keysBelow(in, entry.Name), linked: in.linked || entry.Link})
		} else {
			in.files = append(in.files, d.newFile(path, entry))
		}
	}
	slices.SortFunc(in.dirs, func(a, b *dir) int { return CompareNames(a.path, b.path) })
	sortFiles(in.files)
	in.listed = true
	return nil
}

// keysBelow returns the keys of a subdirectory. A name with no "key=" is the next declared key's.
func (d *Dataset) keysBelow(parent *dir, name string) []segment.Segment {
	key, ok := segment.Parse(name)
	if !ok {
		for _, declared := range d.opts.Partitioning {
			if segment.Index(parent.keys, declared.Name) < 0 {
				key, ok = segment.Bare(declared.Name, name), true
				break
			}
		}
	}
	if !ok {
		return parent.keys
	}
	return append(slices.Clip(parent.keys), key)
}

// Loops reports whether links have led from a path to one of the directories that enclose it.
func Loops(ctx context.Context, fsys *store.FS, dir string) (bool, error) {
	self, err := fsys.Info(ctx, dir)
	if err != nil {
		return false, err
	}
	for path := fsys.Absolute(dir); path != paths.Dir(path); {
		path = paths.Dir(path)
		outer, err := fsys.Info(ctx, path)
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return false, err
		}
		if err == nil && os.SameFile(self, outer) {
			return true, nil
		}
	}
	return false, nil
}
