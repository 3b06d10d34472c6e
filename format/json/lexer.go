package json

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/internal/jsondoc"
	"github.com/dsscan/dsscan/internal/mem"
)

// A lexer reads JSON from text[:end]. Zeros follow that, so that no loop needs to look for the end.
// After an error it reads only those zeros, so that callers need not check after each step.
type lexer struct {
	text    []byte
	at, end int
	offset  int64 // of text in the file
	err     error
	key     []byte // the last key that had escapes
}

var errIncomplete = fmt.Errorf("%w: the file ends inside this record", ErrSyntax)

const maxDepth = 200

// load reads a span of the file.
func (l *lexer) load(h format.Handle, span input.Span) error {
	l.at, l.end, l.offset, l.err = 0, int(span.End-span.Start), span.Start, nil
	l.text = mem.Reuse(l.text, l.end+values.Padding)
	clear(l.text[l.end:])
	return input.ReadAt(h, l.text[:l.end], span.Start)
}

func (l *lexer) release() { mem.Put(l.text) }

func (l *lexer) fail(err error) {
	if l.err == nil {
		l.err = &input.Fault{Offset: l.offset + int64(l.at), Err: err}
	}
	l.at = l.end
}

func (l *lexer) expected(what string, args ...any) {
	if l.err != nil {
		return
	}
	if l.at >= l.end {
		l.fail(errIncomplete)
		return
	}
	found := l.text[l.at:min(l.end, l.at+20)]
	for i, c := range found {
		if i > 0 && (c == '\n' || c == '\r') {
			found = found[:i]
			break
		}
	}
	l.fail(fmt.Errorf("%w: expected %w, found %q", ErrSyntax, fmt.Errorf(what, args...), found))
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// peek skips white space, and returns the next byte.
func (l *lexer) peek() byte {
	for {
		if c := l.text[l.at]; c > ' ' || !isSpace(c) {
			return c
		}
		l.at++
	}
}

// nextRecord moves to the next top-level value, and reports whether it starts before limit.
func (l *lexer) nextRecord(limit int) bool {
	const recordSeparator = 0x1E // of RFC 7464
	for c := l.peek(); c == ',' || c == recordSeparator; c = l.peek() {
		l.at++
	}
	return l.at < min(limit, l.end)
}

// more reads the bracket that opens an object or an array, if first, or else what follows one of
// its members, and reports whether there is another.
func (l *lexer) more(first bool, closing byte) bool {
	if !first {
		if c := l.peek(); c == ',' {
			l.at++
			return true
		} else if c != closing {
			l.expected("',' or '%c'", closing)
			return false
		}
	} else {
		l.at++
		if l.peek() != closing {
			return true
		}
	}
	l.at++
	return false
}

// isKey reads a key and its colon, if they are spelled exactly so.
func (l *lexer) isKey(spelled string) bool {
	l.peek()
	if l.end-l.at < len(spelled) || string(l.text[l.at:l.at+len(spelled)]) != spelled || spelled == "" {
		return false
	}
	l.at += len(spelled)
	return true
}

// spellKey returns how a key usually looks, for isKey, or "" if it has escapes.
func spellKey(name string) string {
	for _, c := range []byte(name) {
		if c < ' ' || c == '"' || c == '\\' {
			return ""
		}
	}
	return `"` + name + `":`
}

// readKey reads a key and its colon. The result is valid until the next call.
func (l *lexer) readKey() []byte {
	if l.peek() != '"' {
		l.expected("a key in double quotes")
		return nil
	}
	c, escaped := l.readString()
	key := l.text[c.Start : c.Start+c.Len]
	if escaped {
		l.key = unescape(l.key[:0], key)
		key = l.key
	}
	if l.peek() != ':' {
		l.expected("':'")
		return nil
	}
	l.at++
	return key
}

// readString returns what is between the quotes, and whether that has escapes.
func (l *lexer) readString() (c values.Cell, escaped bool) {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	start := l.at + 1
	for at := start; ; {
		word := binary.LittleEndian.Uint64(l.text[at:])
		// The lowest bit set marks the first quote, backslash or control character.
		stops := (((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones) | (word - ' '*ones)) &^ word & highBits
		at += bits.TrailingZeros64(stops) >> 3
		if stops == 0 {
			continue
		}
		l.at = at
		switch l.text[at] {
		case '"':
			l.at++
			return values.Cell{Start: int32(start), Len: int32(at - start)}, escaped
		case '\\':
			if _, size := jsondoc.Escape(asString(l.text[at:])); size > 0 {
				at, escaped = at+size, true
				continue
			}
			if l.end-at < len(`\uD83D\uDE00`) && !l.closes(at) {
				l.at = l.end
			}
			l.expected("a valid escape, with both halves of any surrogate pair")
		default:
			l.expected("the end of the string, or an escaped control character")
		}
		return values.Cell{}, false
	}
}

// closes reports whether a quote follows a position.
func (l *lexer) closes(at int) bool {
	for _, c := range l.text[at:l.end] {
		if c == '"' {
			return true
		}
	}
	return false
}

// unescape appends the value of a string that readString has accepted. As that is never longer,
// dst may be the start of the string itself.
func unescape(dst, content []byte) []byte { return jsondoc.AppendUnescaped(dst, asString(content)) }

func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (l *lexer) readDigits() {
	at := l.at
	for l.text[at]-'0' <= 9 {
		at++
	}
	if at == l.at {
		l.expected("a digit")
		return
	}
	l.at = at
}

// readWord reads a number, true, false or null, or else the NaN or Infinity that Python writes.
func (l *lexer) readWord() values.Cell {
	start := l.at
	if l.text[l.at] == '-' {
		l.at++
	}
	switch c := l.text[l.at]; {
	case c-'0' <= 9:
		l.readNumber()
	case c == 'I':
		l.readLiteral("Infinity")
	case l.at > start:
		l.expected("a digit")
	case c == 't':
		l.readLiteral("true")
	case c == 'f':
		l.readLiteral("false")
	case c == 'N':
		l.readLiteral("NaN")
	default:
		l.readLiteral("null")
	}
	if l.at >= l.end { // it may go on
		l.expected("")
	}
	return values.Cell{Start: int32(start), Len: int32(l.at - start)}
}

func (l *lexer) readNumber() {
	if l.text[l.at] == '0' {
		l.at++
	} else {
		l.readDigits()
	}
	if l.text[l.at] == '.' {
		l.at++
		l.readDigits()
	}
	if l.text[l.at]|0x20 == 'e' {
		l.at++
		if l.text[l.at] == '+' || l.text[l.at] == '-' {
			l.at++
		}
		l.readDigits()
	}
}

func (l *lexer) readLiteral(word string) {
	if string(l.text[l.at:l.at+len(word)]) == word {
		l.at += len(word)
		return
	}
	if left := l.end - l.at; left < len(word) && string(l.text[l.at:l.end]) == word[:left] {
		l.at = l.end
	}
	l.expected("a value")
}

// skipValue checks a value and returns its text.
func (l *lexer) skipValue(depth int) values.Cell {
	first, start := l.peek(), l.at
	switch {
	case depth > maxDepth:
		l.fail(errTooDeep)
	case first == '"':
		l.readString()
	case first == '{':
		for more := l.more(true, '}'); more; more = l.more(false, '}') {
			l.readKey()
			l.skipValue(depth + 1)
		}
	case first == '[':
		for more := l.more(true, ']'); more; more = l.more(false, ']') {
			l.skipValue(depth + 1)
		}
	default:
		l.readWord()
	}
	return values.Cell{Start: int32(start), Len: int32(l.at - start)}
}

var errTooDeep = fmt.Errorf("%w: values are nested more than %d deep", format.ErrLimit, maxDepth)

func (l *lexer) incomplete() bool { return errors.Is(l.err, errIncomplete) }
