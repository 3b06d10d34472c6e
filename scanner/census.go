package scanner

import (
	"context"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

// Census fills in the totals of the latest action: it lists the directories and reads the footers
// that the scan had no need of. What it cannot read stays unknown, so it fails only when ctx ends.
func (s *Scanner) Census(ctx context.Context) error {
	sc := s.latest.Load()
	if sc == nil {
		return nil
	}
	l := sc.ledger
	l.census.Lock()
	defer l.census.Unlock()
	ctx = store.WithMeter(ctx, &l.censusMeter)
	if l.listing.Pruned != nil && l.pruned.Load() == nil {
		if pruned, err := l.listing.Pruned(ctx); err == nil {
			l.pruned.Store(new(newAccounts(pruned, byPartition)))
		}
	}
	for _, accounts := range l.all() {
		threads := sc.Threads
		for i := range accounts {
			threads = max(threads, sc.footerThreads(accounts[i].fragment))
		}
		err := pipeline.Each(ctx, threads, len(accounts), func(ctx context.Context, _, i int) error {
			a := &accounts[i]
			a.mu.Lock()
			described := a.described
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
