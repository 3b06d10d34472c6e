package scanner

import (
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

// A ledger records what a scan does with each fragment. Stats are summed from it on demand.
type ledger struct {
	listing   *fragment.Listing
	accounts  []account
	meter     *store.Meter
	returned  atomic.Int64
	unreached atomic.Int32 // the reason that stands for notReached

	census      sync.Mutex
	censusMeter store.Meter
	pruned      atomic.Pointer[[]account] // of the fragments that the dataset ruled out, once listed
}

// An account is the record of one fragment.
type account struct {
	fragment *fragment.Fragment

	mu        sync.Mutex
	reason    reason
	described bool
	leaves    int64
	groups    []groupAccount
	pages     format.Pages
}

type groupAccount struct {
	rows                 int64 // -1 if unknown
	rowsRead, valuesRead int64
	reason               reason
}

func newLedger(listing *fragment.Listing, meter *store.Meter) *ledger {
	return &ledger{listing: listing, accounts: newAccounts(listing.Fragments, notReached), meter: meter}
}

func newAccounts(fragments []*fragment.Fragment, why reason) []account {
	accounts := make([]account, len(fragments))
	for i, f := range fragments {
		accounts[i].fragment, accounts[i].reason = f, why
	}
	return accounts
}

func (a *account) skip(why reason) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reason = why
}

func (a *account) describe(file format.File, groups []format.RowGroup) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.described {
		return
	}
	a.described, a.leaves = true, int64(file.Schema().NumFields())
	if pushdown, ok := file.(format.Pushdown); ok {
		a.leaves = int64(pushdown.Leaves())
	}
	a.groups = make([]groupAccount, len(groups))
	for i, g := range groups {
		a.groups[i] = groupAccount{rows: g.Rows, reason: a.reason}
	}
}

func (a *account) skipGroup(index int, why reason) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.groups[index].reason = why
}

func (a *account) learnRows(index int, rows int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.groups[index].rows < 0 {
		a.groups[index].rows = rows
	}
}

// record adds the work of one read, which err may have cut short.
func (a *account) record(index int, counts format.Counts, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	g := &a.groups[index]
	g.rowsRead += counts.Rows
	g.valuesRead += counts.Values
	a.pages.Read += counts.Pages.Read
	a.pages.ByIndex += counts.Pages.ByIndex
	a.pages.ByDictionary += counts.Pages.ByDictionary
	a.pages.ByFilter += counts.Pages.ByFilter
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

// Stats returns the counters of the latest action. It may be called while that is running; what
// the scan has not reached counts as skipped by the limit.
func (s *Scanner) Stats() Stats {
	sc := s.latest.Load()
	if sc == nil {
		return Stats{}
	}
	l := sc.ledger
	var st Stats
	for _, accounts := range l.all() {
		for i := range accounts {
			accounts[i].addTo(&st, reason(l.unreached.Load()))
		}
	}
	if l.listing.Pruned != nil && l.pruned.Load() == nil {
		st.Fragments.Total, st.Bytes.Total = Unknown, Unknown
		st.Fragments.SkippedBy.Partition = Unknown
		st.lacks(byPartition)
	}
	st.FilesOpened, st.Bytes.Read = l.meter.Totals()
	st.CensusFooters, _ = l.censusMeter.Totals()
	st.Rows.Returned = l.returned.Load()
	if st.Bytes.Total != Unknown { // a file may be opened only for its schema, by a dataset that hides it
		st.Bytes.Total = max(st.Bytes.Total, Count(st.Bytes.Read))
	}
	pages := st.Pages.SkippedBy
	st.Pages.Total = Count(st.Pages.Read) + pages.PageIndex + pages.Dictionary + pages.Filter
	for _, c := range st.counters() {
		if c.Skipped = Unknown; c.Total != Unknown {
			c.Skipped = c.Total - Count(c.Read)
		}
	}
	return st
}

func (l *ledger) all() [][]account {
	if pruned := l.pruned.Load(); pruned != nil {
		return [][]account{l.accounts, *pruned}
	}
	return [][]account{l.accounts}
}

// lacks notes that a fragment's footer has not been read.
func (st *Stats) lacks(why reason) {
	st.RowGroups.Total, st.Rows.Total, st.Values.Total = Unknown, Unknown, Unknown
	*st.RowGroups.SkippedBy.of(why) = Unknown
}

func (by *RowGroupReasons) of(why reason) *Count {
	return [...]*Count{&by.Limit, &by.Partition, &by.Statistics, &by.Footer, &by.BloomFilter, &by.Dictionary, &by.PageIndex}[why]
}

func (a *account) addTo(st *Stats, unreached reason) {
	a.mu.Lock()
	defer a.mu.Unlock()
	st.Fragments.Total++
	st.Bytes.Total += Count(a.fragment.Bytes)
	if !a.described {
		st.lacks(a.reason)
	}
	read, unfinished := false, !a.described
	for _, g := range a.groups {
		st.RowGroups.Total.add(1)
		if g.rows < 0 {
			st.Rows.Total, st.Values.Total = Unknown, Unknown
		} else {
			st.Rows.Total.add(Count(g.rows))
			st.Values.Total.add(Count(g.rows * a.leaves))
			// A list's cell may be several values in a page, and a caller may run a task twice.
			g.rowsRead, g.valuesRead = min(g.rowsRead, g.rows), min(g.valuesRead, g.rows*a.leaves)
		}
		st.Rows.Read += g.rowsRead
		st.Values.Read += g.valuesRead
		if g.rowsRead > 0 {
			st.RowGroups.Read++
			read = true
			continue
		}
		if g.reason == notReached {
			g.reason = unreached
		}
		unfinished = unfinished || g.reason == notReached
		st.RowGroups.SkippedBy.of(g.reason).add(1)
	}
	switch by := &st.Fragments.SkippedBy; {
	case read:
		st.Fragments.Read++
	case a.reason == byPartition:
		by.Partition++
	case unfinished:
		by.Limit++
	default:
		by.Statistics++
	}
	st.Pages.Read += a.pages.Read
	st.Pages.SkippedBy.PageIndex += Count(a.pages.ByIndex)
	st.Pages.SkippedBy.Dictionary += Count(a.pages.ByDictionary)
	st.Pages.SkippedBy.Filter += Count(a.pages.ByFilter)
}
