package segment

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
)

// A Spelling is how a dataset spells one key, where that may differ from [Text] and [Format].
// The zero value has seen no names.
type Spelling struct {
	escapes, rawHigh   bool // bytes above ASCII have been seen escaped, and as they are
	escapedSpace, bare bool // and spaces
	letterT, space     bool // between a date and a time
	offset, wallClock  bool // after a time
	pointed            bool // whole floats end in .0
	fraction           int  // the digits of a second, where they end in a zero
	digits             int  // of the numbers that start with a zero
}

// Learn takes note of a directory's name, for a key of some type.
func (s *Spelling) Learn(name string, t arrow.DataType) {
	key, ok := Parse(name)
	if !ok {
		return
	}
	s.rawHigh = s.rawHigh || !isASCII(name)
	s.escapes = s.escapes || isASCII(name) && !isASCII(Format(key.Key, key.Value, key.Null))
	s.bare, s.escapedSpace = s.bare || strings.Contains(name, " "), s.escapedSpace || strings.Contains(name, "%20")
	switch {
	case arrow.IsInteger(t.ID()) && len(key.Value) > 1 && key.Value[0] == '0':
		s.digits = len(key.Value)
	case arrow.IsFloating(t.ID()):
		s.pointed = s.pointed || strings.HasSuffix(key.Value, ".0")
	case t.ID() == arrow.TIMESTAMP && strings.Contains(key.Value, ":"):
		instant, _ := cell.ParseTimestamp(key.Value)
		letterT := strings.Contains(strings.TrimSuffix(key.Value, "UTC"), "T")
		s.letterT, s.space = s.letterT || letterT, s.space || !letterT
		s.offset, s.wallClock = s.offset || instant.Zoned, s.wallClock || !instant.Zoned
		if start, end := fractionIn(key.Value); end > start && key.Value[end-1] == '0' {
			s.fraction = end - start - 1
		}
	}
}

// Share lets what was learnt of escaping from one key hold for all, since one program spelled them.
func Share(spellings []Spelling) {
	for _, from := range spellings {
		for i := range spellings {
			s := &spellings[i]
			s.escapes, s.rawHigh = s.escapes || from.escapes, s.rawHigh || from.rawHigh
			s.escapedSpace, s.bare = s.escapedSpace || from.escapedSpace, s.bare || from.bare
		}
	}
}

// Respell returns the name for the same value as one that Format gave. Where the dataset has both
// spellings, Format's stands.
func (s *Spelling) Respell(name string, t arrow.DataType) string {
	key, _ := Parse(name)
	text := key.Value
	switch {
	case key.Null:
	case arrow.IsInteger(t.ID()) && text[0] != '-':
		text = strings.Repeat("0", max(0, s.digits-len(text))) + text
	case s.pointed && strings.Trim(text, "-0123456789") == "":
		text += ".0"
	case t.ID() == arrow.TIMESTAMP:
		if s.wallClock && !s.offset {
			text = withoutOffset(text, t)
		}
		if start, end := fractionIn(text); s.fraction > max(0, end-start-1) {
			digits := strings.TrimPrefix(text[start:end], ".")
			text = text[:start] + "." + digits + strings.Repeat("0", s.fraction-len(digits)) + text[end:]
		}
		if s.letterT && !s.space {
			text = strings.Replace(text, " ", "T", 1)
		}
	}
	name = Format(key.Key, text, key.Null)
	if s.escapes && !s.rawHigh {
		name = escapeHigh(name)
	}
	if s.bare && !s.escapedSpace && !strings.HasSuffix(name, "%20") { // Windows drops a final space
		name = strings.ReplaceAll(name, "%20", " ")
	}
	return name
}

// fractionIn finds the point and the digits after a timestamp's seconds, or the place where they would be.
func fractionIn(text string) (start, end int) {
	start = min(strings.IndexByte(text, ':')+len(":04:05"), len(text))
	return start, len(text) - len(strings.TrimLeft(text[start:], ".0123456789"))
}

// withoutOffset leaves the wall clock's time, if that means the same instant in the type's zone.
func withoutOffset(text string, t arrow.DataType) string {
	end := strings.LastIndexAny(text, "Z+-")
	if end <= strings.IndexByte(text, ' ') {
		return text
	}
	want, _ := cell.Parse(text, t)
	if got, err := cell.Parse(text[:end], t); err != nil || got != want {
		return text
	}
	return text[:end]
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= 0x80 })
}

func escapeHigh(name string) string {
	var escaped []byte
	for _, c := range []byte(name) {
		if c >= 0x80 {
			escaped = escape(escaped, c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}
