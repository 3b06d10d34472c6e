package typed

import (
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// A relation is the set of outcomes for which a comparison is true.
type relation uint8

const (
	below relation = 1 << iota
	equal
	above
	unordered // a side is NaN
)

func relationNamed(op string) relation {
	switch op {
	case "=":
		return equal
	case "<":
		return below
	case "<=":
		return below | equal
	case ">":
		return above
	case ">=":
		return above | equal
	}
	return below | above | unordered
}

func (r relation) String() string {
	for _, op := range []string{"=", "<", "<=", ">", ">="} {
		if relationNamed(op) == r {
			return op
		}
	}
	return "<>"
}

func (r relation) mirrored() relation { return r&(equal|unordered) | r&below<<2 | r&above>>2 }

func (r relation) holds(sign int) bool { return r>>(sign+1)&1 != 0 }

func comparisons() map[string]function {
	const value = anything
	return map[string]function{
		"=, <>, <, <=, >, >=": {params: takes(value, value), compares: true, bind: func(s site, args []*Node) *Node {
			return s.compare(s.at.Text, args[0], args[1])
		}},
		"between": {params: takes(value, value, value), compares: true, bind: func(s site, args []*Node) *Node {
			both := And([]*Node{s.compare(">=", args[0], args[1]), s.compare("<=", args[0], args[2])})
			if both.kind == kindTest {
				return both.spelledAs(s.at, args...)
			}
			return both
		}},
		"in":      {params: takes(value), variadic: true, compares: true, bind: site.in},
		"is null": {params: takes(anything), bind: func(_ site, args []*Node) *Node { return isNull(args[0]) }},
		"is distinct from": {params: takes(value, value), compares: true, bind: func(s site, args []*Node) *Node {
			return s.coalesce([]*Node{s.compare("<>", args[0], args[1]), s.compare("<>", isNull(args[0]), isNull(args[1]))})
		}},
		"identical": {params: takes(value, value), compares: true, bind: func(s site, args []*Node) *Node {
			a, b := args[0], args[1]
			same := s.compare("=", a, b)
			if a.family == vector.Float && b.family == vector.Float { // two NaNs are, too
				same = negate(And([]*Node{negate(same), negate(And([]*Node{s.compare("<>", a, a), s.compare("<>", b, b)}))}))
			}
			return s.coalesce([]*Node{same, s.compare("=", isNull(a), isNull(b))})
		}},
		"is true": {params: takes(vector.Bool), bind: func(s site, args []*Node) *Node {
			return s.coalesce([]*Node{args[0], truth(false)})
		}},
		"is false": {params: takes(vector.Bool), bind: func(s site, args []*Node) *Node {
			return s.coalesce([]*Node{negate(args[0]), truth(false)})
		}},
	}
}

// firmness ranks how little a side of a comparison adapts to the other.
func firmness(n *Node) int {
	switch {
	case !n.isConst():
		return 5
	case zoneOf(n.Type) != "":
		return 4
	case !n.weak:
		return 3
	case n.family == vector.Float:
		return 2
	case n.family != vector.Text:
		return 1
	}
	return 0
}

func (s site) compare(op string, a, b *Node) *Node {
	if anyNested(a, b) {
		both := s.unify([]*Node{a, b})
		n := s.compare(op, s.sortKey(both[0]), s.sortKey(both[1]))
		return n.spelledAs(s.operator(op), a, b)
	}
	left, right, r := asStored(a, b), asStored(b, a), relationNamed(op)
	if firmness(left) < firmness(right) {
		left, right, r = right, left, r.mirrored()
	}
	left, right = s.comparable(left, right)
	if values := roundings(right, left); values != nil {
		return s.compareRoundings(r, left, values)
	}
	var n *Node
	switch {
	case left.isNull() || right.isNull() || left.family == vector.Null || right.family == vector.Null:
		n = s.step(Node{Type: boolType, args: []*Node{left, right}, run: func(c *call) { c.out.Bits = c.Zeros(c.out.Len) }})
	case !right.isConst():
		n = s.compareRows(r, left, right)
	case r == equal || r&unordered != 0:
		n = test(left, newValueSet(s.appendMember(nil, right, left), left.family), r != equal)
	default:
		n = test(left, s.rangeOf(r, right, left), false)
	}
	return n.spelledAs(s.operator(op), a, b)
}

// operator returns the syntax for a comparison that was written here, or is a part of what was.
func (s site) operator(op string) *syntax.Node {
	if s.at.Text == op {
		return s.at
	}
	return &syntax.Node{Kind: syntax.Call, Text: op}
}

// comparable returns two sides in kindred types, or refuses them. The firmer one comes first.
func (s site) comparable(a, b *Node) (_, _ *Node) {
	if a.family == vector.Null || b.family == vector.Null {
		return a, b
	}
	s.mixed = mixedAmong(a, b)
	a, b = s.besideJSON(a, b), s.besideJSON(b, a)
	b = reread(b.placeOr(s.at), b, a.Type)
	switch {
	case a.reference != nil && a.numericText && b.family.Is(vector.Number):
		return s.numericText(a), b
	case b.reference != nil && b.numericText && a.family.Is(vector.Number):
		return a, s.numericText(b)
	case a.family.Is(vector.Text|vector.Instant) && b.isWeak() && b.family.Is(vector.Number):
		refuse(s.at, "cannot compare these: %s, and %s; put text and dates in single quotes", describe(a), describe(b))
	case !a.family.Is(kinOf(b.family)):
		refuse(s.at, "cannot compare these: %s, and %s", describe(a), describe(b))
	case a.family == vector.Timestamp && b.family == a.family && !b.isConst() && (zoneOf(a.Type) == "") != (zoneOf(b.Type) == ""):
		s.needWallClock()
		refuse(s.at, "cannot compare a time that has a zone with one that has none; cast one of them: %s, and %s", describe(a), describe(b))
	case zoneOf(a.Type) != "" && zoneOf(b.Type) == "":
		return a, s.fromWall(b, zoneOf(a.Type))
	case zoneOf(b.Type) != "" && a.family == vector.Date && (!b.isConst() || zoneOf(b.Type) != "UTC"):
		return s.fromWall(a, zoneOf(b.Type)), b
	}
	return a, b
}

// placeOr returns where a literal was written, or else at.
func (n *Node) placeOr(at *syntax.Node) *syntax.Node {
	if n.isConst() && n.written != nil && n.written.Source != "" {
		return n.written
	}
	return at
}

func (s site) numericText(n *Node) *Node { return s.parseText(n, decimalType(widest, 0), true) }

func (s site) in(args []*Node) *Node {
	var (
		operand = args[0]
		terms   []*Node
		members []vector.Value
		listed  = []*Node{operand}
	)
	for _, item := range args[1:] {
		if item.isConst() && !operand.isConst() && operand.family != vector.Null {
			if left, right := s.comparable(operand, asStored(item, operand)); left == operand && right.isConst() && !right.null {
				members, listed = s.appendMember(members, right, operand), append(listed, item)
				for _, rounded := range roundings(right, operand) {
					members = s.appendMember(members, rounded, operand)
				}
				continue
			}
		}
		terms = append(terms, s.compare("=", operand, item))
	}
	if len(listed) > 1 {
		terms = append(terms, test(operand, newValueSet(members, operand.family), false).spelledAs(s.at, listed...))
	}
	return junction(kindOr, terms)
}

// place returns the greatest value in the layout of operand that is not above the constant c,
// and whether it equals c. c is not NaN.
func (s site) place(c, operand *Node) (v vector.Value, exact bool) {
	switch {
	case operand.family == vector.Float:
		return placeAmongFloats(c, vector.BitWidth(operand.Type))
	case !operand.family.Is(vector.Exact), c.family.Is(vector.Int) && operand.family.Is(vector.Int):
		return c.value, true
	}
	r := c.rational()
	if r == nil {
		v.Exact = vector.Highest
		if c.value.Float < 0 {
			v.Exact = vector.Lowest
		}
		return v, false
	}
	r.Quo(r, stepOf(operand.Type))
	v.Exact = vector.FromBig(new(big.Int).Div(r.Num(), r.Denom()))
	return v, r.IsInt()
}

func placeAmongFloats(c *Node, bits int) (v vector.Value, exact bool) {
	r := c.rational()
	if r == nil || c.family == vector.Float && !c.weak {
		return c.value, true
	}
	f, exact := r.Float64()
	if c.weak {
		rounded := cell.RoundFloat(f, bits)
		if single, _ := r.Float32(); bits == 32 {
			rounded = float64(single) // in one step, since rounding twice can differ
		}
		if !math.IsInf(rounded, 0) {
			return vector.Value{Float: rounded}, true
		}
	}
	if math.IsInf(f, 1) || !math.IsInf(f, -1) && new(big.Rat).SetFloat64(f).Cmp(r) > 0 {
		f = math.Nextafter(f, math.Inf(-1))
	}
	return vector.Value{Float: f}, exact
}

// appendMember appends c as a value of operand's type, if that type has it.
func (s site) appendMember(members []vector.Value, c, operand *Node) []vector.Value {
	if math.IsNaN(c.value.Float) {
		return members
	}
	v, exact := s.place(c, operand)
	switch t := operand.Type; {
	case operand.family == vector.Float:
		exact = exact && cell.RoundFloat(v.Float, vector.BitWidth(t)) == v.Float
	case operand.family.Is(vector.Exact):
		lo, hi := vector.Storage(t)
		exact = exact && lo.Compare(v.Exact) <= 0 && v.Exact.Compare(hi) <= 0
	case t.ID() == arrow.FIXED_SIZE_BINARY:
		exact = len(v.Text)*8 == vector.BitWidth(t)
	}
	if !exact {
		return members
	}
	return append(members, v)
}

// rangeOf returns the values of operand that are in relation r to the constant c.
func (s site) rangeOf(r relation, c, operand *Node) predicate {
	if math.IsNaN(c.value.Float) {
		return newValueSet(nil, operand.family)
	}
	v, exact := s.place(c, operand)
	within := everyValue(operand.family)
	switch {
	case r&below != 0:
		within.hi, within.noHi = v, false
		if exact && r&equal == 0 {
			within.excludeHi()
		}
	default:
		within.lo = v
		if !exact || r&equal == 0 {
			within.excludeLo()
		}
	}
	return within
}
