package commit

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// An ancestor is a directory above another, to which a write would cover both.
type ancestor struct {
	dir     string
	distant bool // the other is not one of its partitions
}

// ancestors returns those of a path as it is spelled and behind links, innermost first.
// They end at a hidden name, which is no part of any dataset above it.
func ancestors(fsys *store.FS, path string) (found []ancestor) {
	for _, path := range fsys.Spellings(path) {
		distant := false
		for dir := paths.Dir(path); dir != path; path, dir = dir, paths.Dir(dir) {
			name := filepath.Base(path)
			isKey := strings.Contains(name, "=")
			if name[0] == '.' || name[0] == '_' && !isKey {
				break
			}
			distant = distant || !isKey
			if !slices.ContainsFunc(found, func(a ancestor) bool { return a.dir == dir }) {
				found = append(found, ancestor{dir, distant})
			}
		}
	}
	return found
}

// isStranger reports whether anyone could have put a record there, to hide or delete what is below.
func (a ancestor) isStranger(fsys *store.FS) bool { return a.distant && fsys.IsShared(a.dir) }

// excuses reports whether an error only shows that the user was given a part of the tree.
func (a ancestor) excuses(err error) bool {
	return errors.Is(err, fs.ErrPermission) && (a.distant || paths.IsURL(a.dir))
}
