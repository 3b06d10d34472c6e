package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/tablelog"
	"github.com/dsscan/dsscan/internal/write/merge"
)

const (
	defaultCompactBytes = 128 << 20
	// unlockedRounds is how often a compaction works with no lock. After that it keeps it, so as to end.
	unlockedRounds = 3
)

// A Compaction merges a dataset's small files. It works in a workspace, and takes the lock only to
// see that its inputs are as they were, and to publish. Where some are not, it does those partitions again.
type Compaction struct {
	Dest    string
	Options Options
	// Filter chooses partitions by their keys.
	Filter expr.Expr
	// Sorts says that Merge orders the rows, and so needs every partition.
	Sorts bool
	// Check is called if it sorts, to refuse an order that the dataset cannot have.
	Check func(context.Context) error
	// Merge is [MergeOrder.Run], here or on other machines.
	Merge func(context.Context, MergeOrder, Options) ([]Merged, error)

	root      string
	workspace transaction
	lock      transaction
	done      map[string]*compacted // by the path below the root
}

// compacted is what has been staged for a directory, as it was listed.
type compacted struct {
	*directory
	Merged
}

// Run returns what it did, in which no rows count as written or removed.
func (c *Compaction) Run(ctx context.Context) (_ Result, err error) {
	defer func() { err = pipeline.Ended(ctx, err) }()
	for _, txn := range []*transaction{&c.workspace, &c.lock} {
		defer func() { // each by itself, so that a panic in one leaves the other to be done
			if *txn != nil {
				clearUp(*txn, c.root, &c.Options)
			}
		}()
	}
	only, err := c.begin(ctx)
	for round := 1; err == nil; round++ {
		var t *destination
		if t, err = c.stage(ctx, only); err != nil {
			break
		}
		if !c.Options.DryRun {
			if t, err = c.listUnderLock(ctx); err != nil {
				break
			}
		}
		spoiled := c.spoiled(t)
		switch {
		case len(spoiled) == 0:
			return c.publish(ctx, t)
		case round > unlockedRounds:
			return Result{}, fmt.Errorf("%s: %w", c.root, fragment.ErrChanged) // and not by a writer that takes the lock
		case round < unlockedRounds && c.lock != nil:
			lock := c.lock
			c.lock = nil
			err = lock.Close()
		}
		only = withParents(spoiled)
	}
	return Result{}, err
}

// begin returns the directories to list, or nil for all.
func (c *Compaction) begin(ctx context.Context) (only map[string]bool, err error) {
	o := &c.Options
	if o.Mode != 0 || o.PartitionBy != nil || o.FileRows != 0 || o.Evolve || !o.ReplaceWhere.IsZero() || !reflect.DeepEqual(o.Parquet, parquet.WriteOptions{}) {
		return nil, errors.New("a compaction keeps a dataset's keys, columns and settings, and takes no option that would change them")
	}
	if err := cmp.Or(o.setDefaults(), store.CheckURL(o.FS, c.Dest)); err != nil {
		return nil, err
	}
	o.FileBytes, c.root, c.done = cmp.Or(o.FileBytes, defaultCompactBytes), paths.Clean(c.Dest), map[string]*compacted{}
	fsys := store.New(o.FS)
	if entry, err := fsys.Stat(ctx, c.root); c.Dest == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, &fs.PathError{Op: "open", Path: c.Dest, Err: fs.ErrNotExist}
	} else if err != nil {
		return nil, err
	} else if entry.Kind != store.Directory {
		return nil, fmt.Errorf("%s is one file; name the directory of a dataset", c.root)
	}
	if err := tablelog.CheckWrite(ctx, fsys, store.Join(c.root, commit.RecordName)); err != nil {
		return nil, err
	}
	if c.Sorts {
		err = c.Check(ctx)
	}
	if err == nil && !c.Filter.IsZero() {
		only, err = scan.Again(func() (map[string]bool, error) { return c.chosen(ctx) })
	}
	if err != nil {
		return nil, err
	}
	if o.DryRun {
		return only, nil
	}
	workspace, err := beginTransaction(ctx, commit.NewWorkspace(c.root), o, false)
	if err == nil {
		c.workspace = workspace
	}
	return only, err
}

// chosen returns the directories whose keys make the filter true.
func (c *Compaction) chosen(ctx context.Context) (map[string]bool, error) {
	ds, err := dataset.Open(ctx, []string{c.root}, dataset.Options{FS: c.Options.FS, Threads: c.Options.Threads})
	if err != nil {
		return nil, err
	}
	defer ds.Close()
	draft, err := ds.Draft(ctx, c.Filter)
	if err != nil {
		return nil, err
	}
	listing, err := draft(ctx, fragment.Need{Fragments: 1})
	if err != nil {
		return nil, err
	}
	filter, err := expr.BindFilter(c.Filter, listing.Schema)
	if err != nil {
		return nil, err
	}
	for _, path := range filter.Columns() {
		if !slices.Contains(listing.Keys, path[0]) {
			return nil, fmt.Errorf("%s: a compaction's filter chooses partitions, and %q is not a key; filter by the keys (%s), or leave it out",
				c.root, path[0], cmp.Or(strings.Join(listing.Keys, ", "), "it has none"))
		}
	}
	var dirs []string
	for _, f := range listing.Fragments {
		if verdict, _ := binding.GivenKeys(filter, f.Keys); verdict == expr.Always {
			dir, err := filepath.Rel(c.root, paths.Dir(f.Path))
			if err != nil {
				return nil, err
			}
			dirs = append(dirs, dir)
		}
	}
	return withParents(dirs), nil
}

// withParents maps directories to true, and the others on the way to them to false.
func withParents(dirs []string) map[string]bool {
	all := map[string]bool{}
	for _, dir := range dirs {
		all[dir] = true
		for ; dir != "."; dir = filepath.Dir(dir) {
			if _, known := all[filepath.Dir(dir)]; !known {
				all[filepath.Dir(dir)] = false
			}
		}
	}
	return all
}

// list needs no lock, since whatever it makes of another write is checked under one.
func (c *Compaction) list(ctx context.Context, only map[string]bool) (*destination, error) {
	t := newDestination(c.root, &c.Options)
	t.txn, t.unlocked, t.tidies, t.only = cmp.Or(c.lock, c.workspace), c.lock == nil, c.lock == nil, only
	if err := t.walk(ctx, &directory{path: t.root, below: "."}, false); err != nil {
		return nil, err
	}
	return t, t.classify(ctx)
}

// listUnderLock lists the directories that have staged files. It locks even for none, to clear up after any crash.
func (c *Compaction) listUnderLock(ctx context.Context) (*destination, error) {
	if c.lock == nil {
		lock, err := beginTransaction(ctx, c.root, &c.Options, false)
		if err != nil {
			return nil, err
		}
		c.lock = lock
	}
	return c.list(ctx, withParents(slices.Collect(maps.Keys(c.done))))
}

// stage merges the files of some directories, in place of whatever it has staged for them before.
func (c *Compaction) stage(ctx context.Context, only map[string]bool) (*destination, error) {
	o := c.Options
	t, err := scan.Again(func() (*destination, error) { return c.list(ctx, only) })
	if err == nil {
		err = t.checkCompactable(&o, only == nil)
	}
	if err != nil {
		return nil, err
	}
	order := MergeOrder{FileBytes: o.FileBytes, Force: o.Force}
	var dirs []*directory
	for _, d := range t.leaves {
		switch {
		case only != nil && !only[d.below], !c.Sorts && !d.hasSmallRun(o.FileBytes):
		case d.linked:
			o.Notify(format.Notice{Path: d.path, Message: "skipped: it lies behind a symbolic link, and a write deletes nothing there; compact it by its real path"})
		default:
			dirs, order.Partitions = append(dirs, d), append(order.Partitions, t.partitionOf(d))
		}
	}
	maps.DeleteFunc(c.done, func(dir string, _ *compacted) bool { return only[dir] })
	if len(dirs) == 0 {
		return t, nil
	}
	if c.workspace != nil {
		order.Dir = c.workspace.Staging().Dir
		if err := c.workspace.Restrict(t.accessModels().ofStaging(), access.Model{}); err != nil {
			return nil, err
		}
	}
	outcomes, err := c.Merge(ctx, order, o)
	if err != nil {
		return nil, err
	}
	for i, outcome := range outcomes {
		if outcome.Changed || len(outcome.Merges) > 0 {
			c.done[dirs[i].below] = &compacted{dirs[i], outcome}
		}
	}
	return t, nil
}

func (t *destination) checkCompactable(o *Options, needsData bool) error {
	stray := slices.IndexFunc(t.leaves, func(d *directory) bool { return !d.isPartition() })
	switch {
	case len(t.leaves) == 0 && needsData && t.foreign != "":
		return fmt.Errorf("%s: its data, such as %s, is not in *.parquet files; write it to a new dataset, which has few files", t.root, t.foreign)
	case len(t.leaves) == 0 && needsData:
		return fmt.Errorf("%s: %w", t.root, dataset.ErrNoFiles)
	case stray >= 0 && !o.Force:
		return fmt.Errorf("%s: %w: it holds %s, in a directory that is not key=value, and so may be a folder of datasets; name one of them, or use %w to merge the files of each directory",
			t.root, ErrUnsafe, t.leaves[stray].data[0].Path, remedy.New("hive.WriteOptions.Force", "true", ""))
	}
	return nil
}

func (d *directory) hasSmallRun(fileBytes int64) bool {
	for i, f := range d.data[1:] {
		if merge.IsSmall(f.Size, fileBytes) && merge.IsSmall(d.data[i].Size, fileBytes) {
			return true
		}
	}
	return false
}
