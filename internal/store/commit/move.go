package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/dsscan/dsscan/internal/store/access"
)

// A writer whose destination lies below this one's may make its directories at any time, and take
// them away again. It cannot put data there until this write has ended.

// checkFree makes sure that the record will name nothing that exists under another spelling,
// which undoing the write would delete.
func (t *Txn) checkFree(ctx context.Context, files, dirs []string) error {
	free := map[string]bool{}
	for i, path := range slices.Concat(dirs, files) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if free[filepath.Dir(path)] {
			free[path] = true
			continue
		}
		_, err := t.fs.Stat(t.path(path))
		switch {
		case isMissing(err):
			free[path] = true
		case err != nil:
			return err
		case i >= len(dirs) || t.isTaken(path):
			return t.errTaken(path)
		}
	}
	return nil
}

// isTaken reports whether there is something at a path other than a directory of just that name.
func (t *Txn) isTaken(path string) bool {
	path = t.path(path)
	for range vanishings {
		info, err := t.fs.Stat(path)
		if err != nil || !info.IsDir() {
			return !isMissing(err)
		}
		if names, _ := listNames(t.fs, filepath.Dir(path)); slices.Contains(names, filepath.Base(path)) {
			return false
		}
	}
	return true
}

func (t *Txn) errTaken(path string) error {
	return fmt.Errorf("%s: the name is taken, by a file or by a name that differs only in case, which this file system cannot tell apart", t.path(path))
}

// moveIn makes a change's directories, and gives its files their places.
func (t *Txn) moveIn(ctx context.Context, c Change) error {
	models := map[string]access.Model{}
	for _, dir := range c.NewDirs {
		models[dir.Path] = dir.Access
	}
	for _, dir := range slices.Sorted(maps.Keys(models)) {
		if err := t.makeDir(dir, models); err != nil {
			return err
		}
	}
	for _, move := range c.Add {
		staged := filepath.Join(cmp.Or(c.From, t.path(stagingName)), move.Staged)
		err := ctx.Err()
		if err == nil {
			err = move.Access.Apply(t.fs, staged)
		}
		if err == nil {
			err = t.inParent(move.Path, models, func() error { return t.fs.Rename(staged, t.path(move.Path)) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Txn) makeDir(path string, models map[string]access.Model) error {
	model := models[path]
	mode := model.Mode
	if !model.Known {
		root, err := t.fs.Stat(t.dir)
		if err != nil {
			return err
		}
		mode = root.Mode()
	}
	return t.inParent(path, models, func() error {
		err := t.fs.Mkdir(t.path(path), mode.Perm()|0o700)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		} else if err != nil && t.isTaken(path) {
			return t.errTaken(path)
		}
		return usable(model).Apply(t.fs, t.path(path))
	})
}

// inParent acts on a path, and makes its directory again if that has gone.
func (t *Txn) inParent(path string, models map[string]access.Model, act func() error) error {
	err := act()
	for n := 0; n < vanishings && errors.Is(err, fs.ErrNotExist); n++ {
		if dir := filepath.Dir(path); dir != "." {
			if err := t.makeDir(dir, models); err != nil {
				return err
			}
		}
		err = act()
	}
	return err
}

// withAncestors adds the directories on the way to some paths, which such a writer made without a sync.
func withAncestors(paths []string) []string {
	all := map[string]bool{}
	for _, path := range paths {
		for ; path != "." && !all[path]; path = filepath.Dir(path) {
			all[path] = true
		}
	}
	return slices.Sorted(maps.Keys(all))
}
