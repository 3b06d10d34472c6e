package syntax

import "strings"

// statementAtom reads what only a statement has of operands, or returns nil.
func (p *parser) statementAtom() *Node {
	t := p.token
	switch {
	case t.is("?", "$"):
		return p.placeholder()
	case t.kind == tokenWord:
		return p.anyName()
	case t.is("array") && p.peek().is("("):
		p.failAt(t.pos, "ARRAY(SELECT x ...) is not supported; use (SELECT list(x) ...)")
	case p.acceptPair("exists", "("):
		n := p.subquery(t.pos, Exists, p.query())
		p.expect(")")
		return n
	case p.accept("("):
		items := p.enclosed(t.pos)
		if len(items) == 0 {
			p.failAt(t.pos, "these parentheses are empty")
		}
		if len(items) != 1 {
			return p.at(t.pos, Op(RowValue, items...))
		}
		items[0].grouped = true
		return items[0]
	case t.isKeyword() && !isReserved(t.text) && (!t.is("left", "right") || !p.peek().is("(")):
		p.unexpected("a column, a value or a function")
	}
	return nil
}

func (p *parser) subquery(pos int, text string, q *Query, args ...*Node) *Node {
	n := New(Subquery, text, args...)
	n.Query = q
	if strings.Contains(q.Text, "?") {
		q.marks = p.anonymous
	}
	return p.at(pos, n)
}

// enclosed reads from after an opening parenthesis: a query, as one Scalar, or a list of expressions.
func (p *parser) enclosed(pos int) (items []*Node) {
	if p.startsQuery() {
		items = []*Node{p.subquery(pos, Scalar, p.query())}
	} else {
		items = p.expressions(nil)
		if len(items) == 1 && isScalar(items[0]) && p.continuesQuery() {
			q := p.queryFrom(&Query{At: items[0], Inner: items[0].Query})
			q.Text, items[0] = p.since(pos+1), p.subquery(pos, Scalar, q)
		}
	}
	p.expect(")")
	return items
}

func isScalar(n *Node) bool { return n.Kind == Subquery && n.Text == Scalar }

// operandsOf returns the values of a row, or one value.
func operandsOf(n *Node) []*Node {
	if n.Is(RowValue) {
		return n.Args
	}
	return []*Node{n}
}

// inStatement reads from after the parenthesis of IN.
func (p *parser) inStatement(pos int, left *Node) *Node {
	items := p.enclosed(pos)
	if len(items) == 1 && isScalar(items[0]) {
		return p.subquery(pos, "=", items[0].Query, operandsOf(left)...)
	}
	return Op("in", append([]*Node{left}, items...)...)
}

var opposites = map[string]string{"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

// quantified reads ANY or ALL and its subquery, if they follow a comparison.
func (p *parser) quantified(pos int, comparison string, left *Node) *Node {
	all := p.token.is("all")
	if opposites[comparison] == "" || !p.acceptPair("all", "(") && !p.acceptPair("any", "(") && !p.acceptPair("some", "(") {
		return nil
	}
	if all {
		comparison = opposites[comparison]
	}
	items := p.enclosed(pos)
	if len(items) != 1 {
		p.failAt(pos, "ANY and ALL take a subquery or a list")
		return left
	}
	q := items[0].Query
	if !isScalar(items[0]) {
		q = &Query{At: items[0], Text: "SELECT unnest(" + items[0].String() + ")", Select: &Select{Items: []Item{{Node: Op(Unnest, items[0]).Placed(items[0])}}}}
	}
	return p.negatedIf(all, pos, p.subquery(pos, comparison, q, operandsOf(left)...))
}

func (p *printer) subquery(n *Node) {
	if len(n.Args) == 0 {
		p.write(map[string]string{Exists: "EXISTS"}[n.Text], "(", n.Query.Text, ")")
		return
	}
	p.write("((")
	p.list(n.Args, ", ", 0)
	p.write(") ", n.Text, " ANY (", n.Query.Text, "))")
}
