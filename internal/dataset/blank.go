package dataset

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// A directory with nothing in it yet, opened with a schema, is a dataset of no rows.

// blankTable returns a part of no bytes to stand for such a dataset, or else nil.
func (dr *draft) blankTable() []part {
	namesFiles := func(src *source) bool { return src.dir == "" || src.pattern != nil }
	if dr.opts.Schema == nil || len(dr.strays) > 0 || slices.ContainsFunc(dr.sources, namesFiles) {
		return nil
	}
	root := dr.roots[0]
	dr.notify(format.Notice{Path: root.path, Message: "holds no files yet, and so no rows"})
	in := &dir{path: root.path, source: root.source, listed: true, keys: slices.Clone(root.keys)}
	for _, key := range dr.opts.Partitioning {
		if segment.Index(in.keys, key.Name) < 0 {
			in.keys = append(in.keys, segment.Segment{Key: key.Name, Null: true})
		}
	}
	return []part{{&file{File: store.Empty(root.path)}, csv.Format{}, &leaf{dir: in}}}
}

// isBlankPrefix reports whether a path that was not found is how an object store shows an empty directory.
func (d *Dataset) isBlankPrefix(ctx context.Context, path string, notFound error) bool {
	if d.opts.Schema == nil || !errors.Is(notFound, fs.ErrNotExist) || !paths.IsURL(path) || hasWildcard(path) || d.formats.byName(path) != nil {
		return false
	}
	bucket := strings.Join(strings.SplitN(path, "/", 4)[:3], "/")
	_, err := d.fs.Stat(ctx, bucket)
	return !errors.Is(err, fs.ErrNotExist) // the caller may be allowed to list only the prefix
}
