package scan

import (
	"context"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

// Census fills in the totals of the latest action: it lists the directories and reads the footers
// that the scan had no need of, but for those that their source's own statistics rule out. What it cannot read stays unknown, so it fails only when ctx ends.
func (s *Scanner) Census(ctx context.Context) error {
	if l := s.Counters(); l != nil {
		return l.Census(ctx)
	}
	return nil
}

// Census is [Scanner.Census], for one scan.
func (l *Counters) Census(ctx context.Context) error {
	l.census.Lock()
	defer l.census.Unlock()
	ctx = store.WithMeter(ctx, &l.censusMeter)
	if l.listing.Pruned != nil && l.pruned.Load() == nil {
		if pruned, err := l.listing.Pruned(ctx); err == nil {
			counters := newFragmentCounters(pruned, byPartition)
			for i, f := range pruned {
				if f.Stats != nil {
					counters[i].reason = byStatistics
				}
			}
			l.pruned.Store(&counters)
		}
	}
	for _, fragments := range l.all() {
		threads := l.threads
		for i := range fragments {
			if isRemote(fragments[i].fragment) {
				threads = max(threads, store.RemoteRequests)
			}
		}
		err := pipeline.Each(ctx, threads, len(fragments), func(ctx context.Context, _, i int) error {
			a := &fragments[i]
			a.mu.Lock()
			described := a.described || a.isRuledOutUnopened()
			a.mu.Unlock()
			if !described {
				if file, err := a.fragment.Open(ctx); err == nil {
					a.describe(file, file.RowGroups())
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
