package scan

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/store"
)

// A Settled is a dataset as one action sees it: one listing, whose schema covers every fragment
// that the action reads.
type Settled struct {
	began   time.Time
	draft   fragment.Draft
	need    fragment.Need
	listing *fragment.Listing
	meter   *store.Meter
	probe   *Counters // of the search for a limit's rows, if there was one
}

// settleAt prunes by the action's time, unless what looks like the clock turns out to be a column.
func settleAt(ctx context.Context, ds fragment.Dataset, opts Options, now time.Time) (*Settled, error) {
	written := opts.Filter
	opts.Filter = tree.AtTime(written, now)
	st, err := settle(ctx, ds, opts)
	if err != nil {
		return st, err
	}
	if meant := tree.AtTime(written, now, st.listing.Schema); !meant.Equal(opts.Filter) {
		opts.Filter = meant
		return settle(ctx, ds, opts)
	}
	return st, nil
}

// settleAttempts outlasts a few writes in a row that replace a file before its footer is read.
const settleAttempts = 4

func settle(ctx context.Context, ds fragment.Dataset, opts Options) (st *Settled, err error) {
	for range settleAttempts {
		st = &Settled{began: time.Now(), meter: new(store.Meter), need: fragment.Need{KeysOnly: opts.NoPushdown}}
		if err = st.list(ctx, ds, opts); !errors.Is(err, fragment.ErrChanged) {
			break
		}
	}
	return st, err
}

func (st *Settled) list(ctx context.Context, ds fragment.Dataset, opts Options) (err error) {
	if st.draft, err = fragment.DraftOf(store.WithMeter(ctx, st.meter), ds, opts.Filter); err != nil {
		return err
	}
	if opts.Limit == 0 || tree.IsVolatile(opts.Filter) { // then a count of matches would be of other rows
		return st.cover(ctx, 0)
	}
	if err := st.cover(ctx, 1); err != nil || opts.Limit == noRows {
		return err
	}
	return st.coverLimit(ctx, opts)
}

// cover settles the schema of so many fragments; 0 is all.
func (st *Settled) cover(ctx context.Context, fragments int) (err error) {
	st.need.Fragments = fragments
	st.listing, err = st.draft(store.WithMeter(ctx, st.meter), st.need)
	return err
}

// mostProbes bounds how often the search for a limit's rows starts again with wider columns.
const mostProbes = 3

// coverLimit finds the fragments that hold a limit's rows, by counting matches. The scan then
// reads only the row groups that had any.
func (st *Settled) coverLimit(ctx context.Context, opts Options) error {
	for range mostProbes {
		if !st.listing.Partial {
			return nil
		}
		var filter *expr.Bound
		err := st.binding(ctx, func(schema *arrow.Schema) (err error) {
			filter, err = expr.BindFilter(opts.Filter, schema)
			return err
		})
		if err != nil {
			break // it may yet bind to the whole schema
		}
		probed := st.listing
		counters, last, fault := st.countMatches(ctx, opts, filter)
		if err := st.cover(ctx, max(st.need.Fragments, last+1)); err != nil {
			return err
		}
		if !meansTheSame(opts.Filter, probed, st.listing) {
			continue
		}
		if fault != nil {
			break // the scan will meet it
		}
		st.probe = counters
		return nil
	}
	return st.cover(ctx, 0)
}

// countMatches returns the last fragment that the limit needs, or the one that has a fault.
func (st *Settled) countMatches(ctx context.Context, opts Options, filter *expr.Bound) (_ *Counters, last int, err error) {
	ex := &execution{Options: opts, filter: filter, projection: noColumns(), counting: true, probing: true}
	ex.take(st.listing, len(st.listing.Fragments))
	ex.Offset, ex.Limit, ex.Unordered = 0, ex.wanted(), false
	defer st.meter.Include(ex.counters.meter)
	var latest *fragment.Fragment
	err = ex.stream(ctx, nil, func(t Tagged) error {
		latest = t.Fragment
		return nil
	})
	fragments := st.listing.Fragments
	if located, ok := errors.AsType[*format.Error](err); ok {
		return nil, slices.IndexFunc(fragments, func(f *fragment.Fragment) bool { return f.Path == located.Path }), err
	}
	if err != nil || ex.counters.returned.Load() < ex.Limit {
		return ex.counters, len(fragments) - 1, err
	}
	return ex.counters, slices.Index(fragments, latest), nil
}

// meansTheSame reports whether a filter keeps the same rows of two listings of one draft.
func meansTheSame(filter expr.Expr, a, b *fragment.Listing) bool {
	return len(a.Fragments) == len(b.Fragments) && !slices.ContainsFunc(tree.Columns(filter), func(name string) bool {
		return !slices.EqualFunc(drift.Holding(a.Schema, name), drift.Holding(b.Schema, name), func(x, y arrow.Field) bool {
			x.Nullable = y.Nullable
			return x.Equal(y)
		})
	})
}

// binding calls bind with the schema, and again whenever other fragments have a name that it missed.
func (st *Settled) binding(ctx context.Context, bind func(*arrow.Schema) error) error {
	for {
		fault := bind(st.listing.Schema)
		if found, err := st.LookFor(ctx, fault); err != nil {
			return err
		} else if !found {
			return fault
		}
	}
}

// LookFor widens the schema by the name that a fault in binding misses, if some fragment has it.
func (st *Settled) LookFor(ctx context.Context, fault error) (found bool, err error) {
	unknown, ok := errors.AsType[*expr.Error](fault)
	if !ok || unknown.Unknown == "" || slices.Contains(st.need.Names, unknown.Unknown) {
		return false, nil
	}
	before := st.listing.Schema
	st.need.Names = append(st.need.Names, unknown.Unknown)
	if err := st.cover(ctx, st.need.Fragments); err != nil {
		return false, err
	}
	return !drift.SameColumns(before, st.listing.Schema), nil
}

// covered returns how many of the listing's fragments its schema covers.
func (st *Settled) covered() int {
	if st.listing.Partial {
		return st.need.Fragments
	}
	return len(st.listing.Fragments)
}

func (st *Settled) Schema(context.Context) (*arrow.Schema, error) { return st.listing.Schema, nil }

func (st *Settled) Fragments(ctx context.Context, _ expr.Expr) (*fragment.Listing, error) {
	store.MeterOf(ctx).Include(st.meter)
	return st.listing, nil
}
