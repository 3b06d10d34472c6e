package syntax

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ParseScript reads statements that semicolons separate.
func ParseScript(source string) (script []*Statement, err error) {
	if len(source) > MaxStatementBytes {
		return nil, &Error{Message: fmt.Sprintf("the text is too long: the limit is %d MiB", MaxStatementBytes>>20)}
	}
	p := &parser{source: source, statement: new(Statement), named: map[string]int{}}
	for p.scan(0); p.token.kind != tokenEnd; {
		if p.accept(";") {
			continue
		}
		start := p.token.pos
		p.statement, p.anonymous = &Statement{At: p.here()}, 0
		p.readStatement(p.statement)
		if p.token.kind != tokenEnd && !p.token.is(";") {
			p.unexpected("the end of the statement")
		}
		p.statement.Text, script = p.since(start), append(script, p.statement)
	}
	if p.err != nil {
		return nil, p.err
	}
	return script, nil
}

// here returns a node for errors to point at the current token.
func (p *parser) here() *Node {
	return &Node{Kind: Clause, Text: strings.ToUpper(p.token.text), Source: p.source, Pos: p.token.pos}
}

// since returns the text from a position to the last token that was taken.
func (p *parser) since(start int) string { return p.source[start:max(start, p.taken)] }

func (p *parser) readStatement(s *Statement) {
	switch {
	case p.startsQuery() || p.token.is("("):
		s.Verb, s.Query = SelectVerb, p.query()
	case p.accept("describe", "desc"):
		if next := p.peek(); p.token.is("history") && (next.kind == tokenName || next.kind == tokenString) {
			p.failAt(p.token.pos, "DESCRIBE HISTORY is not supported; dsscan inspect shows a table's history")
		}
		s.Verb, s.Query = Describe, p.queryOrTable()
	case p.accept("summarize"):
		s.Verb, s.Query = Summarize, p.queryOrTable()
	case p.accept("explain"):
		s.Verb = Explain
		if p.accept("analyze", "analyse") {
			s.Verb = ExplainAnalyze
		}
		s.Query = p.query()
	case p.accept("create"):
		p.createView(s)
	case p.acceptPair("drop", "view"):
		s.Verb, s.Optional = DropView, p.acceptPair("if", "exists")
		s.Target = p.identifier()
	case p.accept("copy"):
		p.copyTo(s)
	case p.acceptPair("insert", "into"):
		p.insert(s)
	case p.acceptPair("delete", "from"):
		table := p.table()
		s.Verb, s.Target, s.Query = Delete, table.Name, selectAll(table)
		if table.Name == nil {
			p.failAt(table.At.Pos, "DELETE needs a table's name or its path")
		}
		if p.accept("where") {
			s.Query.Select.Where = p.expression(precOr)
		}
	case p.token.is("update", "merge"):
		p.failAt(p.token.pos, "%s is not supported; an upsert replaces rows by their keys", strings.ToUpper(p.token.text))
	case p.token.is("alter", "attach", "begin", "call", "checkpoint", "commit", "drop", "execute", "export", "import", "install", "load",
		"pivot", "pragma", "prepare", "rollback", "set", "show", "truncate", "unpivot", "use", "vacuum"):
		p.unsupported(strings.ToUpper(p.token.text))
	default:
		p.unexpected("a statement, such as SELECT")
	}
}

func (p *parser) unsupported(what string) { p.failAt(p.token.pos, "%s is not supported", what) }

func selectAll(table *Table) *Query {
	return &Query{At: table.At, Select: &Select{Items: []Item{{Node: New(AllCols, "*").Placed(table.At)}}, From: []*Table{table}}}
}

func (p *parser) queryOrTable() *Query {
	if p.startsQuery() || p.token.is("(") {
		return p.query()
	}
	p.accept("table")
	return selectAll(p.table())
}

func (p *parser) createView(s *Statement) {
	s.Verb, s.Replace = CreateView, p.acceptPair("or", "replace")
	p.accept("temp", "temporary")
	if p.token.is("table") {
		p.failAt(p.token.pos, "CREATE TABLE is not supported; COPY (SELECT ...) TO 'name/' makes one")
	} else if !p.accept("view") {
		p.unsupported("CREATE " + strings.ToUpper(p.token.text))
	}
	s.Optional = p.acceptPair("if", "not")
	if s.Optional {
		p.expect("exists")
	}
	s.Target, s.Columns = p.identifier(), p.columnNames()
	p.expect("as")
	s.Query = p.query()
}

func (p *parser) copyTo(s *Statement) {
	s.Verb = Copy
	if p.accept("(") {
		s.Query = p.query()
		p.expect(")")
	} else {
		name := p.tableName()
		s.Query = selectAll(&Table{At: name, Name: name})
	}
	if p.token.is("from") {
		p.failAt(p.token.pos, "COPY FROM is not supported; use INSERT INTO name SELECT * FROM 'file'")
	}
	p.expect("to")
	if p.token.kind != tokenString && !p.token.is("?", "$") {
		p.unexpected("a path in single quotes")
	}
	s.Target = p.atom()
	p.accept("with")
	if !p.accept("(") {
		return
	}
	p.each(")", func() {
		option := Option{Name: p.anyName()}
		switch {
		case p.accept("("):
			option.Values = p.arguments(nil)
		case !p.token.is(",", ")"):
			option.Values = []*Node{p.expression(precOr)}
		}
		s.Options = append(s.Options, option)
	})
}

func (p *parser) insert(s *Statement) {
	s.Verb, s.Target = Insert, p.tableName()
	s.ByName = p.acceptPair("by", "name")
	p.acceptPair("by", "position")
	if !s.ByName && !p.peek().is("select", "with", "from", "values", "(") {
		s.Columns = p.columnNames()
	}
	s.Query = p.query()
}

// placeholder reads ?, $1 or $name.
func (p *parser) placeholder() *Node {
	s, t := p.statement, p.next()
	name := strings.ToLower(p.token.text)
	number, err := strconv.ParseUint(name, 10, 16)
	switch {
	case t.text == "?":
		p.anonymous++
		name = strconv.Itoa(p.anonymous)
	case p.token.pos != t.end || p.token.kind != tokenName && (p.token.kind != tokenNumber || err != nil || number == 0):
		p.failAt(t.pos, "a parameter is ?, $1 or $name")
	case p.next().kind == tokenNumber:
		name, p.anonymous = strconv.Itoa(int(number)), max(p.anonymous, int(number))
	}
	if t.text == "?" || !slices.Contains(s.Params, name) {
		s.Params = append(s.Params, name)
	}
	return p.at(t.pos, New(Placeholder, name))
}

// isKeyword reports whether a word ends an expression or a table in a statement, and so is a name only in quotes or after AS.
func (t token) isKeyword() bool {
	return t.kind == tokenName && (isReserved(t.text) || t.is("all", "anti", "any", "asc", "asof", "collate", "cross", "desc", "end",
		"except", "fetch", "for", "from", "full", "glob", "group", "having", "inner", "intersect", "into", "isnull", "join", "lateral", "left",
		"limit", "natural", "notnull", "offset", "on", "order", "outer", "pivot", "positional", "qualify", "returning", "right", "select",
		"semi", "similar", "some", "tablesample", "to", "union", "unpivot", "using", "where", "window", "with"))
}

// isUnsupported reports whether a word starts a part of DuckDB's dialect that this one lacks.
func (t token) isUnsupported() bool {
	return t.is("collate", "glob", "into", "pivot", "positional", "returning", "similar", "tablesample", "unpivot")
}

func (p *parser) atIdentifier() bool {
	k := p.token.kind
	return k == tokenBackticked || k == tokenWord || k == tokenName && !p.token.isKeyword()
}

func (p *parser) identifier() *Node {
	if !p.atIdentifier() {
		p.unexpected("a name")
	}
	return p.anyName()
}

func (p *parser) anyName() *Node {
	pos := p.token.pos
	return p.at(pos, New(Column, p.name()))
}

// alias reads a name with or without AS, if one is next.
func (p *parser) alias() *Node {
	switch {
	case p.atIdentifier():
	case !p.accept("as"):
		return nil
	case p.token.kind == tokenString:
		return p.at(p.token.pos, New(Column, p.next().text))
	}
	return p.anyName()
}

// columnNames reads names in parentheses, if they are next.
func (p *parser) columnNames() (names []*Node) {
	if p.accept("(") {
		p.each(")", func() { names = append(names, p.identifier()) })
	}
	return names
}
