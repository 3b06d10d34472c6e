package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// ObjectLease is how long a record in an object store must go unrenewed for its writer to count
// as dead. All writers must agree on it; only tests change it.
var ObjectLease = 20 * time.Second

const (
	// throttledTerms is more terms than a store's client waits out throttling for.
	throttledTerms = 5
	// guardAttempts is the fewest attempts and renewals after which a request under the lock is given up.
	guardAttempts = 8
)

// A lease is the record of a write to an object store, which is its lock as well. Every change to
// it is conditional on the version before, so a writer that has been taken for dead cannot commit.
//
// Its id is "OWNER.N BEAT". N counts the changes to its lists. BEAT counts all its puts, so that
// no version comes twice.
type lease struct {
	objects   fragment.ObjectStore
	dir, path string
	owner     string
	term      time.Duration
	stop      func() // ends the renewals

	putting    chan struct{} // holds one element during a put, and guards the rest of this group
	record     record        // as stored, less the beat
	version    string
	changes    int
	beats      int
	refreshes  atomic.Int64 // that have ended
	refreshErr error        // of the last

	mu      sync.Mutex
	renewed time.Time // when the last put that succeeded was sent
	lost    error
}

// readObjectRecord returns the zero record if dir has none.
func readObjectRecord(ctx context.Context, objects fragment.ObjectStore, dir string) (record, fragment.Object, error) {
	path := paths.Join(dir, RecordName)
	object, err := objects.ReadObject(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, object, nil
	} else if err != nil {
		return record{}, object, err
	}
	r, err := decodeRecord(string(object.Content))
	if err != nil {
		return record{}, object, fmt.Errorf("%s: %w", path, err)
	}
	r.id, _, _ = strings.Cut(r.id, " ")
	return r, object, nil
}

// takeLease locks dir in its turn, and reports whether it took over from a dead writer, whose lists it keeps.
func takeLease(ctx context.Context, fsys afero.Fs, dir string, o Options) (_ *lease, tookOver bool, err error) {
	objects := store.Objects(fsys, dir)
	c := &leaseWatch{objects: objects, dir: dir}
	if err := await(ctx, fsys, dir, c, o); err != nil {
		return nil, false, err
	}
	l, left := c.taken, c.record
	l.stop = pipeline.Heartbeat(ctx, l.term/10, func(ctx context.Context) {
		_ = l.refresh(ctx) // guard notices if it keeps failing
	})
	passed := false
	defer func() { // also after a panic
		if !passed {
			l.stop()
			_ = objects.RemoveBelow(context.WithoutCancel(ctx), paths.Join(dir, stagingName, l.owner)) // the probe's object
		}
		if !passed && left.id == "" { // a dead writer's lists must stay
			l.abandon(context.WithoutCancel(ctx), errors.Is(err, errors.ErrUnsupported))
		}
	}()
	if err := l.probe(ctx); err != nil {
		return nil, false, fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	passed = true
	return l, left.id != "", nil
}

// probe fails if the lock is none, because the store ignores conditions. It works among the staged
// files, where no rival sweeps while the lock is held, and the next write does after a crash.
func (l *lease) probe(ctx context.Context) error {
	prober, ok := l.objects.(fragment.Prober)
	if !ok {
		return nil
	}
	// A put that was cancelled half way might land after the probe's object was removed.
	return cmp.Or(prober.Probe(context.WithoutCancel(ctx), paths.Join(l.dir, stagingName, l.owner, "probe")), ctx.Err())
}

// abandon removes a record that lists nothing, if it can. Otherwise the record lapses.
func (l *lease) abandon(ctx context.Context, unconditionally bool) {
	stored, object, err := readObjectRecord(ctx, l.objects, l.dir)
	if err != nil || !strings.HasPrefix(stored.id, l.owner) {
		return
	}
	if unconditionally {
		object.Version = ""
	}
	_ = l.objects.RemoveObject(ctx, l.path, object.Version)
}

// turn waits until no put is under way, and returns what lets the next one go. It is no mutex,
// since the wait may be long, and a test's fake clock stands still for one of those.
func (l *lease) turn() (end func()) {
	l.putting <- struct{}{}
	return func() { <-l.putting }
}

// set replaces the lists. After an error they may be either the old or the new, until a renewal succeeds.
func (l *lease) set(ctx context.Context, files, dirs []string) error {
	defer l.turn()()
	l.changes++
	r := record{fmt.Sprintf("%s.%d", l.owner, l.changes), files, dirs}
	return l.put(ctx, &r)
}

// renew stores the lists again as they are. No earlier put can land after it.
func (l *lease) renew(ctx context.Context) error {
	defer l.turn()()
	return l.put(ctx, &l.record)
}

// refresh renews, or joins a renewal that is under way. While the store throttles, one may take
// a minute, and all the requests under the lock come to wait for it.
func (l *lease) refresh(ctx context.Context) error {
	before := l.refreshes.Load()
	defer l.turn()()
	if l.refreshes.Load() == before {
		l.refreshErr = l.put(context.WithoutCancel(ctx), &l.record)
		l.refreshes.Add(1)
	}
	return l.refreshErr
}

func (l *lease) current() (record, string) {
	defer l.turn()()
	return l.record, l.version
}

func (l *lease) put(ctx context.Context, r *record) error {
	for {
		if _, lost := l.standing(); lost != nil {
			return lost
		}
		l.beats++
		content := record{fmt.Sprintf("%s %d", r.id, l.beats), r.files, r.dirs}.encode()
		sent, previous := time.Now(), l.version
		version, err := l.objects.SwapObject(ctx, l.path, previous, content)
		if err == nil {
			l.record, l.version = *r, version
			l.note(sent, nil)
			return nil
		}
		// This put, or an earlier one, may have landed though its answer was lost.
		stored, object, readErr := readObjectRecord(ctx, l.objects, l.dir)
		switch {
		case readErr != nil || object.Version == previous && !errors.Is(err, fragment.ErrChanged):
			return err
		case !strings.HasPrefix(stored.id, l.owner):
			l.note(time.Time{}, fmt.Errorf("%s: the lock was lost: %w", l.dir, ErrBusy))
		case string(object.Content) == string(content):
			l.record, l.version = stored, object.Version
			l.note(sent, nil)
			return nil
		case object.Version == previous:
			return fmt.Errorf("%s: the store refuses a conditional put whose condition holds", l.path)
		default:
			l.record, l.version = stored, object.Version
		}
	}
}

func (l *lease) note(renewed time.Time, lost error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed, l.lost = renewed, lost
}

// standing returns how much longer it is safe to act under the lock. The rest of the term is for
// requests that are already on their way.
func (l *lease) standing() (safe time.Duration, lost error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A monotonic clock stops while the machine sleeps, and the wall clock may be set back.
	return l.term/2 - max(time.Since(l.renewed), time.Since(l.renewed.Round(0))), l.lost
}

// guard makes a request that must not reach the store once another writer may have the lock.
func (l *lease) guard(ctx context.Context, request func(context.Context) error) error {
	for attempt, began := 0, time.Now(); attempt < guardAttempts || time.Since(began) < throttledTerms*l.term; attempt++ {
		if safe, _ := l.standing(); safe <= 0 {
			if err := cmp.Or(l.refresh(ctx), ctx.Err()); err != nil {
				return err
			}
			continue
		}
		if lapsed, err := l.whileSafe(ctx, request); err == nil || !lapsed {
			return err
		}
	}
	return fmt.Errorf("%s: the store answers too slowly for the lock to be kept", l.dir)
}

// whileSafe cancels a request that outlasts the time in which it is safe to act.
func (l *lease) whileSafe(ctx context.Context, request func(context.Context) error) (lapsed bool, err error) {
	watcher, watched, cancel := pipeline.WithContext(ctx)
	defer watcher.Join()
	defer cancel()
	watcher.Start(func() {
		defer cancel()
		for safe, _ := l.standing(); safe > 0 && pipeline.Sleep(watched, safe) == nil; {
			safe, _ = l.standing()
		}
	})
	err = request(watched)
	return watched.Err() != nil && ctx.Err() == nil, err
}
