package fragment

import "github.com/dsscan/dsscan/expr"

// A Shortlist is the fragments of a listing that may hold a match.
type Shortlist struct {
	// Kept has their places in the listing, in order.
	Kept []int
	// These are the totals of the others, which count as skipped by their statistics.
	RowGroups, Rows, Values, Bytes int64
}

// SetShortlist offers scans a way to rule out many fragments without a look at each. pick gets a filter
// that is bound to the listing's schema, and may return nil. Call this before the listing is shared.
func (l *Listing) SetShortlist(pick func(filter *expr.Bound) *Shortlist) { l.pick, l.picks = pick, l }

// Shortlist returns nil if any fragment may hold a match. So does a copy of a listing, since
// whoever made the copy may have changed its fragments.
func (l *Listing) Shortlist(filter *expr.Bound) *Shortlist {
	if l.picks != l || l.pick == nil || filter == nil {
		return nil
	}
	return l.pick(filter)
}
