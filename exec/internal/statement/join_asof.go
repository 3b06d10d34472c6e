package statement

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func usesSide(e *node, sides [2]relation, side int) bool {
	return e.Has(func(n *node) bool { return sideOf(n, sides) == side })
}

// asOfKeys picks the equalities and the one inequality between the sides, each with its left side first.
// With USING, the last column is the inequality's.
func asOfKeys(at *node, sides [2]relation, on []*node, using bool) (keys, others []*node) {
	isOf := func(e *node, side int) bool {
		return usesSide(e, sides, side) && !usesSide(e, sides, 1-side) && !e.Has(isSubquery)
	}
	isAcross := func(e *node) bool {
		return e.IsKind(syntax.Call) && len(e.Args) == 2 && (isOf(e.Args[0], 0) && isOf(e.Args[1], 1) || isOf(e.Args[0], 1) && isOf(e.Args[1], 0))
	}
	inequalities := 0
	for i, condition := range on {
		op := condition.Text
		if mirrored[op] == "" || !isAcross(condition) {
			if condition.Has(isSubquery) || usesSide(condition, sides, 0) && usesSide(condition, sides, 1) {
				refuse(condition, "an as-of join takes equalities, one inequality, and conditions on one side with no subquery")
			}
			others = append(others, condition)
			continue
		}
		a, b := condition.Args[0], condition.Args[1]
		if using && i == len(on)-1 {
			op = ">="
		}
		if isOf(a, 1) {
			op, a, b = mirrored[op], b, a
		}
		if op != "=" {
			inequalities++
		}
		keys = append(keys, syntax.Op(op, a, b).Placed(condition))
	}
	if inequalities != 1 {
		refuse(at, "an as-of join needs just one inequality between its sides, such as a.time >= b.time")
	}
	return keys, others
}

// asOf binds an as-of join on keys alone.
func (f from) asOf(at *node, left, right relation, how string, keys []*node) relation {
	sides, join := [2]relation{left, right}, plan.JoinOn{How: how}
	for _, condition := range keys {
		var names [2][]string
		for side := range sides {
			sides[side], names[side] = f.derive(condition, sides[side], condition.Args[side])
		}
		key := plan.JoinKey{Left: names[0][0], Right: names[1][0]}
		if op := condition.Text; op == "=" {
			join.On = append(join.On, key)
		} else {
			join.AsOf = &plan.AsOf{On: key, Direction: map[byte]string{'>': "backward", '<': "forward"}[op[0]], Strict: len(op) == 1}
		}
	}
	r := relation{columns: left.columns, domain: left.domain}
	if how != "semi" && how != "anti" {
		r.columns = slices.Concat(left.columns, right.columns)
	}
	return r.with(f.apply(at, plan.Unordered{}, f.apply(at, join, sides[0].Relation, sides[1].Relation)))
}

// withPartners numbers the right rows, and gives each left row the number of the nearest that meets the
// other conditions on its side. On the condition that it returns, the sides can then have a join of any kind.
func (f from) withPartners(at *node, left, right relation, keys, others []*node) (_, _ relation, _ *node) {
	right, number := f.numbered(at, right, nil, nil)
	right = right.shared()
	onRight := slices.DeleteFunc(slices.Clone(others), func(e *node) bool { return usesSide(e, [2]relation{left, right}, 0) })
	nearest, partner := f.asOf(at, left, f.filter(right.with(right.Again()), onRight...), "left", keys), f.unique("partner")
	columns := append(expr.Cols(left.names()...), wrap(number).As(partner))
	return left.with(f.apply(at, plan.SelectList(columns), nearest.Relation)), right, syntax.Op("=", ref(partner), number)
}
