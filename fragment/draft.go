package fragment

import (
	"context"

	"github.com/dsscan/dsscan/expr"
)

// A Drafter is a Dataset that learns its schema from its fragments, which may differ. It lets a
// query say how many of them must be opened for that. Any other Dataset works as well.
type Drafter interface {
	Dataset
	// Draft is Fragments, except that it leaves the schema to be settled.
	Draft(ctx context.Context, filter expr.Expr) (Draft, error)
	// Is reports whether ds is the Drafter itself. A type that embeds one may have its own
	// Fragments, which a Draft would bypass.
	Is(ds Dataset) bool
}

// A Draft returns the listing for one filter, with a schema that meets a need.
// It may be called any number of times, and by several goroutines at once.
type Draft func(ctx context.Context, need Need) (*Listing, error)

// A Need says what a schema must cover.
type Need struct {
	// Fragments is how many of the first fragments may be read; 0 is all of them.
	Fragments int
	// Names are columns or struct fields to look for in the other fragments, pruned ones too, if
	// those lack them. A name that no fragment has is left out.
	Names []string
	// Lenient takes the schema from the fragments that open and agree. The others are still listed.
	Lenient bool
	// KeysOnly says that no fragment may be left out for its statistics, as when a scan has no pushdown.
	KeysOnly bool
}

// DraftOf returns the draft of any dataset. Unless that is a [Drafter], it gives one listing for every need.
func DraftOf(ctx context.Context, ds Dataset, filter expr.Expr) (Draft, error) {
	if drafter, ok := ds.(Drafter); ok && drafter.Is(ds) {
		return drafter.Draft(ctx, filter)
	}
	listing, err := ds.Fragments(ctx, filter)
	return func(context.Context, Need) (*Listing, error) { return listing, nil }, err
}
