package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// A write that stages its files before it locks the dataset does so in a workspace: a hidden
// directory on which it begins a transaction of its own, and publishes nothing. That one's lock says
// whether the writer is alive. A writer that is wrongly taken for dead finds its files gone, and fails.

// NewWorkspace returns the path of a workspace in a dataset's directory.
func NewWorkspace(dir string) string { return paths.Join(dir, workspacePrefix+rand.Text()) }

// A janitor clears away the workspaces of the dead.
type janitor struct {
	// clearer returns what clears one workspace, or else fails with ErrBusy. It may be called again.
	clearer func(dir string) func(context.Context) error

	mu       sync.Mutex
	doubtful []doubt
}

// A doubt is a workspace whose writer has not been heard from for a while, and may have died.
type doubt struct {
	clear func(context.Context) error
	seen  time.Time
	leased
}

// Tidy clears away the workspaces among a directory's entries whose writers are known to be dead.
func (j *janitor) Tidy(ctx context.Context, dir string, entries []store.Entry) error {
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name, workspacePrefix) || entry.Kind != store.Directory || entry.Link {
			continue
		}
		clear := j.clearer(store.Join(dir, entry.Name))
		err := clear(ctx)
		if lease, ok := errors.AsType[leased](err); ok {
			j.mu.Lock()
			j.doubtful = append(j.doubtful, doubt{clear, time.Now(), lease})
			j.mu.Unlock()
		} else if err != nil && !errors.Is(err, ErrBusy) {
			return err
		}
	}
	return nil
}

// resolve looks again at the doubtful workspaces whose locks may have lapsed by now. If it is
// thorough, it watches each of them until its lock is renewed, or lapses.
func (j *janitor) resolve(ctx context.Context, thorough bool) error {
	for _, d := range j.doubtful {
		if !thorough && time.Since(d.seen) < d.left {
			continue
		}
		err := d.clear(ctx)
		for thorough && d.remains(err) && pipeline.Sleep(ctx, diskGrace) == nil {
			err = d.clear(ctx)
		}
		if err != nil && !errors.Is(err, ErrBusy) && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func (d doubt) remains(err error) bool {
	now, ok := errors.AsType[leased](err)
	return ok && now.renewal == d.renewal
}

// clearer judges claims as the lock l does.
func (l *lock) clearer(dir string) func(context.Context) error {
	return func(ctx context.Context) error {
		names, err := listNames(l.fs, dir)
		for _, name := range names {
			if strings.HasPrefix(name, claimPrefix) {
				if err := l.checkDead(filepath.Join(dir, name)); err != nil && !isMissing(err) {
					return err
				}
			}
		}
		// Its writer may be just about to lock it, so clearing takes the lock too.
		dead := &Txn{fs: l.fs, dir: dir, created: []string{dir}}
		if err == nil {
			dead.lock, err = acquire(ctx, l.fs, dir, Options{})
		}
		if isMissing(err) || errors.Is(err, fs.ErrPermission) {
			return nil // another user's is left to that user
		}
		return errors.Join(err, dead.Close())
	}
}

func (t *ObjectTxn) clearer(dir string) func(context.Context) error {
	holder := &leaseWatch{objects: t.objects, dir: dir}
	return func(ctx context.Context) error {
		if dir == t.dir {
			return nil
		}
		if err := holder.look(ctx); err != nil {
			return err
		}
		// The record goes last, since unfinished uploads alone would not show in a listing.
		if err := t.objects.RemoveBelow(ctx, paths.Join(dir, stagingName)); err != nil {
			return err
		}
		return t.objects.RemoveBelow(ctx, dir)
	}
}
