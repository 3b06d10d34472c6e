package optimise

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// findJoinKeys makes keys of the equalities between a join's sides, and has it hold the side that is likely the smaller.
func findJoinKeys(o *optimiser, n *plan.Node) *plan.Node {
	s, ok := n.Step.(plan.Match)
	if !ok {
		return n
	}
	if o.compareToHold(n.Inputs[join.Left], n.Inputs[join.Right]) < 0 {
		s.Build = join.Left
	}
	sides := plan.SidesOf(n)
	var columns [2]*plan.Builder
	for side, input := range n.Inputs {
		columns[side] = plan.NewBuilder(o.catalog, plan.Passing(input.Columns()))
	}
	var others []expr.Expr
	for _, condition := range conditionsOf(s) {
		equality, isKey := sides.Equality(condition)
		key := plan.MatchKey{NullsMatch: equality.NullsMatch}
		for side := 0; isKey && side < 2; side++ {
			var err error
			key.Of[side], err = columns[side].Add(equality.Of[side])
			isKey = err == nil
		}
		isKey = isKey && join.Hashable(o.catalog.Field(key.Of[join.Left]), o.catalog.Field(key.Of[join.Right]), key.NullsMatch)
		if isKey {
			s.Keys = append(s.Keys, key)
		}
		// Such a key lets NaN match NaN, which IS NOT DISTINCT FROM does not.
		if !isKey || tree.Op(condition) == "not" && o.mayHoldNaN(key.Of[join.Left]) {
			others = append(others, condition)
		}
	}
	for side, input := range n.Inputs {
		if len(columns[side].Projection) > len(sides[side]) {
			n.Inputs[side] = input.Then(plan.Select{Outputs: columns[side].Projection})
		}
	}
	s.Condition = o.catalog.Conjunction(others)
	n.Step = s
	return n
}

// compareToHold goes by the guesses. But a few rows cost little to hold, so a side that is surely
// small comes before a join that is only guessed to be smaller: errors multiply in such guesses.
func (o *optimiser) compareToHold(a, b *plan.Node) int {
	const few = 64 << 10
	feared := func(n *plan.Node) float64 {
		if _, isJoin := n.Step.(plan.Match); isJoin {
			return max(n.Expected, min(o.guesses[n].before, few))
		}
		return n.Expected
	}
	return cmp.Or(cmp.Compare(feared(a), feared(b)), cmp.Compare(a.Expected, b.Expected))
}

func (o *optimiser) mayHoldNaN(id plan.ID) bool {
	t := o.catalog.Field(id).Type
	return join.IsFloat(t) || arrow.IsNested(t.ID())
}
