package write

import (
	"path/filepath"

	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// accessModels says who may use a write's new files and directories: no more people than may use
// those that they replace or join.
type accessModels struct {
	files  access.Model   // what all the dataset's files allow
	levels []access.Model // what its directories allow, by depth; the destination itself is first
	inner  access.Access  // what those below the destination allow
	known  map[*directory]access.Model
}

func (t *destination) accessModels() *accessModels {
	m := &accessModels{known: map[*directory]access.Model{}}
	if paths.IsURL(t.root) {
		return m
	}
	if s := t.sibling; len(t.leaves) == 0 && s != nil && s.dirs.Known {
		m.files, m.levels, m.inner = t.narrow(m.files, s.access, s.Path), []access.Model{s.dirs}, s.dirs.Access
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
	return m
}

func (t *destination) narrow(m access.Model, a access.Access, path string) access.Model {
	if !m.Known && t.fs.IsSystem(path) {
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

func (m *accessModels) ofFileIn(d *directory) access.Model {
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
