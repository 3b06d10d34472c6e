package statement

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// matchWithSubqueries binds a join other than an inner one, whose condition has subqueries.
// If each uses only one side, it is joined with that side first.
func (f from) matchWithSubqueries(at *node, s scope, sides [2]relation, how string, condition *node) relation {
	sideFor, needsPairs := map[*node]int{}, false
	var all [2][]string
	condition.Rewrite(func(n *node) *node {
		if !isSubquery(n) {
			return nil
		}
		var used [2][]string
		note := func(e *node) *node {
			noteColumns(e, sides, &used)
			noteColumns(e, sides, &all)
			return e
		}
		// It is bound on the product first, only to learn what it uses.
		s.flattener(f.match(at, sides[0], sides[1], "inner", nil), func(name *node) *node { return note(s.lookup(name)) }).flatten(note(n))
		sideFor[n], needsPairs = min(len(used[1]), 1), needsPairs || used[0] != nil && used[1] != nil
		return n
	})
	if needsPairs {
		noteColumns(condition, sides, &all)
		return f.matchThroughPairs(at, s, sides, all, how, condition)
	}
	joiners := [2]*flattener{s.flattener(sides[0], s.lookup), s.flattener(sides[1], s.lookup)}
	condition = condition.Rewrite(func(n *node) *node {
		if isSubquery(n) {
			return joiners[sideFor[n]].flatten(n)
		}
		return nil
	})
	return f.match(at, joiners[0].rows, joiners[1].rows, how, condition)
}

// noteColumns adds the columns that e uses to those of their sides.
func noteColumns(e *node, sides [2]relation, used *[2][]string) {
	e.Has(func(n *node) bool {
		side := sideOf(n, sides)
		if side >= 0 && !slices.Contains(used[side], n.Text) {
			used[side] = append(used[side], n.Text)
		}
		return false
	})
}

// matchThroughPairs finds, by an inner join, the values of the used columns for which the condition holds.
// The two sides then meet through those.
func (f from) matchThroughPairs(at *node, s scope, sides [2]relation, used [2][]string, how string, condition *node) relation {
	var copies [2]relation
	for i, side := range sides {
		sides[i] = side.shared()
		copies[i] = side.with(sides[i].Again())
	}
	keys := slices.Concat(used[0], used[1])
	own := mapped(keys, f.unique)
	holding := s.where(f.match(at, copies[0], copies[1], "inner", nil), condition, s.lookup)
	pairs := relation{Relation: f.apply(at, plan.GroupBy{Keys: expr.Cols(keys...)}, holding.Relation).Renamed(own)}
	onLeft, onRight := sameValues(used[0], own), sameValues(used[1], own[len(used[0]):])
	if how == "semi" || how == "anti" {
		return f.match(at, sides[0], pairs, how, onLeft)
	}
	pairs, found := f.derive(at, pairs, syntax.New(syntax.Alias, "found", literal(true)))
	return f.match(at, f.match(at, sides[0], pairs, "left", onLeft), sides[1], how, allOf(ref(found[0]), onRight))
}
