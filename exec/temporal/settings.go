package temporal

import (
	"strings"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// find returns the worker's file system for a path, with the settings that the query has for it.
// Only scratch is looked for before the manifest is read.
func (w *taskWorker) find(j *loadedJob, t ticket, path string) (afero.Fs, error) {
	fsys, err := w.roots.Find(path)
	objects, ok := fsys.(markedStore)
	if err != nil || !ok {
		return fsys, err
	}
	within := func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }
	switch {
	case within(t.Dir):
		return objects.with(t.Settings), nil
	case j.manifest.Write != nil && within(j.manifest.Write.Dir):
		return objects.with(j.manifest.Write.Settings), nil
	}
	_, bucket, _ := paths.Split(path)
	return objects.with(fragment.RequestSettings{RequesterPays: j.manifest.Cargo.RequesterPays[bucket]}), nil
}

func (s markedStore) with(settings fragment.RequestSettings) afero.Fs {
	if own, ok := s.Fs.(fragment.Configurable); ok && settings != (fragment.RequestSettings{}) {
		return mark(own.WithRequestSettings(settings))
	}
	return s
}

// mark makes a markedStore of an object store.
func mark(fsys afero.Fs) afero.Fs {
	if objects, ok := fsys.(fragment.ObjectStore); ok {
		return markedStore{fsys, objects}
	}
	return fsys
}
