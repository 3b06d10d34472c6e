package syntax

import "strings"

// How tightly each operator binds, loosest first.
const (
	precOr = iota + 1
	precAnd
	precNot
	precIs
	precCompare
	precIn // also BETWEEN and LIKE
	precConcat
	precAdd
	precMultiply
	precPower
	precSign
	precArrow
	precAtom
)

// infix returns the name in the tree of an operator between two operands, and its precedence.
func infix(symbol string) (name string, prec int) {
	switch symbol {
	case "=", "==":
		return "=", precCompare
	case "<>", "!=":
		return "<>", precCompare
	case "<", "<=", ">", ">=":
		return symbol, precCompare
	case "||":
		return symbol, precConcat
	case "+", "-":
		return symbol, precAdd
	case "*", "/", "//", "%":
		return symbol, precMultiply
	case "^", "**":
		return "pow", precPower
	}
	return "", 0
}

// Parse reads one expression, which AS may name, or if many is set a list of them.
func Parse(source string, many bool) ([]*Node, error) {
	p := &parser{source: source}
	p.scan(0)
	items := []*Node{p.item()}
	for many && p.accept(",") && p.token.kind != tokenEnd {
		items = append(items, p.item())
	}
	if p.token.kind != tokenEnd {
		p.unexpected("an operator or the end")
	}
	if p.err != nil {
		return nil, p.err
	}
	return items, nil
}

// at places a new node in the source.
func (p *parser) at(pos int, n *Node) *Node {
	if n.Kind == Invalid {
		p.failAt(pos, "%s", n.Text)
	}
	n.Source, n.Pos = p.source, pos
	p.refuseRunOn(n)
	return n
}

func (p *parser) item() *Node {
	pos := p.token.pos
	if p.accept("*") {
		return p.at(pos, New(AllCols, "*", p.excluded()...))
	}
	n := p.expression(precOr)
	if !n.Is(Spread) && p.accept("as") {
		return p.at(pos, New(Alias, p.name(), n))
	}
	return n
}

// excluded reads EXCLUDE and its names, if they are next.
func (p *parser) excluded() (names []*Node) {
	if !p.accept("exclude", "except") {
		return nil
	}
	many := p.accept("(")
	for more := true; more; more = many && p.accept(",") {
		pos := p.token.pos
		name := p.at(pos, New(Column, p.name()))
		if p.statement != nil && p.accept(".") {
			name = p.at(pos, New(Field, p.name(), name))
		}
		names = append(names, name)
	}
	if many {
		p.expect(")")
	}
	return names
}

func (p *parser) name() string {
	if k := p.token.kind; k != tokenName && k != tokenBackticked && k != tokenWord {
		p.unexpected("a name")
	}
	return p.next().text
}

// expression reads operators that bind at least as tightly as floor.
func (p *parser) expression(floor int) *Node {
	// The printed form of one level of a tree may take three levels of the parser.
	p.nesting++
	if p.nesting > 3*MaxDepth+3 {
		return p.at(p.token.pos, tooDeep())
	}
	left := p.prefix()
	for {
		t := p.token
		name, prec := infix(t.text)
		switch {
		case t.kind == tokenSymbol && prec >= floor:
			p.next()
			left = p.binary(t.pos, name, prec, left)
		case floor <= precIs && p.statement != nil && p.accept("isnull", "notnull"):
			left = p.negatedIf(t.is("notnull"), t.pos, Op("is null", left))
		case floor <= precOr && t.is("or"):
			p.next()
			left = p.at(t.pos, Chain("or", left, p.expression(precAnd)))
		case floor <= precAnd && t.is("and", "&&"):
			p.next()
			left = p.at(t.pos, Chain("and", left, p.expression(precNot)))
		case floor <= precSign && t.is("at") && p.peek().is("time"):
			p.next()
			p.next()
			p.expect("zone")
			left = p.at(t.pos, Op("timezone", p.expression(precAtom), left))
		case floor <= precIs && t.is("is"):
			left = p.is(left)
		case floor <= precIn && t.is("not", "in", "between", "like", "ilike"):
			left = p.membership(left)
		default:
			p.nesting--
			return left
		}
	}
}

func (p *parser) binary(pos int, name string, prec int, left *Node) *Node {
	if p.statement != nil {
		if n := p.quantified(pos, name, left); n != nil {
			return n
		}
	}
	return p.at(pos, Op(name, left, p.expression(prec+1)))
}

// UseOr is the message for || between conditions.
const UseOr = "|| joins text; between conditions use OR"

func isComparison(n *Node) bool { return precIs <= precedence(n) && precedence(n) <= precIn }

// refuseRunOn catches comparisons that run into each other: a < b < c, and a = 1 || b = 2,
// which SQL reads as a = (1 || b) = 2.
func (p *parser) refuseRunOn(n *Node) {
	if p.err != nil || n.Is("not") || !n.Is("||") && !isComparison(n) {
		return
	}
	for i, arg := range n.Args {
		if arg.grouped || !isComparison(arg) || i > 0 && n.Is("in") {
			continue
		}
		if arg.Is("not") {
			arg = arg.Args[0]
		}
		for _, join := range append([]*Node{n}, arg.Args...) {
			if join.Is("||") && !join.grouped {
				p.failAt(join.Pos, "%s", UseOr)
			}
		}
		if precedence(n) == precCompare && precedence(arg) == precCompare {
			p.failAt(n.Pos, "comparisons do not chain; use AND or BETWEEN")
		}
	}
}

func (p *parser) negatedIf(not bool, pos int, n *Node) *Node {
	n = p.at(pos, n)
	if not {
		return p.at(pos, Op("not", n))
	}
	return n
}

func (p *parser) is(left *Node) *Node {
	pos := p.next().pos
	not := p.accept("not")
	switch {
	case p.accept("null", "unknown"):
		return p.negatedIf(not, pos, Op("is null", left))
	case p.token.is("true", "false"):
		return p.negatedIf(not, pos, Op("is "+strings.ToLower(p.next().text), left))
	case p.accept("distinct"):
		p.expect("from")
		return p.negatedIf(not, pos, Op("is distinct from", left, p.expression(precCompare)))
	}
	p.unexpected("NULL, TRUE, FALSE or DISTINCT FROM")
	return left
}

func (p *parser) membership(left *Node) *Node {
	pos := p.token.pos
	not := p.accept("not")
	name, args := strings.ToLower(p.token.text), []*Node{left}
	switch {
	case p.token.is("in") && !p.peek().is("("):
		p.next()
		name, args = "contains", []*Node{p.expression(precConcat), left}
	case p.accept("in"):
		p.expect("(")
		if p.statement != nil {
			return p.negatedIf(not, pos, p.inStatement(pos, left))
		}
		args = p.arguments(args)
	case p.accept("between"):
		args = append(args, p.expression(precConcat))
		p.expect("and")
		args = append(args, p.expression(precConcat))
	case p.accept("like", "ilike"):
		args = append(args, p.expression(precConcat))
		if p.accept("escape") {
			args = append(args, p.expression(precConcat))
		}
	default:
		p.unexpected("IN, BETWEEN, LIKE or ILIKE")
	}
	return p.negatedIf(not, pos, Op(name, args...))
}

// arguments appends expressions up to and including the closing parenthesis.
func (p *parser) arguments(args []*Node) []*Node {
	args = p.expressions(args)
	p.expect(")")
	return args
}

// expressions appends a list that commas separate.
func (p *parser) expressions(args []*Node) []*Node {
	for !p.token.is(")") {
		args = append(args, p.expression(precOr))
		if !p.accept(",") {
			break
		}
	}
	return args
}

func (p *parser) prefix() *Node {
	pos := p.token.pos
	switch {
	case p.accept("not", "!"):
		return p.at(pos, Op("not", p.expression(precNot)))
	case p.accept("-"):
		return p.at(pos, Negate(p.expression(precSign)))
	case p.accept("+"):
		return p.expression(precSign)
	}
	n := p.atom()
	for {
		pos := p.token.pos
		switch {
		case p.accept("::"):
			n = p.at(pos, NewCastAs("cast", n, p.typeName()))
		case p.accept("["):
			n = p.at(pos, p.subscript(n))
		case p.token.is(Extract, ExtractText):
			n = p.at(pos, Op(p.next().text, n, p.jsonPath()))
		case p.acceptPair(".", "*"):
			n = p.at(pos+1, p.spread(n))
		case p.accept("."):
			quoted := p.token.kind == tokenWord
			n = p.at(pos+1, New(Field, p.name(), n))
			n.quoted = quoted
		default:
			return n
		}
	}
}
