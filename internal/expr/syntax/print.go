package syntax

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
)

// String returns text that parses back to n.
func (n *Node) String() string {
	var p printer
	p.node(n, 0)
	return p.String()
}

type printer struct {
	strings.Builder
	params []string // of the lambdas around the node
}

func precedence(n *Node) int {
	if n.Kind == Number && strings.HasPrefix(n.Text, "-") {
		return precSign
	}
	if n.Kind != Call {
		return precAtom
	}
	switch n.Text {
	case "or":
		return precOr
	case "and":
		return precAnd
	case "not":
		if negatesInside(n.Args[0]) {
			return precedence(n.Args[0])
		}
		return precNot
	case "is null", "is true", "is false", "is distinct from":
		return precIs
	case "in", "between", "like", "ilike":
		return precIn
	case Extract, ExtractText:
		return precArrow
	}
	switch _, prec := infix(n.Text); {
	case prec == 0:
		return precAtom
	case len(n.Args) == 1:
		return precSign
	default:
		return prec
	}
}

// negatesInside reports whether NOT goes inside the operator, as in IS NOT NULL and NOT IN.
func negatesInside(n *Node) bool {
	return !n.Is("not") && (precedence(n) == precIs || precedence(n) == precIn)
}

func (p *printer) write(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
}

func (p *printer) quoted(quote, text string) {
	p.write(quote, strings.ReplaceAll(text, quote, quote+quote), quote)
}

func (p *printer) name(name string) {
	if name == "" || nameLength(name) != len(name) || isReserved(name) {
		p.quoted("`", name)
	} else {
		p.write(name)
	}
}

func (p *printer) list(nodes []*Node, separator string, floor int) {
	for i, n := range nodes {
		if i > 0 {
			p.write(separator)
		}
		p.node(n, floor)
	}
}

// node prints n, in parentheses if it binds less tightly than floor.
func (p *printer) node(n *Node, floor int) {
	if precedence(n) < floor {
		p.write("(")
		defer p.write(")")
	}
	switch n.Kind {
	case Invalid:
		p.write("<", n.Text, ">")
	case Column:
		p.column(n.Text)
	case Word:
		p.quoted(`"`, n.Text)
	case String:
		p.quoted("'", n.Text)
	case Null, Bool, Number, Param:
		p.write(n.Text)
	case Typed:
		p.write(n.Text, " ")
		p.node(n.Args[0], 0)
	case Cast:
		p.write(strings.ToUpper(n.Text), "(")
		p.node(n.Args[0], 0)
		if n.UUID {
			p.write(" AS uuid)")
		} else if n.JSON {
			p.write(" AS json)")
		} else {
			p.write(" AS ", cell.FieldTypeName(arrow.Field{Type: n.Type}), ")")
		}
	case Field:
		p.container(n.Args[0])
		p.write(".")
		p.name(n.Text)
	case Alias:
		p.node(n.Args[0], 0)
		p.write(" AS ")
		p.name(n.Text)
	case AllCols:
		p.write("*")
		if len(n.Args) > 0 {
			p.write(" EXCLUDE (")
			p.list(n.Args, ", ", 0)
			p.write(")")
		}
	case Placeholder:
		p.write("$", n.Text)
	case Subquery:
		p.subquery(n)
	case Window:
		p.namedCall(n)
	case Clause:
		p.clause(n)
	case Call:
		if !p.nested(n) {
			p.call(n)
		}
	}
}

func (p *printer) call(n *Node) {
	not := ""
	if n.Is("not") && negatesInside(n.Args[0]) {
		not, n = "NOT ", n.Args[0]
	}
	prec, keyword := precedence(n), strings.ToUpper(n.Text)
	switch prec {
	case precOr, precAnd:
		p.list(n.Args, " "+keyword+" ", prec+1)
	case precNot:
		p.write("NOT ")
		p.node(n.Args[0], precAtom)
	case precIs:
		p.node(n.Args[0], precIn+1)
		p.write(" IS ", not, keyword[len("IS "):])
		if len(n.Args) > 1 {
			p.write(" ")
			p.node(n.Args[1], precIn+1)
		}
	case precIn:
		p.node(n.Args[0], prec+1)
		p.write(" ", not, keyword, " ")
		switch n.Text {
		case "in":
			p.write("(")
			p.list(n.Args[1:], ", ", 0)
			p.write(")")
		case "between":
			p.list(n.Args[1:], " AND ", prec+1)
		default:
			p.list(n.Args[1:], " ESCAPE ", prec+1)
		}
	case precCompare:
		p.list(n.Args, " "+n.Text+" ", precIn+1)
	case precSign:
		p.write("-")
		p.node(n.Args[0], precAtom)
	case precArrow:
		p.arrow(n)
	case precAtom:
		p.function(n)
	default:
		p.node(n.Args[0], prec)
		p.write(" ", n.Text, " ")
		p.node(n.Args[1], prec+1)
	}
}

func (p *printer) function(n *Node) {
	args := n.Args
	if !n.Is("case") && !n.Is("case_of") {
		p.namedCall(n)
		return
	}
	p.write("CASE")
	if n.Is("case_of") {
		p.write(" ")
		p.node(args[0], 0)
		args = args[1:]
	}
	for ; len(args) >= 2; args = args[2:] {
		p.write(" WHEN ")
		p.list(args[:2], " THEN ", 0)
	}
	if len(args) == 1 {
		p.write(" ELSE ")
		p.node(args[0], 0)
	}
	p.write(" END")
}
