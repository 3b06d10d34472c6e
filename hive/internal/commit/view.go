package commit

import (
	"context"
	"fmt"
	"hash/maphash"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/paths"
)

const listAttempts = 6

// A View is a directory tree as of one moment between the steps of any write.
// It is safe for concurrent use.
type View struct {
	fs    afero.Fs
	dir   string
	seed  maphash.Seed
	shown atomic.Uint64 // a digest of the paths that Hides let through

	mu      sync.RWMutex
	states  []state
	hidden  map[string]bool
	objects *objectView // in place of states, in an object store
}

// state tells one version of a dataset from the next.
type state struct {
	dir      string
	record   string
	modified int64 // 0 while there is a record, under which the directory may change freely
}

// List calls list, which lists the tree under dir, until one call overlaps no step of a publish.
// It returns that call's view and error. An error from a call that did overlap is dropped.
//
// previous is nil or what an earlier List of dir returned. The view passed to list is previous
// itself if the dataset is unchanged; any other view means that remembered listings are stale.
func List(ctx context.Context, fsys afero.Fs, dir string, previous *View, list func(*View) error) (*View, error) {
	dir = paths.Clean(dir)
	if paths.IsURL(dir) {
		return listObjects(ctx, fsys, dir, previous, list)
	}
	if previous != nil {
		if changed, _, err := previous.compare(); err != nil {
			return nil, err
		} else if changed {
			previous = nil
		}
	}
	seed := maphash.MakeSeed()
	var lastShown uint64
	for attempt := range listAttempts {
		v := previous
		previous = nil
		if v == nil {
			v = &View{fs: fsys, dir: dir, seed: seed}
			for _, d := range append(enclosing(dir), dir) {
				if err := v.Enter(d); err != nil {
					return nil, err
				}
			}
		}
		listErr := list(v)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		changed, recordChanged, err := v.compare()
		if err != nil {
			return nil, err
		}
		// A directory that is busy with other things never keeps its time,
		// but two equal listings in a row are as good a proof.
		shown := v.shown.Load()
		if !changed || !recordChanged && shown != 0 && shown == lastShown {
			return v, listErr
		}
		lastShown = shown
		time.Sleep(time.Duration(attempt*attempt) * time.Millisecond)
	}
	return nil, fmt.Errorf("%s: %w", dir, fragment.ErrChanged)
}

// Enter makes the view obey the record in dir. Call it for a directory that lists [RecordName],
// before asking about its entries: a write's destination may lie below a query's source.
func (v *View) Enter(dir string) error {
	if v.objects != nil {
		return nil // Listed has seen to it
	}
	dir = filepath.Clean(dir)
	v.mu.Lock()
	defer v.mu.Unlock()
	if slices.ContainsFunc(v.states, func(s state) bool { return s.dir == dir }) {
		return nil
	}
	modified, err := modTime(v.fs, dir)
	if err != nil {
		return err
	}
	r, err := readRecord(v.fs, dir)
	if err != nil {
		return err
	}
	if r.id != "" {
		modified = 0
	}
	v.states = append(v.states, state{dir, r.id, modified})
	for _, path := range slices.Concat(r.files, r.dirs) {
		if v.hidden == nil {
			v.hidden = map[string]bool{}
		}
		v.hidden[filepath.Join(dir, path)] = true
	}
	return nil
}

// Hides reports whether a listed file or directory is no part of the dataset.
// path is the directory given to [List], joined with the names below it.
func (v *View) Hides(path string) bool {
	v.mu.RLock()
	hidden := v.hidden != nil && v.hidden[paths.Clean(path)]
	v.mu.RUnlock()
	if !hidden && !strings.HasPrefix(filepath.Base(path), ".") {
		v.shown.Add(maphash.String(v.seed, path))
	}
	return hidden
}

// compare looks at the record before the time, and Enter after it, so that a publish that begins
// and ends between the two looks at the record falls between the two looks at the time.
func (v *View) compare() (changed, recordChanged bool, err error) {
	v.mu.RLock()
	states := v.states
	v.mu.RUnlock()
	for _, s := range states {
		r, err := readRecord(v.fs, s.dir)
		if err != nil {
			return false, false, err
		}
		if r.id != s.record {
			return true, true, nil
		}
		if r.id == "" {
			modified, err := modTime(v.fs, s.dir)
			if err != nil {
				return false, false, err
			}
			changed = changed || modified != s.modified
		}
	}
	return changed, false, nil
}

// modTime is 0 for a directory that does not exist.
func modTime(fsys afero.Fs, dir string) (int64, error) {
	info, err := fsys.Stat(dir)
	if isMissing(err) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return info.ModTime().UnixNano(), nil
}
