package hive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/lineage"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// checkNanoseconds refuses to replace a file by rows that were read from it without the last digits
// of an INT96. No footer tells whether there are any, so it decodes those columns again.
func (t *writeTarget) checkNanoseconds(ctx context.Context, reads []lineage.Read, layout *writeLayout, replaced []*writeDir) error {
	if len(replaced) == 0 || !slices.ContainsFunc(writeFields(layout.columns), foreign.HasInt96) {
		return nil
	}
	goes := make(map[*writeDir]bool, len(replaced))
	for _, d := range replaced {
		goes[d] = true
	}
	for _, read := range reads {
		for _, f := range read.Listing.Fragments {
			if found, ok := t.locator.find(f); !ok || !goes[found.in] {
				continue
			}
			opened, err := f.Open(ctx)
			if adapter, ok := opened.(drift.Adapter[format.File]); ok && err == nil {
				err = adapter.CheckExact(ctx, read.Listing.Schema)
			}
			if errors.Is(err, column.ErrLossy) {
				return fmt.Errorf(`%w: %w; keep them with --type "COLUMN:timestamp[ns]", or drop them with --force`, ErrUnsafe, err)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}
