package commit

import (
	"maps"
	"runtime"
	"slices"

	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/watch"
)

// LeastWatched is how many names a view must have for a watch to pay.
const LeastWatched = 256

// A watcher spares a view's passes the folders in which the kernel has seen no change.
type watcher struct {
	dirs    *watch.Set
	refused map[string]bool
	unsure  map[folderKey]bool // the folders to look at
	tops    map[string]bool    // watched directories whose paths may come to lead elsewhere without an event
}

// Watch is for a view that will be read many times. It has the kernel tell of changes, where it can.
func (v *View) Watch() {
	if v.watcher != nil {
		return
	}
	names := 0
	for _, f := range v.folders {
		if !v.fs.IsSystem(f.path) {
			return
		}
		names += len(f.entries)
	}
	if names >= LeastWatched {
		v.watcher = &watcher{dirs: new(watch.Set)}
		runtime.AddCleanup(v.watcher, (*watch.Set).Clear, v.watcher.dirs)
		v.watchAnew()
	}
}

// Unwatch undoes Watch.
func (v *View) Unwatch() {
	if v.watcher != nil {
		v.watcher.dirs.Clear()
		v.watcher = nil
		v.Doubt() // of the events that are dropped
	}
}

func (v *View) watchAnew() {
	w := v.watcher
	w.dirs.Clear()
	w.refused, w.unsure, w.tops = map[string]bool{}, map[folderKey]bool{}, map[string]bool{}
	for key := range v.folders {
		w.unsure[key] = true
	}
}

// SeesEveryChange reports whether the last Read would have noticed a file that was changed in place.
func (v *View) SeesEveryChange() bool { return v.watcher != nil && len(v.watcher.refused) == 0 }

// doubt has the next pass look at a folder.
func (w *watcher) doubt(key folderKey) {
	if w != nil {
		w.unsure[key] = true
	}
}

// suspects returns the folders that may have changed. Each is watched before it is looked at, so no change falls between.
func (v *View) suspects() (folders []*folder) {
	w := v.watcher
	if w == nil {
		return slices.Collect(maps.Values(v.folders))
	}
	changed, lost := w.dirs.Changed()
	for _, dir := range changed {
		w.unsure[folderKey{dir, false}], w.unsure[folderKey{dir, true}] = true, true
	}
	for dir := range w.tops {
		if !w.dirs.Has(dir) {
			delete(w.tops, dir)
		} else if !w.dirs.Leads(dir) {
			lost = true
		}
	}
	if lost {
		v.watchAnew()
	} else if v.doubted {
		for key := range v.folders {
			w.unsure[key] = true
		}
	}
	for key := range w.unsure {
		if f := v.folders[key]; f != nil {
			folders = append(folders, f)
		} else {
			delete(w.unsure, key)
		}
	}
	slices.SortFunc(folders, func(a, b *folder) int { return a.depth - b.depth })
	for _, f := range folders {
		if w.refused[f.path] {
			continue
		}
		if !w.dirs.Has(f.path) && !w.dirs.Add(f.path) {
			w.refused[f.path] = true
			continue
		}
		f.settled = false
		if f.parent == nil || v.links[f.path] || !w.dirs.Has(f.parent.path) {
			w.tops[f.path] = true
		}
	}
	return folders
}

// trust is for a folder that a pass has looked at.
func (v *View) trust(f *folder) {
	switch w := v.watcher; {
	case w == nil:
	case v.folders[f.folderKey] == nil:
		delete(w.refused, f.path)
	case w.dirs.Has(f.path) && !slices.ContainsFunc(f.entries, isLinkToFile):
		delete(w.unsure, f.folderKey)
	}
}

func isLinkToFile(e store.Entry) bool { return e.Link && e.Kind != store.Directory }

// Stamps returns those of the files that the view has seen in a directory, by their names.
func (v *View) Stamps(dir string) map[string]store.Stamp {
	stamps := map[string]store.Stamp{}
	for _, partial := range []bool{false, true} {
		if f := v.folders[folderKey{dir, partial}]; f != nil {
			for _, entry := range f.entries {
				stamps[entry.Name] = entry.Stamp
			}
		}
	}
	return stamps
}
