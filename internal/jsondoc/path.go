package jsondoc

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Path leads to some values of a document. The zero Path leads to the whole.
type Path struct{ steps []step }

// A step picks among the members of an object or an array.
type step struct {
	takes members
	key   string
	index int // from the end, if it is negative
}

type members uint8

const (
	oneKey members = 1 << iota
	oneItem
	allKeys
	allItems
	descendants // and theirs, at any depth
	itself

	children = allKeys | allItems
)

// Key returns the path to an object's value.
func Key(key string) Path { return Path{[]step{{takes: oneKey, key: key}}} }

// Index returns the path to an item of an array, counted from 0, or from the end if it is negative.
func Index(i int64) Path {
	return Path{[]step{{takes: oneItem, index: int(min(max(i, -math.MaxInt32), math.MaxInt32))}}}
}

// Then returns the path that follows next from where p leads.
func (p Path) Then(next Path) Path { return Path{slices.Concat(p.steps, next.steps)} }

// IsMany reports whether the path has a wildcard, and so leads to any number of values.
func (p Path) IsMany() bool {
	return slices.ContainsFunc(p.steps, func(s step) bool { return s.takes&children != 0 })
}

// LeadingKeys returns the keys of the objects that the path goes through first.
func (p Path) LeadingKeys() (keys []string) {
	for _, s := range p.steps {
		if s.takes != oneKey {
			break
		}
		keys = append(keys, s.key)
	}
	return keys
}

// A PathError is a fault in a path.
type PathError struct {
	Pos      int // in bytes
	Expected string
}

func (e *PathError) Error() string {
	return fmt.Sprintf("bad JSON path: expected %s", e.Expected)
}

// ParsePath reads a JSONPath, which starts with $, or a JSON pointer, which starts with / or is
// empty. Any other text is one key.
func ParsePath(text string) (Path, error) {
	switch byteAt(text, 0) {
	case '$':
		return parseJSONPath(text)
	case '/':
		return parsePointer(text)
	}
	if text == "" {
		return Path{}, nil
	}
	return Key(text), nil
}

func parsePointer(text string) (p Path, _ error) {
	for i := range len(text) {
		if next := byteAt(text, i+1); text[i] == '~' && next != '0' && next != '1' {
			return p, &PathError{i, "~0 for a tilde, or ~1 for a slash"}
		}
	}
	for token := range strings.SplitSeq(text[1:], "/") {
		s := step{takes: oneKey, key: strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")}
		if index, err := strconv.Atoi(token); err == nil && index >= 0 && strconv.Itoa(index) == token {
			s.takes, s.index = oneKey|oneItem, index
		}
		p.steps = append(p.steps, s)
	}
	return p, nil
}

func parseJSONPath(text string) (p Path, _ error) {
	for rest := text[1:]; rest != ""; {
		var s step
		expected := ""
		switch {
		case strings.HasPrefix(rest, ".**"):
			s, rest = step{takes: children | descendants}, rest[3:]
		case strings.HasPrefix(rest, "..") && byteAt(rest, 2) != '.':
			s, rest = step{takes: children | descendants | itself}, rest[1:]
			if byteAt(rest, 1) == '[' {
				rest = rest[1:]
			}
		case rest[0] == '.':
			s, rest, expected = cutKey(rest[1:])
		case rest[0] == '[':
			s, rest, expected = cutIndex(rest[1:])
		default:
			expected = `"." or "["`
		}
		if expected != "" {
			return p, &PathError{len(text) - len(rest), expected}
		}
		p.steps = append(p.steps, s)
	}
	return p, nil
}

// cutKey reads what follows a point. At a fault, rest starts there and expected is not empty.
func cutKey(text string) (_ step, rest, expected string) {
	switch byteAt(text, 0) {
	case '*':
		return step{takes: allKeys}, text[1:], ""
	case '"':
		var key []byte
		for i := 1; i < len(text); i++ {
			if text[i] == '"' {
				return step{takes: oneKey, key: string(key)}, text[i+1:], ""
			}
			if next := byteAt(text, i+1); text[i] == '\\' && (next == '"' || next == '\\') {
				i++
			}
			key = append(key, text[i])
		}
		return step{}, "", "a closing quote"
	}
	end := strings.IndexAny(text, ".[")
	if end < 0 {
		end = len(text)
	}
	if end == 0 {
		return step{}, text, "a key"
	}
	return step{takes: oneKey, key: text[:end]}, text[end:], ""
}

// cutIndex is cutKey for what follows an opening bracket.
func cutIndex(text string) (s step, rest, expected string) {
	switch {
	case byteAt(text, 0) == '*':
		s, rest = step{takes: allItems}, text[1:]
	case strings.HasPrefix(text, "#]"): // the place after the last item
		s, rest = Index(math.MaxInt64).steps[0], text[1:]
	default:
		if strings.HasPrefix(text, "#-") {
			text = text[1:]
		}
		rest = strings.TrimLeft(strings.TrimPrefix(text, "-"), "0123456789")
		index, err := strconv.ParseInt(text[:len(text)-len(rest)], 10, 64)
		if err != nil {
			return s, text, `an index, as in [0], [#-1] or [*]; a key is written .name or ."two words"`
		}
		s = Index(index).steps[0]
	}
	if byteAt(rest, 0) != ']' {
		return s, rest, `"]"`
	}
	return s, rest[1:], ""
}
