package scan

import (
	"slices"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/lineage"
)

// lineage tells a write of the scan's rows what they were read from.
func (ex *execution) lineage(dataset fragment.Dataset) lineage.Read {
	read := lineage.Read{Dataset: dataset, Filter: ex.Filter, Listing: ex.whole, Kept: ex.Filter, Sifted: !ex.Filter.IsZero()}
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
