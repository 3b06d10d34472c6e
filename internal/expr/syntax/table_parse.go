package syntax

import "strings"

// from reads FROM and its tables, if it is next.
func (p *parser) from() (tables []*Table) {
	if !p.accept("from") {
		return nil
	}
	outer := p.tables
	p.tables = 0
	for more := true; more; more = p.accept(",") {
		tables = append(tables, p.joins(p.table()))
	}
	p.tables = outer
	return tables
}

// joins reads the joins that follow a table.
func (p *parser) joins(left *Table) *Table {
	for p.startsJoin() {
		at, j := p.here(), &Join{How: "inner", Left: left, Natural: p.accept("natural"), AsOf: p.accept("asof")}
		if p.token.is("cross", "inner", "left", "right", "full", "semi", "anti") {
			j.How = strings.ToLower(p.next().text)
			_ = (j.How == "left" || j.How == "right" || j.How == "full") && p.accept("outer")
		}
		p.expect("join")
		j.Right = p.table()
		if j.How != "cross" && !j.Natural {
			p.joinCondition(j)
		}
		left = &Table{At: at, Join: j}
	}
	return left
}

func (p *parser) startsJoin() bool {
	return p.token.is("join", "natural", "asof", "cross", "inner", "left", "right", "full", "semi", "anti")
}

func (p *parser) joinCondition(j *Join) {
	j.Right = p.joins(j.Right) // a JOIN b JOIN c ON x ON y
	j.On = p.clauseCondition("on")
	if j.On == nil && p.accept("using") {
		j.Using = p.columnNames()
	}
	if j.On == nil && j.Using == nil {
		p.unexpected("ON or USING")
	}
}

func (p *parser) table() *Table {
	p.accept("lateral") // any table may use those before it
	t := &Table{At: p.here()}
	p.tables++
	if p.tables > MaxTables {
		p.failAt(p.token.pos, "too many tables in one FROM: the limit is %d", MaxTables)
	}
	switch {
	case p.accept("("):
		p.tables--
		t = p.enclosedTable(t)
	case p.token.is("values") && p.peek().is("("):
		t.Query = p.queryTerm()
	case p.token.kind == tokenName && p.peek().is("("):
		p.tableFunction(t)
	default:
		t.Name = p.tableName()
		p.named[foldName(t.Name)]++
		if p.atTimeTravel() {
			p.failAt(p.token.pos, "a version is not chosen so; use delta_scan('path', version = 1) or iceberg_scan, which also take as_of")
		}
	}
	if name := p.alias(); name != nil {
		t.Alias, t.Columns = name, p.columnNames()
	}
	return t
}

// atTimeTravel recognises how DuckDB, Spark and Trino choose a table's version.
func (p *parser) atTimeTravel() bool {
	if !p.token.is("at", "for", "version", "timestamp") {
		return false
	}
	ahead := *p
	if ahead.acceptPair("at", "(") {
		return ahead.accept("version", "timestamp") && !ahead.token.is(",", ")")
	}
	ahead.accept("for")
	return ahead.accept("version", "timestamp", "system_time", "system_version") && ahead.acceptPair("as", "of")
}

// enclosedTable reads from after a table's opening parenthesis: a query, or a join.
func (p *parser) enclosedTable(t *Table) *Table {
	defer p.deeper()()
	if p.startsQuery() {
		p.tables++
		t.Query = p.query()
	} else {
		t = p.joins(p.table())
		if t.Query != nil && t.Alias == nil && p.continuesQuery() {
			t.Query = p.queryFrom(&Query{At: t.At, Inner: t.Query})
		}
	}
	p.expect(")")
	return t
}

func (p *parser) tableFunction(t *Table) {
	name := p.next()
	p.next()
	var args []*Node
	p.each(")", func() {
		if p.token.kind != tokenName || !p.peek().is("=", ":=") {
			args = append(args, p.expression(precOr))
			return
		}
		option := p.anyName()
		p.next()
		t.Options = append(t.Options, Option{option, []*Node{p.expression(precOr)}})
	})
	t.Call = p.at(name.pos, Op(strings.ToLower(name.text), args...))
	if p.token.is("with") && p.peek().is("ordinality") {
		p.unsupported("WITH ORDINALITY")
	}
}

// tableName reads a name, which may have points as a file's does, or a path in single quotes.
func (p *parser) tableName() *Node {
	if p.token.kind == tokenString {
		return p.atom()
	}
	if !p.atIdentifier() {
		p.unexpected("a table's name, or a path in single quotes")
	}
	name := p.anyName()
	for p.accept(".") {
		name.Text += "." + p.name()
	}
	return name
}
