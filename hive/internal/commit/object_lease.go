package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/paths"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// ObjectLease is how long a record in an object store must go unrenewed for its writer to count
// as dead. All writers must agree on it; only tests change it.
var ObjectLease = 20 * time.Second

const guardAttempts = 8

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

	putting sync.Mutex
	record  record // as stored, less the beat
	version string
	changes int
	beats   int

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

// takeLease locks dir, and reports whether it took over from a dead writer, whose lists it keeps.
func takeLease(ctx context.Context, objects fragment.ObjectStore, dir string, notify func(string)) (l *lease, tookOver bool, err error) {
	l = &lease{objects: objects, dir: dir, path: paths.Join(dir, RecordName), owner: rand.Text(), term: ObjectLease}
	left, err := l.outwait(ctx, notify)
	if err != nil {
		return nil, false, err
	}
	// A put that was cancelled half way might leave a lock that nobody holds.
	if err := l.set(context.WithoutCancel(ctx), left.files, left.dirs); errors.Is(err, ErrBusy) {
		return nil, false, fmt.Errorf("%s: %w", dir, ErrBusy)
	} else if err != nil {
		return nil, false, err
	}
	renewing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewer pipeline.Group
	renewer.Start(func() {
		for pause(renewing, l.term/10) == nil {
			_ = l.renew(context.WithoutCancel(renewing)) // guard notices if it keeps failing
		}
	})
	l.stop = func() { cancel(); renewer.Join() }
	return l, left.id != "", nil
}

// outwait watches another writer's record, if there is one, until it goes or lapses. It fails with
// ErrBusy once the record is renewed. No two clocks are compared.
func (l *lease) outwait(ctx context.Context, notify func(string)) (record, error) {
	var first string
	var lapses time.Time
	for look := 0; ; look++ {
		r, object, err := readObjectRecord(ctx, l.objects, l.dir)
		if l.version = object.Version; err != nil || r.id == "" {
			return r, err
		}
		if look == 0 {
			first, lapses = object.Version, time.Now().Add(l.term-object.Age)
		}
		switch left := time.Until(lapses); {
		case object.Version != first:
			return r, fmt.Errorf("%s: %w", l.dir, ErrBusy)
		case left <= 0:
			return r, nil
		case look == 6 && notify != nil:
			notify(fmt.Sprintf("an earlier write seems to have died; its lock lapses in %.0f s", left.Seconds()))
		}
		if err := pause(ctx, l.term/40); err != nil {
			return r, err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// set replaces the lists. After an error they may be either the old or the new, until a renewal succeeds.
func (l *lease) set(ctx context.Context, files, dirs []string) error {
	l.putting.Lock()
	defer l.putting.Unlock()
	l.changes++
	r := record{fmt.Sprintf("%s.%d", l.owner, l.changes), files, dirs}
	return l.put(ctx, &r)
}

// renew stores the lists again as they are. No earlier put can land after it.
func (l *lease) renew(ctx context.Context) error {
	l.putting.Lock()
	defer l.putting.Unlock()
	return l.put(ctx, &l.record)
}

func (l *lease) current() (record, string) {
	l.putting.Lock()
	defer l.putting.Unlock()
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
	for range guardAttempts {
		if safe, _ := l.standing(); safe <= 0 {
			if err := l.renew(ctx); err != nil {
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
		for safe, _ := l.standing(); safe > 0 && pause(watched, safe) == nil; {
			safe, _ = l.standing()
		}
	})
	err = request(watched)
	return watched.Err() != nil && ctx.Err() == nil, err
}
