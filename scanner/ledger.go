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
}

type groupAccount struct {
	rows                 int64 // -1 if unknown
	rowsRead, valuesRead int64
	pages                format.Pages
	reason               reason
	matched              bool // as a probe has found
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

func (a *account) noteMatch(index int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.groups[index].matched = true
}

// takeIfBarren takes over a finished probe's record of some row groups, if it found no match there.
func (a *account) takeIfBarren(probe *account, first, last int) bool {
	if last >= len(probe.groups) || probe.groups[first].matched {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	copy(a.groups[first:], probe.groups[first:last+1])
	return true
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
