package commit

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/internal/pipeline"
)

// ErrBusy says that another write holds the dataset's lock.
var ErrBusy = errors.New("another write to this dataset is in progress")

// leased is the [ErrBusy] of a lock whose writer is known to be alive only when it renews it.
type leased struct {
	renewal string // changes with each one
	left    time.Duration
}

func (l leased) Error() string {
	return fmt.Sprintf("%v (if it has died, its lock lapses in %.0f s)", ErrBusy, math.Ceil(l.left.Seconds()))
}

func (leased) Unwrap() error { return ErrBusy }

const (
	// A claim is renewed this often. To those who cannot see its lock, it lapses when it is not.
	renewEvery = 3 * time.Second
	leaseTime  = 30 * time.Second

	claimAttempts = 4
	lockedSuffix  = ".lock"
	leasedSuffix  = ".lease"
)

// ownClaims holds the names of this process's claims that are alive. Their names start with ownPrefix.
var (
	ownClaims sync.Map
	ownPrefix = sync.OnceValue(func() string { return claimPrefix + rand.Text()[:13] + "-" })
)

// A lock is a claim: an empty file whose name is unique.
//
// A writer makes its claim, and then lists the directory. It holds the lock if it sees no other
// live claim: of two writers, the later one to list sees the other's. This asks of a file system
// only that it lists what it has stored, and nobody ever takes a name over from the dead.
//
// A claim lives as long as the system's lock on its file, which ends with the process. But some
// network mounts keep locks to one host, so a claim's name ends in its [lockScope]. A claim of
// another scope, or of none, also lives for as long as its writer keeps renewing it.
type lock struct {
	fs        afero.Fs
	dir, name string
	ending    string        // of the name
	held      *flock.Flock  // the system's lock; nil for a lease
	skew      time.Duration // how far the file system's clock is ahead of this host's
	stop      func()        // ends the renewals; nil unless the claim is there
	rival     string        // the path of the claim that kept it from the lock
}

// A claimant is the [contender] for a lock on a disk.
type claimant struct {
	fs          afero.Fs
	dir, ending string
	latest      *lock
}

// acquire locks dir in its turn.
func acquire(ctx context.Context, fsys afero.Fs, dir string, o Options) (*lock, error) {
	ending, err := claimEnding(fsys, dir)
	if err != nil {
		return nil, err
	}
	c, held := &claimant{fs: fsys, dir: dir, ending: ending}, false
	defer func() { // leaving the queue may panic
		if !held && c.latest != nil {
			_ = c.latest.release()
		}
	}()
	if err := await(ctx, fsys, dir, c, o); err != nil {
		return nil, err
	}
	held = true
	return c.latest, nil
}

// look asks only after the rival that the last try met, which spares a listing and a claim.
func (c *claimant) look(context.Context) error {
	if c.latest == nil || c.latest.rival == "" {
		return nil
	}
	if err := c.latest.checkDead(c.latest.rival); !isMissing(err) {
		return err
	}
	return nil
}

func (c *claimant) take(ctx context.Context) error {
	c.latest = &lock{fs: c.fs, dir: c.dir, name: ownPrefix() + rand.Text()[:13] + c.ending, ending: c.ending}
	err := c.latest.take()
	if errors.Is(err, errors.ErrUnsupported) && c.ending != leasedSuffix {
		c.ending = leasedSuffix
		return c.take(ctx)
	}
	return err
}

// take leaves no claim behind if it fails, or if the file system panics.
func (l *lock) take() error {
	taken := false
	defer func() {
		if !taken {
			_ = l.release()
		}
	}()
	if err := l.claim(); err != nil {
		return err
	}
	err := l.contend()
	taken = err == nil
	return err
}

// claimEnding says how a claim in dir will be kept alive. It finds out before there is one,
// since a claim that promises a lock and has none looks dead.
func claimEnding(fsys afero.Fs, dir string) (string, error) {
	opened, err := fsys.Open(dir)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	system := osFile(opened)
	if system == nil {
		return leasedSuffix, nil
	}
	info, err := system.Stat()
	if err != nil {
		return "", err
	}
	return "." + lockScope(info) + lockedSuffix, nil
}

func (l *lock) path() string { return filepath.Join(l.dir, l.name) }

func (l *lock) claim() (err error) {
	ownClaims.Store(l.name, true)
	file, err := l.fs.OpenFile(l.path(), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrPermission) {
		return &fs.PathError{Op: "write to", Path: l.dir, Err: fs.ErrPermission}
	} else if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, file.Close()) }() // also after a panic
	l.stop = func() {}
	if info, err := file.Stat(); err == nil && !info.ModTime().IsZero() {
		l.skew = time.Until(info.ModTime())
	}
	// A locked claim is renewed too, for writers that cannot see its lock.
	l.stop = pipeline.Heartbeat(context.Background(), renewEvery, func(context.Context) {
		now := l.now()
		_ = l.fs.Chtimes(l.path(), now, now) // if the claim lapses, check says so
	})
	if l.ending != leasedSuffix {
		l.held, err = tryLock(file, os.O_RDWR)
	}
	if isMissing(err) {
		return ErrBusy // a rival saw it before it was locked
	}
	return err
}

// tryLock fails with ErrBusy, with errors.ErrUnsupported, or because the file is gone.
func tryLock(file afero.File, flag int) (*flock.Flock, error) {
	system := osFile(file)
	if system == nil {
		return nil, errors.ErrUnsupported
	}
	held := flock.New(system.Name(), flock.SetFlag(flag))
	switch locked, err := held.TryLock(); {
	case locked:
		return held, nil
	case err == nil || errors.Is(err, syscall.EINTR):
		return nil, ErrBusy
	case isMissing(err):
		return nil, err
	}
	return nil, errors.ErrUnsupported
}

// now is the time by the file system's clock, the only one that hosts share.
func (l *lock) now() time.Time { return time.Now().Add(l.skew) }

// contend fails with ErrBusy if another claim is alive, and removes those that are not.
func (l *lock) contend() error {
	names, err := listNames(l.fs, l.dir)
	if err != nil {
		return err
	}
	if !slices.Contains(names, l.name) {
		return ErrBusy // a rival saw it before it was locked
	}
	for _, name := range names {
		if !strings.HasPrefix(name, claimPrefix) || name == l.name {
			continue
		}
		l.rival = filepath.Join(l.dir, name)
		if err := l.checkDead(l.rival); err != nil && !isMissing(err) {
			return err
		}
		if err := remove(l.fs, l.rival); err != nil {
			return err
		}
	}
	return nil
}

// checkDead judges another claim on the same file system. l need no longer be held.
func (l *lock) checkDead(path string) error {
	name := filepath.Base(path)
	if strings.HasPrefix(name, ownPrefix()) {
		if _, alive := ownClaims.Load(name); alive {
			return ErrBusy
		}
		return nil
	}
	// Opening also makes NFS ask its server for the file's time, and not its cache.
	flag := os.O_RDWR
	file, err := l.fs.OpenFile(path, flag, 0)
	if errors.Is(err, fs.ErrPermission) { // another user's
		flag = os.O_RDONLY
		file, err = l.fs.Open(path)
	}
	if err == nil {
		defer file.Close()
		if l.ending != leasedSuffix && strings.HasSuffix(name, lockedSuffix) {
			var theirs *flock.Flock
			if theirs, err = tryLock(file, flag); err == nil {
				defer theirs.Close()
			}
			if err == nil && strings.HasSuffix(name, l.ending) {
				return nil
			}
		}
	}
	if err != nil && !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	info, err := l.fs.Stat(path)
	if err != nil {
		return err
	}
	if left := leaseTime - l.now().Sub(info.ModTime()); left > 0 {
		return leased{info.ModTime().String(), left}
	}
	return nil
}

// check fails if another writer took this one for dead.
func (l *lock) check() error {
	_, err := l.fs.Stat(l.path())
	if isMissing(err) {
		return fmt.Errorf("%s: the lock was lost: %w", l.dir, ErrBusy)
	}
	return err
}

func (l *lock) release() (err error) {
	defer ownClaims.Delete(l.name)
	if l.stop == nil {
		return nil // there is no file
	}
	defer func() { l.stop, err = nil, remove(l.fs, l.path()) }()
	if l.held != nil {
		defer l.held.Close() // first, or Windows would not remove it
	}
	l.stop() // which raises the panic of a renewal
	return nil
}
