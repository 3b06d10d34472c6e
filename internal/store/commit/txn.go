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
	"strings"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/access"
)

const (
	// coarsestClock is the longest tick of modification times in use, FAT's.
	coarsestClock = 2 * time.Second
	// usualClock is well above the tick of any file system that keeps fractions of a second.
	usualClock = 50 * time.Millisecond
)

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
}

// A Change is what a write does to a dataset. Its paths are relative to the dataset's directory.
type Change struct {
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

// Begin creates dir if need be, locks it or fails with [ErrBusy], and clears up after a dead writer.
func Begin(fsys afero.Fs, dir string) (*Txn, error) {
	t := &Txn{fs: fsys, dir: filepath.Clean(dir), real: store.New(fsys).Real(dir)}
	begun := false
	defer func() {
		if !begun {
			_ = t.Close()
		}
	}()
	// A write above that is seen now is spared the sight of directories that come and go.
	err := t.settleAbove()
	if err == nil {
		err = t.makeAndLock()
	}
	if err == nil {
		err = t.sweep()
	}
	if err != nil {
		return nil, err
	}
	t.staging = true
	if err := fsys.Mkdir(t.path(stagingName), 0o777); err != nil {
		return nil, err
	}
	if err := t.settleAbove(); err != nil {
		return nil, err
	}
	begun = true
	return t, nil
}

// makeAndLock tries again if a directory vanishes, since a writer that fails takes away those that it made.
func (t *Txn) makeAndLock() (err error) {
	for range claimAttempts {
		var made []string
		made, err = makeDirs(t.fs, t.dir)
		t.created = append(made, t.created...)
		if err == nil {
			t.lock, err = acquire(t.fs, t.dir)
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
	if err := t.checkFree(ctx, newPaths); err != nil {
		return err
	}
	if err := t.setRecord(added, newDirs); err != nil {
		return err
	}
	if err := t.makeNewDirs(c.NewDirs); err != nil {
		return err
	}
	for _, move := range c.Add {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := t.moveIn(move); err != nil {
			return err
		}
	}
	if err := t.syncParents(newPaths); err != nil {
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
			return fmt.Errorf("%w (the dataset is whole, but may be the old one or the new)", err)
		}
	}
	return err
}

// checkFree makes sure that the record will name nothing that exists under another spelling,
// which undoing the write would delete.
func (t *Txn) checkFree(ctx context.Context, paths []string) error {
	free := map[string]bool{}
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		free[path] = true
		if free[filepath.Dir(path)] {
			continue
		}
		if _, err := t.fs.Stat(t.path(path)); err == nil {
			return t.errTaken(path)
		} else if !isMissing(err) {
			return err
		}
	}
	return nil
}

func (t *Txn) makeNewDirs(dirs []NewDir) error {
	if len(dirs) == 0 {
		return nil
	}
	root, err := t.fs.Stat(t.dir)
	if err != nil {
		return err
	}
	for _, dir := range slices.SortedFunc(slices.Values(dirs), func(a, b NewDir) int { return strings.Compare(a.Path, b.Path) }) {
		mode := root.Mode()
		if dir.Access.Known {
			mode = dir.Access.Mode
		}
		err := t.fs.Mkdir(t.path(dir.Path), mode.Perm()|0o700)
		if errors.Is(err, fs.ErrExist) {
			return t.errTaken(dir.Path)
		} else if err != nil {
			return t.explainMissing(err, dir.Path)
		}
		if err := usable(dir.Access).Apply(t.fs, t.path(dir.Path)); err != nil {
			return err
		}
	}
	return nil
}

func (t *Txn) moveIn(move Move) error {
	staged := filepath.Join(t.path(stagingName), move.Staged)
	if err := move.Access.Apply(t.fs, staged); err != nil {
		return err
	}
	return t.explainMissing(t.fs.Rename(staged, t.path(move.Path)), move.Path)
}

// explainMissing and errTaken allow for a write below this one, which may make its directories, and
// take them away again, before it sees that it is kept out.
func (t *Txn) explainMissing(err error, path string) error {
	if isMissing(err) {
		dir := t.path(filepath.Dir(path))
		if _, err := t.fs.Stat(dir); isMissing(err) {
			return fmt.Errorf("%s has gone: %w", dir, ErrBusy)
		}
	}
	return err
}

func (t *Txn) errTaken(path string) error {
	path = t.path(path)
	names, _ := listNames(t.fs, filepath.Dir(path))
	if info, err := t.fs.Stat(path); isMissing(err) || err == nil && info.IsDir() && slices.Contains(names, filepath.Base(path)) {
		return fmt.Errorf("%s has appeared: %w", path, ErrBusy)
	}
	return fmt.Errorf("%s: the name is taken, by a file or by a name that differs only in case, which this file system cannot tell apart", path)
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
	for _, file := range r.files {
		if err := remove(t.fs, t.path(file)); err != nil {
			return err
		}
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
		if err := t.fs.Mkdir(probe, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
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
