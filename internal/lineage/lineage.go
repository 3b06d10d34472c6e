// Package lineage says which listings a result comes from, so that a write to one of the same
// datasets can check, under its lock, that it has read all that is there.
package lineage

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
)

// Rows is a reader that hive.Write knows.
type Rows struct {
	array.RecordReader
	Reads []Read
	// Again, if set, lists the datasets anew, and returns the rows as they are now. The caller releases them.
	Again func(context.Context) (*Rows, error)
}

// A Read is one scan of a dataset.
type Read struct {
	Dataset fragment.Dataset
	Filter  expr.Expr // under which it was listed
	Listing *fragment.Listing

	// Kept holds for the rows that reach the result, and may rule out more fragments than Filter did.
	Kept expr.Expr
	// Unchanged names the columns that reach the result as they are.
	Unchanged []string
	// Sifted says that a filter or a join may drop rows on the way.
	Sifted bool
	// Lookup says that it is the right side of a join.
	Lookup bool
	// Cached says that an earlier action has read the rows, and kept them.
	Cached bool
}
