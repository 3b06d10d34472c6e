package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// An ObjectTxn is a [Txn] in an object store. It takes the same steps, except that the record is
// there from the start, as the lock, and that the store copies the new files into place.
type ObjectTxn struct {
	fs      afero.Fs
	objects fragment.ObjectStore
	dir     string
	lease   *lease
	opts    Options
	ctx     context.Context // is never cancelled, so that a write that is can still clear up
	janitor
	caller context.Context
}

// BeginObjects is [Begin] for a prefix in an object store.
func BeginObjects(ctx context.Context, fsys afero.Fs, dir string, o Options) (*ObjectTxn, error) {
	return beginBelow(ctx, store.New(fsys), dir, o, func() *ObjectTxn { return newObjectTxn(ctx, fsys, dir, o) })
}

func newObjectTxn(ctx context.Context, fsys afero.Fs, dir string, o Options) *ObjectTxn {
	t := &ObjectTxn{fs: fsys, objects: store.Objects(fsys, dir), dir: paths.Clean(dir), opts: o, ctx: context.WithoutCancel(ctx), caller: ctx}
	t.janitor.clearer = t.clearer
	return t
}

func (t *ObjectTxn) lockAndMark(ctx context.Context) (err error) {
	var tookOver bool
	if t.lease, tookOver, err = takeLease(ctx, t.fs, t.dir, t.opts); !tookOver {
		return err
	}
	if err := t.sweep(ctx); err != nil {
		return err
	}
	return t.lease.set(t.ctx, nil, nil)
}

// Restrict does nothing, since an object has no mode.
func (*ObjectTxn) Restrict(access.Access, access.Model) error { return nil }

// Staging returns the place for the write's new files. No other write shares it.
func (t *ObjectTxn) Staging() Staging {
	return Staging{FS: t.fs, Dir: paths.Join(t.dir, stagingName, t.lease.owner)}
}

// each makes a request for each of n things, many at once, and only while the lock is held.
func (t *ObjectTxn) each(ctx context.Context, n int, request func(ctx context.Context, i int) error) error {
	// Fewer than the store allows, so that renewals need not wait for their turn.
	return pipeline.Each(ctx, store.RemoteRequests/2, n, func(ctx context.Context, _, i int) error {
		return t.lease.guard(ctx, func(ctx context.Context) error { return request(ctx, i) })
	})
}

// Publish commits a change, if it returns nil. Either way, [ObjectTxn.Close] deletes the losing side.
func (t *ObjectTxn) Publish(ctx context.Context, c Change) error {
	added, newDirs := c.newPaths()
	if err := t.lease.set(t.ctx, added, newDirs); err != nil {
		return err
	}
	undo, _ := t.lease.current()
	// The store goes on with a copy that its caller has given up on, and that copy could land after
	// the undoing. So a failure or a cancellation waits for those that have begun.
	err := pipeline.Each(ctx, store.RemoteRequests/2, len(c.Add), func(_ context.Context, _, i int) error {
		return t.lease.guard(t.ctx, func(ctx context.Context) error {
			return t.objects.CopyObject(ctx, paths.Join(cmp.Or(c.From, t.Staging().Dir), c.Add[i].Staged), paths.Join(t.dir, added[i]))
		})
	})
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err = t.lease.set(t.ctx, c.Remove, c.OldDirs); err == nil {
		return nil
	}
	if t.lease.renew(t.ctx) != nil {
		return fmt.Errorf("%w (%w)", err, ErrUncertain)
	}
	if stored, _ := t.lease.current(); stored.id != undo.id {
		return nil
	}
	return err
}

// Close deletes whatever is not part of the dataset, and unlocks it. If it fails,
// the dataset is still whole, and the next write finishes the job.
func (t *ObjectTxn) Close() (err error) {
	if t.lease == nil {
		return nil
	}
	swept := false
	defer func() {
		if swept {
			err = retryOnPanic(t.unlock)
		}
		if swept && err == nil {
			err = t.resolve(t.caller, t.opts.Thorough)
		}
	}()
	defer t.lease.stop() // which raises the panic of a renewal
	return retryOnPanic(func() error {
		// Renewing settles which lists the store has, and so which side is to go.
		err := t.lease.renew(t.ctx)
		if err == nil {
			err = t.sweep(t.ctx)
		} else if errors.Is(err, ErrBusy) {
			_ = t.objects.RemoveBelow(t.ctx, t.Staging().Dir)
		}
		swept = err == nil
		return err
	})
}

// retryOnPanic tries a step once more while its panic passes, since a lease that is left holds up
// the next writer until it lapses.
func retryOnPanic(step func() error) error {
	returned := false
	defer func() {
		if !returned {
			_ = step()
		}
	}()
	err := step()
	returned = true
	return err
}

func (t *ObjectTxn) unlock() error {
	err := t.lease.guard(t.ctx, func(ctx context.Context) error {
		_, version := t.lease.current()
		return t.objects.RemoveObject(ctx, t.lease.path, version)
	})
	if errors.Is(err, fragment.ErrChanged) {
		return nil // it is the next writer's already
	}
	return err
}

// sweep deletes what the record lists, and the staged files of this write and of dead ones.
func (t *ObjectTxn) sweep(ctx context.Context) error {
	r, _ := t.lease.current()
	staging := paths.Join(t.dir, stagingName)
	// The staged files go first, so that no copy of one can begin after its target was deleted.
	if err := t.lease.guard(ctx, func(ctx context.Context) error { return t.objects.RemoveBelow(ctx, staging) }); err != nil {
		return err
	}
	err := t.each(ctx, len(r.files), func(ctx context.Context, i int) error {
		return t.objects.RemoveObject(ctx, paths.Join(t.dir, r.files[i]), "")
	})
	if err != nil {
		return err
	}
	dirs := make([]string, len(r.dirs))
	for i, dir := range r.dirs {
		dirs[i] = paths.Join(t.dir, dir)
	}
	for _, level := range slices.Backward(byDepth(dirs)) {
		if err := t.each(ctx, len(level), func(ctx context.Context, i int) error { return t.removeMarker(ctx, level[i]) }); err != nil {
			return err
		}
	}
	return nil
}

// removeMarker deletes what keeps an empty directory in being, if anything does.
func (t *ObjectTxn) removeMarker(ctx context.Context, dir string) error {
	entries, err := t.objects.ReadDirContext(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) || len(entries) > 0 {
		return nil
	} else if err != nil {
		return err
	}
	return t.objects.RemoveObject(ctx, dir+"/", "")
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
