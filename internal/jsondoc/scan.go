// Package jsondoc reads one JSON document where it lies: it checks the text, finds the values at a
// path, and spells them compactly. It builds no tree.
//
// Like DuckDB it also takes a comma before a closing bracket, and NaN and Infinity as numbers.
package jsondoc

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// MaxDepth is the most arrays and objects that may be within each other.
const MaxDepth = 1000

// ErrTooDeep is the error for a document that passes [MaxDepth].
var ErrTooDeep = fmt.Errorf("its values are nested more than %d deep", MaxDepth)

// Check returns what is wrong with a document, if anything.
func Check(doc string) error {
	var s scanner
	return s.document(doc, nil)
}

// Valid reports whether [Check] would find nothing wrong.
func Valid(doc string) bool {
	var s scanner
	return s.whole(doc, nil) == len(doc)
}

// A scanner checks values. Its methods take the place where one starts, and return the place after
// it, or the complement of the place of a fault, which is negative.
type scanner struct {
	picked  []string // the members that a step has picked
	keys    bool     // pick the keys of an object, and not its values
	tooDeep bool
}

// document checks all of doc, and picks from the members of its top value.
func (s *scanner) document(doc string, pick *step) error {
	at := s.whole(doc, pick)
	switch {
	case at == len(doc):
		return nil
	case s.tooDeep:
		s.tooDeep = false
		return ErrTooDeep
	case ^at < len(doc):
		return fmt.Errorf("malformed JSON at byte %d, at %.20q", ^at+1, doc[^at:])
	}
	return fmt.Errorf("malformed JSON: it ends too early, after %d bytes", len(doc))
}

func (s *scanner) whole(doc string, pick *step) int {
	at := s.value(doc, skipSpace(doc, 0), 0, pick)
	if at < 0 {
		return at
	}
	at = skipSpace(doc, at)
	if at < len(doc) {
		return ^at
	}
	return at
}

func (s *scanner) value(doc string, at, depth int, pick *step) int {
	switch c := byteAt(doc, at); {
	case c == '"':
		end, _ := skipString(doc, at)
		return end
	case c|0x20 != '{':
		return skipWord(doc, at)
	case depth == MaxDepth:
		s.tooDeep = true
		return ^at
	case c == '{':
		return s.object(doc, at, depth+1, pick)
	}
	return s.array(doc, at, depth+1, pick)
}

func (s *scanner) object(doc string, at, depth int, pick *step) int {
	for {
		at = skipSpace(doc, at+1)
		if c := byteAt(doc, at); c == '}' {
			return at + 1
		} else if c != '"' {
			return ^at
		}
		end, escaped := skipString(doc, at)
		if end < 0 {
			return end
		}
		key := doc[at:end]
		at = skipSpace(doc, end)
		if byteAt(doc, at) != ':' {
			return ^at
		}
		at = skipSpace(doc, at+1)
		end = s.value(doc, at, depth, nil)
		switch {
		case end < 0:
			return end
		case pick == nil:
		case s.keys:
			s.picked = append(s.picked, key)
		case pick.takes&allKeys != 0:
			s.picked = append(s.picked, doc[at:end])
		case pick.takes&oneKey != 0 && spells(key, escaped, pick.key):
			s.picked, pick = append(s.picked, doc[at:end]), nil // of equal keys, the first counts
		}
		at = skipSpace(doc, end)
		if c := byteAt(doc, at); c == '}' {
			return at + 1
		} else if c != ',' {
			return ^at
		}
	}
}

func spells(quoted string, escaped bool, key string) bool {
	if !escaped {
		return quoted[1:len(quoted)-1] == key
	}
	var buffer [64]byte
	return string(AppendUnescaped(buffer[:0], quoted[1:len(quoted)-1])) == key
}

func (s *scanner) array(doc string, at, depth int, pick *step) int {
	for index := 0; ; index++ {
		at = skipSpace(doc, at+1)
		if byteAt(doc, at) == ']' {
			return at + 1
		}
		end := s.value(doc, at, depth, nil)
		if end < 0 {
			return end
		}
		if pick != nil && (pick.takes&allItems != 0 || pick.takes&oneItem != 0 && (index == pick.index || pick.index < 0)) {
			s.picked = append(s.picked, doc[at:end])
		}
		at = skipSpace(doc, end)
		if c := byteAt(doc, at); c == ']' {
			return at + 1
		} else if c != ',' {
			return ^at
		}
	}
}

// byteAt gives 0 past the end, which no token has.
func byteAt(doc string, at int) byte {
	if uint(at) < uint(len(doc)) {
		return doc[at]
	}
	return 0
}

func skipSpace(doc string, at int) int {
	const spaces = 1<<' ' | 1<<'\n' | 1<<'\r' | 1<<'\t'
	for uint(at) < uint(len(doc)) && doc[at] <= ' ' && uint64(spaces)>>(doc[at]&63)&1 != 0 {
		at++
	}
	return at
}

const ones, highBits = 0x0101010101010101, 0x8080808080808080

// stopsIn marks by its lowest bit set the first quote, backslash, control character or byte above ASCII.
func stopsIn(word uint64) uint64 {
	return (((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones) | (word - ' '*ones) | word) & highBits
}

// skipString also reports whether the string has escapes.
func skipString(doc string, at int) (end int, escaped bool) {
	for at++; ; {
		if len(doc)-at >= 8 {
			stops := stopsIn(binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(doc[at:]), 8)))
			at += bits.TrailingZeros64(stops) >> 3
			if stops == 0 {
				continue
			}
		}
		size := 1
		switch c := byteAt(doc, at); {
		case c == '"':
			return at + 1, escaped
		case c == '\\':
			_, size = Escape(doc[at:])
			escaped = true
		case c >= utf8.RuneSelf:
			_, size = utf8.DecodeRuneInString(doc[at:])
			if size == 1 {
				return ^at, false
			}
		case c < ' ':
			return ^at, false
		}
		if size == 0 {
			return ^at, false
		}
		at += size
	}
}

// skipWord skips a number, true, false or null.
func skipWord(doc string, start int) int {
	at := start
	if byteAt(doc, at) == '-' {
		at++
	}
	switch c := byteAt(doc, at); {
	case c == '0':
		at++
	case c-'1' < 9:
		at = skipDigits(doc, at)
	default:
		return skipName(doc, start, at)
	}
	if byteAt(doc, at) == '.' {
		at = skipDigits(doc, at+1)
	}
	if byteAt(doc, at)|0x20 == 'e' {
		if c := byteAt(doc, at+1); c == '+' || c == '-' {
			at++
		}
		at = skipDigits(doc, at+1)
	}
	return at
}

// skipDigits needs at least one.
func skipDigits(doc string, start int) int {
	at := start
	for uint(at) < uint(len(doc)) && doc[at]-'0' <= 9 {
		at++
	}
	if at == start {
		return ^at
	}
	return at
}

// skipName skips the letters at a place, which is after start if they have a sign.
func skipName(doc string, start, at int) int {
	end := at
	for (byteAt(doc, end)|0x20)-'a' < 26 {
		end++
	}
	if name := doc[start:end]; name == "true" || name == "false" || name == "null" || isNotFinite(doc[at:end]) {
		return end
	}
	return ^start
}

func isNotFinite(name string) bool {
	return strings.EqualFold(name, "nan") || strings.EqualFold(name, "inf") || strings.EqualFold(name, "infinity")
}
