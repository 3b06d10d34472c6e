package hive

import (
	"context"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/write"
)

// Delete removes the rows of the Parquet dataset at dest where the filter is true, and keeps no
// copy of them there. The zero filter is an error; expr.Lit(true) deletes every row, and keeps the schema.
//
// It is all or nothing, as [Write] is. A file that matches whole is removed, and one that matches
// in part is written again as it was, but for those rows. So the options, which may be nil, have
// no say in the files, the keys or the mode.
//
// Package exec deletes the rows that match a list, and upserts.
func Delete(ctx context.Context, dest string, filter expr.Expr, opts *WriteOptions) (WriteResult, error) {
	result, err := write.Delete(ctx, dest, filter, write.OptionsOf(opts), write.Crew{})
	return WriteResult(result), err
}
