package syntax

import (
	"slices"
	"strings"
)

// maxGroupingSets is that of a CUBE of 12 keys.
const maxGroupingSets = 4096

func (p *parser) startsQuery() bool {
	return p.statement != nil && (p.token.is("select", "with", "from") || p.token.is("values") && p.peek().is("("))
}

func (p *parser) continuesQuery() bool {
	return p.token.is("union", "intersect", "except", "order", "limit", "offset", "fetch")
}

// deeper counts one more level of queries or joins in parentheses, until the result is called.
func (p *parser) deeper() (leave func()) {
	p.depth++
	if p.depth > MaxQueryDepth {
		p.failAt(p.token.pos, "the statement is nested too deeply: the limit is %d queries", MaxQueryDepth)
	}
	return func() { p.depth-- }
}

func (p *parser) query() *Query {
	defer p.deeper()()
	start, with := p.token.pos, p.with()
	if p.token.is("insert", "delete", "update") {
		p.unsupported(strings.ToUpper(p.token.text) + " after WITH, or within a query,")
	}
	q := p.queryFrom(p.queryTerm())
	for _, table := range with {
		table.Uses += p.named[foldName(table.Name)]
	}
	q.With, q.Text = with, p.since(start)
	return q
}

func (p *parser) with() (tables []*CommonTable) {
	if !p.accept("with") {
		return nil
	}
	if p.token.is("recursive") {
		p.unsupported("WITH RECURSIVE")
	}
	for more := true; more; more = p.accept(",") {
		table := &CommonTable{Name: p.identifier(), Columns: p.columnNames()}
		p.expect("as")
		_ = p.accept("materialized") || p.acceptPair("not", "materialized")
		p.expect("(")
		table.Query = p.query()
		p.expect(")")
		table.Uses, tables = -p.named[foldName(table.Name)], append(tables, table)
	}
	return tables
}

// foldName returns one spelling for all the names that differ only in case.
func foldName(name *Node) string { return strings.ToLower(strings.ToUpper(name.Text)) }

// queryFrom reads the rest of a query after its first term. INTERSECT binds more tightly than the others.
func (p *parser) queryFrom(first *Query) *Query {
	operands := 1
	operation := func(left *Query, right func() *Query) *Query {
		operands++
		if operands > MaxSetOperands {
			p.failAt(p.token.pos, "too many set operations: the limit is %d queries", MaxSetOperands)
		}
		set := &SetOperation{Op: p.here(), Left: left}
		p.next()
		set.All = !p.accept("distinct") && p.accept("all")
		set.ByName = set.Op.Text == "UNION" && p.acceptPair("by", "name")
		set.Right = right()
		return &Query{At: left.At, Set: set}
	}
	intersection := func(q *Query) *Query {
		for p.token.is("intersect") {
			q = operation(q, p.queryTerm)
		}
		return q
	}
	q := intersection(first)
	for p.token.is("union", "except") {
		q = operation(q, func() *Query { return intersection(p.queryTerm()) })
	}
	q.OrderBy = p.orderBy()
	p.limits(q)
	return q
}

func (p *parser) limits(q *Query) {
	for {
		switch {
		case q.Limit == nil && p.acceptPair("limit", "all"):
			q.Limit = New(Null, "NULL")
		case q.Limit == nil && p.accept("limit"):
			q.Limit = p.expression(precOr)
		case q.Offset == nil && p.accept("offset"):
			q.Offset = p.expression(precOr)
			p.accept("row", "rows")
		case q.Limit == nil && (p.acceptPair("fetch", "first") || p.acceptPair("fetch", "next")):
			q.Limit = New(Number, "1")
			if !p.token.is("row", "rows") {
				q.Limit = p.expression(precOr)
			}
			p.accept("row", "rows")
			p.expect("only")
		default:
			return
		}
	}
}

func (p *parser) queryTerm() *Query {
	q := &Query{At: p.here()}
	switch {
	case p.accept("("):
		q.Inner = p.query()
		p.expect(")")
	case p.accept("values"):
		for more := true; more; more = p.accept(",") && p.token.is("(") {
			pos := p.token.pos
			p.expect("(")
			row := p.arguments(nil)
			if len(row) == 0 || len(q.Values) > 0 && len(row) != len(q.Values[0]) {
				p.failAt(pos, "each row of VALUES must have the same number of values, and at least one")
			}
			q.Values = append(q.Values, row)
		}
	default:
		q.Select = p.selectClauses()
	}
	return q
}

func (p *parser) selectClauses() *Select {
	s := &Select{Items: []Item{{Node: New(AllCols, "*").Placed(p.here())}}}
	s.From = p.from()
	if s.From == nil || p.token.is("select") {
		p.expect("select")
		p.selectList(s)
	}
	if s.From == nil {
		s.From = p.from()
	}
	s.Where = p.clauseCondition("where")
	if p.acceptPair("group", "by") {
		s.GroupAll = p.accept("all")
		if !s.GroupAll {
			s.GroupBy = p.groupingSets()
		}
	}
	s.Having = p.clauseCondition("having")
	for more := p.accept("window"); more; more = p.accept(",") {
		name := p.identifier()
		p.expect("as")
		p.expect("(")
		s.Windows = append(s.Windows, NamedWindow{name, p.window()})
	}
	s.Qualify = p.clauseCondition("qualify")
	if p.token.is("using") && p.peek().is("sample") {
		p.unsupported("USING SAMPLE")
	}
	return s
}

func (p *parser) clauseCondition(keyword string) *Node {
	if !p.accept(keyword) {
		return nil
	}
	return p.expression(precOr)
}

func (p *parser) selectList(s *Select) {
	switch {
	case p.acceptPair("distinct", "on"):
		p.expect("(")
		s.DistinctOn = p.arguments(nil)
		if s.DistinctOn == nil {
			p.unexpected("a key of DISTINCT ON")
		}
	case !p.accept("all"):
		s.Distinct = p.accept("distinct")
	}
	s.Items = nil
	for more := true; more; more = p.accept(",") && !p.token.is("from", ")", ";") && p.token.kind != tokenEnd {
		s.Items = append(s.Items, p.selectItem())
	}
}

func (p *parser) selectItem() (item Item) {
	pos := p.token.pos
	var name *Node
	switch {
	case p.accept("*"):
		item.Node = p.at(pos, New(AllCols, "*", p.excluded()...))
	case p.atIdentifier() && p.peek().is(":"):
		name = p.identifier()
		p.next()
		item.Node = p.expression(precOr)
	default:
		item.Node = p.expression(precOr)
	}
	if item.IsKind(AllCols) || item.Is(Spread) {
		item.Replace, item.Rename = p.starChanges("replace"), p.starChanges("rename")
		return item
	}
	if name == nil {
		name = p.alias()
	}
	if name != nil {
		item.Node = p.at(pos, New(Alias, name.Text, item.Node))
	}
	return item
}

// starChanges reads REPLACE (a + 1 AS a) or RENAME (a AS b), if it is next.
func (p *parser) starChanges(keyword string) (changes []*Node) {
	if !p.accept(keyword) {
		return nil
	}
	read := func() {
		e := p.expression(precOr)
		p.expect("as")
		name := p.anyName()
		changes = append(changes, p.at(name.Pos, New(Alias, name.Text, e)))
	}
	if p.accept("(") {
		p.each(")", read)
	} else {
		read()
	}
	return changes
}

// groupingSets reads the list after GROUP BY, whose sets are each way to take one from every entry.
func (p *parser) groupingSets() [][]*Node {
	sets := [][]*Node{nil}
	for more := true; more; more = p.accept(",") {
		sets = p.product(sets, p.groupingEntry())
	}
	return sets
}

func (p *parser) product(a, b [][]*Node) (sets [][]*Node) {
	switch {
	case len(a)*len(b) > maxGroupingSets:
		p.failAt(p.token.pos, "too many grouping sets: the limit is %d", maxGroupingSets)
		return a
	case len(a) == 1 && len(b) == 1:
		return [][]*Node{append(a[0], b[0]...)}
	}
	for _, first := range a {
		for _, second := range b {
			sets = append(sets, slices.Concat(first, second))
		}
	}
	return sets
}

func (p *parser) groupingEntry() (sets [][]*Node) {
	defer p.deeper()()
	switch {
	case p.acceptPair("grouping", "sets"):
		p.expect("(")
		p.each(")", func() { sets = append(sets, p.product([][]*Node{nil}, p.groupingEntry())...) })
		if sets == nil {
			p.unexpected("a grouping set")
		}
	case p.acceptPair("rollup", "("):
		sets = [][]*Node{nil}
		p.each(")", func() { sets = append(sets, slices.Concat(sets[len(sets)-1], p.groupingKeys())) })
	case p.acceptPair("cube", "("):
		sets = [][]*Node{nil}
		p.each(")", func() { sets = p.product(sets, [][]*Node{nil, p.groupingKeys()}) })
	default:
		sets = [][]*Node{p.groupingKeys()}
	}
	return sets
}

// groupingKeys reads one key, or any number in parentheses.
func (p *parser) groupingKeys() []*Node {
	if p.acceptPair("(", ")") {
		return nil
	}
	key := p.expression(precOr)
	if key.Is(RowValue) {
		return slices.Clone(key.Args)
	}
	return []*Node{key}
}
