package scan

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store"
)

// A reason says why something was not read.
type reason uint8

const (
	notReached reason = iota // the scan ended first
	byPartition
	byStatistics
	byFooter
	byBloomFilter
	byDictionary
	byPageIndex
)

// Counters records what a scan does with each fragment. Stats are summed from it on demand.
type Counters struct {
	threads   int // for a census
	listing   *fragment.Listing
	shortlist *fragment.Shortlist // nil if all of the listing has a record
	fragments []fragmentCounters
	meter     *store.Meter
	returned  atomic.Int64
	unreached atomic.Int32 // the reason that stands for notReached

	census      sync.Mutex
	censusMeter store.Meter
	pruned      atomic.Pointer[[]fragmentCounters] // of the fragments that the dataset ruled out, once listed
}

// fragmentCounters is the record of one fragment.
type fragmentCounters struct {
	fragment *fragment.Fragment

	mu        sync.Mutex
	reason    reason
	described bool
	leaves    int64
	groups    []groupCounters
}

type groupCounters struct {
	rows                 int64 // -1 if unknown
	rowsRead, valuesRead int64
	pages                format.Pages
	reason               reason
	matched              bool // as a probe has found
}

func newCounters(listing *fragment.Listing, shortlist *fragment.Shortlist, kept []*fragment.Fragment, threads int) *Counters {
	return &Counters{threads: threads, listing: listing, shortlist: shortlist, fragments: newFragmentCounters(kept, notReached), meter: new(store.Meter)}
}

// place returns where the fragment of the ith record is in the listing.
func (l *Counters) place(i int) int {
	if l.shortlist == nil {
		return i
	}
	return l.shortlist.Kept[i]
}

// before counts the records of the fragments that come before a place in the listing.
func (l *Counters) before(place int) int {
	if l.shortlist == nil {
		return min(place, len(l.fragments))
	}
	i, _ := slices.BinarySearch(l.shortlist.Kept, place)
	return i
}

// at returns the record of the fragment at a place in the listing, or an empty one.
func (l *Counters) at(place int) *fragmentCounters {
	i := l.before(place)
	if i < len(l.fragments) && l.place(i) == place {
		return &l.fragments[i]
	}
	return new(fragmentCounters)
}

func newFragmentCounters(fragments []*fragment.Fragment, why reason) []fragmentCounters {
	all := make([]fragmentCounters, len(fragments))
	for i, f := range fragments {
		all[i].fragment, all[i].reason = f, why
	}
	return all
}

func (a *fragmentCounters) skip(why reason) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reason = why
}

func (a *fragmentCounters) describe(file format.File, groups []format.RowGroup) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.described {
		return
	}
	a.described, a.leaves = true, int64(file.Schema().NumFields())
	if pushdown, ok := file.(format.Pushdown); ok {
		a.leaves = int64(pushdown.Leaves())
	}
	a.groups = make([]groupCounters, len(groups))
	for i, g := range groups {
		a.groups[i] = groupCounters{rows: g.Rows, reason: a.reason}
	}
}

func (a *fragmentCounters) skipGroup(index int, why reason) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.groups[index].reason = why
}

func (a *fragmentCounters) noteMatch(index int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.groups[index].matched = true
}

// takeIfBarren takes over a finished probe's record of some row groups, if it found no match there.
func (a *fragmentCounters) takeIfBarren(probe *fragmentCounters, first, last int) bool {
	if last >= len(probe.groups) || probe.groups[first].matched {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	copy(a.groups[first:], probe.groups[first:last+1])
	return true
}

// takeIfAllBarren is takeIfBarren for a whole fragment, which then need not be opened.
func (a *fragmentCounters) takeIfAllBarren(probe *fragmentCounters) bool {
	if slices.ContainsFunc(probe.groups, func(g groupCounters) bool { return g.matched }) {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reason, a.described, a.leaves, a.groups = probe.reason, probe.described, probe.leaves, probe.groups
	return true
}

func (a *fragmentCounters) learnRows(index int, rows int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.groups[index].rows < 0 {
		a.groups[index].rows = rows
	}
}

// record adds the work of one read, which err may have cut short.
func (a *fragmentCounters) record(index int, counts format.Counts, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	g := &a.groups[index]
	g.rowsRead += counts.Rows
	g.valuesRead += counts.Values
	g.pages.Read += counts.Pages.Read
	g.pages.ByIndex += counts.Pages.ByIndex
	g.pages.ByDictionary += counts.Pages.ByDictionary
	g.pages.ByFilter += counts.Pages.ByFilter
	switch {
	case counts.Skipped == format.BloomFilter:
		g.reason = byBloomFilter
	case counts.Skipped == format.Dictionary:
		g.reason = byDictionary
	case counts.Skipped == format.PageIndex:
		g.reason = byPageIndex
	case err == nil:
		g.reason = byFooter
	}
}
