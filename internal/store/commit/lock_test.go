package commit

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/afero"
)

// A claim that is not locked here is what a dead writer leaves, and also how a live one looks
// from another host, on a mount that keeps its locks local.
func TestAClaimThatIsNotLocked(t *testing.T) {
	fsys := afero.NewOsFs()
	own, err := claimEnding(fsys, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, ending string
		age          time.Duration
		alive        bool
	}{
		{"killed on this host", own, 0, false},
		{"renewed by another host", ".ANOTHERSCOPE2.lock", renewEvery, true},
		{"left by another host", ".ANOTHERSCOPE2.lock", time.Minute, false},
		{"renewed by the first release", ".lock", renewEvery, true},
		{"left by the first release", ".lock", time.Minute, false},
	} {
		dir, renewed := t.TempDir(), time.Now().Add(-c.age)
		claim := filepath.Join(dir, claimPrefix+"PROCESS-CLAIM"+c.ending)
		if err := errors.Join(os.WriteFile(claim, nil, 0o666), os.Chtimes(claim, renewed, renewed)); err != nil {
			t.Fatal(err)
		}
		l, err := acquire(t.Context(), fsys, dir, Options{})
		if err == nil {
			err = l.release()
		}
		left, _ := os.ReadDir(dir)
		if c.alive && (!errors.Is(err, ErrBusy) || len(left) != 1) || !c.alive && (err != nil || len(left) != 0) {
			t.Errorf("%s: got %v, and left %v", c.name, err, left)
		}
	}
}

// In a bubble, this host's clock is decades behind the file system's.
func TestClaimsGoByTheFileSystemsClock(t *testing.T) {
	dir, started := t.TempDir(), time.Now()
	lapsed, hourAgo := filepath.Join(dir, claimPrefix+"PROCESS-CLAIM.lease"), started.Add(-time.Hour)
	if err := errors.Join(os.WriteFile(lapsed, nil, 0o666), os.Chtimes(lapsed, hourAgo, hourAgo)); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		l, err := acquire(t.Context(), afero.NewOsFs(), dir, Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = l.release() }()
		time.Sleep(time.Hour)
		synctest.Wait()
		if info, err := os.Stat(l.path()); err != nil || info.ModTime().Before(started.Add(time.Hour-leaseTime)) {
			t.Errorf("an hour after %v, the claim is %+v: %v", started, info, err)
		}
	})
}
