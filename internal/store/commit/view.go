package commit

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

const readAttempts = 10

// A View is some directories and files as of one moment between the steps of any write, whether
// that write's destination is one of them or lies above. It remembers what it has listed.
//
// Its methods may be called concurrently, if they are [View.List] and [View.Stat].
type View struct {
	fs      *store.FS
	threads int

	mu      sync.Mutex
	folders map[folderKey]*folder
	links   map[string]bool    // the listed directories that are symbolic links
	records map[string]watched // by the absolute path of their directory
	written map[string]bool    // the directories in which a record has been seen
	hidden  map[string]bool    // absolute paths

	watcher *watcher // may be nil

	proven  bool // all of it has held at one moment
	changed bool // since the last call of a read function
	doubted bool // directories' times are not to be trusted
}

// A folder is what a directory held.
type folder struct {
	folderKey
	parent  *folder        // nil unless it was listed first
	depth   int            // below the outermost folder
	named   map[string]int // in a partial folder, the places of its entries
	guarded bool           // in a partial folder, the records above are watched
	entries []store.Entry

	modified int64 // the directory's time, just before it was listed
	settled  bool  // any change since then has changed that time
	moved    bool  // the latest look found another time, here or above
}

type folderKey struct {
	path    string
	partial bool // only some files in it are of interest
}

// watched is a directory in which there is, or may come to be, a record that matters.
type watched struct {
	ancestor
	record
	listed bool
}

// NewView returns a view of nothing yet. threads bounds its calls to a file system.
func NewView(fsys *store.FS, threads int) *View {
	return &View{fs: fsys, threads: threads, proven: true,
		folders: map[folderKey]*folder{}, links: map[string]bool{}, written: map[string]bool{}, records: map[string]watched{}}
}

// Read calls read, which lists through the view, until all that one call has been shown is of one
// moment since Read began. It returns that call's error. changed says that earlier calls were shown
// something else.
//
// The view is brought up to date between calls, and not during them. So a slow call is not undone
// by each write that overlaps it, but only by one whose files it then misses.
func (v *View) Read(ctx context.Context, read func(changed bool) error) error {
	if err := v.refresh(ctx); err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		changed := v.changed
		v.changed = false
		readErr := read(changed)
		if errors.Is(readErr, fragment.ErrChanged) {
			v.Doubt()
		} else if v.proven {
			return readErr
		}
		if err := v.refresh(ctx); err != nil {
			return err
		}
		if !v.changed {
			return readErr
		}
		if attempt == readAttempts {
			if errors.Is(readErr, fragment.ErrChanged) {
				return readErr
			}
			return fragment.ErrChanged
		}
	}
}

// Doubt makes the next Read list everything again. A file that is changed in place leaves its
// directory's time alone.
func (v *View) Doubt() { v.doubted, v.changed = true, true }

// List returns those of a directory's entries that no record hides. They must not be changed.
func (v *View) List(ctx context.Context, dir string) ([]store.Entry, error) {
	key := folderKey{path: dir}
	v.mu.Lock()
	f := v.folders[key]
	v.mu.Unlock()
	var r record
	if f == nil {
		f = &folder{folderKey: key}
		err := v.look(ctx, f)
		if err == nil && holdsRecord(f.entries) {
			r, err = readAnyRecord(ctx, v.fs, dir)
		}
		if err != nil {
			return nil, err
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.folders[key] == nil {
		v.add(f)
		if v.watchRecordIn(f, r) && r.listsPaths() {
			v.hide()
		}
	}
	return v.visible(dir, v.folders[key].entries), nil
}

// Stat describes a file, without listing its directory.
func (v *View) Stat(ctx context.Context, path string) (entry store.Entry, hidden bool, err error) {
	key, name := folderKey{paths.Dir(path), true}, filepath.Base(path)
	v.mu.Lock()
	defer v.mu.Unlock()
	f := v.folders[key]
	if f == nil {
		f = &folder{folderKey: key}
		if err := v.look(ctx, f); err != nil {
			return entry, false, err
		}
		v.folders[key] = f
		v.watcher.doubt(key)
	}
	// Only a file that a write has named can be unpublished. For any other, requests are spared.
	guarded := !paths.IsURL(path) || strings.HasPrefix(name, "part-")
	if guarded && !f.guarded {
		f.guarded = true
		v.watch(ancestor{v.fs.Absolute(key.path), true})
		v.watchAbove(key.path)
	}
	i, known := f.named[name]
	if !known {
		if entry, err = v.fs.Lookup(ctx, path); err != nil {
			return entry, false, err
		}
		if f.named == nil {
			f.named = map[string]int{}
		}
		i, entry.Name = len(f.entries), name
		f.named[name], f.entries = i, append(f.entries, entry)
		v.watcher.doubt(key)
		f.settled, v.proven = f.settled && !entry.Link, v.proven && !guarded
	}
	return f.entries[i], len(v.visible(key.path, f.entries[i:i+1])) == 0, nil
}

// add takes in a folder. One that was not reached from its parent may lie within any write's destination.
func (v *View) add(f *folder) {
	f.parent = v.folders[folderKey{path: paths.Dir(f.path)}]
	if f.parent != nil {
		f.depth = f.parent.depth + 1
	}
	if f.parent == nil || v.links[f.path] {
		v.watchAbove(f.path)
	}
	v.noteLinks(f)
	v.folders[f.folderKey], v.proven = f, false
	v.watcher.doubt(f.folderKey)
}

func (v *View) watchAbove(dir string) {
	for _, outer := range ancestors(v.fs, dir) {
		v.watch(outer)
	}
}

func (v *View) noteLinks(f *folder) {
	for _, entry := range f.entries {
		if entry.Link && entry.Kind == store.Directory {
			v.links[store.Join(f.path, entry.Name)] = true
		}
	}
}

// watch takes it that there is no record, as nearly always, and leaves it to refresh to find out.
func (v *View) watch(outer ancestor) {
	if known, ok := v.records[outer.dir]; !ok || known.distant && !outer.distant {
		known.ancestor = outer
		v.records[outer.dir] = known
	}
}

// watchRecordIn reports whether a folder holds a record that the view did not know of.
func (v *View) watchRecordIn(f *folder, r record) bool {
	if !holdsRecord(f.entries) {
		return false
	}
	dir := v.fs.Absolute(f.path)
	v.written[dir] = true
	known, ok := v.records[dir]
	if ok {
		r = known.record // what was shown so far goes by it
	}
	v.records[dir] = watched{ancestor{dir: dir}, r, true}
	return !ok
}

func holdsRecord(entries []store.Entry) bool {
	return slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Name == RecordName })
}

// hide gathers what the records list.
func (v *View) hide() {
	v.hidden = map[string]bool{}
	for dir, w := range v.records {
		if !w.listsPaths() {
			continue
		}
		for _, dir := range v.fs.Spellings(dir) {
			for _, path := range slices.Concat(w.files, w.dirs) {
				v.hidden[paths.Join(dir, path)] = true
			}
		}
	}
}

func (v *View) visible(dir string, entries []store.Entry) []store.Entry {
	if len(v.hidden) == 0 {
		return entries
	}
	spellings := v.fs.Spellings(dir)
	return slices.DeleteFunc(slices.Clone(entries), func(e store.Entry) bool {
		return slices.ContainsFunc(spellings, func(dir string) bool { return v.hidden[store.Join(dir, e.Name)] })
	})
}

// look fills in a folder's time, and then its entries.
func (v *View) look(ctx context.Context, f *folder) (err error) {
	now := time.Now()
	var at time.Time
	if !f.partial {
		f.entries, at, err = v.fs.ListTimed(ctx, f.path)
	} else if at, err = v.fs.ModTime(f.path); err == nil {
		f.entries, err = v.lookUp(ctx, f)
	}
	f.modified, f.settled = at.UnixNano(), isSettled(at, now)
	// The file behind a link may be replaced in another directory.
	f.settled = f.settled && !slices.ContainsFunc(f.entries, isLinkToFile)
	return err
}

// isSettled reports whether the next change is sure to give a directory another time.
// Two changes may fall within a tick of the clock.
func isSettled(modified, now time.Time) bool {
	tick := usualClock
	if modified.Nanosecond() == 0 {
		tick += coarsestClock
	}
	return modified.Unix() > 0 && now.Sub(modified) > tick
}
