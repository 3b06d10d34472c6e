package regex

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// An automaton reads each character once. A state is the set of the program's steps that are still
// in play, and is named by where its row of next starts. Characters that every step treats alike share a class.
type automaton struct {
	next    []uint32 // by state and class
	accepts []bool   // by the number of a state: a text that ends there matches
	width   uint32   // the number of classes
	start   uint32
	empty   bool // it matches the empty text

	ascii   [256]uint32 // the class of each byte
	firsts  []rune      // of each stretch of characters
	classes []uint32    // of those stretches
}

// The first states are final: they lead only to themselves.
const (
	failed = iota
	matched
	undecided // by single bytes. The last class leads here, which is that of the bytes above ASCII.
	finalStates
)

// A pattern gets no automaton that would take more than some milliseconds to build.
const (
	mostSteps = 1000
	mostWork  = 4 << 20
)

func newAutomaton(p *program, matchesEmpty bool) *automaton {
	looksAround := func(s step) bool {
		return s.op == syntax.InstEmptyWidth && syntax.EmptyOp(s.arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0
	}
	if len(p.steps) > mostSteps || slices.ContainsFunc(p.steps, looksAround) {
		return nil
	}
	a := &automaton{empty: matchesEmpty, accepts: []bool{failed: false, matched: true, undecided: false}}
	takers := a.classify(p)
	for state := range uint32(finalStates) {
		a.next = append(a.next, slices.Repeat([]uint32{state * a.width}, int(a.width))...)
	}
	isMatch := func(pc uint32) bool { return p.steps[pc].op == syntax.InstMatch }
	states, numbers := make([][]uint32, finalStates), map[string]uint32{}
	stateOf := func(steps []uint32) uint32 {
		switch {
		case slices.ContainsFunc(steps, isMatch):
			return matched * a.width
		case len(steps) == 0:
			return failed
		}
		key := string(column.Cast[byte](steps))
		if numbers[key] == 0 {
			numbers[key], states = uint32(len(states)), append(states, steps)
			a.accepts = append(a.accepts, slices.ContainsFunc(p.reach(slices.Clone(steps), syntax.EmptyEndText), isMatch))
		}
		return numbers[key] * a.width
	}
	a.start = stateOf(p.reach([]uint32{uint32(p.Start)}, syntax.EmptyBeginText))
	for number := finalStates; number < len(states); number++ {
		if len(states)*len(takers)*(len(p.steps)+32) > mostWork {
			return nil
		}
		for _, takes := range takers {
			var after []uint32
			if !p.anchored {
				after = append(after, uint32(p.Start))
			}
			for _, pc := range states[number] {
				if takes[pc] != 0 {
					after = append(after, p.steps[pc].out)
				}
			}
			a.next = append(a.next, stateOf(p.reach(after, 0)))
		}
		a.next = append(a.next, undecided*a.width)
	}
	return a
}

// classify returns, for each class, a byte for each step that is not zero if the step takes it.
func (a *automaton) classify(p *program) (takers []string) {
	a.firsts = []rune{0}
	for pc, inst := range p.Inst {
		switch {
		case p.steps[pc].op != syntax.InstRune:
		case len(inst.Rune) == 1: // which may stand for its other cases too
			for r := unicode.SimpleFold(inst.Rune[0]); ; r = unicode.SimpleFold(r) {
				a.firsts = append(a.firsts, r, r+1)
				if r == inst.Rune[0] {
					break
				}
			}
		default:
			for ends := range slices.Chunk(inst.Rune, 2) {
				a.firsts = append(a.firsts, ends[0], ends[1]+1)
			}
		}
	}
	slices.Sort(a.firsts)
	a.firsts = slices.Compact(a.firsts)
	classes, takes := map[string]uint32{}, make([]byte, len(p.steps))
	for _, r := range a.firsts {
		for pc, s := range p.steps {
			takes[pc] = 0
			if s.op == syntax.InstRune && p.Inst[pc].MatchRune(r) {
				takes[pc] = 1
			}
		}
		if _, known := classes[string(takes)]; !known {
			classes[string(takes)], takers = uint32(len(takers)), append(takers, string(takes))
		}
		a.classes = append(a.classes, classes[string(takes)])
	}
	a.width = uint32(len(takers)) + 1
	for b := range a.ascii {
		a.ascii[b] = a.width - 1
		if b < utf8.RuneSelf {
			a.ascii[b] = a.classOf(rune(b))
		}
	}
	return takers
}

func (a *automaton) classOf(r rune) uint32 {
	after, _ := slices.BinarySearch(a.firsts, r+1)
	return a.classes[after-1]
}

func (a *automaton) match(text string) bool {
	if text == "" {
		return a.empty
	}
	state, next, firstOpen := a.start, a.next, finalStates*a.width
	for i := 0; i < len(text) && state >= firstOpen; {
		if b := text[i]; b < utf8.RuneSelf {
			state = next[state+a.ascii[b]]
			i++
		} else {
			r, size := utf8.DecodeRuneInString(text[i:])
			state = next[state+a.classOf(r)]
			i += size
		}
	}
	return a.accepts[state/a.width]
}

// lanes is how many texts are read at once. A step must wait for the one before, but not for another text's.
const lanes = 4

// filter is [Regexp.Filter].
func (a *automaton) filter(v *vector.Vector, keep []uint64) {
	const stride = 32 // bytes, after which it sees whether a text is decided
	rows := kernel.Positions(mem.Get[uint32](64*len(keep)), keep)
	defer mem.Put(rows)
	data, offsets := v.Data, v.Offsets
	settle := func(row, state uint32) {
		matches := a.accepts[state/a.width]
		if text := v.Text(int(row)); state == undecided*a.width || text == "" {
			matches = a.match(text)
		}
		keep[row/64] &^= vector.Bit(!matches) << (row % 64)
	}
	var (
		row, state [lanes]uint32
		at, end    [lanes]int32
	)
	waiting := rows
	start := func(k int) {
		row[k], waiting = waiting[0], waiting[1:]
		state[k], at[k], end[k] = a.start, offsets[row[k]], offsets[row[k]+1]
	}
	if len(waiting) >= 2*lanes {
		for k := range lanes {
			start(k)
		}
		for len(waiting) >= lanes {
			n := min(end[0]-at[0], end[1]-at[1], end[2]-at[2], end[3]-at[3], stride)
			a.advance(&state, data[at[0]:][:n], data[at[1]:][:n], data[at[2]:][:n], data[at[3]:][:n])
			for k := range lanes {
				at[k] += n
				if at[k] == end[k] || state[k] < finalStates*a.width {
					settle(row[k], state[k])
					start(k)
				}
			}
		}
		for _, unfinished := range row {
			settle(unfinished, undecided*a.width)
		}
	}
	for _, left := range waiting {
		settle(left, undecided*a.width)
	}
}

func (a *automaton) advance(state *[lanes]uint32, t0, t1, t2, t3 []byte) {
	s0, s1, s2, s3, next := state[0], state[1], state[2], state[3], a.next
	t1, t2, t3 = t1[:len(t0)], t2[:len(t0)], t3[:len(t0)]
	for i, b := range t0 {
		s0, s1, s2, s3 = next[s0+a.ascii[b]], next[s1+a.ascii[t1[i]]], next[s2+a.ascii[t2[i]]], next[s3+a.ascii[t3[i]]]
	}
	*state = [lanes]uint32{s0, s1, s2, s3}
}
