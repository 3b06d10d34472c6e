package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/access"
)

const (
	// coarsestClock is the longest tick of modification times in use, FAT's.
	coarsestClock = 2 * time.Second
	// usualClock is well above the tick of any file system that keeps fractions of a second.
	usualClock = 50 * time.Millisecond
	// vanishings is how often a directory is made again when other writers take it away.
	vanishings = 16
)

// ErrUncertain says that a write failed in the middle of its commit, and could not find out how far it got.
var ErrUncertain = errors.New("the dataset is whole, but may be the old one or the new")

// A Txn is one write to a dataset. It holds the dataset's lock from [Begin] to [Txn.Close].
type Txn struct {
	fs      afero.Fs
	dir     string
	real    string // dir, with no links in it
	covers  []*Txn // of the directories behind its links
	lock    *lock
	created []string // the dataset's directory and its parents, if they are new; innermost first
	staging bool     // the staged files are this write's own
	done    bool     // the change is committed
	unsure  bool     // it is not known which record a crash would leave
	opts    Options
	janitor
	caller context.Context
}

// A Change is what a write does to a dataset. Its paths are relative to the dataset's directory.
type Change struct {
	From    string // the Dir of the [Staging] that has the added files, if that is a workspace's
	Add     []Move
	NewDirs []NewDir // that the added files need
	Remove  []string
	OldDirs []string // that the removal leaves empty
}

// A Move gives a staged file its place.
type Move struct {
	Staged string // from [StagedFile.Name]
	Path   string // no file may have it yet
	Access access.Model
}

// A NewDir is a directory to make. Without an Access, it is no more open than the dataset's.
type NewDir struct {
	Path   string
	Access access.Model
}

// newPaths returns what a record lists until the change is committed. Each directory comes before those in it.
func (c Change) newPaths() (files, dirs []string) {
	for _, move := range c.Add {
		files = append(files, move.Path)
	}
	for _, dir := range c.NewDirs {
		dirs = append(dirs, dir.Path)
	}
	slices.Sort(dirs)
	return files, dirs
}

// Begin creates dir if need be, locks it in its turn or fails with [ErrBusy], and clears up after a dead writer.
func Begin(ctx context.Context, fsys afero.Fs, dir string, o Options) (*Txn, error) {
	return beginBelow(ctx, store.New(fsys), dir, o, func() *Txn {
		return &Txn{fs: fsys, dir: filepath.Clean(dir), real: store.New(fsys).Real(dir), opts: o, caller: ctx}
	})
}

func (t *Txn) lockAndMark(ctx context.Context) error {
	if err := t.makeAndLock(ctx); err != nil {
		return err
	}
	t.clearer = t.lock.clearer
	if err := t.sweep(); err != nil {
		return err
	}
	t.staging = true
	return t.fs.Mkdir(t.path(stagingName), 0o777)
}

// makeAndLock tries again if a directory vanishes, since a writer that fails takes away those that it made.
func (t *Txn) makeAndLock(ctx context.Context) (err error) {
	for range vanishings {
		var made []string
		made, err = makeDirs(t.fs, t.dir)
		t.created = append(made, t.created...)
		if err == nil {
			t.lock, err = acquire(ctx, t.fs, t.dir, t.opts)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

// Restrict keeps from the staged files all those who may not read a file of that access, and gives
// the directories that Begin made the access of dirs.
func (t *Txn) Restrict(files access.Access, dirs access.Model) error {
	for _, dir := range t.created {
		if err := usable(dirs).Apply(t.fs, dir); err != nil {
			return err
		}
	}
	if !files.Known {
		return nil
	}
	info, err := t.fs.Stat(t.path(stagingName))
	if err != nil {
		return err
	}
	staging := access.Of(info)
	staging.GID = files.GID
	for _, class := range []fs.FileMode{0o070, 0o007} {
		if files.Mode&class&0o444 == 0 {
			staging.Mode &^= class
		}
	}
	return access.Model{Access: staging}.Apply(t.fs, t.path(stagingName))
}

// usable lets a directory's owner fill it, and empty it again.
func usable(dir access.Model) access.Model {
	dir.Mode |= 0o700
	return dir
}

func (t *Txn) path(name string) string { return filepath.Join(t.dir, name) }

// Staging returns the place for the write's new files.
func (t *Txn) Staging() Staging { return Staging{FS: t.fs, Dir: t.path(stagingName)} }

// Publish commits a change, if it returns nil. Either way, [Txn.Close] deletes the losing side.
func (t *Txn) Publish(ctx context.Context, c Change) error {
	added, newDirs := c.newPaths()
	newPaths := slices.Concat(newDirs, added)
	if err := t.checkFree(ctx, added, newDirs); err != nil {
		return err
	}
	if err := t.setRecord(added, newDirs); err != nil {
		return err
	}
	if err := t.moveIn(ctx, c); err != nil {
		return err
	}
	if err := t.syncParents(withAncestors(newPaths)); err != nil {
		return err
	}
	if err := t.syncAbove(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err := t.setRecord(c.Remove, c.OldDirs)
	t.done = err == nil
	if t.done {
		return nil
	}
	// The new record may be in place all the same, and an error must mean that nothing changed.
	if again := t.setRecord(added, newDirs); again != nil {
		if r, readErr := readRecord(t.fs, t.dir); readErr != nil || !slices.Equal(r.files, added) {
			t.unsure = true
			return fmt.Errorf("%w (%w)", err, ErrUncertain)
		}
	}
	return err
}

// setRecord replaces the record in one step.
func (t *Txn) setRecord(files, dirs []string) error {
	draft := filepath.Join(t.path(stagingName), "record")
	file, err := t.fs.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	if err := fill(file, newRecord(files, dirs).encode()); err != nil {
		return err
	}
	if err := t.lock.check(); err != nil {
		return err
	}
	if err := whileInUse(func() error { return t.fs.Rename(draft, t.path(RecordName)) }); err != nil {
		return err
	}
	return syncDir(t.fs, t.dir)
}

// Close deletes whatever is not part of the dataset, and unlocks it. If it fails,
// the dataset is still whole, and the next write finishes the job.
func (t *Txn) Close() (err error) {
	defer func() {
		for _, cover := range t.covers {
			err = errors.Join(err, cover.Close())
		}
		t.covers = nil
	}()
	if t.lock != nil {
		err = t.sweepAndUnlock()
	}
	if !t.done {
		for _, dir := range t.created {
			_ = removeIfEmpty(t.fs, dir) // it may be another writer's by now
		}
	}
	if err == nil {
		err = t.resolve(t.caller, t.opts.Thorough)
	}
	return err
}

func (t *Txn) sweepAndUnlock() (err error) {
	defer func() { // also when the file system panics
		err = errors.Join(err, t.lock.release())
		t.lock = nil
	}()
	if err := t.lock.check(); err != nil || t.unsure {
		return err
	}
	return t.sweep()
}

// sweep deletes what the record lists, the record, and the staged files.
func (t *Txn) sweep() error {
	r, err := readRecord(t.fs, t.dir)
	if err != nil && !t.staging {
		return err // the record may be a newer dsscan's, which may yet need its staged files
	}
	if err == nil && r.id != "" {
		err = t.retire(r)
	}
	// Staged files go in any case: a full disk may need their room.
	return errors.Join(err, t.fs.RemoveAll(t.path(stagingName)))
}

func (t *Txn) retire(r record) error {
	// A killed writer's last record may not be on disk yet, and the one before lists the other side.
	if err := syncDir(t.fs, t.dir); err != nil {
		return err
	}
	files := make([]string, len(r.files))
	for i, name := range r.files {
		files[i] = t.path(name)
	}
	store.New(t.fs).HandOver(files)
	err := pipeline.Each(context.Background(), parallelSyncs, len(files), func(_ context.Context, _, i int) error {
		return remove(t.fs, files[i])
	})
	if err != nil {
		return err
	}
	for _, dir := range slices.Backward(slices.Sorted(slices.Values(r.dirs))) {
		if err := removeIfEmpty(t.fs, t.path(dir)); err != nil {
			return err
		}
	}
	if err := t.syncParents(slices.Concat(r.files, r.dirs)); err != nil {
		return err
	}
	if err := t.advanceTime(); err != nil {
		return err
	}
	if err := remove(t.fs, t.path(RecordName)); err != nil {
		return err
	}
	return syncDir(t.fs, t.dir)
}

// advanceTime waits until the directory's modification time is one that no reader can have seen
// before the record was there. Once the record is gone, only that time shows that a write took
// place, and file systems' clocks are coarse.
func (t *Txn) advanceTime() error {
	before, err := modTime(t.fs, t.dir)
	if err != nil {
		return err
	}
	probe := t.path(Prefix + "clock")
	for pause := time.Millisecond / 2; pause < 2*coarsestClock; pause *= 2 {
		// Some file systems need to be told the time, and the others overrule it on a change.
		now := time.Now()
		_ = t.fs.Chtimes(t.dir, now, now)
		_ = t.fs.Mkdir(probe, 0o777) // a full disk must not keep the record
		if err := remove(t.fs, probe); err != nil {
			return err
		}
		if after, err := modTime(t.fs, t.dir); err != nil || after != before {
			return err
		}
		time.Sleep(pause)
	}
	return nil // this file system keeps no times for directories
}

// whileInUse retries on Windows, which refuses to replace or delete a file that a reader has open.
func whileInUse(act func() error) error {
	err := act()
	for pause := time.Millisecond; runtime.GOOS == "windows" && err != nil && !isMissing(err) && pause < time.Second; pause *= 2 {
		time.Sleep(pause)
		err = act()
	}
	return err
}
