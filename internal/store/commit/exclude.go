package commit

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// Two writes exclude each other if one's destination holds the other's. Each first marks its own
// directory, and only then looks for the other's mark: the inner one above itself, and the outer one
// in each directory that it lists. So the later of the two always sees the earlier.
//
// On a disk the mark is the staging directory, and in an object store the record.
//
// A writer that holds a lock waits only for locks below it, so no two wait for each other.

// A nestable is a transaction that has not begun.
type nestable interface {
	isMarked(ctx context.Context, dir string) (bool, error)
	// hold locks another directory. Closing the lock clears up after a writer that died there.
	hold(ctx context.Context, dir string, o Options) (io.Closer, error)
	// lockAndMark is undone by Close, even if it fails.
	lockAndMark(context.Context) error
	io.Closer
}

// beginBelow begins a transaction on dir at a moment when no write above it is under way.
func beginBelow[T nestable](ctx context.Context, fsys *store.FS, dir string, o Options, fresh func() T) (none T, err error) {
	for {
		t := fresh()
		overtaken, err := tryBelow(ctx, fsys, dir, o, t)
		if err == nil {
			return t, nil
		}
		if !overtaken || !time.Now().Before(o.Deadline) {
			return none, err
		}
	}
}

// tryBelow takes its turn at the marked directories above, and keeps their locks until it has made
// its own mark, so that their writers cannot starve it. It is overtaken if another is marked meanwhile.
func tryBelow(ctx context.Context, fsys *store.FS, dir string, o Options, t nestable) (overtaken bool, err error) {
	held, begun := map[string]io.Closer{}, false
	defer func() { // also after a panic
		for _, outer := range held {
			err = cmp.Or(err, outer.Close())
		}
		if !begun || err != nil {
			_ = t.Close()
		}
	}()
	holdAbove := func(o Options) error {
		for _, outer := range slices.Backward(ancestors(fsys, dir)) {
			marked, err := t.isMarked(ctx, outer.dir)
			if marked && !outer.isStranger(fsys) && held[fsys.Real(outer.dir)] == nil {
				var lock io.Closer
				if lock, err = t.hold(ctx, outer.dir, o); err == nil {
					held[fsys.Real(outer.dir)] = lock
				}
			}
			if err != nil && (marked || !outer.excuses(err)) {
				return err
			}
		}
		return nil
	}
	if err := holdAbove(o); err != nil {
		return false, err
	}
	if err := t.lockAndMark(ctx); err != nil {
		return false, err
	}
	err = holdAbove(Options{})
	begun = err == nil
	return errors.Is(err, ErrBusy), err
}

// settle is for a directory that another write may have had as its destination. It waits for that
// write if it is alive, and otherwise clears up after it.
func settle(ctx context.Context, t nestable, dir string, o Options) error {
	if marked, err := t.isMarked(ctx, dir); !marked {
		return err
	}
	lock, err := t.hold(ctx, dir, o)
	if err != nil {
		return err
	}
	return lock.Close()
}

// Settle makes sure that no write to a directory below is under way, or has left a record there.
func (t *Txn) Settle(ctx context.Context, dir string) error {
	if err := settle(ctx, t, dir, t.opts); err != nil {
		return err
	}
	// A writer that died before its mark, or after it, has left only its claim, which would keep the directory from ever going.
	names, _ := listNames(t.fs, dir)
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, claimPrefix) }) {
		if lock, err := t.hold(ctx, dir, Options{}); err == nil {
			return lock.Close()
		}
	}
	return nil
}

func (t *Txn) isMarked(_ context.Context, dir string) (bool, error) {
	for _, name := range []string{stagingName, RecordName} {
		if _, err := t.fs.Stat(filepath.Join(dir, name)); !isMissing(err) {
			return err == nil, err
		}
	}
	return false, nil
}

func (t *Txn) hold(ctx context.Context, dir string, o Options) (_ io.Closer, err error) {
	other := &Txn{fs: t.fs, dir: dir}
	if slices.Contains(t.held(), store.New(t.fs).Real(dir)) {
		return other, nil
	}
	if other.lock, err = acquire(ctx, t.fs, dir, o); isMissing(err) {
		return other, nil // the write has failed, and taken its directory away
	}
	return other, err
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
func (t *Txn) Cover(ctx context.Context, link string) error {
	fsys := store.New(t.fs)
	if !fsys.IsSystem(link) {
		return nil // it does not tell where its links lead
	}
	dir := fsys.Real(link)
	if slices.ContainsFunc(t.held(), func(held string) bool { return paths.Within(held, dir) }) {
		return nil
	}
	cover, err := Begin(ctx, t.fs, dir, t.opts)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return nil
	} else if err != nil {
		return err
	}
	t.covers = append(t.covers, cover)
	return nil
}

// Settle is [Txn.Settle] in an object store.
func (t *ObjectTxn) Settle(ctx context.Context, dir string) error { return settle(ctx, t, dir, t.opts) }

func (t *ObjectTxn) isMarked(ctx context.Context, dir string) (bool, error) {
	r, _, err := readObjectRecord(ctx, t.objects, dir)
	return r.id != "", err
}

func (t *ObjectTxn) hold(ctx context.Context, dir string, o Options) (_ io.Closer, err error) {
	other := newObjectTxn(ctx, t.fs, dir, Options{})
	other.lease, _, err = takeLease(ctx, t.fs, dir, o)
	return other, err
}

// Cover does nothing, since an object store has no links.
func (*ObjectTxn) Cover(context.Context, string) error { return nil }
