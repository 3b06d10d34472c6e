package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/paths"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

// An object store's directories have no time, and a dataset at rest holds no marker, so nothing
// shows that a write has come and gone. A reader therefore lists, reads the records, and lists
// again. If the two listings show the same, that is the dataset as of the reading of the records.
type objectView struct {
	records map[string]record // what each directory's is taken to be
	digests map[string]uint64 // of what each listed directory showed
	torn    bool              // a directory was listed twice, and showed two things
	proven  bool              // all of it has been verified before
}

// objectListAttempts outlasts the steps of a few writes in a row.
const objectListAttempts = 10

func listObjects(ctx context.Context, fsys afero.Fs, dir string, v *View, list func(*View) error) (*View, error) {
	var records map[string]record
	for attempt := range objectListAttempts {
		if v == nil {
			v = &View{fs: fsys, dir: dir, seed: maphash.MakeSeed(), hidden: map[string]bool{},
				objects: &objectView{records: map[string]record{}, digests: map[string]uint64{}}}
			// Most often there is no record, so the first attempt does not wait to find out.
			for _, d := range append(enclosing(dir), dir) {
				v.obey(d, records[d])
			}
		}
		listErr := list(v)
		var holds bool
		var err error
		if records, holds, err = v.verify(ctx); err != nil {
			return nil, err
		} else if holds {
			return v, listErr
		}
		for d := range v.objects.digests {
			delete(records, d) // the next listing brings a fresher one
		}
		v = nil
		if err := pause(ctx, time.Duration(attempt*attempt)*5*time.Millisecond); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s: %w", dir, fragment.ErrChanged)
}

// obey is called under the view's lock, or before anyone else has the view.
func (v *View) obey(dir string, r record) {
	v.objects.records[dir] = r
	for _, path := range slices.Concat(r.files, r.dirs) {
		v.hidden[paths.Join(dir, path)] = true
	}
}

// Listed must be told what each directory of an object store holds, before [View.Hides] is asked.
func (v *View) Listed(ctx context.Context, dir string, entries []store.Entry) error {
	if v.objects == nil {
		return nil
	}
	var r record
	if holdsRecord(entries) {
		var err error
		if r, _, err = readObjectRecord(ctx, store.Objects(v.fs, dir), dir); err != nil {
			return err
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if _, listed := v.objects.digests[dir]; listed {
		v.objects.torn = v.objects.torn || v.digest(dir, entries) != v.objects.digests[dir]
		return nil
	}
	if holdsRecord(entries) {
		v.obey(dir, r)
	}
	v.objects.digests[dir], v.objects.proven = v.digest(dir, entries), false
	return nil
}

func holdsRecord(entries []store.Entry) bool {
	return slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Name == RecordName })
}

// digest leaves out what is no part of the dataset. It is called under the view's lock.
func (v *View) digest(dir string, entries []store.Entry) (sum uint64) {
	for _, entry := range entries {
		if entry.Name[0] != '.' && !v.hidden[store.Join(dir, entry.Name)] {
			sum += maphash.Comparable(v.seed, entry)
		}
	}
	return sum
}

// verify reports whether the view is the dataset as it is now, and returns the records that it read.
func (v *View) verify(ctx context.Context) (records map[string]record, holds bool, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	o := v.objects
	listed := slices.Collect(maps.Keys(o.digests))
	var reading pipeline.Group
	defer reading.Join()
	reading.Go(func() (err error) {
		records, err = v.rereadRecords(ctx)
		return err
	})
	// What once held needs only a sign of change. Otherwise the order is the proof: a record is
	// looked for before the directories that it governs.
	waves := [][]string{listed}
	if !o.proven {
		waves, err = byDepth(listed), reading.Wait()
	}
	for _, wave := range waves {
		if err == nil {
			err = v.relist(ctx, wave)
		}
	}
	if err = cmp.Or(reading.Wait(), err); errors.Is(err, fragment.ErrChanged) {
		return records, false, nil
	}
	o.proven = err == nil && !o.torn
	return records, o.proven, err
}

// rereadRecords fails with ErrChanged if any lists other paths than the view obeys.
func (v *View) rereadRecords(ctx context.Context) (map[string]record, error) {
	dirs := slices.Collect(maps.Keys(v.objects.records))
	found := make([]record, len(dirs))
	err := pipeline.Each(ctx, store.RemoteRequests, len(dirs), func(ctx context.Context, _, i int) (err error) {
		found[i], _, err = readObjectRecord(ctx, store.Objects(v.fs, v.dir), dirs[i])
		if _, listed := v.objects.digests[dirs[i]]; !listed && errors.Is(err, fs.ErrPermission) {
			return nil // the reader may have been given only a part of the dataset
		}
		return err
	})
	records := map[string]record{}
	for i, dir := range dirs {
		records[dir] = found[i]
		if taken := v.objects.records[dir]; !slices.Equal(found[i].files, taken.files) || !slices.Equal(found[i].dirs, taken.dirs) {
			err = cmp.Or(err, fragment.ErrChanged)
		}
	}
	return records, err
}

// relist fails with ErrChanged if any of the directories shows something else than it did.
func (v *View) relist(ctx context.Context, dirs []string) error {
	return pipeline.Each(ctx, store.RemoteRequests, len(dirs), func(ctx context.Context, _, i int) error {
		entries, err := store.New(v.fs).List(ctx, dirs[i])
		if err != nil {
			return err
		}
		if _, read := v.objects.records[dirs[i]]; !read && holdsRecord(entries) || v.digest(dirs[i], entries) != v.objects.digests[dirs[i]] {
			return fragment.ErrChanged
		}
		return nil
	})
}

// byDepth groups URLs, the outermost first.
func byDepth(dirs []string) (levels [][]string) {
	for _, dir := range dirs {
		depth := strings.Count(dir, "/")
		for len(levels) <= depth {
			levels = append(levels, nil)
		}
		levels[depth] = append(levels[depth], dir)
	}
	return slices.DeleteFunc(levels, func(level []string) bool { return level == nil })
}
