package statement

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

func isSubquery(n *node) bool { return n.IsKind(syntax.Subquery) }

// A flattener turns the subqueries in expressions into joins with its rows.
type flattener struct {
	*binder
	rows   relation
	base   relation // the rows before any of those joins, shared
	reused bool     // a domain has been made of them
	lookup func(*node) *node
	with   *commonTables
	done   [][2]*node // each subquery, and what stands for it
}

// flattener returns one for rows whose columns lookup finds.
func (s scope) flattener(rows relation, lookup func(*node) *node) *flattener {
	shared := rows.shared()
	return &flattener{binder: s.binder, rows: shared, base: shared, lookup: lookup, with: s.with}
}

// where keeps the rows that meet a resolved condition. The parts of it with no subquery go first, to keep the domains small.
func (s scope) where(rows relation, condition *node, lookup func(*node) *node) relation {
	hasSubquery := func(n *node) bool { return n.Has(isSubquery) }
	all := conjuncts(condition)
	rows = s.filter(rows, slices.DeleteFunc(slices.Clone(all), hasSubquery)...)
	if !slices.ContainsFunc(all, hasSubquery) {
		return rows
	}
	f := s.flattener(rows, lookup)
	rest := slices.DeleteFunc(slices.Clone(all), func(part *node) bool { return !hasSubquery(part) || f.filterByJoin(part) })
	if !f.reused { // what those have left is then the base, with no more copies of the old one
		f = s.flattener(f.rows, lookup)
	}
	rest = mapped(rest, f.flatten)
	return s.filter(f.rows, rest...)
}

// filterByJoin applies a condition that is just EXISTS, IN or ANY, or the negation of one.
func (f *flattener) filterByJoin(condition *node) bool {
	how := "semi"
	if condition.Is("not") {
		how, condition = "anti", condition.Args[0]
	}
	if !isSubquery(condition) || condition.Text == syntax.Scalar {
		return false
	}
	operands := mapped(condition.Args, f.flatten)
	if how == "semi" || len(operands) == 0 {
		if sub, on, ok := f.pulledUp(condition, operands); ok {
			f.rows = f.match(condition, f.rows, sub, how, on)
			return true
		}
	}
	if extremeOf(condition) != "" {
		return false
	}
	sub, outer := f.bind(condition)
	if how == "anti" && len(operands) > 0 {
		sub = sub.shared()
		f.rows = f.filter(f.rows, syntax.Op("not", f.undecided(condition, operands, sub, outer)))
	}
	f.rows = f.match(condition, f.rows, sub, how, allOf(sameValues(outer, sub.domain), testOf(condition, operands, sub)))
	return true
}

// flatten returns e with a column, or an expression on some, in the place of each subquery.
func (f *flattener) flatten(e *node) *node {
	return e.Rewrite(func(n *node) *node {
		if !isSubquery(n) {
			return nil
		}
		for _, known := range f.done {
			if syntax.Equal(known[0], n) {
				return known[1]
			}
		}
		value := f.value(n).Placed(n)
		f.done = append(f.done, [2]*node{n, value})
		return value
	})
}

func (f *flattener) value(n *node) *node {
	if n.Text == syntax.Exists {
		if sub, on, ok := f.pulledUp(n, nil); ok {
			return f.mark(n, sub, on)
		}
	}
	operands := mapped(n.Args, f.flatten)
	sub, outer := f.bind(n)
	switch n.Text {
	case syntax.Scalar:
		return f.scalar(n, sub, outer)
	case syntax.Exists:
		return f.mark(n, sub, sameValues(outer, sub.domain))
	}
	var holds, undecided *node
	if call := extremeOf(n); call != "" && !arrow.IsNested(sub.Schema.Field(0).Type.ID()) {
		extreme := f.unique(call)
		undecided = f.summarize(n, operands[0], sub, outer, wrap(syntax.Op(call, ref(sub.columns[0].as))).As(extreme))
		holds = syntax.Op(n.Text, operands[0], ref(extreme)).Placed(n)
	} else {
		sub = sub.shared()
		undecided = f.undecided(n, operands, sub, outer)
		holds = f.mark(n, sub, allOf(sameValues(outer, sub.domain), testOf(n, operands, sub)))
	}
	return syntax.Op("case", holds, literal(true), undecided, literal(nil), literal(false))
}

func (f *flattener) bind(n *node) (relation, []string) {
	c := correlation{key: n.Query, lookup: f.lookup, rows: f.base, nullIfAbsent: n.Text == syntax.Scalar}
	sub, outer := f.correlated(c, func(c *correlation) relation { return f.query(n.Query, c, f.with) })
	f.reused = f.reused || len(outer) > 0
	if want := max(len(n.Args), 1); n.Text != syntax.Exists && len(sub.columns) != want {
		refuse(n, "the subquery gives %d columns, and must give %d here", len(sub.columns), want)
	}
	if n.Text == syntax.Exists && len(outer) == 0 {
		sub = sub.with(f.apply(n, plan.Limit{Count: 1}, f.apply(n, plan.Unordered{}, sub.Relation)))
	}
	return sub, outer
}

// testOf returns the comparison of the operands with a row of the subquery, or nil for EXISTS.
func testOf(n *node, operands []*node, sub relation) *node {
	if len(operands) == 0 {
		return nil
	}
	return compareRows(n, n.Text, operands, mapped(uniqueNames(sub.columns), ref))
}

// mark returns a column that says whether a row of sub meets the condition.
func (f *flattener) mark(at *node, sub relation, condition *node) *node {
	name := f.unique("found")
	f.rows = f.rows.with(f.apply(at, plan.MatchOn{How: "semi", Condition: wrap(condition), Mark: name}, f.rows.Relation, sub.Relation))
	return ref(name)
}

// undecided returns whether the test is null for some row of the subquery, which must be shared.
func (f *flattener) undecided(n *node, operands []*node, shared relation, outer []string) *node {
	sub, _ := f.reuse(n, shared)
	if len(operands) == 1 {
		return f.summarize(n, operands[0], sub, outer)
	}
	// Only a pair with a null can be undecided. So an outer row with one meets every row, and any other just those with one.
	hasNull := func(values []*node) *node { return syntax.Chain("or", mapped(values, isNull)...) }
	both, one := syntax.Op(syntax.ListValue, literal(true), literal(false)), syntax.Op(syntax.ListValue, literal(true))
	test := testOf(n, operands, sub)
	sub, meets := f.derive(n, sub, syntax.Op(syntax.Unnest, syntax.Op("case", hasNull(mapped(uniqueNames(sub.columns), ref)), both, one)))
	return f.mark(n, sub, allOf(sameValues(outer, sub.domain), syntax.Op("=", hasNull(operands), ref(meets[0])), isNull(test)))
}

// summarize is undecided for one operand, where it is enough to know whether there is a row, and whether
// there is a null. It attaches some other aggregates too.
func (f *flattener) summarize(n, operand *node, sub relation, outer []string, others ...expr.Expr) *node {
	hasNull := f.unique("has_null")
	f.attach(n, sub.with(f.apply(n, plan.GroupBy{Keys: expr.Cols(sub.domain...),
		Aggregates: append(others, expr.BoolOr(expr.Col(sub.columns[0].as).IsNull()).As(hasNull))}, sub.Relation)), outer)
	return allOf(syntax.Op("not", isNull(ref(hasNull))), syntax.Chain("or", ref(hasNull), isNull(operand))).Placed(n)
}

// extremeOf returns the aggregate whose value alone decides an inequality with ANY, or "" for another subquery.
func extremeOf(n *node) string {
	if len(n.Args) != 1 {
		return ""
	}
	return map[string]string{"<": "max", "<=": "max", ">": "min", ">=": "min"}[n.Text]
}

// attach adds to each row the columns of its one row in sub, if it has one.
func (f *flattener) attach(at *node, sub relation, outer []string) {
	f.rows = f.rows.with(f.match(at, f.rows, sub, "left", sameValues(outer, sub.domain)).Relation)
}

func (f *flattener) scalar(n *node, sub relation, outer []string) *node {
	value := sub.columns[0].as
	if sub.single {
		f.attach(n, sub, outer)
		return ref(value)
	}
	rows, only := f.unique("rows"), f.unique(value)
	f.attach(n, sub.with(f.apply(n, plan.GroupBy{Keys: expr.Cols(sub.domain...),
		Aggregates: []expr.Expr{expr.Count().As(rows), expr.AnyValue(value).As(only)}}, sub.Relation)), outer)
	message := syntax.Op("||", syntax.Op("||", literal("a subquery that stands for one value gave "), ref(rows)), literal(" rows"))
	return syntax.Op("case", syntax.Op("error", syntax.Op("case", syntax.Op(">", ref(rows), literal(1)), message)), literal(nil), ref(only))
}
