package plan

import (
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// A clock turns current_date and current_timestamp into literals, of one time for the whole action.
//
// A column of such a name wins, but a dataset is pruned before its columns are known. So the clock
// assumes that there is none, and binding starts again if there is.
type clock struct {
	now     time.Time
	shadows []*arrow.Schema // that have such columns
	misread bool            // the latest binding has found one more
}

// assume returns a clause as it is taken to be before its input is bound.
func (c *clock) assume(clause Clause) Clause {
	clause, _ = c.apply(clause, c.shadows...)
	return clause
}

// read returns a clause as it is meant on its input.
func (c *clock) read(clause Clause, input *Relation) Clause {
	meant, written := c.apply(clause, input.Schema)
	both := append(slices.Clip(c.shadows), input.Schema)
	if slices.ContainsFunc(written, func(e expr.Expr) bool {
		return !tree.AtTime(e, c.now, c.shadows...).Equal(tree.AtTime(e, c.now, both...))
	}) {
		c.shadows, c.misread = both, true
	}
	return meant
}

// apply also returns the expressions of the clause.
func (c *clock) apply(clause Clause, schemas ...*arrow.Schema) (_ Clause, written []expr.Expr) {
	one := func(e expr.Expr) expr.Expr {
		written = append(written, e)
		return tree.AtTime(e, c.now, schemas...)
	}
	list := func(columns []expr.Expr) []expr.Expr {
		written = append(written, columns...)
		return tree.ColumnsAtTime(columns, c.now, schemas...)
	}
	switch w := clause.(type) {
	case Where:
		clause = Where{one(w.Condition)}
	case SelectList:
		clause = SelectList(list(w))
	case Derive:
		clause = Derive(list(w))
	case GroupBy:
		clause = GroupBy{Keys: list(w.Keys), Aggregates: list(w.Aggregates)}
	case OrderBy:
		clause = OrderBy(mapped(w, func(key OrderKey) OrderKey { return OrderKey{one(key.By), key.Descending, key.NullsFirst} }))
	}
	return clause, written
}
