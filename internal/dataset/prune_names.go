package dataset

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// Directories are pruned before the columns are known, yet those say what a name in the filter
// means: K may be the key k or a column of its own, and "east" a column or some text.

// unknowable stands in a filter for a column of which pruning can know nothing.
var unknowable = expr.Col("\x00")

// hiding returns the filter without the names that isColumn reports. A key's own name stays.
func (dr *draft) hiding(isColumn func(name string) bool) expr.Expr {
	return tree.Rewrite(dr.filter, func(part expr.Expr) (expr.Expr, bool) {
		name, ok := tree.Column(part)
		if !ok || FieldNamed(dr.keys, name) >= 0 || name == dr.opts.FileColumn || !isColumn(name) {
			return part, false
		}
		return unknowable, true
	})
}

// onKeysAlone returns the filter without the names of the stored columns.
func (dr *draft) onKeysAlone(stored *arrow.Schema) expr.Expr {
	columns := slices.DeleteFunc(stored.Fields(), func(f arrow.Field) bool { return FieldNamed(dr.keys, f.Name) >= 0 })
	return dr.hiding(func(name string) bool {
		return strings.EqualFold(name, dr.opts.RowColumn) ||
			slices.ContainsFunc(columns, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
	})
}

// byExactNames returns a filter that means the same whatever the columns are.
func (dr *draft) byExactNames() expr.Expr { return dr.hiding(func(string) bool { return true }) }

// wasMisled reports whether directories were ruled out by a name that, as files after the first
// have shown, is a column's.
func (dr *draft) wasMisled(ctx context.Context, stored *arrow.Schema) (bool, error) {
	if len(dr.pruned) == 0 {
		return false, nil
	}
	filter := dr.onKeysAlone(stored)
	if filter.Equal(dr.pruning) {
		return false, nil
	}
	var sel selection
	err := dr.turn.take(ctx, func() (err error) {
		sel, err = dr.walk(ctx, dr.roots, judgeBy(filter, dr.keys))
		return err
	})
	return len(sel.kept) > len(dr.kept), err
}

func (dr *draft) filtersPaths() bool {
	name := dr.opts.FileColumn
	return name != "" && slices.ContainsFunc(tree.Columns(dr.filter), func(used string) bool { return strings.EqualFold(used, name) })
}

// byPath divides parts into those that a filter on the file column keeps, and the others.
func (dr *draft) byPath(parts []part) (kept, ruledOut []part) {
	if !dr.filtersPaths() {
		return parts, nil
	}
	known := append(slices.Clip(dr.keys), arrow.Field{Name: dr.opts.FileColumn, Type: arrow.BinaryTypes.String})
	filter := dr.filter
	if stored := cmp.Or(dr.opts.Schema, dr.stored); stored != nil {
		filter = dr.onKeysAlone(stored)
	}
	bound := binding.Partial(filter, arrow.NewSchema(known, nil))
	for _, p := range parts {
		if verdict, _ := binding.GivenKeys(bound, dr.keysOf(p)); verdict == expr.Never {
			ruledOut = append(ruledOut, p)
		} else {
			kept = append(kept, p)
		}
	}
	return kept, ruledOut
}
