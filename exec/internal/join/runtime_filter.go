package join

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

const (
	mostListed  = 1024 // rows whose keys are filtered for one by one, which files' bloom filters can answer
	leastSieved = 6    // a shorter list is as fast as a sieve
)

// pushFilter tells the other side that it can drop the rows whose keys a small side lacks.
func (j *joiner) pushFilter(ctx context.Context, small int, other keyed) {
	t := &j.sides[small].Table
	if j.Unmatched[1-small] || t.Rows == 0 || !j.isSmall(small) {
		return
	}
	var keep expr.Expr
	for _, key := range j.equalKeys() {
		keep = bothOf(keep, among(t, key[small], other.Schema().Field(key[1-small]), order.Workers(ctx, j.env.Threads)))
	}
	other.Hint(flow.Hint{Keep: keep})
}

// runtimeFilter returns a condition that the probe side's rows must meet to be in the result.
func (t *hashTable) runtimeFilter(ctx context.Context) (keep expr.Expr) {
	if t.Unmatched[t.probe] || t.rows.Rows == 0 || slices.Contains(t.encoded, true) {
		return keep
	}
	for _, key := range t.Keys {
		field := t.inputs[t.probe].Schema().Field(key.Columns[t.probe])
		keep = bothOf(keep, among(&t.rows.Table, key.Columns[t.Build], field, order.Workers(ctx, t.env.Threads)))
	}
	return keep
}

// among returns a condition on a field that holds wherever it equals a value of a table's column, or the zero Expr.
func among(t *order.Table, i int, field arrow.Field, workers keys.Workers) expr.Expr {
	own := t.Schema.Field(i).Type
	if own.ID() == arrow.NULL || IsFloat(own) != IsFloat(field.Type) { // floats convert by spelling, but join by value
		return expr.Expr{}
	}
	set := keys.New(t.Chunks, []keys.Key{{Column: i}})
	if t.Rows <= leastSieved || !keys.CanSieve(own) || !countAlike(own, field.Type) {
		return spelledOut(t, i, set, field)
	}
	sieve, err := set.Sieve(workers)
	switch {
	case err != nil:
		return expr.Expr{}
	case sieve == nil:
		return expr.Lit(false)
	case t.Rows <= mostListed:
		return bothOf(tree.Sifted(expr.Col(field.Name), sieve), spelledOut(t, i, set, field))
	}
	return tree.Sifted(expr.Col(field.Name), sieve)
}

// bothOf joins two conditions, either of which may be the zero Expr.
func bothOf(a, b expr.Expr) expr.Expr {
	return tree.AllOf(slices.DeleteFunc([]expr.Expr{a, b}, expr.Expr.IsZero))
}

// spelledOut is among, as a list or a range.
func spelledOut(t *order.Table, i int, set *keys.Set, field arrow.Field) (condition expr.Expr) {
	own := t.Schema.Field(i).Type
	places := set.Extremes()
	if t.Rows <= mostListed {
		places = set.Distinct()
	}
	values, err := column.NewGatherer(own, t.Column(i))(mem.Recycler, places)
	if err != nil {
		return condition
	}
	defer values.Release()
	converted, err := column.Convert(mem.Recycler, values, comparedAs(field, t.Schema.Field(i)))
	if err != nil {
		return condition
	}
	defer converted.Release()
	literals := make([]any, len(places))
	for row := range literals {
		var ok bool
		if literals[row], ok = order.Literal(converted, row); !ok {
			return condition
		}
	}
	switch col := expr.Col(field.Name); {
	case len(literals) == 0:
		return expr.Lit(false)
	case t.Rows <= mostListed:
		return col.In(literals...)
	default:
		return col.Between(literals[0], literals[1])
	}
}

// countAlike reports whether equal values of two types are stored as equal integers.
func countAlike(a, b arrow.DataType) bool {
	b = cell.Plain(b)
	return arrow.TypeEqual(a, b) || arrow.IsInteger(a.ID()) && arrow.IsInteger(b.ID())
}
