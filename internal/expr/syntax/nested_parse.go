package syntax

import (
	"slices"
	"strings"
)

// subscript reads what follows the bracket in x[i], x[from:to] or x[from:to:step].
func (p *parser) subscript(x *Node) *Node {
	bound := func() *Node {
		if p.token.is("-") && p.peek().is(":") { // DuckDB's way to leave out an end before a step
			p.next()
		}
		if p.token.is(":", "]") {
			return nil
		}
		return p.expression(precOr)
	}
	from := bound()
	if !p.accept(":") {
		if from == nil {
			p.unexpected("an index")
		}
		p.expect("]")
		return Op(Index, x, from)
	}
	args, ends := []*Node{x, from, bound()}, []string{"1", "-1"}
	if p.accept(":") {
		step := p.expression(precOr)
		if step.Kind != Number && slices.Contains(args, nil) {
			return Fail("a slice with a computed step needs both its ends")
		}
		if strings.HasPrefix(step.Text, "-") {
			slices.Reverse(ends)
		}
		args = append(args, step)
	}
	p.expect("]")
	for i, end := range ends {
		if args[1+i] == nil {
			args[1+i] = New(Number, end)
		}
	}
	return Op(Slice, args...)
}

// spread reads what follows the star in s.* EXCLUDE (a, b).
func (p *parser) spread(s *Node) *Node {
	args := []*Node{s}
	for _, name := range p.excluded() {
		if name.Kind == Column {
			name = p.at(name.Pos, New(String, name.Text))
		}
		args = append(args, name)
	}
	return Op(Spread, args...)
}

// each calls read for each of the items that commas separate, and then takes the closing bracket.
func (p *parser) each(closing string, read func()) {
	for more := true; more && !p.token.is(closing); more = p.accept(",") {
		read()
	}
	p.expect(closing)
}

func (p *parser) listLiteral() *Node {
	var items []*Node
	p.each("]", func() { items = append(items, p.expression(precOr)) })
	return Op(ListValue, items...)
}

func (p *parser) structLiteral() *Node {
	var args []*Node
	p.each("}", func() {
		name := p.token
		if name.kind == tokenString {
			p.next()
		} else {
			p.name()
		}
		p.expect(":")
		args = append(args, p.at(name.pos, New(String, name.text)), p.expression(precOr))
	})
	return Op(StructPack, args...)
}

func (p *parser) mapLiteral(pos int) *Node {
	var keys, values []*Node
	p.each("}", func() {
		keys = append(keys, p.expression(precOr))
		p.expect(":")
		values = append(values, p.expression(precOr))
	})
	return Op("map", p.at(pos, Op(ListValue, keys...)), p.at(pos, Op(ListValue, values...)))
}

// nestedCall reads the arguments of a function that takes names or a lambda. It returns nil for any other.
func (p *parser) nestedCall(name string) *Node {
	switch {
	case name == "struct_pack":
		var fields []*Node
		p.each(")", func() { fields = append(fields, p.namedArgument()) })
		return NewStruct(fields)
	case name == Unnest:
		args := []*Node{p.expression(precOr)}
		for p.accept(",") {
			pos, option := p.token.pos, p.namedArgument()
			value, name := option.Unalias(), strings.ToLower(option.Text)
			if option.Kind != Alias || (name != "recursive" || value.Kind != Bool) && (name != "max_depth" || value.Kind != Number) {
				p.failAt(pos, "after its list, unnest takes recursive := true or max_depth := N")
			}
			if len(args) == 1 || value.Kind == Number {
				args = append(args[:1], value)
			}
		}
		p.expect(")")
		return Op(name, args...)
	case slices.Contains(strings.Split(TransformNames+", "+FilterNames, ", "), name):
		var args []*Node
		p.each(")", func() { args = append(args, p.lambda()) })
		return Op(name, args...)
	}
	return nil
}

// namedArgument reads an expression, or name := expression as an Alias.
func (p *parser) namedArgument() *Node {
	if !p.peek().is(":=") {
		return p.expression(precOr)
	}
	name := p.name()
	p.next()
	return New(Alias, name, p.expression(precOr))
}

// lambda reads lambda x, i: body, or else an expression.
func (p *parser) lambda() *Node {
	start, name := p.token, p.peek()
	if !start.is("lambda") || name.kind != tokenName || isReserved(name.text) {
		return p.expression(precOr)
	}
	p.next()
	var params []string
	p.each(":", func() { params = append(params, p.name()) })
	outer := p.params
	p.params = slices.Concat(outer, params)
	body := p.expression(precOr)
	p.params = outer
	return p.at(start.pos, lambdaOf(params, body))
}
