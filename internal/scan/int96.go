package scan

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// CheckNanoseconds fails with column.ErrLossy if a result has a column that is read from INT96
// without its last digits. No footer tells whether there are any, so it decodes those columns.
func CheckNanoseconds(ctx context.Context, result *arrow.Schema, reads []Read) error {
	kept := int96Fields(result)
	if len(kept) == 0 {
		return nil
	}
	// A column that has been renamed may be any of its sources'.
	renamed := slices.ContainsFunc(kept, func(field arrow.Field) bool {
		return !slices.ContainsFunc(reads, func(read Read) bool { return read.passes(field.Name) })
	})
	for _, read := range reads {
		fields := slices.DeleteFunc(int96Fields(read.Listing.Schema), func(field arrow.Field) bool {
			return !renamed && (!read.passes(field.Name) || !result.HasField(field.Name))
		})
		if len(fields) == 0 {
			continue
		}
		columns := arrow.NewSchema(fields, nil)
		for _, f := range read.Listing.Fragments {
			opened, err := f.File(ctx)
			if adapter, ok := opened.(drift.Adapter[format.File]); ok && err == nil {
				err = adapter.CheckExact(ctx, columns)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r Read) passes(column string) bool {
	return r.Listing.Schema.HasField(column) && slices.Contains(r.Unchanged, column)
}

func int96Fields(schema *arrow.Schema) []arrow.Field {
	return slices.DeleteFunc(schema.Fields(), func(field arrow.Field) bool { return !foreign.HasInt96(field) })
}
