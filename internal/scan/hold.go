package scan

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

// A scan that has given rows cannot start again. So when a writer shows itself in the dataset's
// directory, the scan opens its files, the last first, which then outlive a compaction or a delete.
const (
	holdEvery = 10 * time.Millisecond
	// So many files are opened at the start, and at each tick, which keeps the cost to a tenth.
	holdAtFirst, holdAtOnce = 64, 256
	recentWrite             = 5 * time.Second
)

// holdFiles returns what lets them go.
func (ex *execution) holdFiles(ctx context.Context) (release func()) {
	left := ex.listing.Fragments
	if len(left) < 2 || left[0].Location() == nil || left[0].Location().FS == nil {
		return func() {}
	}
	root, fsys := filepath.Dir(left[0].Location().Path), store.New(left[0].Location().FS)
	if !fsys.CanHold(left[0].Location().Path) {
		return func() {}
	}
	for strings.Contains(filepath.Base(root), "=") {
		root = filepath.Dir(root)
	}
	var holder store.Holder
	written := false
	hold := func(context.Context) {
		if !written {
			modified, err := fsys.ModTime(root)
			written = err == nil && time.Since(modified) < recentWrite
		}
		for n := 0; written && n < holdAtOnce && len(left) > 0; n++ {
			at := left[len(left)-1].Location()
			left = left[:len(left)-1]
			if at != nil && at.FS != nil && store.New(at.FS).CanHold(at.Path) && !holder.Hold(at.Path, store.PinOf(at)) {
				left = nil
			}
		}
	}
	if len(left) <= holdAtFirst && !ex.counting && !ex.probing {
		hold(ctx)
	}
	if len(left) == 0 {
		return holder.Release
	}
	stop := pipeline.Heartbeat(ctx, holdEvery, hold)
	return func() {
		defer holder.Release()
		stop()
	}
}
