package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/commit"
)

// A Rewrite is a file that loses some of its rows.
type Rewrite struct {
	*store.File
	Deleted *fragment.RowSet
}

// Rewritten is the staged file that has the others.
type Rewritten struct {
	Staged string
	Bytes  int64
}

// summaryName is the file in which pyarrow, Dask and older Sparks copy every footer, statistics and all.
const summaryName = "_metadata"

// publishRemoval commits a change that adds files, which may be none, together with the removal of the marked rows.
func (w *Write) publishRemoval(ctx context.Context, change *changeSet, result Result) (_ Result, err error) {
	if !w.opts.ReplaceWhere.IsZero() {
		if err := w.removeWhere(ctx, w.opts.ReplaceWhere); err != nil {
			return Result{}, err
		}
	}
	var going, staying []*StoredFile // the second are rewritten
	for _, f := range cmp.Or(w.rows, new(Rows)).Files {
		if f.whole {
			going, result.RemovedRows = append(going, f), result.RemovedRows+f.rows
		} else if f.deleted != nil {
			staying, result.RemovedRows = append(staying, f), result.RemovedRows+f.deleted.Len()
		}
	}
	if result.RemovedRows == 0 {
		going = nil
	}
	names, err := w.namesBeside(ctx, slices.Concat(going, staying))
	if err != nil {
		return Result{}, err
	}
	if len(change.Add) == 0 && len(going) > 0 && len(going) == len(w.dataFiles()) {
		if change, result.Bytes, err = w.keepSchema(ctx); err != nil {
			return Result{}, err
		}
	}
	if result.Bytes, err = w.rewrite(ctx, change, staying, names, result); err != nil {
		return Result{}, err
	}
	result.Files, result.RemovedFiles = len(change.Add), len(change.Remove)+len(going)+len(staying)
	if result.Files+result.RemovedFiles == 0 {
		return result, nil
	}
	w.planRemovalOf(change, slices.Concat(going, staying), names)
	change.From = w.staging().Dir
	if err := w.txn.Publish(ctx, change.Change); err != nil {
		return Result{}, err
	}
	change.noticeEmptyKeys(w.root, w.opts.Notify)
	return result, nil
}

// namesBeside returns the paths of all that is in the files' directories and in the root. It refuses links.
func (w *Write) namesBeside(ctx context.Context, files []*StoredFile) (map[string]store.Entry, error) {
	if len(files) == 0 {
		return nil, nil
	}
	holders := map[string]bool{".": true}
	for _, f := range files {
		holders[f.stored.in.below] = true
	}
	dirs := slices.Collect(maps.Keys(holders))
	listings := make([][]store.Entry, len(dirs))
	err := pipeline.Each(ctx, w.fs.Requests(w.threads), len(dirs), func(ctx context.Context, _, i int) (err error) {
		listings[i], err = w.entriesOf(ctx, w.dirs[dirs[i]].path)
		return err
	})
	if err != nil {
		return nil, err
	}
	names := map[string]store.Entry{}
	for i, entries := range listings {
		for _, entry := range entries {
			names[filepath.Join(dirs[i], entry.Name)] = entry
		}
	}
	for _, f := range files {
		if err := f.checkNoLink(names[f.stored.path()]); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// path is the file's, below the root.
func (f located) path() string { return filepath.Join(f.in.below, filepath.Base(f.Path)) }

// keepSchema stages the file of a dataset that has no rows left. Its keys tell nothing of those that were there.
func (w *Write) keepSchema(ctx context.Context) (*changeSet, int64, error) {
	o, schema := w.opts, foreign.Rearranged(w.rows.Schema)
	o.PartitionBy, o.Parquet.Bloom, o.Progress, o.ReplaceWhere = w.KeyNames(), nil, nil, expr.Expr{}
	layout, err := layoutFor(schema, w.outer, nil, &o)
	if err != nil {
		return nil, 0, err
	}
	first, err := openStored(ctx, w.leaves[0].data[0])
	if err != nil {
		return nil, 0, err
	}
	layout.recordOuter(first.Schema())
	none := pipeline.Reader(schema, func(func(arrow.RecordBatch, error) bool) {})
	defer none.Release()
	share, err := stageRows(ctx, none, w.txn.Staging(), &o, layout, true)
	if err != nil {
		return nil, 0, err
	}
	files, _, err := joinShares([]Share{share}, o.MaxPartitions)
	if err != nil {
		return nil, 0, err
	}
	w.names, w.partitions = nil, nil
	change, err := w.plan(files, Replace, w.models)
	return change, share.Bytes, err
}

// rewrite stages the files without their deleted rows, and adds them to the change in the old ones'
// places. It returns the bytes of the whole write.
func (w *Write) rewrite(ctx context.Context, change *changeSet, files []*StoredFile, names map[string]store.Entry, sofar Result) (int64, error) {
	if len(files) == 0 {
		return sofar.Bytes, nil
	}
	orders := make([]Rewrite, len(files))
	for i, f := range files {
		orders[i] = Rewrite{f.stored.File, f.deleted}
	}
	run := w.Crew.Rewrite
	if run == nil {
		run = func(ctx context.Context, _ string, orders []Rewrite) ([]Rewritten, error) {
			return w.rewriteHere(ctx, orders, sofar)
		}
	}
	staged, err := run(ctx, w.txn.Staging().Dir, orders)
	if err != nil {
		return 0, err
	}
	bytes := sofar.Bytes
	for i, f := range files {
		if !filepath.IsLocal(staged[i].Staged) {
			return 0, fmt.Errorf("a worker staged %q, which is outside the dataset", staged[i].Staged)
		}
		old := f.stored.File
		name := namesInPlaceOf(filepath.Base(old.Path), 1, func(name string) bool { return names[filepath.Join(f.stored.in.below, name)].Name != "" })[0]
		path := filepath.Join(f.stored.in.below, name)
		names[path], bytes = store.Entry{Name: name}, bytes+staged[i].Bytes
		change.Add = append(change.Add, commit.Move{Staged: staged[i].Staged, Path: path, Access: w.narrow(access.Model{}, w.access[old], old.Path)})
	}
	return bytes, nil
}

func (w *Write) rewriteHere(ctx context.Context, files []Rewrite, sofar Result) ([]Rewritten, error) {
	o := w.opts
	// In an object store they mostly wait, so more work at once if the memory holds their files.
	const expansion, uploadBytes = 32, 16 << 20
	largest := slices.MaxFunc(files, func(a, b Rewrite) int { return cmp.Compare(a.Size, b.Size) }).Size
	fitting := int(min(o.MemoryLimit/(expansion*largest+uploadBytes), int64(w.rows.Requests)))
	workers := min(len(files), max(o.Threads, fitting), o.MaxOpenFiles)
	o.Threads, o.MemoryLimit = max(o.Threads/workers, 1), max(o.MemoryLimit/int64(workers), 1)
	var mu sync.Mutex
	staged := make([]Rewritten, len(files))
	return staged, pipeline.Each(ctx, workers, len(files), func(ctx context.Context, _, i int) (err error) {
		if staged[i], err = StageRewrite(ctx, w.txn.Staging().Dir, files[i], o); err != nil || o.Progress == nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		sofar.Files, sofar.Bytes = sofar.Files+1, sofar.Bytes+staged[i].Bytes
		o.Progress(sofar)
		return nil
	})
}

// StageRewrite writes a file again in a staging directory, with the options' file system, threads and memory.
func StageRewrite(ctx context.Context, dir string, file Rewrite, o Options) (Rewritten, error) {
	newOutput, err := outputsIn(ctx, commit.Staging{FS: o.FS, Dir: dir})
	if err != nil {
		return Rewritten{}, err
	}
	opened, err := openStored(ctx, file.File)
	if err != nil {
		return Rewritten{}, err
	}
	out := newOutput()
	finished := false
	defer func() {
		if !finished {
			out.Abandon()
		}
	}()
	// A row group is held once as it is read, and about twice more as it is encoded.
	limits := parquet.RewriteOptions{RowGroupBytes: max(o.MemoryLimit/4, 1), Threads: o.Threads}
	if err := opened.(*parquet.File).WriteWithout(ctx, out, file.Deleted, limits); err != nil {
		if _, located := errors.AsType[*format.Error](err); located {
			return Rewritten{}, err
		}
		return Rewritten{}, fmt.Errorf("rewriting %s: %w", file.Path, err)
	}
	err = out.Finish()
	finished = err == nil
	return Rewritten{out.Name(), out.Size()}, err
}

// planRemovalOf adds some files to what a change removes, with what tells of their rows, and the directories that this empties.
func (w *Write) planRemovalOf(change *changeSet, files []*StoredFile, names map[string]store.Entry) {
	if len(files) == 0 {
		return
	}
	removed, used := map[string]int{}, map[string]bool{".": true} // entries, by directory
	remove := func(path string) {
		if entry, ok := names[path]; ok && entry.Kind == store.Regular {
			change.Remove = append(change.Remove, path)
			removed[filepath.Dir(path)]++
			delete(names, path)
		}
	}
	remove(summaryName)
	for _, f := range files {
		remove(f.stored.path())
		remove(filepath.Join(f.stored.in.below, "."+filepath.Base(f.stored.path())+".crc")) // Hadoop's checksums
		remove(filepath.Join(f.stored.in.below, summaryName))
	}
	for _, move := range change.Add {
		for dir := filepath.Dir(move.Path); !used[dir]; dir = filepath.Dir(dir) {
			used[dir] = true
		}
	}
	change.OldDirs = w.emptied(removed, used)
}
