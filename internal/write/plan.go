package write

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/store/segment"
	"github.com/dsscan/dsscan/internal/write/stage"
)

// A changeSet is a change, and the directories that it touches.
type changeSet struct {
	commit.Change
	added          []*directory // receive files
	replaced, kept []*directory // of the leaves
}

// plan names the staged files, and chooses what they replace.
func (t *destination) plan(files []stage.File, mode Mode, models *accessModels) (*changeSet, error) {
	p := new(changeSet)
	receives, used := map[*directory]bool{}, map[string]bool{}
	for _, file := range files {
		path := t.names.of(file.Dir)
		for _, same := range t.partitions[file.Dir] {
			receives[same] = true
			if (t.dirs[path] == nil || t.dirs[path].data == nil) && same.isPartition() {
				path = same.below
			}
		}
		isNew := !used[path]
		for dir := path; !used[dir]; dir = filepath.Dir(dir) {
			used[dir] = true
			if t.dirs[dir] != nil {
				continue
			}
			if err := segment.CheckLength(filepath.Base(dir)); err != nil {
				return nil, err
			}
			t.dirs[dir] = &directory{below: dir}
			p.NewDirs = append(p.NewDirs, commit.NewDir{Path: dir, Access: models.ofDir(dir)})
		}
		d := t.dirs[path]
		if isNew {
			p.added = append(p.added, d)
		}
		name := fmt.Sprintf("part-%d.parquet", d.nextNumber)
		p.Add = append(p.Add, commit.Move{Staged: file.Staged, Path: filepath.Join(path, name), Access: models.ofFileIn(d)})
		d.nextNumber++
	}
	for _, d := range t.leaves {
		if mode == Overwrite || mode == OverwritePartitions && receives[d] || t.placeholder && len(files) > 0 {
			p.replaced = append(p.replaced, d)
		} else {
			p.kept = append(p.kept, d)
		}
	}
	return p, t.planRemoval(p, used)
}

// planRemoval lists the replaced files, and the directories that they leave empty and unused.
func (t *destination) planRemoval(p *changeSet, used map[string]bool) error {
	removed := map[string]int{} // entries, by directory
	for _, d := range p.replaced {
		if d.linked {
			return fmt.Errorf("%s lies behind a symbolic link, and a write deletes nothing there; remove the link first", d.path)
		}
		for _, f := range d.data {
			p.Remove = append(p.Remove, filepath.Join(d.below, filepath.Base(f.Path)))
		}
		removed[d.below] = len(d.data)
	}
	p.OldDirs = t.emptied(removed, used)
	return nil
}

// emptied returns the directories that are not used and lose all their entries, given how many files each loses.
func (t *destination) emptied(removed map[string]int, used map[string]bool) (dirs []string) {
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(t.dirs))) {
		if !used[path] && removed[path] > 0 && removed[path] == t.dirs[path].entries {
			dirs = append(dirs, path)
			removed[filepath.Dir(path)]++
		}
	}
	return dirs
}

// countRows takes a file that cannot be read to have none, since a write may be there to replace it.
func (t *destination) countRows(ctx context.Context, dirs []*directory) (int64, error) {
	var files []*store.File
	for _, d := range dirs {
		files = append(files, d.data...)
	}
	var rows atomic.Int64
	err := pipeline.Each(ctx, t.fs.Requests(t.threads), len(files), func(ctx context.Context, _, i int) error {
		if opened, err := openStored(ctx, files[i]); err == nil {
			rows.Add(format.Rows(opened))
		}
		return ctx.Err()
	})
	return rows.Load(), err
}

// noticeEmptyKeys tells of the first partition of each key whose value is empty text.
func (p *changeSet) noticeEmptyKeys(dest string, notify func(format.Notice)) {
	told := map[string]bool{}
	for _, d := range p.added {
		for _, key := range d.segments() {
			if key.Value == "" && !key.Null && !told[key.Key] {
				told[key.Key] = true
				notify(format.Notice{Path: dest, Message: fmt.Sprintf(
					"the key %q is empty text in %s, and Spark cannot read such a dataset; nullif(%[1]s, '') makes it null", key.Key, d.below)})
			}
		}
	}
}
