package optimise

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// matchExtremes serves a join that only asks whether a left row has a partner. Some b is above a just if the greatest is,
// so the right side shrinks to that, for each value of what the other conditions read of it.
func matchExtremes(o *optimiser, n *plan.Node) *plan.Node {
	s, ok := n.Step.(plan.Match)
	if !ok || s.Pairs || s.Condition.IsZero() || tree.IsVolatile(s.Condition) {
		return n
	}
	conditions, sides := conditionsOf(s), plan.SidesOf(n)
	for i, condition := range conditions {
		q, ok := o.inequalityOf(condition, sides)
		if !ok {
			continue
		}
		if grouped, restated := o.withExtreme(n.Inputs[join.Right], q, slices.Delete(slices.Clone(conditions), i, i+1)); grouped != nil {
			s.Condition = o.catalog.Conjunction(restated)
			n.Step, n.Inputs[join.Right] = s, grouped
			break
		}
	}
	return n
}

// An inequality says that one side of a join is below the other.
type inequality struct {
	left, right      expr.Expr
	rightAbove, orIs bool
}

func (o *optimiser) inequalityOf(condition expr.Expr, sides plan.Sides) (q inequality, ok bool) {
	op, args := tree.Op(condition), tree.Args(condition)
	if !slices.Contains([]string{"<", "<=", ">", ">="}, op) {
		return q, false
	}
	q = inequality{args[0], args[1], op[0] == '<', len(op) == 2}
	if sides.Of(q.left) == join.Right {
		q.left, q.right, q.rightAbove = q.right, q.left, !q.rightAbove
	}
	// An operand that can fail would meet rows that have no partner.
	return q, sides.Of(q.left) == join.Left && sides.Of(q.right) == join.Right && !o.catalog.CanFail(q.right) && o.comparesInOwnOrder(q)
}

// comparesInOwnOrder does not hold for a key of digits beside a number, nor for nested values, which may have nulls inside.
func (o *optimiser) comparesInOwnOrder(q inequality) bool {
	left, errLeft := o.catalog.Bind(q.left)
	right, errRight := o.catalog.Bind(q.right)
	isText := func(b *expr.Bound) bool { return vector.FamilyOf(column.Decoded(b.Type())) == vector.Text }
	return errLeft == nil && errRight == nil && !arrow.IsNested(column.Decoded(right.Type()).ID()) && isText(left) == isText(right)
}

// withExtreme returns the grouping of right and the join's conditions on it, or nil if it is not likely to pay.
func (o *optimiser) withExtreme(right *plan.Node, q inequality, others []expr.Expr) (*plan.Node, []expr.Expr) {
	subtotals, restated := o.subtotalsBy(plan.Set{}.Add(right.Columns()...), others)
	if subtotals == nil {
		return nil, nil
	}
	if subtotals.Keys() == 0 {
		subtotals.Key(expr.Lit(true)) // so that no rows make no group
	}
	call := aggregate.Call{Func: "min", Args: []int{0}}
	if q.rightAbove {
		call.Func = "max"
	}
	extreme := subtotals.Whole(plan.Call{Call: call}, []expr.Expr{q.right}).Of
	const leastRowsPerGroup = 16 // fewer are soon tried one by one
	grouped := subtotals.On(right)
	if grouped == nil || o.expect(grouped).rows*leastRowsPerGroup > o.expect(right).rows {
		return nil, nil
	}
	for i, condition := range others {
		others[i] = restated(condition)
	}
	q.right = extreme[0].Ref()
	return grouped, append(others, q.condition())
}

func (q inequality) condition() expr.Expr {
	below, above := q.right, q.left
	if q.rightAbove {
		below, above = above, below
	}
	if q.orIs {
		return below.Le(above)
	}
	return below.Lt(above)
}
