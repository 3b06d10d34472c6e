package statement

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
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
	var r relation
	switch condition := allOf(on...); {
	case j.AsOf:
		r = f.asOf(at, left, right, j, on, link)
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

var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// asOf binds a join on equalities and one inequality. With USING, the last column is the inequality's.
func (f from) asOf(at *node, left, right relation, j *syntax.Join, on []*node, link *node) relation {
	if link != nil {
		refuse(at, "an as-of join whose right side uses other tables is not supported")
	}
	sides, join := [2]relation{left, right}, plan.JoinOn{How: j.How}
	onlyUses := func(e *node, side int) bool {
		return !e.Has(func(n *node) bool { return isSubquery(n) || sideOf(n, sides) == 1-side })
	}
	for i, condition := range on {
		op, operands := condition.Text, slices.Clone(condition.Args)
		if j.On == nil && i == len(on)-1 {
			op = ">="
		}
		if len(operands) == 2 && !onlyUses(operands[0], 0) {
			op, operands = mirrored[op], []*node{operands[1], operands[0]}
		}
		if mirrored[op] == "" || len(operands) != 2 || !onlyUses(operands[0], 0) || !onlyUses(operands[1], 1) || op != "=" && join.AsOf != nil {
			refuse(condition, "an as-of join takes equalities and one inequality, each between its two sides")
		}
		var names [2][]string
		for side := range sides {
			sides[side], names[side] = f.derive(condition, sides[side], operands[side])
		}
		key := plan.JoinKey{Left: names[0][0], Right: names[1][0]}
		if op == "=" {
			join.On = append(join.On, key)
		} else {
			join.AsOf = &plan.AsOf{On: key, Direction: map[byte]string{'>': "backward", '<': "forward"}[op[0]], Strict: len(op) == 1}
		}
	}
	if join.AsOf == nil {
		refuse(at, "an as-of join needs an inequality, such as a.time >= b.time")
	}
	r := relation{columns: left.columns, domain: left.domain}
	if j.How != "semi" && j.How != "anti" {
		r.columns = slices.Concat(left.columns, right.columns)
	}
	return r.with(f.apply(at, plan.Unordered{}, f.apply(at, join, sides[0].Relation, sides[1].Relation)))
}
