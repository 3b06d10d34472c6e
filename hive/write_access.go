package hive

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/dsscan/dsscan/hive/internal/segment"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/tablelog"
)

// accessModels says who may use a write's new files and directories: no more people than may use
// those that they replace or join.
type accessModels struct {
	files  access.Model   // what all the dataset's files allow
	levels []access.Model // what its directories allow, by depth; the destination itself is first
	inner  access.Access  // what those below the destination allow
	known  map[*writeDir]access.Model
}

func (t *writeTarget) accessModels(ctx context.Context) (*accessModels, error) {
	m := &accessModels{known: map[*writeDir]access.Model{}}
	if len(t.leaves) == 0 {
		return m, t.modelOnNeighbour(ctx, m)
	}
	if paths.IsURL(t.root) {
		return m, nil
	}
	seen := map[string]bool{}
	for _, d := range t.leaves {
		var own access.Model
		for _, f := range d.data {
			own = t.narrow(own, t.access[f], f.Path)
		}
		m.known[d], m.files = own, t.narrow(m.files, own.Access, d.data[0].Path)
		for path := d.below; !seen[path]; path = filepath.Dir(path) {
			seen[path] = true
			m.addDir(depthOf(path), t.narrow(access.Model{}, t.dirs[path].access, t.dirs[path].path))
		}
	}
	return m, nil
}

func (t *writeTarget) narrow(m access.Model, a access.Access, path string) access.Model {
	if !m.Known && t.reader.fs.IsSystem(path) {
		m.ACLFrom = path
	}
	m.Access = m.Narrow(a)
	return m
}

func (m *accessModels) addDir(depth int, dir access.Model) {
	for len(m.levels) <= depth {
		m.levels = append(m.levels, access.Model{})
	}
	if depth > 0 {
		m.inner = m.inner.Narrow(dir.Access)
	}
	if m.levels[depth].Known {
		dir = access.Model{Access: m.levels[depth].Narrow(dir.Access), ACLFrom: m.levels[depth].ACLFrom}
	}
	m.levels[depth] = dir
}

// mostNeighbours bounds the directories that are listed to find a file of the dataset around a new partition.
const mostNeighbours = 16

// modelOnNeighbour is for a destination that has no data, but may be a partition of a dataset that has.
func (t *writeTarget) modelOnNeighbour(ctx context.Context, m *accessModels) error {
	fsys := t.reader.fs
	self := fsys.Absolute(t.root)
	root := self
	for range t.reader.keysEnding(self) {
		root = paths.Dir(root)
	}
	type visit struct {
		path string
		dirs access.Model // on the way to it
	}
	next := []visit{{path: root}}
	for n := 0; n < mostNeighbours && len(next) > 0 && root != self; n++ {
		at := next[len(next)-1]
		next = next[:len(next)-1]
		entries, _ := fsys.List(ctx, at.path) // what cannot be seen is no model
		if at.path != root {
			// Hive's deltas lie in the other partitions, and nothing above this one shows them.
			if table, _ := tablelog.Among(ctx, fsys, at.path, entries); table != nil && table.HasPartitionsAbove() {
				return table.RefuseWrite()
			}
			if dir, err := fsys.Stat(ctx, at.path); err == nil && !paths.Within(at.path, self) {
				at.dirs = t.narrow(at.dirs, dir.Access, at.path)
			}
		}
		for _, entry := range slices.DeleteFunc(entries, isHidden) {
			path := store.Join(at.path, entry.Name)
			if _, isKey := segment.Parse(entry.Name); isKey && entry.Kind == store.Directory && path != self {
				next = append(next, visit{path, at.dirs})
			} else if at.dirs.Known && entry.Kind == store.Regular && isParquet(t.reader.formats.byName(entry.Name)) {
				m.files, m.levels, m.inner = t.narrow(m.files, entry.Access, path), []access.Model{at.dirs}, at.dirs.Access
				return nil
			}
		}
	}
	return ctx.Err()
}

func (m *accessModels) ofFileIn(d *writeDir) access.Model {
	if own, ok := m.known[d]; ok {
		return own
	}
	model := m.files
	if depthOf(d.below) < len(m.levels)-1 { // the rows leave directories that kept people out
		model.Access = model.Within(m.inner)
	}
	return model
}

func (m *accessModels) ofDir(path string) access.Model {
	if len(m.levels) == 0 {
		return access.Model{}
	}
	return m.levels[min(depthOf(path), len(m.levels)-1)]
}

// ofStaging says who may read what is staged, which could be any partition's rows.
func (m *accessModels) ofStaging() access.Access { return m.files.Within(m.inner) }
