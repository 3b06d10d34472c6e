package commit

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// Two writes exclude each other if one's destination holds the other's. Each first marks its own
// directory, and only then looks for the other's mark: the inner one above itself, and the outer one
// in each directory that it lists. So the later of the two always sees the earlier.
//
// On a disk the mark is the staging directory, and in an object store the record.

func (t *Txn) settleAbove() error {
	fsys := store.New(t.fs)
	for _, outer := range ancestors(fsys, t.dir) {
		marked, err := t.isMarked(outer.dir)
		if marked && !outer.isStranger(fsys) {
			err = t.settle(outer.dir)
		}
		if err != nil && (marked || !outer.excuses(err)) {
			return err
		}
	}
	return nil
}

// Settle is for a directory that another write may have had as its destination. It fails with
// [ErrBusy] if that write is alive, and otherwise clears up after it.
func (t *Txn) Settle(_ context.Context, dir string) error {
	if marked, err := t.isMarked(dir); !marked {
		return err
	}
	return t.settle(dir)
}

func (t *Txn) isMarked(dir string) (bool, error) {
	for _, name := range []string{stagingName, RecordName} {
		if _, err := t.fs.Stat(filepath.Join(dir, name)); !isMissing(err) {
			return err == nil, err
		}
	}
	return false, nil
}

func (t *Txn) settle(dir string) error {
	if slices.Contains(t.held(), store.New(t.fs).Real(dir)) {
		return nil
	}
	lock, err := acquire(t.fs, dir)
	if isMissing(err) {
		return nil // the write has failed, and taken its directory away
	} else if err != nil {
		return err
	}
	return (&Txn{fs: t.fs, dir: dir, lock: lock}).Close()
}

// held returns the real paths of the directories that the write has locked.
func (t *Txn) held() (dirs []string) {
	for _, own := range append(slices.Clip(t.covers), t) {
		if own.lock != nil {
			dirs = append(dirs, own.real)
		}
	}
	return dirs
}

// Cover locks the directory behind a link in the dataset, whose own writers know nothing of the link.
// One that is read-only needs no lock, since this write cannot change it.
func (t *Txn) Cover(link string) error {
	fsys := store.New(t.fs)
	if !fsys.IsSystem(link) {
		return nil // it does not tell where its links lead
	}
	dir := fsys.Real(link)
	if slices.ContainsFunc(t.held(), func(held string) bool { return paths.Within(held, dir) }) {
		return nil
	}
	cover, err := Begin(t.fs, dir)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return nil
	} else if err != nil {
		return err
	}
	t.covers = append(t.covers, cover)
	return nil
}

func (t *ObjectTxn) settleAbove(ctx context.Context) error {
	for _, outer := range ancestors(store.New(t.fs), t.dir) {
		r, _, err := readObjectRecord(ctx, t.objects, outer.dir)
		if r.id != "" {
			err = t.settle(ctx, outer.dir)
		} else if outer.excuses(err) {
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Settle is [Txn.Settle] in an object store.
func (t *ObjectTxn) Settle(ctx context.Context, dir string) error {
	if r, _, err := readObjectRecord(ctx, t.objects, dir); err != nil || r.id == "" {
		return err
	}
	return t.settle(ctx, dir)
}

func (t *ObjectTxn) settle(ctx context.Context, dir string) error {
	other, _, err := lockObjects(ctx, t.fs, dir, t.notify)
	if err != nil {
		return err
	}
	return other.Close()
}

// Cover does nothing, since an object store has no links.
func (*ObjectTxn) Cover(string) error { return nil }
