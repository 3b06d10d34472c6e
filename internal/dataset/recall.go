package dataset

import (
	"context"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// The drafts that are remembered are, together, at most draftsAsLarge times the size of the largest.
// So the draft of the whole dataset can stay beside those of its partitions.
const (
	mostDrafts    = 256
	draftsAsLarge = 4
	smallDraft    = 1 << 10
)

// recall returns the draft for a filter. Filters that agree on the keys share one.
func (d *Dataset) recall(ctx context.Context, filter expr.Expr) (dr *draft, err error) {
	own := d.onKeys(filter)
	dr = d.remembered(own)
	if dr != nil {
		return dr, dr.checkFiles(ctx)
	}
	if d.roots == nil {
		if d.roots, err = d.findRoots(ctx); err != nil {
			return nil, err
		}
	}
	if dr, err = d.newDraft(ctx, d.roots, own, false); err != nil {
		return nil, err
	}
	d.remember(dr)
	if !dr.filter.Equal(d.onKeys(filter)) && !own.Equal(d.onKeys(filter)) { // a write has changed the keys
		return d.recall(ctx, filter)
	}
	return dr, dr.checkFiles(ctx)
}

// onKeys returns the conditions of a filter that may rule out a path. Until a draft has found the keys, any may.
func (d *Dataset) onKeys(filter expr.Expr) expr.Expr {
	if filter.IsZero() || d.lastKeys == nil || !d.cache.lasting {
		return filter
	}
	isKey := func(name string) bool {
		return strings.EqualFold(name, d.opts.FileColumn) || slices.ContainsFunc(d.lastKeys, func(key arrow.Field) bool { return strings.EqualFold(key.Name, name) })
	}
	conditions := slices.DeleteFunc(tree.Conjuncts(filter), func(condition expr.Expr) bool {
		names := tree.Columns(condition)
		return len(names) > 0 && !slices.ContainsFunc(names, isKey)
	})
	switch len(conditions) {
	case 0:
		return expr.Expr{}
	case 1:
		return conditions[0]
	}
	return expr.And(conditions...)
}

func (d *Dataset) remembered(filter expr.Expr) *draft {
	for i, dr := range slices.Backward(d.drafts) {
		if dr.filter.Equal(filter) {
			d.drafts = append(slices.Delete(d.drafts, i, i+1), dr)
			return dr
		}
	}
	return nil
}

func (d *Dataset) remember(dr *draft) {
	d.drafts = append(d.drafts, dr)
	sizeOf := func(dr *draft) int { return len(dr.parts) + len(dr.all) + len(dr.pruned)/64 }
	total, largest := 0, smallDraft
	for _, dr := range d.drafts {
		total, largest = total+sizeOf(dr), max(largest, sizeOf(dr))
	}
	most := mostDrafts
	if len(dr.inferred) > 0 || !d.cache.lasting { // text files may hold copies of their content
		most = draftsAsLarge
	}
	for len(d.drafts) > most || total > draftsAsLarge*largest {
		// The largest took longest to make, so it stays.
		i := 0
		if sizeOf(d.drafts[0]) == largest {
			i = 1
		}
		total -= sizeOf(d.drafts[i])
		d.drafts = slices.Delete(d.drafts, i, i+1)
	}
}

// checkFiles fails with [fragment.ErrChanged] if a file on a disk has been changed in place since an earlier
// scan. Its directory's time does not show that, and this scan may need no more than what is remembered.
func (dr *draft) checkFiles(ctx context.Context) error {
	if !dr.scanned.Load() || dr.checkedAll || dr.view.SeesEveryChange() {
		return nil
	}
	parts := dr.parts
	if dr.all != nil {
		parts = dr.all
	} else if len(parts) == 0 {
		parts = []part{dr.first}
	}
	const atOnce = 512
	return pipeline.Each(ctx, dr.opts.Threads, (len(parts)+atOnce-1)/atOnce, func(_ context.Context, _, i int) error {
		for _, p := range parts[i*atOnce : min((i+1)*atOnce, len(parts))] {
			if err := p.Check(); err != nil {
				return err
			}
		}
		return nil
	})
}

// checkIfFew is checkFiles for all the files of a dataset that is too small to watch, pruned ones too.
// One that has changed makes the dataset stale.
func (d *Dataset) checkIfFew() (checked bool) {
	if !d.cache.warm.Load() || d.view.SeesEveryChange() {
		return false
	}
	files, all := d.knownFiles(commit.LeastWatched)
	return all && !slices.ContainsFunc(files, func(f *file) bool { return f.kind == store.Regular && f.Check() != nil })
}

// knownFiles returns those of this listing and of earlier ones, unless they and the directories are too many.
func (d *Dataset) knownFiles(most int) (files []*file, all bool) {
	if len(d.former) > most {
		return nil, false
	}
	files = slices.Collect(maps.Values(d.former))
	dirs := slices.Clone(d.roots)
	for i := 0; i < len(dirs); i++ {
		if len(files)+len(dirs[i].files)+len(dirs)+len(dirs[i].dirs) > most {
			return nil, false
		}
		files, dirs = append(files, dirs[i].files...), append(dirs, dirs[i].dirs...)
	}
	return files, true
}

func (d *Dataset) noteScan() {
	if !d.scanned.Load() { // which spares the workers a write to one cache line
		d.scanned.Store(true)
	}
}

// forget drops the listing. What is known of the files that the view still has as they were is kept for the next.
func (d *Dataset) forget() {
	files, _ := d.knownFiles(math.MaxInt)
	d.roots, d.drafts, d.former = nil, nil, make(map[string]*file, len(files))
	stamps := map[string]map[string]store.Stamp{}
	for _, f := range files {
		dir, name := filepath.Split(f.Path)
		if stamps[dir] == nil {
			stamps[dir] = d.view.Stamps(paths.Dir(f.Path))
		}
		if stamp, listed := stamps[dir][name]; listed && stamp == f.Stamp && d.former[f.Path] == nil {
			d.former[f.Path] = f
		} else {
			d.cache.drop(f)
		}
	}
}

// formerFile returns the file of an earlier listing, if it has not changed.
func (d *Dataset) formerFile(path string, entry store.Entry) *file {
	d.formerMu.Lock()
	defer d.formerMu.Unlock()
	f := d.former[path]
	if f == nil || f.Stamp != entry.Stamp || f.kind != entry.Kind {
		return nil
	}
	delete(d.former, path) // a file that is given twice is two
	return f
}
