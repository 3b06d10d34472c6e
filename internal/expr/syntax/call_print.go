package syntax

import (
	"slices"
	"strings"
)

// namedCall prints a function with its arguments and clauses.
func (p *printer) namedCall(n *Node) {
	args, clauses := n.Args, []*Node(nil)
	if i := slices.IndexFunc(args, func(arg *Node) bool { return arg.Kind == Clause }); i >= 0 {
		args, clauses = args[:i], args[i:]
	}
	p.write(n.Text, "(")
	if n.Distinct {
		p.write("DISTINCT ")
	}
	p.list(args, ", ", 0)
	if len(clauses) > 0 && clauses[0].Text == orderBy {
		if len(args) > 0 {
			p.write(" ")
		}
		p.clause(clauses[0])
		clauses = clauses[1:]
	}
	if n.IgnoreNulls {
		p.write(" IGNORE NULLS")
	}
	p.write(")")
	for _, clause := range clauses {
		p.write(" ")
		p.clause(clause)
	}
}

func (p *printer) clause(n *Node) {
	switch n.Text {
	case filter:
		p.write("FILTER (WHERE ")
		p.node(n.Args[0], 0)
		p.write(")")
	case over:
		p.write("OVER (")
		p.list(n.Args, " ", 0)
		p.write(")")
	case baseWindow:
		p.name(n.Args[0].Text)
	case orderBy, partitionBy:
		p.write(n.Text, " ")
		p.list(n.Args, ", ", 0)
	case Rows, Range, Groups:
		p.write(n.Text, " BETWEEN ")
		p.list(n.Args, " AND ", 0)
	case Preceding, Following:
		if text := n.Args[0].String(); strings.EqualFold(text, "unbounded") {
			p.quoted("`", text)
		} else {
			p.node(n.Args[0], precConcat)
		}
		p.write(" ", n.Text)
	default: // a key and its direction, or just words
		p.list(n.Args, "", 0)
		p.write(n.Text)
	}
}
