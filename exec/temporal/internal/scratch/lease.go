package scratch

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// A query's process removes its own directory, unless it is killed. So it holds a lease, a file that
// it rewrites now and then, and each query removes the directories whose leases have lapsed.
const (
	leaseName    = "lease"
	leaseRenewal = 10 * time.Minute
	// leaseLife is long, since a query goes on when its machine wakes from sleep.
	leaseLife = 24 * time.Hour
)

const (
	namePrefix = "dsscan-"
	nameDigits = "abcdefghijklmnopqrstuvwxyz234567"
	nameLength = 26
)

// NewName returns a name that no other query's directory has.
func NewName() string { return namePrefix + strings.ToLower(rand.Text()[:nameLength]) }

func isName(name string) bool {
	random, ok := strings.CutPrefix(name, namePrefix)
	return ok && len(random) == nameLength && strings.Trim(random, nameDigits) == ""
}

// Lease marks the directory as in use until end is called, and meanwhile removes the abandoned ones
// in parent, which end returns. Whatever fails is left for the next renewal, or the next query.
func (d Dir) Lease(ctx context.Context, parent string) (end func() (swept []string)) {
	// A request that was cancelled might still arrive, after the directory was removed.
	renew := func() error { return d.Put(context.WithoutCancel(ctx), leaseName, true) }
	var swept []string
	var sweeper pipeline.Group
	sweeper.Start(func() {
		if renew() == nil {
			swept = d.sweep(ctx, parent, leaseLife)
		}
	})
	stop := pipeline.Heartbeat(ctx, leaseRenewal, func(context.Context) { _ = renew() })
	return func() []string {
		defer stop()
		sweeper.Join()
		return swept
	}
}

// sweep goes by the storage's own clock, which d's new lease shows.
func (d Dir) sweep(ctx context.Context, parent string, life time.Duration) (swept []string) {
	own, err := d.Stat(ctx, leaseName)
	if err != nil {
		return nil
	}
	entries, _ := Dir{parent, d.Find}.list(ctx)
	for _, entry := range entries {
		if entry.Kind != store.Directory || entry.Link || !isName(entry.Name) {
			continue
		}
		other := Dir{paths.Join(parent, entry.Name), d.Find}
		if used, err := other.lastUse(ctx); err == nil && used < own.Modified-int64(life) && other.Remove(ctx) == nil {
			swept = append(swept, other.Path)
		}
	}
	return swept
}

// lastUse returns when the lease was renewed or, if there is none, when anything was last written.
func (d Dir) lastUse(ctx context.Context) (int64, error) {
	lease, err := d.Stat(ctx, leaseName)
	if !errors.Is(err, fs.ErrNotExist) {
		return lease.Modified, err
	}
	itself, err := d.Stat(ctx, "")
	if err != nil {
		return 0, err
	}
	latest := itself.Modified
	files, err := d.list(ctx)
	for _, file := range files {
		latest = max(latest, file.Pin().Modified)
	}
	return latest, err
}

func (d Dir) list(ctx context.Context) ([]store.Entry, error) {
	fsys, err := d.Find(d.Path)
	if err != nil {
		return nil, err
	}
	return store.New(fsys).List(ctx, d.Path)
}
