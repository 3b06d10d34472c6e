package scan

import (
	"context"
	"slices"
	"sync"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

const (
	// fetchFactor is how many times ReadAhead the bytes may be that are fetched ahead.
	fetchFactor = 3
	// footersAhead bounds the opened fragments that the scheduler has not yet asked for.
	footersAhead = 4 * store.RemoteRequests
)

// A prefetcher goes through a scan of an object store ahead of the workers, so that they need not
// wait for a request:
//
//	open footers ──▶ locate each row group's pages ──▶ fetch them, in scan order, within a budget
//
// It only saves time. A worker that gets somewhere first does the same for itself, and errors wait
// for the worker that meets them. Under a limit, it leads by about as much as has been read.
type prefetcher struct {
	execution *execution
	ctx       context.Context
	cancel    context.CancelFunc
	budget    int64
	openings  []opening
	helpers   pipeline.Group

	mu      sync.Mutex
	changed sync.Cond
	taken   int // fragments that the scheduler has asked for
	held    map[*groupFetch]bool
	used    int64 // bytes
	// Row groups that were fetched, that were read to their end, and that gave a row.
	loaded, finished, fruitful int
}

type opening struct {
	once     sync.Once
	openFile *openFile
	err      error
	users    int // how many of the scheduler and the prefetcher have taken the file
}

func isRemote(f *fragment.Fragment) bool { return paths.IsURL(f.Path) }

// footerThreads returns how many footers to read at once, of fragments like these.
func (ex *execution) footerThreads(fragments ...*fragment.Fragment) int {
	if slices.ContainsFunc(fragments, isRemote) {
		return max(ex.Threads, store.RemoteRequests)
	}
	return ex.Threads
}

// runAhead starts a prefetcher if the scan has use for one. Call stop once no worker runs.
func (ex *execution) runAhead(ctx context.Context) (stop func()) {
	if !slices.ContainsFunc(ex.listing.Fragments, isRemote) {
		return func() {}
	}
	f := &prefetcher{execution: ex, budget: fetchFactor * min(ex.ReadAhead, 1<<40),
		openings: make([]opening, len(ex.listing.Fragments)), held: map[*groupFetch]bool{}}
	f.ctx, f.cancel = context.WithCancel(ctx)
	f.helpers.Stop = func(error) { f.update(f.cancel) }
	f.changed.L, ex.prefetcher = &f.mu, f
	opened, located := make(chan int, store.RemoteRequests), make(chan *groupFetch, store.RemoteRequests)
	f.helpers.Start(func() { f.openAll(opened) })
	f.helpers.Start(func() { f.locateAll(opened, located) })
	f.helpers.Start(func() { f.loadAll(located) })
	return func() {
		defer f.release()
		f.update(f.cancel)
		f.helpers.Join()
	}
}

func (f *prefetcher) release() {
	for l := range f.held {
		defer l.cache.Release() // each may raise the panic of a request
	}
}

// pass hands a value to the next helper, unless the scan ends first.
func pass[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}

func (f *prefetcher) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.changed.Broadcast()
}

// await calls try under the lock until it succeeds, and reports false if the scan ends first.
func (f *prefetcher) await(try func() bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.ctx.Err() == nil {
		if try() {
			return true
		}
		f.changed.Wait()
	}
	return false
}

func (f *prefetcher) openAll(opened chan<- int) {
	defer close(opened)
	for i, fragment := range f.execution.listing.Fragments {
		if !f.await(func() bool {
			return i < f.taken+footersAhead && (f.execution.Limit == 0 || i < max(f.taken, 2*f.taken-2))
		}) {
			return
		}
		if isRemote(fragment) {
			f.helpers.Start(func() { f.open(i) })
			pass(f.ctx, opened, i)
		}
	}
}

func (f *prefetcher) open(i int) {
	o := &f.openings[i]
	o.once.Do(func() {
		o.err = pipeline.ErrPanicked // what the other user finds, unless open returns
		o.openFile, o.err = f.execution.open(f.ctx, i)
		if o.err != nil {
			return
		}
		if _, ok := o.openFile.pushdown.(store.Locator); ok {
			o.openFile.fetches = f.newFetches(o.openFile)
		}
	})
}

// take returns an opened fragment, and forgets it once both its users have it.
func (f *prefetcher) take(i int) (*openFile, error) {
	f.open(i)
	f.mu.Lock()
	defer f.mu.Unlock()
	o := &f.openings[i]
	p := o.openFile
	o.users++
	if o.users == 2 {
		o.openFile = nil
	}
	return p, o.err
}

// openInTurn is open, for the scheduler.
func (ex *execution) openInTurn(ctx context.Context, i int) (*openFile, error) {
	f := ex.prefetcher
	if f != nil {
		f.update(func() { f.taken++ })
	}
	if f == nil || !isRemote(ex.listing.Fragments[i]) {
		return ex.open(ctx, i)
	}
	defer context.AfterFunc(ctx, f.cancel)() // or a slow request would hold up the workers' end
	return f.take(i)
}

func (f *prefetcher) locateAll(opened <-chan int, located chan<- *groupFetch) {
	defer close(located)
	for i := range opened {
		p, err := f.take(i)
		if err != nil || f.execution.Offset > 0 { // what an offset passes over is never read, and so never freed
			continue
		}
		for _, l := range p.fetches {
			if l == nil || f.ctx.Err() != nil {
				continue
			}
			if f.execution.Limit == 0 {
				f.helpers.Start(func() { f.locate(l) })
			}
			pass(f.ctx, located, l)
		}
	}
}

func (f *prefetcher) loadAll(located <-chan *groupFetch) {
	for l := range located {
		if f.await(func() bool { return f.execution.Limit == 0 || l.settled || f.loaded < 2*f.finished }) {
			f.locate(l)
			f.await(func() bool { return f.load(l) })
		}
	}
}
