package join

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// mostListed is the most rows whose keys are filtered for one by one, and not as a range.
const mostListed = 1024

// pushFilter tells the other side that it can drop the rows whose keys a small side lacks.
func (j *joiner) pushFilter(small int, other keyed) {
	t := &j.sides[small].Table
	if j.Unmatched[1-small] || t.Rows == 0 || !j.isSmall(small) {
		return
	}
	var conditions []expr.Expr
	for _, key := range j.equalKeys() {
		if condition, ok := among(t, key[small], other.Schema().Field(key[1-small])); ok {
			conditions = append(conditions, condition)
		}
	}
	if len(conditions) > 0 {
		other.Hint(flow.Hint{Keep: expr.And(conditions...)})
	}
}

// among returns a condition on a field that holds wherever it equals a value of a table's column.
func among(t *order.Table, i int, field arrow.Field) (condition expr.Expr, ok bool) {
	own := t.Schema.Field(i).Type
	if own.ID() == arrow.NULL || IsFloat(own) != IsFloat(field.Type) { // floats convert by spelling, but join by value
		return condition, false
	}
	set := keys.New(t.Chunks, []keys.Key{{Column: i}})
	places := set.Extremes()
	if t.Rows <= mostListed {
		places = set.Distinct()
	}
	values, err := column.NewGatherer(own, t.Column(i))(mem.Recycler, places)
	if err != nil {
		return condition, false
	}
	defer values.Release()
	converted, err := column.Convert(mem.Recycler, values, comparedAs(field, t.Schema.Field(i)))
	if err != nil {
		return condition, false
	}
	defer converted.Release()
	literals := make([]any, len(places))
	for row := range literals {
		if literals[row], ok = order.Literal(converted, row); !ok {
			return condition, false
		}
	}
	switch col := expr.Col(field.Name); {
	case len(literals) == 0:
		return expr.Lit(false), true
	case t.Rows <= mostListed:
		return col.In(literals...), true
	default:
		return col.Between(literals[0], literals[1]), true
	}
}
