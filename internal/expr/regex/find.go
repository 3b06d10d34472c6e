package regex

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A Finder finds matches by backtracking. It reuses its memory, so a result lasts until the next
// call. The zero value is ready.
type Finder struct {
	found   []int
	choices []choice
	budget  int // steps left for this text
}

// A choice is what to do if the way taken fails: go on at step pc from each place between at and
// least, the last first; or, for a negative pc, put at back into slot ^pc of the match.
type choice struct{ pc, at, least int }

const (
	stepsPerByte = 32
	mostChoices  = 1 << 14
)

// Find returns the first match, or all of them one after another. A match is the start and the end of
// itself and of each group, which are -1 for a group that took no part.
func (f *Finder) Find(re *Regexp, text string, all bool) []int {
	if f.search(re.program(), 2+2*re.Groups(), text, all) {
		return f.found
	}
	count := 1
	if all {
		count = -1
	}
	return slices.Concat(re.std.FindAllStringSubmatchIndex(text, count)...)
}

// search reports whether it finished within its budget.
func (f *Finder) search(p *program, slots int, text string, all bool) bool {
	f.found, f.budget = f.found[:0], stepsPerByte*(len(text)+8)
	lastEnd := -1
	for at := 0; at <= len(text) && (at == 0 || !p.anchored); {
		for !p.anchored && at < len(text) && !p.starts[text[at]] {
			at++
		}
		before := len(f.found)
		for range slots {
			f.found = append(f.found, -1)
		}
		end := f.try(p, text, at, f.found[before:])
		switch {
		case f.budget < 0:
			return false
		case end < 0 || end == lastEnd: // an empty match cannot touch the one before
			f.found = f.found[:before]
		default:
			f.found[before], f.found[before+1], lastEnd = at, end, end
			if !all {
				return true
			}
		}
		if end > at {
			at = end
		} else if end < 0 && p.leading != nil && at < len(text) && p.leading[text[at]] {
			for at < len(text) && p.leading[text[at]] {
				at++
			}
		} else {
			_, size := utf8.DecodeRuneInString(text[at:])
			at += max(size, 1)
		}
	}
	return true
}

// try returns the end of the match that starts at a place, or -1.
func (f *Finder) try(p *program, text string, at int, match []int) (end int) {
	choices, budget, pc := f.choices[:0], f.budget, p.Start
	end = -1
run:
	for ; budget >= 0; budget-- {
		s := &p.steps[pc]
		pc = int(s.out)
		switch s.op {
		case syntax.InstMatch:
			end = at
			break run
		case syntax.InstNop:
			continue
		case syntax.InstCapture:
			if len(choices) > 0 {
				choices = append(choices, choice{pc: ^int(s.arg), at: match[s.arg]})
			}
			match[s.arg] = at
			continue
		case syntax.InstAlt:
			if len(choices) > mostChoices {
				budget = 0
			}
			least := at
			if s.ascii != nil {
				for at < len(text) && s.ascii[text[at]] {
					at++
				}
				budget -= at - least
			}
			if s.ascii == nil || at < len(text) && text[at] >= utf8.RuneSelf {
				choices = append(choices, choice{int(s.arg), at, least})
				continue
			}
			pc = int(s.arg)
			for s.after != nil && least < at && at < len(text) && !s.after[text[at]] {
				at--
			}
			if at > least {
				choices = append(choices, choice{pc, at - 1, least})
			}
			continue
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(s.arg)&^syntax.EmptyOpContext(byteAt(text, at-1), byteAt(text, at)) == 0 {
				continue
			}
		case syntax.InstRune:
			if at < len(text) && s.ascii[text[at]] {
				at++
				continue
			}
			if at < len(text) && text[at] >= utf8.RuneSelf {
				r, size := utf8.DecodeRuneInString(text[at:])
				if s.inst.MatchRune(r) {
					at += size
					continue
				}
			}
		}
		for {
			if len(choices) == 0 {
				break run
			}
			c := &choices[len(choices)-1]
			pc, at = c.pc, c.at
			c.at--
			if pc < 0 || at == c.least {
				choices = choices[:len(choices)-1]
			}
			if pc >= 0 {
				break
			}
			match[^pc] = at
		}
	}
	f.choices, f.budget = choices, budget
	return end
}

// byteAt stands for the character in an assertion, which tells only ASCII apart.
func byteAt(text string, at int) rune {
	if uint(at) < uint(len(text)) {
		return rune(text[at])
	}
	return -1
}
