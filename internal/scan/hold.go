package scan

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

const (
	holdEvery = 10 * time.Millisecond
	// So many files are opened at the start, and at each tick, which keeps the cost to a tenth.
	holdAtFirst, holdAtOnce = 64, 256
	recentWrite             = 5 * time.Second
	// directoryLag is how far a directory's time may be behind the clock.
	directoryLag = 20 * time.Millisecond
)

// A keeper keeps a scan's files open, so that they outlive a compaction or a delete: a scan that has
// given rows cannot start again. A write in this process hands over what it deletes. For those of other
// processes, the keeper opens the files, the last first, once one shows itself in the dataset's directory.
type keeper struct {
	holder    *store.Holder // nil if the files cannot be held
	fragments []*fragment.Fragment
	fs        *store.FS
	root      string
	stop      func()

	mu      sync.Mutex
	left    []*fragment.Fragment // not yet opened
	written bool
}

// keepFiles returns a keeper, which must be released.
func (ex *execution) keepFiles(ctx context.Context) *keeper {
	all := ex.listing.Fragments
	k := &keeper{fragments: all, left: all}
	if len(all) == 0 || !store.CanHold(all[0].Location()) {
		return k
	}
	k.holder = store.NewHolder(slices.Values(all))
	k.root, k.fs = filepath.Dir(all[0].Location().Path), store.New(all[0].Location().FS)
	for strings.Contains(filepath.Base(k.root), "=") {
		k.root = filepath.Dir(k.root)
	}
	if len(all) > 1 && len(all) <= holdAtFirst && !ex.counting && !ex.probing {
		k.holdSome(ctx)
	}
	if len(k.left) > 0 {
		k.stop = pipeline.Heartbeat(ctx, holdEvery, k.holdSome)
	}
	return k
}

func (k *keeper) release() {
	if k.holder != nil {
		defer k.holder.Release()
	}
	if k.stop != nil {
		k.stop()
	}
}

func (k *keeper) isWrittenSince(then time.Time) bool {
	modified, err := k.fs.ModTime(k.root)
	return err == nil && modified.After(then)
}

func (k *keeper) holdSome(context.Context) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.written = k.written || k.isWrittenSince(time.Now().Add(-recentWrite))
	if k.written {
		k.hold(holdAtOnce)
	}
}

func (k *keeper) hold(files int) {
	for ; files > 0 && len(k.left) > 0; files-- {
		at := k.left[len(k.left)-1].Location()
		k.left = k.left[:len(k.left)-1]
		if store.CanHold(at) && !k.holder.Hold(at) {
			k.left = nil
		}
	}
}

// secure comes before the first row, while the scan can still start again. If a writer has been
// about since the listing, it holds all the files, and fails if that is too late for one.
func (k *keeper) secure(listed time.Time) error {
	if k.holder == nil || len(k.fragments) == 1 || !k.isWrittenSince(listed.Add(-directoryLag)) {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.hold(len(k.left))
	for _, f := range k.fragments {
		if store.CanHold(f.Location()) && store.IsLost(f.Location()) {
			return &format.Error{Path: f.Path, Err: fragment.ErrChanged}
		}
	}
	return nil
}
