package typed

import (
	"slices"
	"sync"

	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// An OR of thousands of terms, such as (a = 1 AND b = 2) OR ..., is a list of keys. Terms that test
// the same operands against constants become one node, whose index finds the few that can matter to
// a row or to a span. Those tests are a term's guards: where one is false, so is the term. By
// De Morgan's laws the same goes for an AND, whose guards are negated tests.

const (
	leastGrouped = 32 // terms
	mostGuards   = 4  // of a term; its other tests are evaluated as any condition is
)

// A termGroup is what such a node works out when it is first needed.
type termGroup struct {
	index   func() *termIndex
	columns func() []*Node
}

// An operandKey is equal for two tests of the same values.
type operandKey struct {
	column string
	node   *Node
}

func keyOf(test *Node) operandKey {
	if test.args[0].kind == kindColumn {
		return operandKey{column: test.args[0].name}
	}
	return operandKey{node: test.args[0]}
}

// guardsOf returns the tests of a term of an AND or an OR that are guards on some operands, one for
// each, and whether the term has nothing else.
func guardsOf(k kind, term *Node, isWanted func(operandKey) bool) (guards []*Node, exact bool) {
	parts := []*Node{term}
	if term.kind == kindAnd+kindOr-k {
		parts = term.args
	}
	for _, part := range parts {
		switch part.predicate.(type) {
		case *valueRange, *valueSet:
			isNew := !slices.ContainsFunc(guards, func(guard *Node) bool { return keyOf(guard) == keyOf(part) })
			if isNew && part.not == (k == kindAnd) && !part.volatile && len(guards) < mostGuards && isWanted(keyOf(part)) {
				guards = append(guards, part)
			}
		}
	}
	return guards, len(guards) == len(parts)
}

// grouped replaces the terms that have guards on the same operands by a node, where they are many.
func grouped(k kind, terms []*Node) []*Node {
	if len(terms) < leastGrouped {
		return terms
	}
	uses, numbers := map[operandKey]int{}, map[operandKey]int{} // only the common operands get a number
	for _, term := range terms {
		guardsOf(k, term, func(key operandKey) bool {
			uses[key]++
			if uses[key] == leastGrouped {
				numbers[key] = len(numbers) + 1
			}
			return false
		})
	}
	isCommon := func(key operandKey) bool { return numbers[key] != 0 }
	type signature [mostGuards]int
	alike, signatures := map[signature][]*Node{}, make([]signature, len(terms))
	for i, term := range terms {
		guards, _ := guardsOf(k, term, isCommon)
		for g, guard := range guards {
			signatures[i][g] = numbers[keyOf(guard)]
		}
		slices.Sort(signatures[i][:])
		if guards != nil {
			alike[signatures[i]] = append(alike[signatures[i]], term)
		}
	}
	var out []*Node
	for i, term := range terms {
		members, waiting := alike[signatures[i]]
		switch {
		case waiting && members == nil: // in a group already
		case len(members) < leastGrouped:
			out = append(out, term)
		default:
			out, alike[signatures[i]] = append(out, newGroup(k, members, isCommon)), nil
		}
	}
	return out
}

func newGroup(k kind, terms []*Node, isCommon func(operandKey) bool) *Node {
	return finish(&Node{kind: k, Type: boolType, args: terms, group: &termGroup{
		index: sync.OnceValue(func() *termIndex { return newTermIndex(k, terms, isCommon) }),
		columns: sync.OnceValue(func() (columns []*Node) {
			seen := map[string]bool{}
			(&Node{args: terms}).eachColumn(func(column *Node) {
				if !seen[column.name] {
					seen[column.name], columns = true, append(columns, column)
				}
			})
			return columns
		}),
	}})
}

// isIndexed reports whether n is a group whose index spares a row most of the terms.
func (n *Node) isIndexed() bool {
	return n.group != nil && n.group.index().axes[0].cost <= len(n.args)/8
}

// termsWithin returns the terms of an AND or an OR, but for some that the facts make neutral.
func (p *prover) termsWithin(n *Node) []*Node {
	if n.group == nil {
		return n.args
	}
	if p.spans == nil {
		p.spans = map[*Node]span{}
	}
	var (
		fewest       = len(n.args)
		found, broad []int32
	)
	for _, a := range n.group.index().axes {
		sp := p.span(a.operand)
		if sp.fails || sp.null && n.kind == kindAnd {
			continue
		}
		if !sp.values {
			return nil
		}
		if within := a.termsOf(a.ranksOf(sp.lo, sp.hi, sp.noHi)); len(within)+len(a.broad) < fewest {
			fewest, found, broad = len(within)+len(a.broad), within, a.broad
		}
	}
	if fewest == len(n.args) {
		return n.args
	}
	places := slices.Concat(found, broad)
	slices.Sort(places)
	return pick(n.args, slices.Compact(places))
}

func pick(terms []*Node, places []int32) []*Node {
	picked := make([]*Node, len(places))
	for i, place := range places {
		picked[i] = terms[place]
	}
	return picked
}

// sift leaves in open the rows for which some terms of an AND or an OR must still be evaluated, and
// returns those terms. Of the other rows it returns the neutral ones, where every term is true in
// an AND or false in an OR; a term decides the rest. Unless nullsMatter, null counts as neutral.
func (f *frame) sift(n *Node, open []uint64, nullsMatter bool) (neutral []uint64, terms []*Node) {
	if !n.isIndexed() {
		return nil, n.args
	}
	index := n.group.index()
	neutral = f.Copy(open)
	defer f.Release(f.Mark())
	known, values := f.Copy(open), make([]*vector.Vector, len(index.axes))
	for i, a := range index.axes {
		var failed faults
		values[i], failed = f.evalCoded(a.operand, open)
		if failed != nil {
			return nil, n.args
		}
		kernel.And(known, values[i].Valid)
	}
	vector.AndNot(open, known)
	if !nullsMatter {
		clear(open)
	}
	hasNulls := vector.Any(open)
	decided, doubted := index.lookUp(&f.Scratch, values, known, open)
	vector.AndNot(open, decided)
	vector.AndNot(neutral, decided)
	vector.AndNot(neutral, open)
	if hasNulls {
		return neutral, n.args
	}
	for term := range vector.Rows(doubted) {
		terms = append(terms, n.args[term])
	}
	return neutral, terms
}
