package scan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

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

// A TracedReader says what its rows are read from, so that a write to one of the same datasets can
// check, under its lock, that it has read all that is there.
type TracedReader interface {
	array.RecordReader
	Reads() []Read
}

// Traced returns the reader with its reads.
func Traced(rows array.RecordReader, reads []Read) TracedReader { return traced{rows, reads} }

type traced struct {
	array.RecordReader
	reads []Read
}

func (t traced) Reads() []Read { return t.reads }

// lineage tells a write of the scan's rows what they were read from.
func (ex *execution) lineage(dataset fragment.Dataset) Read {
	read := Read{Dataset: dataset, Filter: ex.Filter, Listing: ex.whole, Kept: ex.Filter, Sifted: !ex.Filter.IsZero()}
	for _, field := range ex.projection.schema.Fields() {
		computes := func(e expr.Expr) bool {
			from, _ := tree.Column(tree.Unalias(e))
			return e.Name() == field.Name && from != field.Name
		}
		if !slices.ContainsFunc(ex.Columns, computes) {
			read.Unchanged = append(read.Unchanged, field.Name)
		}
	}
	return read
}
