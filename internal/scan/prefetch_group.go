package scan

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/store"
)

// A groupFetch is what the prefetcher fetches of one row group. The workers that read its morsels share it.
type groupFetch struct {
	morsel  morsel
	located sync.Once
	cache   *store.RangeCache
	// Where the pages are of all the columns, and of the filter's alone.
	all, tested [][]store.Range

	// These are under the prefetcher's lock.
	settled  bool  // what the cache lacks now, its readers will fetch themselves
	cost     int64 // of the budget
	rowsLeft int64
	fruitful bool
}

// newFetches returns a file's fetches by row group, with nil where there is none.
func (f *prefetcher) newFetches(p *openFile) []*groupFetch {
	fetches := make([]*groupFetch, len(p.file.RowGroups()))
	for _, g := range p.groups {
		if g.filter != nil || f.execution.wanted() >= g.Rows { // else its first rows are enough
			fetches[g.index] = &groupFetch{morsel: morsel{openFile: p, group: g}, rowsLeft: g.Rows}
		}
	}
	return fetches
}

// largestFetch leaves room for a second one.
func (f *prefetcher) largestFetch() int64 { return f.budget / 2 }

// keepsWhole reports whether a row group may be too large to share, so that each of its morsels
// would fetch it again.
func (f *prefetcher) keepsWhole(m morsel) bool {
	return f != nil && m.fetches != nil && m.group.Bytes > f.largestFetch()
}

func (f *prefetcher) locate(l *groupFetch) {
	l.located.Do(func() {
		l.cache = store.NewRangeCache(f.ctx)
		f.update(func() { f.held[l] = true })
		m := l.morsel
		filter, kept := m.withHint(m.group, f.execution.hint.Load())
		if !kept {
			return
		}
		pushed, rest := m.split(filter)
		locate := func(columns *arrow.Schema) [][]store.Range {
			request := &format.ScanRequest{Request: format.Request{Schema: columns}, Filter: pushed}
			runs, _ := m.pushdown.(store.Locator).Locate(l.cache.Filling(), m.group.index, request)
			return runs
		}
		l.all = locate(m.layout.routeFor(f.execution.projection, rest).request)
		l.tested = l.all
		if pushed != nil && rest == nil && l.all != nil {
			l.tested = locate(arrow.NewSchema(nil, nil))
		}
	})
}

// load starts a located fetch's requests, and reports false if it must wait for room.
// It runs under the lock.
func (f *prefetcher) load(l *groupFetch) bool {
	if l.settled {
		return true
	}
	runs := l.all
	if f.finished >= 2 && 4*f.fruitful < f.finished {
		runs = l.tested // the filter seldom leaves a row for which to read the other columns
	}
	cost := store.Cost(runs)
	if _, kept := l.morsel.withHint(l.morsel.group, f.execution.hint.Load()); kept && cost <= f.largestFetch() {
		if f.used+cost > f.budget {
			return false
		}
		l.cache.Load(runs)
		l.cost, f.used, f.loaded = cost, f.used+cost, f.loaded+1
	}
	l.settled = true
	return true
}

// read is decode, with whatever has been fetched for the morsel.
func (ex *execution) read(ctx context.Context, m morsel, project bool, emit func(arrow.RecordBatch) error) error {
	if !isRemote(m.Fragment) {
		return ex.decode(ctx, m, project, emit)
	}
	readAhead := 2*min(ex.ReadAhead, 1<<40)/int64(ex.Threads) + 1 // how far the worker fetches ahead for itself
	if m.fetches == nil || m.fetches[m.group.index] == nil {
		return ex.decode(store.WithRangeCache(ctx, nil, readAhead), m, project, emit)
	}
	f, l := ex.prefetcher, m.fetches[m.group.index]
	defer context.AfterFunc(ctx, f.cancel)()
	f.locate(l)
	f.update(func() { f.load(l); l.settled = true })
	var fruitful, ended bool
	err := ex.decode(store.WithRangeCache(ctx, l.cache, readAhead), m, project, func(batch arrow.RecordBatch) error {
		fruitful = true
		return emit(batch)
	})
	f.update(func() {
		l.rowsLeft, l.fruitful = l.rowsLeft-m.length(), l.fruitful || fruitful
		ended = l.rowsLeft == 0
	})
	if ended {
		l.cache.Release()
		f.update(func() {
			delete(f.held, l)
			f.used, f.finished = f.used-l.cost, f.finished+1
			if l.fruitful {
				f.fruitful++
			}
		})
	}
	return err
}
