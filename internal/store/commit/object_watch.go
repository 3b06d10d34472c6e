package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// slowLooks is how often another writer is given more time to renew its record.
const slowLooks = 3

// A leaseWatch follows another writer's record until it goes or lapses. No two clocks are compared.
// It is the [contender] for a lock in an object store.
type leaseWatch struct {
	objects fragment.ObjectStore
	dir     string

	record  record // at the latest look
	version string
	lapses  time.Time
	slow    int

	taken *lease
}

func (w *leaseWatch) look(ctx context.Context) error {
	asked, term := time.Now(), ObjectLease
	r, object, err := readObjectRecord(ctx, w.objects, w.dir)
	isNew := object.Version != w.version
	w.record, w.version = r, object.Version
	if err != nil || r.id == "" {
		return err
	}
	if isNew {
		w.lapses, w.slow = time.Now().Add(term-object.Age), 0
	}
	// Its writer may be pausing after throttling that has just ended, or that held this request up too.
	mayBeThrottled := isNew && object.Age < throttledTerms*term || time.Since(asked) > term/10
	if mayBeThrottled && w.slow < slowLooks && time.Until(w.lapses) < term/2 {
		w.lapses, w.slow = time.Now().Add(term/2), w.slow+1
	}
	if left := time.Until(w.lapses); left > 0 {
		return leased{w.version, left}
	}
	return nil
}

// take replaces what the latest look found.
func (w *leaseWatch) take(ctx context.Context) error {
	w.taken = &lease{objects: w.objects, dir: w.dir, path: paths.Join(w.dir, RecordName), owner: rand.Text(), term: ObjectLease,
		version: w.version, putting: make(chan struct{}, 1)}
	// A put that was cancelled half way might leave a lock that nobody holds.
	err := w.taken.set(context.WithoutCancel(ctx), w.record.files, w.record.dirs)
	if errors.Is(err, ErrBusy) {
		return ErrBusy // it was never held, and so is not lost
	}
	return err
}
