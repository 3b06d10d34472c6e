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
	"strings"
	"time"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// A dataset at rest holds no marker, so nothing shows that a write has come and gone. A reader
// therefore lists, reads the records, and lists again from the top down. If the two listings show the
// same, that is the dataset as of the reading of the records. If not, the second serves as the next first.
//
// On a disk, a directory whose time is unchanged need not be listed again, and one that is watched need not
// even be asked for its time.

const (
	// patientPasses outlasts the steps of a few writes in a row.
	patientPasses = 12
	// refreshPasses then outlasts the writers that were waiting already.
	refreshPasses = 100
)

// refresh brings the view up to date, and proves it.
func (v *View) refresh(ctx context.Context) error {
	if len(v.folders) == 0 {
		v.doubted = false
		return ctx.Err()
	}
	for n := range refreshPasses {
		if n == patientPasses {
			defer v.askForPause(ctx)()
		}
		p := pass{View: v, first: n == 0}
		err := p.run(ctx)
		v.proven = err == nil && !p.differs
		if err != nil {
			return err
		}
		v.doubted = false
		if v.proven {
			return nil
		}
		if err := pipeline.Sleep(ctx, time.Duration(n/4)*time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("writes never paused: %w", fragment.ErrChanged)
}

// A pass is one look at all of a view.
type pass struct {
	*View
	first   bool
	differs bool // another pass is needed
}

func (p *pass) run(ctx context.Context) error {
	records := slices.Collect(maps.Values(p.records))
	atOnce := p.proven && p.isRemote() // what once held needs only a sign of change, in any order
	if !atOnce {
		if _, err := p.step(ctx, records, nil); err != nil {
			return err
		}
		records = nil
	}
	var levels [][]*folder
	for _, f := range p.suspects() {
		for len(levels) <= f.depth {
			levels = append(levels, nil)
		}
		levels[f.depth] = append(levels[f.depth], f)
	}
	if atOnce {
		levels = [][]*folder{slices.Concat(levels...)}
	}
	var born []*folder
	for depth := 0; depth < len(levels) || len(born) > 0; depth++ {
		if depth < len(levels) {
			born = append(born, levels[depth]...)
		}
		var err error
		if born, err = p.step(ctx, records, born); err != nil {
			return err
		}
		records = nil
	}
	return nil
}

func (v *View) isRemote() bool {
	for key := range v.folders {
		if !paths.IsURL(key.path) {
			return false
		}
	}
	return true
}

// step looks at some records and folders side by side. It returns the partitions that have appeared
// in those, so that a reader that starts again finds them listed.
func (p *pass) step(ctx context.Context, records []watched, folders []*folder) (born []*folder, err error) {
	fresh := make([]*folder, len(folders))
	err = pipeline.Each(ctx, p.fs.Requests(p.threads), len(records)+len(folders), func(ctx context.Context, _, i int) (err error) {
		if i < len(folders) {
			fresh[i], err = p.lookAgain(ctx, folders[i])
		} else {
			w := &records[i-len(folders)]
			w.record, err = p.readAgain(ctx, *w)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	p.takeRecords(records)
	for i, f := range folders {
		born = append(born, p.takeFolder(f, fresh[i])...)
		p.trust(f)
	}
	return born, nil
}

func (p *pass) readAgain(ctx context.Context, w watched) (record, error) {
	r, err := readAnyRecord(ctx, p.fs, w.dir)
	if !w.listed && (err != nil || r.id != "") && (w.excuses(err) || w.isStranger(p.fs)) {
		return record{}, nil
	}
	return r, err
}

func (p *pass) takeRecords(records []watched) {
	differ := false
	for _, w := range records {
		old := p.records[w.dir]
		differ = differ || !slices.Equal(w.files, old.files) || !slices.Equal(w.dirs, old.dirs)
		p.records[w.dir] = w
		if w.id != "" {
			p.written[w.dir] = true
		}
	}
	if differ {
		p.differs, p.changed = true, true
		p.hide()
	}
}

// lookAgain returns the folder itself if it is known to be as it was, and nil if it is gone.
func (p *pass) lookAgain(ctx context.Context, f *folder) (*folder, error) {
	// A writer makes sure of only its destination's time, so the first pass doubts all below that.
	moved := p.first && f.parent != nil && f.parent.moved
	if f.settled && !moved && !p.doubted {
		if modified, err := p.fs.ModTime(f.path); err == nil && modified.UnixNano() == f.modified {
			return f, nil
		}
	}
	fresh := *f
	err := p.look(ctx, &fresh)
	if isMissing(err) || errors.Is(err, fs.ErrPermission) {
		return nil, nil // whoever still wants it will hear why not
	}
	fresh.moved = moved || fresh.modified != f.modified
	return &fresh, err
}

// lookUp describes again the files of a partial folder.
func (v *View) lookUp(ctx context.Context, f *folder) ([]store.Entry, error) {
	entries := make([]store.Entry, len(f.entries))
	return entries, pipeline.Each(ctx, v.fs.Requests(1), len(entries), func(ctx context.Context, _, i int) (err error) {
		name := f.entries[i].Name
		entries[i], err = v.fs.Lookup(ctx, store.Join(f.path, name))
		entries[i].Name = name
		return err
	})
}

func (p *pass) takeFolder(f, fresh *folder) (born []*folder) {
	known := p.folders[f.folderKey] != nil
	switch fresh {
	case f:
		f.moved = false
		return nil
	case nil:
		delete(p.folders, f.folderKey)
		p.differs, p.changed = true, p.changed || known
		return nil
	}
	old, inPlace := f.entries, known && p.fs.IsSystem(f.path) && fresh.modified == f.modified
	*f = *fresh
	if !known {
		p.add(f)
	} else if len(old)+len(f.entries) == 0 && f.parent != nil && !f.parent.holds(f) {
		delete(p.folders, f.folderKey) // an object store lists what is gone as empty
	}
	if p.watchRecordIn(f, record{}) || !known {
		p.differs = true
	}
	if slices.Equal(old, f.entries) || slices.Equal(p.data(f.path, old), p.data(f.path, f.entries)) {
		return nil
	}
	// No write changes a file in place, and another tool may go on doing so for long.
	inPlace = inPlace && slices.EqualFunc(old, f.entries, func(a, b store.Entry) bool { return a.Name == b.Name })
	p.differs, p.changed = p.differs || !inPlace, true
	p.noteLinks(f)
	had := make(map[string]bool, len(old))
	for _, entry := range old {
		had[entry.Name] = true
	}
	for _, entry := range f.entries {
		key := folderKey{path: store.Join(f.path, entry.Name)}
		if entry.Kind == store.Directory && !entry.Link && !had[entry.Name] && strings.Contains(entry.Name, "=") && p.folders[key] == nil {
			born = append(born, &folder{folderKey: key})
		}
	}
	return born
}

func (f *folder) holds(child *folder) bool {
	name := filepath.Base(child.path)
	return slices.ContainsFunc(f.entries, func(e store.Entry) bool { return e.Name == name })
}

// data returns the entries that may be part of a dataset, in order.
func (v *View) data(dir string, entries []store.Entry) []store.Entry {
	kept := slices.DeleteFunc(slices.Clone(v.visible(dir, entries)), func(e store.Entry) bool { return strings.HasPrefix(e.Name, Prefix) })
	for i := range kept {
		if kept[i].Kind == store.Directory {
			kept[i].Stamp = store.Stamp{} // its time is its own folder's concern
		}
	}
	slices.SortFunc(kept, func(a, b store.Entry) int { return cmp.Compare(a.Name, b.Name) })
	return kept
}
