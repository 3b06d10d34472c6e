package hive

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/hive/internal/commit"
	"github.com/dsscan/dsscan/hive/internal/segment"
	"github.com/dsscan/dsscan/hive/internal/stage"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/paths"
)

func (d *writeDir) keys() (keys []segment.Segment) {
	for name := range strings.SplitSeq(d.path, string(filepath.Separator)) {
		if key, ok := segment.Parse(name); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// index matches leaves to partitions by their keys' values, since other writers spell them otherwise.
func (t *writeTarget) index(keys []arrow.Field) error {
	t.partitions = map[string][]*writeDir{}
	for _, d := range t.leaves {
		have, path := d.keys(), "."
		for _, key := range keys {
			i := keyNamed(have, key.Name)
			if i < 0 {
				return fmt.Errorf("%w: %s lacks the key %q", ErrMismatch, d.path, key.Name)
			}
			text := have[i].Value
			if value, err := parseKey(have[i], key.Type); err != nil {
				return fmt.Errorf("%w: their key %q is %s, and %s is not", ErrMismatch, key.Name, cell.TypeName(key.Type), d.path)
			} else if value != nil {
				arr := column.FromValues(memory.DefaultAllocator, key.Type, []any{value})
				text = string(cell.FieldFormatter(key, arr)(nil, 0))
				arr.Release()
			}
			path = filepath.Join(path, segment.Format(key.Name, text, have[i].Null))
		}
		if len(have) != len(keys) {
			return fmt.Errorf("%w: %s has more keys than they do", ErrMismatch, d.path)
		}
		t.partitions[path] = append(t.partitions[path], d)
	}
	return nil
}

// plan names the staged files, and chooses what they replace.
func (t *writeTarget) plan(files []stage.File, mode WriteMode) (change commit.Change, err error) {
	depthOf := func(path string) int { return strings.Count(path, string(filepath.Separator)) }
	replaced, used := map[*writeDir]bool{}, map[string]bool{}
	for _, file := range files {
		path := file.Dir
		for _, same := range t.partitions[file.Dir] {
			replaced[same] = mode == OverwritePartitions
			if t.dirs[path] == nil && depthOf(same.path) == depthOf(path) {
				path = same.path // the partition keeps its spelling
			}
		}
		for dir := path; !used[dir]; dir = filepath.Dir(dir) {
			if used[dir] = true; t.dirs[dir] == nil {
				t.dirs[dir], change.NewDirs = &writeDir{path: dir}, append(change.NewDirs, dir)
			}
		}
		d := t.dirs[path]
		change.Add = append(change.Add, commit.Move{Staged: file.Staged, Path: filepath.Join(path, fmt.Sprintf("part-%d.parquet", d.nextPart))})
		d.nextPart++
	}

	removed := map[string]int{} // entries, by directory
	for _, d := range t.leaves {
		if mode != Overwrite && !replaced[d] {
			continue
		}
		if d.linked {
			return change, fmt.Errorf("%s lies behind a symbolic link, and a write deletes nothing there; remove the link first", paths.Join(t.root, d.path))
		}
		for _, file := range d.files {
			change.Remove = append(change.Remove, filepath.Join(d.path, file.Name))
		}
		removed[d.path] = len(d.files)
	}
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(t.dirs))) {
		if !used[path] && removed[path] > 0 && removed[path] == t.dirs[path].entries {
			change.OldDirs = append(change.OldDirs, path)
			removed[filepath.Dir(path)]++
		}
	}
	return change, nil
}
