package statement

import (
	"slices"

	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// joinKeepingRight binds a right or a full join. A right row may have no partner for some outer
// value, so each side has the domain.
func (f from) joinKeepingRight(at *node, c *correlation, j *syntax.Join) relation {
	left, right := f.tables(at, c, j.Left), f.tables(at, c, j.Right)
	r := f.combine(at, c, left, right, j, sameValues(left.domain, right.domain))
	either := make([]*node, len(left.domain))
	for i := range either {
		either[i] = syntax.Op("coalesce", ref(left.domain[i]), ref(right.domain[i]))
	}
	r, domain := f.derive(at, r, either...)
	r.domain = domain
	return r
}

// combine joins two sides as written, and on a link between their domains.
func (f from) combine(at *node, c *correlation, left, right relation, j *syntax.Join, link *node) relation {
	for _, own := range right.columns[:min(1, len(right.columns))] {
		if own.table != "" && j.Right.Call == nil && ofTable(left.columns, own.table) != nil {
			refuse(j.Right.At, "two tables are named %s; give one another name with AS", own.table)
		}
	}
	both := relation{columns: slices.Concat(left.columns, right.columns), domain: left.domain}
	s, how, pairs := f.scope(c, both), j.How, usingPairs(at, left, right, j)
	on := conjuncts(s.resolve(j.On))
	refuseRowSets(j.On, "a join's condition")
	for _, pair := range pairs {
		on = append(slices.Clip(on), syntax.Op("=", ref(pair[0].as), ref(pair[1].as)).Placed(at))
	}
	if how == "cross" {
		how = "inner"
	}
	if j.AsOf {
		if link != nil {
			refuse(at, "an as-of join whose right side uses other tables is not supported")
		}
		keys, others := asOfKeys(at, [2]relation{left, right}, on, j.On == nil)
		if others == nil && how != "right" && how != "full" {
			return f.merge(at, f.asOf(at, left, right, how, keys), how, pairs)
		}
		var partners *node
		left, right, partners = f.withPartners(at, left, right, keys, others)
		on = append(others, partners)
	}
	var r relation
	switch condition := allOf(on...); {
	case !condition.Has(isSubquery):
		r = f.match(at, left, right, how, allOf(link, condition))
	case how == "inner":
		r = s.where(f.match(at, left, right, how, link), condition, s.lookup)
	default:
		r = f.matchWithSubqueries(at, s, [2]relation{left, right}, how, allOf(link, condition))
	}
	return f.merge(at, r, how, pairs)
}

// sideOf returns the side that has the column n, or -1.
func sideOf(n *node, sides [2]relation) int {
	return slices.IndexFunc(sides[:], func(side relation) bool { return n.IsKind(syntax.Column) && side.Schema.HasField(n.Text) })
}

// usingPairs returns the columns that USING or NATURAL makes equal.
func usingPairs(at *node, left, right relation, j *syntax.Join) (pairs [][2]column) {
	names := j.Using
	for _, c := range ofTable(left.columns, "") {
		name := ref(c.name).Placed(at)
		if j.Natural && slices.ContainsFunc(ofTable(right.columns, ""), func(other column) bool { return sameName(other.name, c.name) }) {
			names = append(names, name)
		}
	}
	if j.Natural && names == nil {
		refuse(at, "the two sides of the natural join have no column in common")
	}
	for _, name := range names {
		var pair [2]column
		for i, side := range []relation{left, right} {
			var ok bool
			if pair[i], ok = find(name, side.columns, ""); !ok {
				panic(refusal{unknownColumn(name, side.columns)})
			}
		}
		if !slices.Contains(pairs, pair) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// merge makes one column of each pair, in the place of the left one.
func (f from) merge(at *node, r relation, how string, pairs [][2]column) relation {
	if how == "semi" || how == "anti" {
		return r
	}
	r.columns = slices.Clone(r.columns)
	for _, pair := range pairs {
		r.columns[slices.Index(r.columns, pair[1])].merged = true
		if how != "right" && how != "full" {
			continue
		}
		value := ref(pair[1].as)
		if how == "full" {
			value = syntax.Op("coalesce", ref(pair[0].as), value)
		}
		var names []string
		r, names = f.derive(at, r, syntax.New(syntax.Alias, pair[0].name, value))
		i := slices.Index(r.columns, pair[0])
		r.columns[i].merged = true
		r.columns = slices.Insert(r.columns, i, column{name: pair[0].name, as: names[0]})
	}
	return r
}
