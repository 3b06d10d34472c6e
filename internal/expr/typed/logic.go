package typed

import (
	"slices"

	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

func junctionOf(at *syntax.Node) (kind, bool) {
	if at.Is("or") {
		return kindOr, true
	}
	return kindAnd, at.Is("and")
}

// And returns the conjunction of conditions.
func And(terms []*Node) *Node { return junction(kindAnd, terms) }

// junction joins conditions with AND or OR. It flattens them, drops constants, and fuses tests of one operand.
func junction(k kind, terms []*Node) *Node {
	decisive := k == kindOr
	var kept []*Node
	for _, term := range terms {
		switch {
		case term.kind == k && term.group == nil:
			kept = append(kept, term.args...)
		case !term.isConst() || term.null:
			kept = append(kept, term)
		case term.value == vector.Boolean(decisive):
			return term
		}
	}
	kept = grouped(k, fuse(k, kept))
	switch len(kept) {
	case 0:
		return truth(!decisive)
	case 1:
		return kept[0]
	}
	return finish(&Node{kind: k, Type: boolType, args: kept})
}

// fuse makes one test of the ranges of an operand that AND joins, and of the sets that OR joins
// or that AND joins negated.
func fuse(k kind, terms []*Node) []*Node {
	type key struct {
		operandKey
		isRange bool
	}
	var (
		groups [][]*Node
		places = map[key]int{}
	)
	for i, term := range terms {
		_, isRange := term.predicate.(*valueRange)
		_, isSet := term.predicate.(*valueSet)
		if isRange && k == kindAnd && !term.not || isSet && term.not == (k == kindAnd) {
			key := key{keyOf(term), isRange}
			if place, seen := places[key]; seen {
				groups[place] = append(groups[place], term)
				continue
			}
			places[key] = len(groups)
		}
		groups = append(groups, terms[i:i+1:i+1])
	}
	fused := make([]*Node, len(groups))
	for i, group := range groups {
		fused[i] = group[0]
		if len(group) > 1 {
			fused[i] = fuseTests(k, group)
		}
	}
	return fused
}

func fuseTests(k kind, tests []*Node) *Node {
	n := *tests[0]
	n.at, n.operands = syntax.Op("and"), tests
	if k == kindOr {
		n.at = syntax.Op("or")
	}
	if first, ok := n.predicate.(*valueRange); ok {
		both := *first
		for _, test := range tests[1:] {
			both.intersect(test.predicate.(*valueRange))
		}
		n.predicate = &both
		return &n
	}
	var values []vector.Value
	for _, test := range tests {
		values = append(values, test.predicate.(*valueSet).values...)
	}
	n.predicate = newValueSet(values, n.args[0].family)
	return &n
}

// negate returns NOT n. By De Morgan's laws, which hold with nulls too, no AND or OR stays below it.
func negate(n *Node) *Node {
	switch n.kind {
	case kindUnknown:
		return unknown(syntax.Op("not", n.at))
	case kindAnd, kindOr:
		terms := slices.Clone(n.args)
		for i, term := range terms {
			terms[i] = negate(term)
		}
		return junction(kindAnd+kindOr-n.kind, terms)
	}
	if n.at.Is("not") && n.operands != nil {
		return n.operands[0]
	}
	if n.kind == kindTest || n.kind == kindIsNull {
		c := n.spelledAs(syntax.Op("not", syntax.New(syntax.Null, "NULL")), n)
		c.not = !n.not
		return c
	}
	return finish(&Node{Type: boolType, args: []*Node{n}, monotone: always, run: func(c *call) {
		bits := c.Copy(c.out.Valid)
		vector.AndNot(bits, c.args[0].Bits)
		c.out.Bits = bits
	}}).spelledAs(syntax.Op("not", syntax.New(syntax.Null, "NULL")), n)
}

func isNull(n *Node) *Node { return finish(&Node{kind: kindIsNull, Type: boolType, args: []*Node{n}}) }

func test(operand *Node, p predicate, not bool) *Node {
	return finish(&Node{kind: kindTest, Type: boolType, args: []*Node{operand}, predicate: p, not: not})
}
