package statement

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/typed"
)

func isGrouping(n *node) bool { return n.Is("grouping") || n.Is("grouping_id") }

// isGrouped reports whether n has a value for a group, and none for a row.
func isGrouped(n *node) bool { return n.IsAggregate() || isGrouping(n) }

// countsRows reports whether an aggregate gives 0 for no rows. The others give null.
func countsRows(n *node) bool {
	return n.Is("count") || n.Is("count_if") || n.Is("approx_count_distinct")
}

// isNullWithoutRows reports whether an item is sure to be null if there is nothing to aggregate.
func isNullWithoutRows(n *node) bool {
	if n.IsKind(syntax.Alias, syntax.Cast) || n.Is("+") || n.Is("-") || n.Is("*") || n.Is("/") {
		return slices.ContainsFunc(n.Args, isNullWithoutRows)
	}
	return n.IsAggregate() && !countsRows(n)
}

func indexOf(exprs []*node, e *node) int {
	return slices.IndexFunc(exprs, func(other *node) bool { return syntax.Equal(other, e) })
}

// groupingSets resolves GROUP BY. It returns nil if there is none.
func (s *selection) groupingSets(written *syntax.Select, items []*node) [][]*node {
	if written.GroupAll {
		var keys []*node
		for _, item := range items {
			if !item.Has(isGrouped) && !item.Has(isWindow) && item.Has(func(n *node) bool { return n.IsKind(syntax.Column, syntax.Subquery) }) {
				keys = append(keys, item.Unalias())
			}
		}
		return [][]*node{keys}
	}
	if written.GroupBy == nil {
		return nil
	}
	return mapped(written.GroupBy, func(set []*node) []*node {
		return mapped(set, func(key *node) *node {
			if i := position(key, len(items)); i >= 0 {
				key = items[i].Unalias()
			} else {
				key = s.resolve(key)
			}
			refuseRowSets(key, "GROUP BY")
			return key
		})
	})
}

// resolveHaving lets an item's name win over a column that is no key, outside aggregates.
func (s *selection) resolveHaving(condition *node, sets [][]*node) *node {
	return condition.Rewrite(func(n *node) *node {
		switch {
		case isWindow(n) || isUnnest(n):
			refuse(n, "%s cannot stand in HAVING", n.Text)
		case n.IsKind(syntax.Column):
			e := s.resolve(n)
			i := slices.IndexFunc(s.aliases, func(alias *node) bool { return sameName(alias.Text, n.Text) })
			if i >= 0 && indexOf(slices.Concat(sets...), e) < 0 {
				return s.aliases[i].Unalias()
			}
			return e
		case isGrouped(n) || n.IsKind(syntax.Field, syntax.Placeholder) || n.Clock(s.now) != nil || slices.ContainsFunc(n.Args, isRow):
			return s.resolve(n)
		}
		return nil
	})
}

// A grouping is the columns of a grouped SELECT: its keys, and then its aggregates and calls of grouping.
type grouping struct {
	keys, calls []*node
	domain      []string
}

// group groups the rows, and applies HAVING. With sparse, an outer value that has no rows needs no group.
func (s *selection) group(sets [][]*node, sparse bool) {
	g := grouping{domain: s.rows.domain}
	for _, key := range slices.Concat(sets...) {
		if indexOf(g.keys, key) < 0 {
			g.keys = append(g.keys, key)
		}
	}
	places := mapped(sets, func(set []*node) []int { return mapped(set, func(key *node) int { return indexOf(g.keys, key) }) })
	calls := map[uint64][]int{} // their places, by hash, since there may be thousands
	placeOf := func(n *node) int {
		for _, i := range calls[n.Hash()] {
			if syntax.Equal(g.calls[i], n) {
				return i
			}
		}
		return -1
	}
	s.rewrite(func(n *node) *node {
		if !isGrouped(n) {
			return nil
		}
		if placeOf(n) < 0 {
			g.check(n)
			calls[n.Hash()] = append(calls[n.Hash()], len(g.calls))
			g.calls = append(g.calls, n)
		}
		return n
	})
	f := s.flattener(s.rows, s.lookup)
	flat := grouping{mapped(g.keys, f.flatten), mapped(g.calls, f.flatten), g.domain}
	input := f.rows
	if len(sets) > 1 {
		input = input.shared()
	}
	results := make([]relation, len(sets))
	for i, set := range places {
		rows, own := input, flat
		if i > 0 {
			var renamed map[string]string
			rows, renamed = s.reuse(s.at, input)
			own = flat.renamed(renamed)
		}
		results[i] = s.groupBy(rows, own, set, sparse && s.having == nil && len(sets) == 1)
	}
	s.rows = results[0]
	if len(sets) > 1 {
		s.rows = s.union(s.at, results, false)
	}

	result := s.rows
	replace := func(n *node) *node {
		if i := placeOf(n); i >= 0 {
			return ref(result.columns[len(g.keys)+i].as).Placed(n)
		}
		return s.columnOfGroups(g, result, n)
	}
	written := s.list
	s.rewrite(replace)
	for i, item := range written {
		if key := indexOf(g.keys, item.Unalias()); key >= 0 { // even a constant one, which is null in the sets that lack it
			s.list[i] = as(item.Text, ref(result.columns[key].as).Placed(item))
		}
	}
	ungrouped := s.lookup
	s.lookup = func(name *node) *node { return ungrouped(name).Rewrite(replace) }
	s.rows, s.having = s.where(s.rows, s.having, s.lookup), nil
}

// check refuses a call that cannot be computed for the groups.
func (g grouping) check(call *node) {
	usesOwn, usesOuter := false, false
	for _, arg := range call.Args {
		if isGrouping(call) && indexOf(g.keys, arg) < 0 || len(call.Args) > 62 {
			refuse(arg, "grouping takes up to 62 keys of GROUP BY")
		}
		arg.Has(func(n *node) bool {
			if isGrouped(n) || isWindow(n) || isUnnest(n) {
				refuse(n, "%s cannot stand within an aggregate: select it in a subquery", n.Text)
			}
			outer := n.IsKind(syntax.Column) && slices.Contains(g.domain, n.Text)
			usesOuter, usesOwn = usesOuter || outer, usesOwn || n.IsKind(syntax.Column, syntax.Subquery) && !outer
			return false
		})
	}
	if usesOuter && !usesOwn && !isGrouping(call) {
		refuse(call, "an aggregate of an outer query's columns alone is not supported")
	}
}

func (g grouping) renamed(names map[string]string) grouping {
	rename := func(e *node) *node {
		return e.Rewrite(func(n *node) *node {
			if n.IsKind(syntax.Column) {
				return ref(names[n.Text]).Placed(n)
			}
			return nil
		})
	}
	return grouping{mapped(g.keys, rename), mapped(g.calls, rename), mapped(g.domain, func(name string) string { return names[name] })}
}

// columnOfGroups returns the column of the result that holds n, which is no aggregate, or nil if only its parts may have one.
func (s *selection) columnOfGroups(g grouping, result relation, n *node) *node {
	// A constant key is left alone, since the same literal may be a function's setting or a frame's size.
	if i := indexOf(g.keys, n); i >= 0 && n.Has(func(part *node) bool { return part.IsKind(syntax.Column, syntax.Subquery) }) {
		return ref(result.columns[i].as).Placed(n)
	}
	if n.IsKind(syntax.Call) && typed.IsUnknownCall(n) { // it may be meant as an aggregate, so its arguments are not to blame
		_, err := expr.Bind(wrap(n.WithArgs(nil)), result.Schema)
		check(n, err)
	}
	if !n.IsKind(syntax.Column) {
		return nil
	}
	if i := slices.Index(g.domain, n.Text); i >= 0 {
		return ref(result.domain[i]).Placed(n)
	}
	name := s.columns[slices.Index(uniqueNames(s.columns), n.Text)].name
	refuse(n, "column %q is neither in GROUP BY nor inside an aggregate, such as any_value(%s)", name, ref(name))
	return nil
}

// groupBy groups by one set, which has places among the keys. The other keys are null.
func (s *selection) groupBy(rows relation, g grouping, set []int, sparse bool) relation {
	clause, values := plan.GroupBy{Keys: expr.Cols(g.domain...)}, make([]*node, 0, len(g.keys)+len(g.calls))
	for i, key := range g.keys {
		value := literal(nil)
		if slices.Contains(set, i) {
			value = key
			if !key.IsKind(syntax.Column) || slices.Contains(g.domain, key.Text) || indexOf(g.keys, key) < i {
				value = ref(s.unique(labelOf(key)))
			}
			clause.Keys = append(clause.Keys, wrap(as(value.Text, key)))
		}
		values = append(values, value)
	}
	fills := len(set) == 0 && len(g.domain) > 0 && !sparse // an outer value with no rows still has its group
	for _, call := range g.calls {
		if isGrouping(call) {
			bits := 0
			for _, arg := range call.Args {
				bits *= 2
				if !slices.Contains(set, indexOf(g.keys, arg)) {
					bits++
				}
			}
			values = append(values, literal(bits))
			continue
		}
		value := ref(s.unique(labelOf(call)))
		clause.Aggregates = append(clause.Aggregates, wrap(as(value.Text, call)))
		if fills && countsRows(call) {
			value = syntax.Op("coalesce", value, literal(0))
		}
		values = append(values, value)
	}
	if len(clause.Keys)+len(clause.Aggregates) == 0 {
		clause.Aggregates = []expr.Expr{expr.Count().As(s.unique("count"))}
	}
	r := relation{Relation: s.apply(s.at, clause, rows.Relation), domain: g.domain}
	if fills {
		all := s.domainOf(s.at, s.outer)
		r = s.match(s.at, all, r, "left", sameValues(all.domain, r.domain))
	}
	r.single = len(set) == 0
	var computed []*node
	for _, value := range values {
		if !value.IsKind(syntax.Column) {
			computed = append(computed, value)
		}
	}
	r, names := s.derive(s.at, r, computed...)
	return s.keep(r, mapped(values, func(value *node) column {
		if !value.IsKind(syntax.Column) {
			value, names = ref(names[0]), names[1:]
		}
		return column{as: value.Text}
	}))
}
