package syntax

// The operators that follow a path into JSON, as the Text of a Call.
//
// They bind as tightly as a field's point. In DuckDB they bind so loosely that
// a AND j -> 'k' = '1' takes the path into a condition, which nobody means.
const (
	Extract     = "->"
	ExtractText = "->>"
)

// jsonPath reads what follows an arrow. A cast or an index after it applies to what is extracted.
func (p *parser) jsonPath() *Node {
	pos := p.token.pos
	if p.accept("-") {
		return p.at(pos, Negate(p.atom()))
	}
	path := p.atom()
	for path.IsKind(Column, Word, Param, Field) && p.token.is(".") {
		pos := p.next().end
		path = p.at(pos, New(Field, p.name(), path))
	}
	return path
}

func (p *printer) arrow(n *Node) {
	p.node(n.Args[0], precArrow)
	p.write(" ", n.Text, " ")
	if path := n.Args[1]; path.IsKind(String, Number, Column, Param) {
		p.node(path, 0)
	} else {
		p.node(path, precAtom+1)
	}
}
