package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/segment"
	"github.com/dsscan/dsscan/internal/store/tablelog"
)

// A destination is what a write's directory holds, as listed under its lock, or at a glance.
type destination struct {
	root    string
	txn     transaction
	fs      *store.FS
	threads int
	rules   dataset.Classifier // say what is data
	locator *locator           // set if the rows say what they were read from

	unlocked    bool            // so txn, if there is one, is a workspace
	unpublished map[string]bool // what records list, if it is unlocked
	mu          *sync.Mutex     // guards that, while directories are listed side by side
	tidies      bool            // the walk clears away dead writers' workspaces
	sampling    *sampling       // set if a sample will do
	partial     bool            // the sample has left something out
	only        map[string]bool // if set, its keys are the directories to list, as paths below the root

	outer   []segment.Segment // the keys that end its own path
	sibling *sibling          // may be nil

	dirs    map[string]*directory // by path
	order   []*directory          // each before those below it, and by their names
	leaves  []*directory          // those with Parquet files
	foreign string                // a file of data in another format, if there is one
	access  map[*store.File]access.Access
	listed  map[string][]store.Entry // ahead of the walk

	// Set if the rows join those already there.
	partitions  map[string][]*directory // the leaves, by the path that a write would give their keys' values
	names       *partitionNames
	placeholder bool // its one file only keeps the schema of a dataset of no rows
}

type directory struct {
	path       string
	linked     bool          // reached through a symbolic link
	below      string        // its path below the root, which is "."
	files      []*store.File // with content
	data       []*store.File // the dataset's Parquet files
	sidecars   []string      // the hidden files that tell of those: checksums, and a summary of footers
	entries    int           // of any kind
	nextNumber int           // above the N of any part-N.parquet
	access     access.Access
}

func newDestination(root string, o *Options) *destination {
	fsys := store.New(o.FS)
	return &destination{
		root: root, fs: fsys, threads: o.Threads, rules: dataset.NewClassifier(fsys, root, o.Threads), outer: dataset.KeysEnding(fsys, root),
		tidies: true, mu: new(sync.Mutex), unpublished: map[string]bool{},
		dirs: map[string]*directory{}, access: map[*store.File]access.Access{}, listed: map[string][]store.Entry{},
	}
}

// survey lists the destination, and checks that the mode allows a write there.
func (t *destination) survey(ctx context.Context, o *Options) error {
	root := &directory{path: t.root, below: "."}
	if err := t.walk(ctx, root, o.Mode == ErrorIfExists); err != nil && !errors.Is(err, errFoundData) {
		return err
	}
	if err := t.classify(ctx); err != nil {
		return err
	}
	if t.partial && len(t.dataFiles()) < 2 {
		return errSampled // it might pass for a dataset of no files, or of no rows
	}
	if len(t.leaves) == 0 || o.Mode == Overwrite {
		var err error
		if t.sibling, err = t.findSibling(ctx); err != nil {
			return err
		}
	}
	switch {
	case o.Mode == Overwrite && !o.Force:
		return t.checkOneDataset()
	case o.Mode == Overwrite || len(t.leaves) == 0 && t.foreign == "":
		return nil
	case o.Mode == ErrorIfExists:
		return fmt.Errorf("%s: %w; choose %w", t.root, ErrExists,
			remedy.New("hive.WriteOptions.Mode", "hive.Append, OverwritePartitions or Overwrite", ""))
	case len(t.leaves) == 0:
		return fmt.Errorf("%s: %w: its data, such as %s, is not in *.parquet files", t.root, ErrMismatch, t.foreign)
	case o.Force:
		return nil
	}
	return t.checkOwnPartitions(o.Mode)
}

var errFoundData = errors.New("the destination holds data")

// walk lists the directories that a query would. With anyWillDo, it stops at the first Parquet file.
func (t *destination) walk(ctx context.Context, d *directory, anyWillDo bool) error {
	entries, err := t.list(ctx, d.path)
	if err == nil && !paths.IsURL(d.path) {
		var self store.Entry
		self, err = t.fs.Stat(ctx, d.path)
		d.access = self.Access
	}
	if errors.Is(err, fs.ErrNotExist) && d.path != t.root {
		return nil // a write that this one keeps out has made it, and taken it away
	} else if err != nil {
		return err
	}
	t.dirs[d.below], t.order, d.entries = d, append(t.order, d), len(entries)
	for _, entry := range entries {
		if n, ok := fileNumber(entry.Name); ok {
			d.nextNumber = max(d.nextNumber, n+1)
		} else if strings.HasPrefix(entry.Name, commit.Prefix) {
			d.entries-- // it goes with its writer
		}
	}
	if len(t.unpublished) > 0 {
		entries = slices.DeleteFunc(entries, func(e store.Entry) bool { return t.unpublished[store.Join(d.path, e.Name)] })
	}
	entries, spare, err := t.sample(ctx, d.path, entries)
	if err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b store.Entry) int { return dataset.CompareNames(a.Name, b.Name) })
	var below []store.Entry
	for _, entry := range entries {
		switch {
		case entry.Kind == store.Regular && (entry.Name == summaryName || entry.Name[0] == '.' && strings.HasSuffix(entry.Name, ".crc")):
			d.sidecars = append(d.sidecars, entry.Name)
		case dataset.IsHidden(entry):
		case entry.Kind == store.Directory && t.leavesOut(filepath.Join(d.below, entry.Name)):
		case entry.Kind == store.Directory:
			below = append(below, entry)
		case entry.Kind == store.Regular && entry.Size > 0:
			f := &store.File{FS: t.fs, Path: store.Join(d.path, entry.Name), Stamp: entry.Stamp}
			d.files, t.access[f] = append(d.files, f), entry.Access
			if anyWillDo && dataset.IsParquet(t.rules.FormatOf(f.Path)) {
				return errFoundData
			}
		}
	}
	if err := t.listAhead(ctx, d.path, below, anyWillDo); err != nil {
		return err
	}
	for _, entry := range below {
		if spare[entry.Name] && t.sampling.names > sampleNames {
			t.partial = true
			continue
		}
		child := &directory{path: store.Join(d.path, entry.Name), below: filepath.Join(d.below, entry.Name), linked: d.linked || entry.Link}
		if loops, err := t.follow(ctx, child, entry); err != nil {
			return err
		} else if loops {
			continue
		}
		if err := t.walk(ctx, child, anyWillDo); err != nil {
			return err
		}
	}
	return nil
}

func (t *destination) leavesOut(dir string) bool {
	_, wanted := t.only[dir]
	return t.only != nil && !wanted
}

// follow takes in what lies behind a link, unless that leads back to a directory that holds it.
func (t *destination) follow(ctx context.Context, d *directory, entry store.Entry) (loops bool, err error) {
	if !d.linked {
		return false, nil
	}
	if loops, err = dataset.Loops(ctx, t.fs, d.path); loops || err != nil || !entry.Link {
		return loops, err
	}
	if err := tablelog.CheckWrite(ctx, t.fs, store.Join(d.path, commit.RecordName)); err != nil {
		return false, err
	}
	if t.unlocked {
		return false, nil
	}
	return false, t.txn.Cover(ctx, d.path)
}

// list first clears up after any write whose destination was this part of the dataset.
func (t *destination) list(ctx context.Context, path string) ([]store.Entry, error) {
	if entries, ok := t.listed[path]; ok {
		return entries, nil
	}
	entries, err := t.entriesOf(ctx, path)
	if err != nil {
		return nil, err
	}
	if table, err := tablelog.Among(ctx, t.fs, path, entries); err != nil {
		return nil, err
	} else if table != nil {
		return nil, table.RefuseWrite()
	}
	written := slices.ContainsFunc(entries, func(e store.Entry) bool { return strings.HasPrefix(e.Name, commit.Prefix) })
	if written && t.unlocked {
		err = t.noteUnpublished(ctx, path)
	} else if written && path != t.root {
		if err = t.txn.Settle(ctx, path); err == nil {
			entries, err = t.entriesOf(ctx, path)
		}
	}
	if written && err == nil && t.tidies && t.txn != nil {
		err = t.txn.Tidy(ctx, path, entries)
	}
	return entries, cmp.Or(err, ctx.Err())
}

func (t *destination) noteUnpublished(ctx context.Context, dir string) error {
	listed, err := commit.Unpublished(ctx, t.fs, dir)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, path := range listed {
		t.unpublished[paths.Join(dir, path)] = true
	}
	return err
}

// listAhead lists a directory's subdirectories side by side, where each listing is a request.
func (t *destination) listAhead(ctx context.Context, dir string, below []store.Entry, anyWillDo bool) error {
	if !paths.IsURL(dir) || anyWillDo {
		return nil
	}
	listings := make([][]store.Entry, len(below))
	err := pipeline.Each(ctx, store.RemoteRequests, len(below), func(ctx context.Context, _, i int) (err error) {
		listings[i], err = t.list(ctx, store.Join(dir, below[i].Name))
		return err
	})
	for i, entry := range below {
		t.listed[store.Join(dir, entry.Name)] = listings[i]
	}
	return err
}

// classify asks the reader which files are data.
func (t *destination) classify(ctx context.Context) error {
	var files []*store.File
	holder := map[*store.File]*directory{}
	for _, d := range t.order {
		for _, f := range d.files {
			files, holder[f] = append(files, f), d
		}
	}
	data, other, err := t.rules.Parquet(ctx, files)
	t.foreign = other
	for _, f := range data {
		d := holder[f]
		if d.data == nil {
			t.leaves = append(t.leaves, d)
		}
		d.data = append(d.data, f)
	}
	return err
}

func (t *destination) fileWhere(is func(*directory, *store.File) bool) (path string) {
	for _, d := range t.order {
		for _, f := range d.files {
			if is(d, f) {
				return f.Path
			}
		}
	}
	return ""
}

// checkOneDataset keeps an overwrite of the wrong directory from taking every dataset below it.
func (t *destination) checkOneDataset() error {
	path := t.fileWhere(func(d *directory, f *store.File) bool {
		return !d.isPartition() && (t.rules.FormatOf(f.Path) != nil || slices.Contains(d.data, f))
	})
	if path == "" {
		return nil
	}
	return fmt.Errorf("%s: %w: it holds %s, in a directory that is not key=value, and so may be a folder of datasets; %w",
		t.root, ErrUnsafe, path, remedy.New("hive.WriteOptions.Force", "true", "replaces all the Parquet files below it"))
}

// checkOwnPartitions is checkOneDataset for rows that join a dataset. An append deletes nothing, and is
// refused only where all the data is in partitioned datasets further down, none of which would get the rows.
func (t *destination) checkOwnPartitions(mode Mode) error {
	i := slices.IndexFunc(t.leaves, func(d *directory) bool { return !d.isPartition() })
	isOwn := func(d *directory) bool {
		top, _, _ := strings.Cut(d.below, string(filepath.Separator))
		_, isKey := segment.Parse(top)
		return isKey || len(d.segments()) == 0
	}
	if i < 0 || mode == Append && slices.ContainsFunc(t.leaves, isOwn) {
		return nil
	}
	return fmt.Errorf("%s: %w: it holds %s, in a directory that is not key=value, and so may be a folder of datasets; name one of them, or use %w to take them all for one",
		t.root, ErrUnsafe, t.leaves[i].data[0].Path, remedy.New("hive.WriteOptions.Force", "true", ""))
}

// segments returns the keys in the directory's path below the root.
func (d *directory) segments() (keys []segment.Segment) {
	for name := range strings.SplitSeq(d.below, string(filepath.Separator)) {
		if key, ok := segment.Parse(name); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

func (d *directory) isPartition() bool { return len(d.segments()) == depthOf(d.below) }

func depthOf(path string) int {
	if path == "." {
		return 0
	}
	return 1 + strings.Count(path, string(filepath.Separator))
}

func fileNumber(name string) (int, bool) {
	digits, ok := strings.CutPrefix(strings.TrimSuffix(strings.ToLower(name), ".parquet"), "part-")
	digits, _, _ = strings.Cut(digits, ".r") // see namesInPlaceOf
	n, err := strconv.ParseUint(digits, 10, strconv.IntSize-2)
	return int(n), ok && err == nil
}
