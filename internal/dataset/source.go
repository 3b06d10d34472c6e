package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/segment"
	"github.com/dsscan/dsscan/internal/store/web"
)

// A source is one of the paths that the user gave.
type source struct {
	path    string
	dir     string   // the directory to list; empty for a file or a stream
	pattern []string // for a glob, what to match below dir

	shown, wasData bool // a named file is part of the dataset: in the latest listing, and in any that held

	stream *store.File // or a file on the web
	remote *web.File
	byName format.Format
	format format.Format // of a stream that is read as it arrives
	free   func() error
}

func (d *Dataset) newSource(ctx context.Context, path string) (*source, error) {
	if path == "-" {
		if slices.ContainsFunc(d.sources, func(src *source) bool { return src.path == stdinName }) {
			return nil, errors.New("standard input can be read only once")
		}
		if section, ok := d.opts.Stdin.(store.Section); ok {
			return &source{path: readerName, stream: section.File(readerName)}, nil
		}
		if d.opts.Stdin != nil {
			return d.follow(ctx, stdinName, d.opts.Stdin)
		}
		return d.follow(ctx, stdinName, os.Stdin)
	}
	if path == "" {
		return nil, fmt.Errorf("the path is empty: %w", fs.ErrNotExist)
	}
	if paths.IsWeb(path) {
		return d.webSource(path)
	}
	if err := store.CheckURL(d.fs.Afero, path); err != nil {
		return nil, err
	}
	src := &source{path: paths.Clean(path)}
	entry, err := d.fs.Stat(ctx, src.path)
	switch {
	case d.isBlankPrefix(ctx, src.path, err):
		src.dir, err = src.path, nil
	case err != nil && hasWildcard(src.path):
		if src.dir, src.pattern, err = d.splitGlob(ctx, src.path); err == nil {
			_, err = d.fs.Stat(ctx, src.dir)
		}
	case err != nil:
	case entry.Kind == store.Directory:
		src.dir = src.path
	case entry.Kind == store.Special:
		pipe, err := d.fs.Afero.Open(src.path)
		if err != nil {
			return nil, err
		}
		defer pipe.Close()
		return d.spool(ctx, src.path, pipe)
	}
	if err != nil {
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			err = inner.Err
		}
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return src, nil
}

const stdinName, readerName = "standard input", "the reader"

func (d *Dataset) spool(ctx context.Context, name string, r io.Reader) (*source, error) {
	stream, free, err := store.Spool(ctx, name, r, d.opts.TempDir)
	return &source{path: name, stream: stream, free: free}, err
}

// A match is a file or a directory that a source names.
type match struct {
	path string
	store.Entry
}

// findRoots turns the sources into trees, none of which is listed yet.
func (d *Dataset) findRoots(ctx context.Context) ([]*dir, error) {
	var roots []*dir
	parents := map[string]*dir{} // of files that are named one by one
	for _, src := range d.sources {
		if src.stream != nil {
			root := &dir{path: src.path, source: src, listed: true, files: []*file{{File: src.stream, named: true, byName: src.byName}}}
			if src.remote != nil {
				root.keys = d.keysOfFilesIn(paths.Dir(src.path))
			}
			roots = append(roots, root)
			continue
		}
		matches, err := d.matches(ctx, src)
		if err != nil {
			return nil, err
		}
		// Files that lie side by side are in the same tables, unless they are links.
		if src.dir != "" || len(matches) > 0 && (matches[0].Link || parents[paths.Dir(src.path)] == nil) {
			if err := d.refuseTableAbove(ctx, cmp.Or(src.dir, src.path)); err != nil {
				return nil, err
			}
		}
		// A wildcard that finds data may also catch what lies beside it.
		findsData := src.pattern != nil && slices.ContainsFunc(matches, func(m match) bool {
			return m.Kind == store.Directory || d.formats.byName(m.Name) != nil
		})
		for _, m := range matches {
			if m.Kind == store.Directory {
				roots = append(roots, &dir{path: m.path, source: src, keys: KeysEnding(d.fs, m.path)})
				continue
			}
			path := paths.Dir(m.path)
			parent := parents[path]
			if parent == nil {
				parent = &dir{path: path, source: src, listed: true, keys: d.keysOfFilesIn(path)}
				parents[path] = parent
				roots = append(roots, parent)
			}
			f := d.newFile(m.path, m.Entry)
			f.named = !findsData || f.byName != nil
			parent.files = append(parent.files, f)
		}
	}
	for _, parent := range parents {
		sortFiles(parent.files)
	}
	return roots, nil
}

func (d *Dataset) matches(ctx context.Context, src *source) ([]match, error) {
	switch {
	case src.pattern != nil:
		matches, err := d.glob(ctx, src.dir, src.pattern)
		if err == nil && len(matches) == 0 {
			err = fmt.Errorf("%s: %w: nothing matches the pattern", src.path, ErrNoFiles)
		}
		return matches, err
	case src.dir != "":
		return []match{{src.path, store.Entry{Kind: store.Directory}}}, nil
	}
	return d.namedFile(ctx, src)
}

// KeysEnding returns the unbroken run of key=value names that ends a directory's path.
func KeysEnding(fsys *store.FS, path string) []segment.Segment {
	var keys []segment.Segment
	for path = fsys.Absolute(path); ; path = paths.Dir(path) {
		key, ok := segment.Parse(filepath.Base(path))
		if !ok {
			slices.Reverse(keys)
			return keys
		}
		keys = append(keys, key)
	}
}

// keysOfFilesIn is KeysEnding, except that declared keys may name the last levels.
func (d *Dataset) keysOfFilesIn(path string) []segment.Segment {
	keys := KeysEnding(d.fs, path)
	names := strings.Split(strings.Trim(filepath.ToSlash(d.fs.Absolute(path)), "/"), "/")
	if extra := len(names) - len(d.opts.Partitioning); len(keys) == 0 && extra >= 0 {
		for i, key := range d.opts.Partitioning {
			keys = append(keys, segment.Bare(key.Name, names[extra+i]))
		}
	}
	return keys
}
