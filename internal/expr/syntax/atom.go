package syntax

import (
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
)

func (p *parser) atom() *Node {
	if p.statement != nil {
		if n := p.statementAtom(); n != nil {
			return n
		}
	}
	t := p.token
	leaf := func(kind Kind, text string) *Node {
		p.next()
		return p.at(t.pos, New(kind, text))
	}
	switch {
	case t.kind == tokenNumber:
		return leaf(Number, strings.ReplaceAll(t.text, "_", ""))
	case t.kind == tokenString:
		return leaf(String, t.text)
	case t.kind == tokenBackticked:
		return leaf(Column, t.text)
	case t.kind == tokenWord:
		return leaf(Word, t.text)
	case t.is("null"):
		return leaf(Null, "NULL")
	case t.is("true", "false"):
		return leaf(Bool, strings.ToUpper(t.text))
	case p.accept("("):
		n := p.expression(precOr)
		p.expect(")")
		n.grouped = true
		return n
	case p.accept("["), p.acceptPair("array", "["):
		return p.at(t.pos, p.listLiteral())
	case p.accept("{"):
		return p.at(t.pos, p.structLiteral())
	case p.acceptPair("map", "{"):
		return p.at(t.pos, p.mapLiteral(t.pos))
	case p.accept("case"):
		return p.at(t.pos, p.caseArms())
	case t.kind != tokenName || isReserved(t.text):
		p.unexpected("a column, a value or a function")
		return New(Null, "NULL")
	}
	p.next()
	switch {
	case t.is("interval") && (p.token.kind == tokenString || p.token.kind == tokenNumber || p.token.is("(")):
		return p.at(t.pos, p.interval())
	case t.is("date", "time", "timestamp", "timestamptz", "moment") && p.token.kind == tokenString:
		return p.at(t.pos, NewTyped(strings.ToUpper(t.text), p.next().text))
	case t.is("timestamp") && p.token.is("with") && p.peek().is("time"):
		p.next()
		p.next()
		p.expect("zone")
		if p.token.kind != tokenString {
			p.unexpected("a timestamp in single quotes")
		}
		return p.at(t.pos, NewTyped("TIMESTAMPTZ", p.next().text))
	case p.accept("("):
		return p.at(t.pos, p.call(strings.ToLower(t.text)))
	case paramNamed(p.params, t.text) != "":
		return p.at(t.pos, New(Param, paramNamed(p.params, t.text)))
	}
	return p.at(t.pos, New(Column, t.text))
}

func (p *parser) caseArms() *Node {
	name, args := "case", []*Node(nil)
	if !p.token.is("when") {
		name, args = "case_of", append(args, p.expression(precOr))
	}
	p.expect("when")
	for more := true; more; more = p.accept("when") {
		args = append(args, p.expression(precOr))
		p.expect("then")
		args = append(args, p.expression(precOr))
	}
	if p.accept("else") {
		args = append(args, p.expression(precOr))
	}
	p.expect("end")
	return Op(name, args...)
}

// interval reads what follows INTERVAL: '1 day', 1 DAY, '1' DAY or (n) DAY.
func (p *parser) interval() *Node {
	unit := func() string {
		name := strings.TrimSuffix(strings.ToLower(p.token.text), "s")
		if !(token{kind: p.token.kind, text: name}).is("year", "quarter", "month", "week", "day",
			"hour", "minute", "second", "millisecond", "microsecond", "nanosecond") {
			return ""
		}
		p.next()
		return name
	}
	t := p.token
	amount := p.atom()
	switch name := unit(); {
	case name != "" && (amount.Kind == Number || amount.Kind == String):
		return NewTyped("INTERVAL", amount.Text+" "+name)
	case name == "year" || name == "quarter" || name == "month" || name == "nanosecond":
		return Fail("an interval of %ss must be a number, as in INTERVAL 2 %s", name, strings.ToUpper(name))
	case name != "":
		return Op("to_"+name+"s", amount)
	case t.kind != tokenString:
		p.unexpected("a unit such as DAY")
	}
	return NewTyped("INTERVAL", t.text)
}

// call reads what follows a function's opening parenthesis.
func (p *parser) call(name string) *Node {
	switch name {
	case "cast", "try_cast":
		arg := p.expression(precOr)
		p.expect("as")
		to := p.typeName()
		p.expect(")")
		return NewCastAs(name, arg, to)
	case "extract":
		part := p.next()
		p.expect("from")
		return Op("date_part", p.arguments([]*Node{p.at(part.pos, New(String, strings.ToLower(part.text)))})...)
	case "position":
		needle := p.expression(precConcat)
		p.expect("in")
		return Op("strpos", append(p.arguments(nil), needle)...)
	case "substring":
		return Op(name, p.substringArguments()...)
	}
	n := p.nestedCall(name)
	if n != nil {
		return n
	}
	return p.callArguments(name)
}

// substringArguments reads (s, start, length), or (s FROM start FOR length) with those two in either
// order, or with only one.
func (p *parser) substringArguments() []*Node {
	args := []*Node{p.expression(precOr)}
	switch {
	case p.accept(","):
		return p.arguments(args)
	case p.accept("from"):
		args = append(args, p.expression(precOr))
		if p.accept("for") {
			args = append(args, p.expression(precOr))
		}
	case p.accept("for"):
		args = append(args, New(Number, "1"), p.expression(precOr))
		if p.accept("from") {
			args[1] = p.expression(precOr)
		}
	}
	p.expect(")")
	return args
}

// Function returns a call of a named function. It refuses the names and shapes that only
// special syntax may have, since they would not print back.
func Function(name string, args []*Node) *Node {
	switch {
	case name == "" || nameLength(name) != len(name) || isReserved(name),
		token{kind: tokenName, text: name}.is("case_of", "cast", "try_cast", "extract", "position", "interval", Lambda):
		return Fail("%q is not a function's name", name)
	case len(args) == 0 && (name == "count" || name == "substring" || name == Unnest):
		return Fail("%s needs an argument", name)
	case name == Unnest && len(args) > 1 && (len(args) > 2 || !args[1].IsKind(Bool, Number)):
		return Fail("after its list, unnest takes a boolean for recursive or a number for max_depth")
	case name == "struct_pack":
		return NewStruct(args)
	// The clock is read once, here, so that pruning and every task see the same time.
	case len(args) == 0 && name == "now":
		return timestampOf(time.Now())
	case len(args) == 0 && name == "today":
		return dateOf(time.Now())
	}
	return Op(name, args...)
}

func (p *parser) typeName() arrow.Field {
	if p.token.kind != tokenName {
		p.unexpected("a type")
		return arrow.Field{}
	}
	t, rest, err := cell.CutType(p.source[p.token.pos:])
	if err != nil {
		p.failAt(p.token.pos, "%v", err)
		return arrow.Field{}
	}
	p.scan(len(p.source) - len(rest))
	return t
}
