package optimise

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// filteredMatch applies conditions to a join on any condition. It moves each part of those and of
// its own to the side that it is about, where that keeps its meaning.
//
// A condition that can fail stays where it is, but for an equality between the sides: that is how
// rows find each other, so its operands are computed for all of them.
func (o *optimiser) filteredMatch(n *plan.Node, s plan.Match, conditions []expr.Expr) *plan.Node {
	if inner := o.withoutPadding(n, s, conditions); inner != nil {
		return o.filtered(inner, conditions)
	}
	sides := plan.SidesOf(n)
	free, above := o.holdBack(conditions, tree.IsVolatile)
	var on, passed []expr.Expr
	if !s.Condition.IsZero() {
		on = tree.Conjuncts(s.Condition)
	}
	var below [2][]expr.Expr
	for _, condition := range factored(free) {
		side := sides.Of(condition)
		switch _, isKey := sides.Equality(condition); {
		case s.IsInner() && (isKey || !o.catalog.CanFail(condition)):
			on = append(on, condition)
		case side >= 0 && !o.catalog.CanFail(condition): // a column that nulls stand in for is of neither side
			below[side], passed = append(below[side], condition), append(passed, condition)
		default:
			above = append(above, condition)
		}
	}
	on = factored(on)
	var stay []expr.Expr
	for i, condition := range slices.Concat(on, o.throughEqualities(on, slices.Concat(on, passed))) {
		movable := !tree.IsVolatile(condition) && !o.catalog.CanFail(condition)
		side := sides.Of(condition)
		if movable && side >= 0 && !s.Unmatched[side] {
			below[side] = append(below[side], condition)
			continue
		}
		if i < len(on) {
			stay = append(stay, condition)
		}
		for side := range below {
			if implied := impliedOn(condition, sides, side); movable && !s.Unmatched[side] && !implied.IsZero() {
				below[side] = append(below[side], implied)
			}
		}
	}
	s.Condition = o.catalog.Conjunction(stay)
	n.Step = s
	for side, input := range n.Inputs {
		n.Inputs[side] = o.filtered(input, distinct(below[side]))
	}
	if len(above) == 0 {
		return n
	}
	return n.Then(plan.Filter{Condition: o.catalog.Conjunction(above)})
}

// withoutPadding returns an outer join without the rows that have no partner on a side, if a
// condition would drop them all. Otherwise it returns nil.
func (o *optimiser) withoutPadding(n *plan.Node, s plan.Match, conditions []expr.Expr) *plan.Node {
	for side, input := range n.Inputs {
		if !s.Pairs || !s.Unmatched[1-side] {
			continue
		}
		own, nulls := plan.Set{}.Add(input.Columns()...), map[string]any{}
		outputs, restored := slices.Clone(s.Outputs), plan.Passing(n.Columns())
		for i, out := range outputs {
			if own[out.From] {
				nulls[out.ID.Ref().Name()], outputs[i].ID, restored[i].Expr = nil, out.From, out.From.Ref()
			}
		}
		if slices.ContainsFunc(conditions, func(condition expr.Expr) bool { return o.isNeverTrue(condition, nulls) }) {
			s.Outputs, s.Unmatched[1-side] = outputs, false
			s.How = map[[2]bool]string{{}: "inner", {join.Left: true}: "left", {join.Right: true}: "right"}[s.Unmatched]
			n.Step = s
			return n.Then(plan.Select{Outputs: restored})
		}
	}
	return nil
}

func (o *optimiser) isNeverTrue(condition expr.Expr, constants map[string]any) bool {
	bound, err := o.catalog.Bind(condition)
	if err != nil || binding.CanFail(bound) {
		return false
	}
	value, constant := binding.Constant(binding.With(bound, constants))
	return constant && value != true
}

// throughEqualities returns what the conditions on one column say of the columns that must equal it.
func (o *optimiser) throughEqualities(equalities, conditions []expr.Expr) (more []expr.Expr) {
	classes := classesOf(equalities, plan.Interchangeable, o.catalog)
	for _, condition := range conditions {
		read := plan.Reads(condition)
		if len(read) != 1 || tree.IsVolatile(condition) || o.catalog.CanFail(condition) {
			continue
		}
		for _, class := range classes {
			for _, twin := range class {
				if twin != read[0] && slices.Contains(class, read[0]) {
					more = append(more, plan.Replace(condition, func(plan.ID) expr.Expr { return twin.Ref() }))
				}
			}
		}
	}
	return more
}

// equalColumns returns the two columns of a = b, or zeros for any other condition.
func equalColumns(condition expr.Expr) (a, b plan.ID) {
	if tree.Op(condition) == "=" {
		args := tree.Args(condition)
		a, b = plan.IDOf(args[0]), plan.IDOf(args[1])
	}
	if a == 0 || b == 0 || a == b {
		return 0, 0
	}
	return a, b
}

// classesOf gathers the columns that equalities between alike columns tie together.
func classesOf(conditions []expr.Expr, alike func(a, b arrow.Field) bool, c *plan.Catalog) (classes [][]plan.ID) {
	for _, condition := range conditions {
		a, b := equalColumns(condition)
		if a == 0 || !alike(c.Field(a), c.Field(b)) {
			continue
		}
		merged := []plan.ID{a, b}
		classes = slices.DeleteFunc(classes, func(class []plan.ID) bool {
			tied := slices.Contains(class, a) || slices.Contains(class, b)
			if tied {
				merged = append(merged, class...)
			}
			return tied
		})
		slices.Sort(merged)
		classes = append(classes, slices.Compact(merged))
	}
	return classes
}

// factored takes out of each OR the conditions that all its alternatives have.
func factored(conditions []expr.Expr) (out []expr.Expr) {
	for _, condition := range conditions {
		if tree.Op(condition) != "or" || tree.IsVolatile(condition) {
			out = append(out, condition)
			continue
		}
		alternatives := tree.Args(condition)
		common := tree.Conjuncts(alternatives[0])
		for _, alternative := range alternatives[1:] {
			parts := tree.Conjuncts(alternative)
			common = slices.DeleteFunc(common, func(e expr.Expr) bool { return !slices.ContainsFunc(parts, e.Equal) })
		}
		if len(common) == 0 {
			out = append(out, condition)
			continue
		}
		out = append(out, common...)
		rest := anyOf(alternatives, func(e expr.Expr) bool { return !slices.ContainsFunc(common, e.Equal) })
		if !rest.IsZero() {
			out = append(out, rest)
		}
	}
	return distinct(out)
}

// impliedOn returns what an OR says of one side alone, or the zero Expr.
func impliedOn(condition expr.Expr, sides plan.Sides, side int) expr.Expr {
	if tree.Op(condition) != "or" {
		return expr.Expr{}
	}
	return anyOf(tree.Args(condition), func(e expr.Expr) bool { return sides.Of(e) == side })
}

// anyOf returns the OR of the alternatives with only some of their conditions, or the zero Expr if that always holds.
func anyOf(alternatives []expr.Expr, keep func(expr.Expr) bool) expr.Expr {
	kept := make([]expr.Expr, len(alternatives))
	for i, alternative := range alternatives {
		parts := slices.DeleteFunc(tree.Conjuncts(alternative), func(e expr.Expr) bool { return !keep(e) })
		if len(parts) == 0 {
			return expr.Expr{}
		}
		kept[i] = expr.And(parts...)
	}
	return expr.Or(distinct(kept)...)
}

// distinct leaves out repeats, but for those that would draw again.
func distinct(conditions []expr.Expr) []expr.Expr {
	seen := map[string]bool{}
	return slices.DeleteFunc(conditions, func(condition expr.Expr) bool {
		text := condition.String()
		repeated := seen[text]
		seen[text] = true
		return repeated && !tree.IsVolatile(condition)
	})
}
