package run

import (
	"context"
	"time"

	"github.com/dsscan/dsscan/internal/pipeline"
)

const progressInterval = 100 * time.Millisecond

// watch reports progress until stop is called, and then once more. If Progress panics, the
// returned context ends, and stop raises the panic.
func (r *Runner) watch(ctx context.Context) (_ context.Context, stop func()) {
	if r.opts.Progress == nil {
		return ctx, func() {}
	}
	report := func() {
		r.progressLock.Lock()
		defer r.progressLock.Unlock()
		r.opts.Progress()
	}
	watcher, ctx, cancel := pipeline.WithContext(ctx)
	watcher.Start(func() {
		for ticks := time.Tick(progressInterval); ; report() {
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
		}
	})
	return ctx, func() {
		cancel()
		watcher.Join()
		report()
	}
}
