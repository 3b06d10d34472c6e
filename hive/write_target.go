package hive

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive/internal/commit"
	"github.com/dsscan/dsscan/internal/paths"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/tablelog"
)

// A writeTarget is what a write's destination holds.
type writeTarget struct {
	fs      *store.FS
	root    string
	formats formatSet
	dirs    map[string]*writeDir // by path
	leaves  []*writeDir          // those with Parquet files, in the order of their names
	foreign string               // a file of data in another format, if there is one
	// partitions finds leaves by the path that a write would give their keys' values.
	partitions map[string][]*writeDir
	listed     map[string][]store.Entry // ahead of the walk
}

type writeDir struct {
	path     string // below the root, which is "."
	files    []store.Entry
	entries  int  // of any kind
	nextPart int  // above the N of any part-N.parquet
	linked   bool // reached through a symbolic link
}

// surveyForWrite lists the destination, and checks that the mode allows the write. If the rows are
// to join those already there, it fits the layout to them.
func surveyForWrite(ctx context.Context, dest string, o *WriteOptions, layout *writeLayout) (*writeTarget, error) {
	t := &writeTarget{fs: store.New(o.FS), root: dest, formats: newFormatSet(&Options{}), dirs: map[string]*writeDir{}}
	if err := t.walk(ctx, &writeDir{path: "."}, o.Mode == ErrorIfExists); err != nil {
		return nil, err
	}
	switch {
	case o.Mode == Overwrite || len(t.leaves) == 0 && t.foreign == "":
		return t, nil
	case o.Mode == ErrorIfExists:
		return nil, fmt.Errorf("%s: %w; choose --mode append, overwrite-partitions or overwrite", dest, ErrExists)
	case len(t.leaves) == 0:
		return nil, fmt.Errorf("%s: %w: its data, such as %s, is not in *.parquet files", dest, ErrMismatch, t.foreign)
	}
	first := t.leaves[0]
	source := &store.File{FS: t.fs, Path: paths.Join(dest, first.path, first.files[0].Name), Stamp: first.files[0].Stamp}
	opened, err := parquet.Format{}.Open(ctx, source.Source(), format.OpenOptions{})
	if err == nil {
		err = checkVersion(source.Path, opened.Schema())
	}
	if err != nil {
		return nil, err
	}
	if err = layout.adopt(opened.Schema(), namesOf(first.keys())); err == nil {
		err = t.index(layout.keyFields())
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dest, err)
	}
	return t, nil
}

// walk finds the files that a query would read. With anyWillDo, it stops at the first.
func (t *writeTarget) walk(ctx context.Context, d *writeDir, anyWillDo bool) error {
	path := paths.Join(t.root, d.path)
	entries, err := t.list(ctx, path)
	if err != nil {
		return err
	}
	t.dirs[d.path], d.entries = d, len(entries)
	if table, err := tablelog.Among(ctx, t.fs, path, entries); err != nil {
		return err
	} else if table != nil {
		return table.RefuseWrite()
	}
	var below []store.Entry
	for _, entry := range entries {
		if n, ok := writePartNumber(entry.Name); ok {
			d.nextPart = max(d.nextPart, n+1)
		}
		switch {
		case isHidden(entry):
		case entry.Kind == store.Directory:
			below = append(below, entry)
		case entry.Kind == store.Regular && entry.Size > 0:
			if err := t.classify(ctx, d, entry); err != nil {
				return err
			}
		}
	}
	if len(d.files) > 0 {
		t.leaves = append(t.leaves, d)
	}
	if err := t.listAhead(ctx, path, below, anyWillDo); err != nil {
		return err
	}
	for _, entry := range below {
		child := &writeDir{path: filepath.Join(d.path, entry.Name), linked: d.linked || entry.Link}
		if anyWillDo && len(t.leaves) > 0 || entry.Link && t.loops(ctx, child.path) {
			continue
		}
		if err := t.walk(ctx, child, anyWillDo); err != nil {
			return err
		}
	}
	return nil
}

// list first clears up after any write whose destination was this part of the dataset.
func (t *writeTarget) list(ctx context.Context, path string) ([]store.Entry, error) {
	if entries, ok := t.listed[path]; ok {
		return entries, nil
	}
	entries, err := t.fs.List(ctx, path)
	written := slices.ContainsFunc(entries, func(e store.Entry) bool { return strings.HasPrefix(e.Name, commit.Prefix) })
	if written && path != t.root {
		if err = settleBelow(ctx, t.fs.Afero, path); err == nil {
			entries, err = t.fs.List(ctx, path)
		}
	}
	slices.SortFunc(entries, func(a, b store.Entry) int { return compareNames(a.Name, b.Name) })
	return entries, cmp.Or(err, ctx.Err())
}

// listAhead lists a directory's subdirectories side by side, where each listing is a request.
func (t *writeTarget) listAhead(ctx context.Context, dir string, below []store.Entry, anyWillDo bool) error {
	if !paths.IsURL(dir) || anyWillDo {
		return nil
	}
	listings := make([][]store.Entry, len(below))
	err := pipeline.Each(ctx, store.RemoteRequests, len(below), func(ctx context.Context, _, i int) (err error) {
		listings[i], err = t.list(ctx, store.Join(dir, below[i].Name))
		return err
	})
	if t.listed == nil {
		t.listed = map[string][]store.Entry{}
	}
	for i, entry := range below {
		t.listed[store.Join(dir, entry.Name)] = listings[i]
	}
	return err
}

// loops reports whether a link leads to a directory on the way to it.
func (t *writeTarget) loops(ctx context.Context, link string) bool {
	target, err := t.fs.Info(ctx, paths.Join(t.root, link))
	for above := link; err == nil && above != "."; {
		above = filepath.Dir(above)
		if info, err := t.fs.Info(ctx, paths.Join(t.root, above)); err == nil && os.SameFile(info, target) {
			return true
		}
	}
	return false
}

func (t *writeTarget) classify(ctx context.Context, d *writeDir, entry store.Entry) error {
	path := paths.Join(t.root, d.path, entry.Name)
	byName := t.formats.byName(entry.Name)
	isData, isForeign := isParquet(byName), byName != nil
	if byName == nil {
		head, err := (&store.File{FS: t.fs, Path: path, Stamp: entry.Stamp}).Head(ctx)
		if err != nil {
			return err
		}
		// A name such as x.parquet.bak is not the dataset's, whatever it holds.
		isForeign = parquet.Format{}.Recognizes(head)
		isData = isForeign && filepath.Ext(entry.Name) == ""
	}
	if isData {
		d.files = append(d.files, entry)
	} else if isForeign && t.foreign == "" {
		t.foreign = path
	}
	return nil
}

func writePartNumber(name string) (int, bool) {
	digits, ok := strings.CutPrefix(strings.TrimSuffix(strings.ToLower(name), ".parquet"), "part-")
	n, err := strconv.ParseUint(digits, 10, strconv.IntSize-2)
	return int(n), ok && err == nil
}
