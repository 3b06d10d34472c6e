// Package like matches SQL's LIKE patterns, in time at worst proportional to text times pattern.
package like

import (
	"errors"
	"strings"
	"unicode/utf8"
)

// A Pattern is the segments between its % signs.
type Pattern struct{ segments []segment }

// A segment is literal texts, with exactly one character between each two.
type segment []string

// Compile reads a pattern. escape is empty, or the character that makes the next one literal.
func Compile(pattern, escape string) (Pattern, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return Pattern{}, errors.New("the ESCAPE of LIKE must be one character")
	}
	var (
		p       Pattern
		current segment
		literal []byte
	)
	for pattern != "" {
		rest, escaped := strings.CutPrefix(pattern, escape)
		if rest == "" {
			return Pattern{}, errors.New("a LIKE pattern must not end with its ESCAPE character")
		}
		if c := rest[0]; escaped && escape != "" || c != '%' && c != '_' {
			literal = append(literal, c)
		} else {
			current, literal = append(current, string(literal)), literal[:0]
			if c == '%' {
				p.segments, current = append(p.segments, current), nil
			}
		}
		pattern = rest[1:]
	}
	p.segments = append(p.segments, append(current, string(literal)))
	return p, nil
}

// Of returns the pattern of literal texts with a % between each two.
func Of(literals ...string) (p Pattern) {
	for _, literal := range literals {
		p.segments = append(p.segments, segment{literal})
	}
	return p
}

// Match reports whether all of s fits the pattern.
func (p Pattern) Match(s string) bool {
	s, ok := p.segments[0].cutPrefix(s)
	last := len(p.segments) - 1
	if !ok || last == 0 {
		return ok && s == ""
	}
	// The earliest place for each segment leaves the most room for the rest.
	for _, middle := range p.segments[1:last] {
		if s, ok = middle.cutThrough(s); !ok {
			return false
		}
	}
	return p.segments[last].isSuffix(s)
}

func (p segment) cutPrefix(s string) (rest string, ok bool) {
	s, ok = strings.CutPrefix(s, p[0])
	for _, literal := range p[1:] {
		if !ok || s == "" {
			return "", false
		}
		_, size := utf8.DecodeRuneInString(s)
		s, ok = strings.CutPrefix(s[size:], literal)
	}
	return s, ok
}

func (p segment) cutThrough(s string) (rest string, ok bool) {
	for {
		i := strings.Index(s, p[0])
		if i < 0 {
			return "", false
		}
		if rest, ok = p.cutPrefix(s[i:]); ok || i == len(s) {
			return rest, ok
		}
		_, size := utf8.DecodeRuneInString(s[i:])
		s = s[i+size:]
	}
}

func (p segment) isSuffix(s string) bool {
	s, ok := strings.CutSuffix(s, p[len(p)-1])
	for i := len(p) - 2; ok && i >= 0; i-- {
		if s == "" {
			return false
		}
		_, size := utf8.DecodeLastRuneInString(s)
		s, ok = strings.CutSuffix(s[:len(s)-size], p[i])
	}
	return ok
}

// Prefix returns the text that every match starts with, and whether all such text matches.
func (p Pattern) Prefix() (prefix string, sufficient bool) {
	return p.segments[0][0], len(p.segments) == 2 && len(p.segments[0]) == 1 && p.segments[1].isEmpty()
}

// Suffix is [Pattern.Prefix] for the end.
func (p Pattern) Suffix() (suffix string, sufficient bool) {
	last := p.segments[len(p.segments)-1]
	return last[len(last)-1], len(p.segments) == 2 && len(last) == 1 && p.segments[0].isEmpty()
}

// Needle returns the longest text that every match contains, and whether all such text matches.
func (p Pattern) Needle() (needle string, sufficient bool) {
	for _, segment := range p.segments {
		for _, literal := range segment {
			if len(literal) > len(needle) {
				needle = literal
			}
		}
	}
	return needle, len(p.segments) == 3 && p.segments[0].isEmpty() && len(p.segments[1]) == 1 && p.segments[2].isEmpty()
}

// Literal returns the only text that matches, if the pattern has no wildcard.
func (p Pattern) Literal() (string, bool) {
	return p.segments[0][0], len(p.segments) == 1 && len(p.segments[0]) == 1
}

func (p segment) isEmpty() bool { return len(p) == 1 && p[0] == "" }
