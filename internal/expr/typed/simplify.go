package typed

import (
	"math"
	"slices"

	"github.com/dsscan/dsscan/internal/expr/vector"
)

// Simplify is a proof by cases. For each node it works out a span that holds every outcome the
// node can have in a row that fits the facts: values within bounds, NaN, null, or a failure.
// A span may be too wide, which costs a read, but never too narrow, which would lose a row.
//
// For a condition the outcomes are true, false, null and failure. A filter keeps true only, so:
//
//	can be true   can be false or null   can fail   verdict
//	no            either                 no         never
//	yes           no                     no         always
//	any other combination                           maybe
//
// AND and OR combine the verdicts of their terms, and leave out those that cannot matter:
//
//	a       b        a AND b        a OR b
//	never   never    never          never
//	never   maybe    never          maybe: b
//	never   always   never          always
//	maybe   maybe    maybe: both    maybe: both
//	maybe   always   maybe: a       always
//	always  always   always         always
//
// "Never" covers false and null alike, so it cannot be negated. It does not have to be: Bind has
// pushed every NOT below AND and OR, into spans, which keep false and null apart. NaN is in no
// predicate and so in every negated one; both zeros compare equal. A step is seen through only where
// it is monotone: it is then run on the corners of its arguments' spans, and if no corner fails,
// nothing between them does.

// Facts converts from the public type of that name.
type Facts struct {
	Min, Max                                  any
	Exact, NoNulls, AllNull, NoNaN, MayNotFit bool
}

// A Verdict says which rows a filter keeps.
type Verdict int

// The verdicts.
const (
	Maybe Verdict = iota
	Never
	Always
)

// A span is the outcomes that a node may have.
type span struct {
	values bool // other than NaN, from lo to hi
	lo, hi vector.Value
	noHi   bool // only text can lack an upper bound

	nan, null, fails bool
}

func (sp *span) isPoint() bool { return !sp.noHi && vector.Compare(sp.lo, sp.hi) == 0 }

func (sp *span) include(v vector.Value) {
	if math.IsNaN(v.Float) {
		sp.nan = true
		return
	}
	if !sp.values || vector.Compare(v, sp.lo) < 0 {
		sp.lo = v
	}
	if !sp.values || vector.Compare(v, sp.hi) > 0 {
		sp.hi = v
	}
	sp.values = true
}

func (sp *span) merge(other span) {
	if other.values {
		sp.include(other.lo)
		sp.include(other.hi)
		sp.noHi = sp.noHi || other.noHi
	}
	sp.nan, sp.null, sp.fails = sp.nan || other.nan, sp.null || other.null, sp.fails || other.fails
}

func (sp *span) can(b bool) bool {
	v := vector.Boolean(b)
	return sp.values && (sp.lo == v || sp.hi == v)
}

func truthSpan(canBeTrue, canBeFalse, null, fails bool) span {
	return span{values: canBeTrue || canBeFalse, lo: vector.Boolean(!canBeFalse), hi: vector.Boolean(canBeTrue), null: null, fails: fails}
}

// wholeSpan is all that a node's type allows.
func wholeSpan(n *Node) span {
	sp := span{values: n.family != vector.Null, null: true, fails: n.canFail}
	switch {
	case n.family == vector.Bool:
		sp.hi = vector.Boolean(true)
	case n.family == vector.Float:
		sp.lo.Float, sp.hi.Float, sp.nan = math.Inf(-1), math.Inf(1), true
	case n.family.Is(vector.Exact):
		sp.lo.Exact, sp.hi.Exact = vector.Storage(n.Type)
	default:
		sp.noHi = true
	}
	return sp
}

// Simplify returns which rows with the given facts the filter n keeps, and for Maybe a filter that
// keeps the same ones.
func (n *Node) Simplify(facts func(path []string) Facts) (Verdict, *Node) {
	return (&prover{facts: facts}).simplify(n)
}

// A prover is one run of Simplify.
type prover struct {
	facts func(path []string) Facts
	spans map[*Node]span // of shared steps, and once there are any, of shared columns
}

// mostUnsettled is how many terms of a group may stay as they are before all do. To make a smaller
// group would cost more than its index saves.
const mostUnsettled = 16

func (p *prover) simplify(n *Node) (Verdict, *Node) {
	if n.kind != kindAnd && n.kind != kindOr {
		switch sp := p.span(n); {
		case sp.fails:
		case !sp.can(true):
			return Never, nil
		case !sp.can(false) && !sp.null:
			return Always, nil
		}
		return Maybe, n
	}
	decisive, neutral := Never, Always
	if n.kind == kindOr {
		decisive, neutral = Always, Never
	}
	left, unsettled := make([]*Node, 0, 8), 0
	for _, term := range p.termsWithin(n) {
		if unsettled == mostUnsettled && n.isIndexed() {
			return Maybe, n
		}
		switch verdict, rest := p.simplify(term); verdict {
		case decisive:
			return decisive, nil
		case Maybe:
			left, unsettled = append(left, rest), unsettled+int(vector.Bit(rest == term))
		}
	}
	switch {
	case len(left) == 0:
		return neutral, nil
	case slices.Equal(left, n.args):
		return Maybe, n
	}
	return Maybe, junction(n.kind, left)
}

func (p *prover) span(n *Node) span {
	if !n.isShared() || n.kind == kindTest || n.kind == kindColumn && p.spans == nil {
		return p.spanAnew(n)
	}
	sp, known := p.spans[n]
	if !known {
		sp = p.spanAnew(n)
		if p.spans == nil {
			p.spans = map[*Node]span{}
		}
		p.spans[n] = sp
	}
	return sp
}

func (p *prover) spanAnew(n *Node) (sp span) {
	switch n.kind {
	case kindConst:
		sp.null = n.null
		if !n.null {
			sp.include(n.value)
		}
		return sp
	case kindUnknown:
		return wholeSpan(n)
	case kindColumn:
		if n.isParameter() {
			return wholeSpan(n)
		}
		return n.columnSpan(p.facts(n.path))
	case kindAnd, kindOr:
		return p.junctionSpan(n)
	case kindIsNull:
		arg := p.span(n.args[0])
		return n.negatedIfNot(arg.null, arg.values || arg.nan, false, arg.fails)
	case kindTest:
		arg := p.span(n.args[0])
		var in, out bool
		if arg.values {
			in, out = n.predicate.outcomes(&arg)
		}
		return n.negatedIfNot(in, out || arg.nan, arg.null, arg.fails)
	}
	args := make([]span, len(n.args))
	for i, arg := range n.args {
		args[i] = p.span(arg)
	}
	switch {
	case n.run != nil:
		return n.stepSpan(args)
	case n.bounds != nil:
		return n.bounds(args)
	}
	sp = wholeSpan(n)
	sp.fails = sp.fails || slices.ContainsFunc(args, func(arg span) bool { return arg.fails })
	return sp
}

func (n *Node) negatedIfNot(yes, no, null, fails bool) span {
	if n.not {
		yes, no = no, yes
	}
	return truthSpan(yes, no, null, fails)
}

// columnSpan ignores bounds that cannot be right: of the wrong type, NaN, out of range, or reversed.
func (n *Node) columnSpan(facts Facts) span {
	sp := wholeSpan(n)
	if facts.AllNull {
		return span{null: true}
	}
	sp.fails = facts.MayNotFit
	sp.null, sp.nan = !facts.NoNulls || n.family == vector.Null, sp.nan && !facts.NoNaN
	bounded := sp
	if lo, ok := vector.FromAny(facts.Min, n.family); ok && vector.Compare(lo, sp.lo) > 0 {
		bounded.lo = lo
	}
	if hi, ok := vector.FromAny(facts.Max, n.family); ok && (sp.noHi || vector.Compare(hi, sp.hi) < 0) {
		bounded.hi, bounded.noHi = hi, false
	}
	if !bounded.noHi && vector.Compare(bounded.lo, bounded.hi) > 0 {
		return sp
	}
	return bounded
}

func (p *prover) junctionSpan(n *Node) span {
	decisive := n.kind == kindOr
	decided, undecided, null, fails, open := false, true, false, false, true
	for _, term := range n.args {
		sp := p.span(term)
		decided, undecided = decided || sp.can(decisive), undecided && sp.can(!decisive)
		null, fails = null || sp.null, fails || sp.fails
		open = open && (sp.can(!decisive) || sp.null || sp.fails)
	}
	if decisive {
		return truthSpan(decided, undecided, null && open, fails && open)
	}
	return truthSpan(undecided, decided, null && open, fails && open)
}

// stepSpan is the span of a step that is null where an argument is.
func (n *Node) stepSpan(args []span) span {
	var inherited span
	points, bounded := true, true
	for i, arg := range args {
		inherited.null, inherited.fails = inherited.null || arg.null, inherited.fails || arg.fails
		// A float's zero is two values, which a step can tell apart.
		twoZeros := n.args[i].family == vector.Float && arg.lo.Float == 0 && !n.args[i].isConst()
		points, bounded = points && arg.isPoint() && !twoZeros, bounded && !arg.noHi
	}
	if slices.ContainsFunc(args, func(arg span) bool { return !arg.values && !arg.nan }) {
		return inherited
	}
	sp, known := span{}, false
	if points && n.family != vector.Other || bounded && n.monotone != nil && n.monotone(args) {
		sp, known = n.corners(args, points)
	}
	switch {
	case known:
	case n.bounds != nil:
		sp = n.bounds(args)
	default:
		sp = wholeSpan(n)
		sp.fails = n.fails
	}
	sp.merge(inherited)
	return sp
}

// corners runs the step on every combination of its arguments' extremes.
func (n *Node) corners(args []span, points bool) (sp span, known bool) {
	choices, rows := make([][]vector.Value, len(args)), 1
	for i, arg := range args {
		if arg.values {
			choices[i] = slices.Compact([]vector.Value{arg.lo, arg.hi})
		}
		if arg.nan {
			choices[i] = append(choices[i], vector.Value{Float: math.NaN()})
		}
		rows *= len(choices[i])
		if rows > 64 {
			return sp, false
		}
	}
	s := &vector.Scratch{Heap: true}
	vectors, every, fromNaN, stride := make([]*vector.Vector, len(args)), s.Filled(rows, true), s.Zeros(rows), 1
	for i, values := range choices {
		vectors[i] = vector.Build(s, n.args[i].family, rows, every, func(row int) vector.Value {
			v := values[row/stride%len(values)]
			fromNaN[0] |= vector.Bit(math.IsNaN(v.Float)) << row
			return v
		})
		stride *= len(values)
	}
	c := runStep(s, n, vectors, rows, every)
	if s.Err != nil || c.out.Valid[0] != every[0] {
		return sp, false
	}
	for row := range rows {
		v := c.out.Value(row)
		// Infinity times zero is NaN, and the zero may lie between the corners.
		if !points && !vector.Has(fromNaN, row) && (math.IsNaN(v.Float) || math.IsInf(v.Float, 0)) {
			return sp, false
		}
		sp.include(v)
	}
	return sp, true
}
