package syntax

import (
	"slices"
	"strings"
)

// nested prints a call that has brackets, names or a lambda, and reports whether n is one.
func (p *printer) nested(n *Node) bool {
	switch args := n.Args; {
	case n.Is(Index), n.Is(Slice):
		p.container(args[0])
		p.write("[")
		p.list(args[1:], ":", 0)
		p.write("]")
	case n.Is(ListValue):
		p.write("[")
		p.list(args, ", ", 0)
		p.write("]")
	case n.Is(StructPack):
		p.write("{")
		for i := 0; i < len(args); i += 2 {
			if i > 0 {
				p.write(", ")
			}
			p.list(args[i:i+2], ": ", 0)
		}
		p.write("}")
	case n.Is(Spread):
		p.container(args[0])
		p.write(".*")
		separator := " EXCLUDE ("
		for _, name := range args[1:] {
			p.write(separator)
			p.name(name.Text)
			separator = ", "
		}
		if len(args) > 1 {
			p.write(")")
		}
	case n.Is(Lambda):
		params, outer := args[:len(args)-1], p.params
		p.write("lambda ")
		p.list(params, ", ", 0)
		p.write(": ")
		for _, param := range params {
			p.params = append(slices.Clip(p.params), param.Text)
		}
		p.node(args[len(params)], 0)
		p.params = outer
	case n.Is(Unnest) && len(args) == 2 && args[1].Kind == Bool:
		p.write("unnest(")
		p.list(args, ", recursive := ", 0)
		p.write(")")
	case n.Is(Unnest) && len(args) == 2 && args[1].Kind == Number:
		p.write("unnest(")
		p.list(args, ", max_depth := ", 0)
		p.write(")")
	default:
		return false
	}
	return true
}

// container prints what a point or a bracket follows.
func (p *printer) container(n *Node) {
	if n.Kind == Number || n.IsKind(Column, Param) && strings.EqualFold(n.Text, "array") {
		p.node(n, precAtom+1)
	} else {
		p.node(n, precAtom)
	}
}

// column prints a column's name. In backticks it is never a lambda's parameter.
func (p *printer) column(name string) {
	if paramNamed(p.params, name) != "" {
		p.quoted("`", name)
	} else {
		p.name(name)
	}
}
