package write

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/write/merge"
)

// spoiled returns the directories in which another write has touched the inputs of a merge.
func (c *Compaction) spoiled(t *destination) (dirs []string) {
	for dir, done := range c.done {
		lost := func(m merge.Merge) bool { return t.dirs[dir].find(done.data[m.From:m.To]) < 0 }
		if done.Changed || !c.Options.DryRun && slices.ContainsFunc(done.Merges, lost) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// find returns where some files lie side by side and unchanged, or -1. The directory may be nil.
func (d *directory) find(files []*store.File) int {
	if d == nil || d.linked {
		return -1
	}
	same := func(a, b *store.File) bool { return a.Path == b.Path && a.Stamp == b.Stamp }
	at, _ := slices.BinarySearchFunc(d.data, files[0], func(a, b *store.File) int { return dataset.CompareNames(a.Path, b.Path) })
	if !slices.EqualFunc(d.data[at:min(at+len(files), len(d.data))], files, same) {
		return -1
	}
	return at
}

func (c *Compaction) publish(ctx context.Context, t *destination) (result Result, err error) {
	var change commit.Change
	for _, dir := range slices.Sorted(maps.Keys(c.done)) {
		done := c.done[dir]
		result.Partitions++
		for _, m := range done.Merges {
			result.Files, result.RemovedFiles, result.Bytes = result.Files+len(m.Staged), result.RemovedFiles+m.To-m.From, result.Bytes+m.Bytes
			if c.Options.DryRun {
				continue
			}
			from := t.dirs[dir].find(done.data[m.From:m.To])
			if err := t.replace(&change, t.dirs[dir], from, from+m.To-m.From, m.Staged); err != nil {
				return Result{}, err
			}
		}
	}
	if len(change.Add) > 0 {
		change.Remove = append(change.Remove, t.sidecarsOf(change.Remove)...)
		change.From = c.workspace.Staging().Dir
		if err := c.lock.Publish(ctx, change); err != nil {
			return Result{}, err
		}
	}
	return result, nil
}

// sidecarsOf returns the hidden files that would be untrue without some files.
func (t *destination) sidecarsOf(removed []string) (stale []string) {
	outdated := map[string]bool{summaryName: true}
	for _, path := range removed {
		dir, name := filepath.Split(path)
		outdated[dir+summaryName], outdated[dir+"."+name+".crc"] = true, true
	}
	for _, d := range t.order {
		for _, name := range d.sidecars {
			if path := filepath.Join(d.below, name); outdated[path] {
				stale = append(stale, path)
			}
		}
	}
	return stale
}

// replace puts staged files in the place that the files [from, to) have in their directory's order.
func (t *destination) replace(change *commit.Change, d *directory, from, to int, staged []string) error {
	var model access.Model
	for _, f := range d.data[from:to] {
		model, change.Remove = t.narrow(model, t.access[f], f.Path), append(change.Remove, filepath.Join(d.below, filepath.Base(f.Path)))
	}
	names := d.namesBetween(from, to, len(staged))
	if names == nil {
		return fmt.Errorf("%s: no new name would keep its rows in their place among its neighbours; rename it", d.data[from].Path)
	}
	for i, name := range names {
		if !filepath.IsLocal(staged[i]) {
			return fmt.Errorf("a worker staged %q, which is outside the dataset", staged[i])
		}
		change.Add = append(change.Add, commit.Move{Staged: staged[i], Path: filepath.Join(d.below, name), Access: model})
	}
	return nil
}

// namesBetween returns n names that sort where the files [from, to) do. At the end they are the usual ones.
func (d *directory) namesBetween(from, to, n int) []string {
	nameOf := func(i int) string { return filepath.Base(d.data[i].Path) }
	taken := func(name string) bool {
		return slices.ContainsFunc(d.files, func(f *store.File) bool { return strings.EqualFold(filepath.Base(f.Path), name) })
	}
	choices := [][]string{namesInPlaceOf(nameOf(to-1), n, taken), namesInPlaceOf(nameOf(from), n, taken)}
	if to == len(d.data) {
		usual := make([]string, n)
		for i := range usual {
			usual[i] = fmt.Sprintf("part-%d.parquet", d.nextNumber+i)
		}
		choices = slices.Insert(choices, 0, usual)
	}
	for _, names := range choices {
		if (from == 0 || dataset.CompareNames(nameOf(from-1), names[0]) < 0) && (to == len(d.data) || dataset.CompareNames(names[n-1], nameOf(to)) < 0) {
			return names
		}
	}
	return nil
}
