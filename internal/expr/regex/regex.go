// Package regex gives the answers of the standard library's regexp, several times as fast and
// without allocating. An automaton says whether a text matches, and a backtracker finds where. What
// either would take too long over goes to the standard library, so time stays linear in the text.
package regex

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/dsscan/dsscan/internal/expr/vector"
)

// A Regexp is safe for concurrent use.
type Regexp struct {
	std  *regexp.Regexp
	tree *syntax.Regexp

	// These are built when they are first needed.
	program   func() *program
	automaton func() *automaton // nil if the pattern has none
}

// Compile reads a pattern. If whole is set, it must match all of a text.
func Compile(pattern string, whole bool) (*Regexp, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if whole {
		pattern = `\A(?:` + tree.String() + `)\z`
		return Compile(pattern, false)
	}
	re := &Regexp{tree: tree}
	if re.std, err = regexp.Compile(pattern); err != nil {
		return nil, err
	}
	re.program = sync.OnceValue(func() *program { return newProgram(tree) })
	re.automaton = sync.OnceValue(func() *automaton { return newAutomaton(re.program(), re.std.MatchString("")) })
	return re, nil
}

// Groups returns the number of groups in parentheses.
func (re *Regexp) Groups() int { return re.std.NumSubexp() }

// Required returns what every text that matches must start with, and must contain.
func (re *Regexp) Required() (prefix, needle string) {
	parts := []*syntax.Regexp{re.tree}
	if re.tree.Op == syntax.OpConcat {
		parts = re.tree.Sub
	}
	for i, part := range parts {
		for part.Op == syntax.OpCapture {
			part = part.Sub[0]
		}
		// A byte that is not UTF-8 matches the replacement character.
		if part.Op != syntax.OpLiteral || part.Flags&syntax.FoldCase != 0 || slices.Contains(part.Rune, '\uFFFD') {
			continue
		}
		literal := string(part.Rune)
		if i == 1 && parts[0].Op == syntax.OpBeginText {
			prefix = literal
		}
		if len(literal) > len(needle) {
			needle = literal
		}
	}
	return prefix, needle
}

var finders = sync.Pool{New: func() any { return new(Finder) }}

// Match reports whether the text has a match.
func (re *Regexp) Match(text string) bool {
	if a := re.automaton(); a != nil {
		return a.match(text)
	}
	start, _ := re.Index(text)
	return start >= 0
}

// Filter clears the bits of keep whose rows have no match.
func (re *Regexp) Filter(v *vector.Vector, keep []uint64) {
	if a := re.automaton(); a != nil && !v.Repeated {
		a.filter(v, keep)
	} else {
		vector.Keep(keep, func(i int) bool { return re.Match(v.Text(i)) })
	}
}

// Index returns the ends of the first match, or -1 for both.
func (re *Regexp) Index(text string) (start, end int) {
	f := finders.Get().(*Finder)
	defer finders.Put(f)
	if found := f.Find(re, text, false); len(found) > 0 {
		return found[0], found[1]
	}
	return -1, -1
}

// A program is the standard library's, with tables for ASCII.
type program struct {
	*syntax.Prog
	steps    []step
	anchored bool
	starts   *[256]bool // the bytes that a match can start at
	// leading is the characters of a greedy loop that starts the pattern. If a match
	// fails at the first of a run of them, it fails at the others.
	leading *[256]bool
}

type step struct {
	op       syntax.InstOp // InstRune for all that take a character
	out, arg uint32
	inst     *syntax.Inst
	// ascii is the characters that it takes. An alternative has those of a greedy loop over one character.
	ascii *[256]bool
	after *[256]bool // if set, the bytes before which such a loop can end
}

func newProgram(tree *syntax.Regexp) *program {
	prog, _ := syntax.Compile(tree.Simplify()) // it has compiled before
	p := &program{Prog: prog, steps: make([]step, len(prog.Inst)), anchored: prog.StartCond()&syntax.EmptyBeginText != 0}
	for pc, inst := range prog.Inst {
		s := step{op: inst.Op, out: inst.Out, arg: inst.Arg, inst: &prog.Inst[pc]}
		switch inst.Op {
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			s.op, s.ascii = syntax.InstRune, new([256]bool)
			for r := range rune(utf8.RuneSelf) {
				s.ascii[r] = inst.MatchRune(r)
			}
		}
		p.steps[pc] = s
	}
	for pc, s := range p.steps {
		if s.op == syntax.InstAlt && p.steps[s.out].op == syntax.InstRune && int(p.steps[s.out].out) == pc {
			p.steps[pc].ascii = p.steps[s.out].ascii
		}
	}
	p.starts = p.firstBytes(uint32(p.Start))
	for pc, s := range p.steps {
		if s.op == syntax.InstAlt && s.ascii != nil && len(p.steps) <= mostSteps {
			p.steps[pc].after = p.firstBytes(s.arg)
		}
	}
	first := p.steps[p.Start]
	for first.op == syntax.InstCapture {
		first = p.steps[first.out]
	}
	if first.op == syntax.InstRune && p.steps[first.out].ascii == first.ascii && p.steps[first.out].op == syntax.InstAlt || first.op == syntax.InstAlt {
		p.leading = first.ascii
	}
	return p
}

// firstBytes returns the bytes at which the steps from one on may match.
func (p *program) firstBytes(pc uint32) *[256]bool {
	var bytes [256]bool
	for _, first := range p.reach([]uint32{pc}, ^syntax.EmptyOp(0)) {
		for b := range bytes {
			bytes[b] = bytes[b] || b >= utf8.RuneSelf || p.steps[first].op == syntax.InstMatch || p.steps[first].ascii[b]
		}
	}
	return &bytes
}

// reach follows the steps that take no character, given which assertions hold. It overwrites from.
// It returns, in order, the steps at which it had to stop.
func (p *program) reach(from []uint32, holds syntax.EmptyOp) (stops []uint32) {
	seen := make([]bool, len(p.steps))
	for len(from) > 0 {
		pc := from[len(from)-1]
		from = from[:len(from)-1]
		if seen[pc] {
			continue
		}
		seen[pc] = true
		switch s := p.steps[pc]; {
		case s.op == syntax.InstFail:
		case s.op == syntax.InstAlt:
			from = append(from, s.out, s.arg)
		case s.op == syntax.InstRune, s.op == syntax.InstMatch, s.op == syntax.InstEmptyWidth && syntax.EmptyOp(s.arg)&^holds != 0:
			stops = append(stops, pc)
		default:
			from = append(from, s.out)
		}
	}
	slices.Sort(stops)
	return stops
}
