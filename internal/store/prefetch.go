package store

import (
	"context"

	"github.com/dsscan/dsscan/format"
)

// A Range is the bytes [Start, End) of a file.
type Range struct{ Start, End int64 }

// A Prefetcher is a handle on which each read takes long, unless it was announced.
type Prefetcher interface {
	format.Handle
	// Prefetch announces reads, and returns at once. The ranges of one run will be read in their
	// order, and the runs side by side. Reads need not keep to it.
	Prefetch(runs ...[]Range)
}

// A Locator is a [format.Pushdown] file that can tell what a scan will read, so that it can be
// fetched before the scan begins.
type Locator interface {
	// Locate returns the runs that Scan would announce for the row group's pages. It may read indexes.
	Locate(ctx context.Context, group int, req *format.ScanRequest) ([][]Range, error)
}
