// Package segment turns a partition key's name and value into a directory's name, and back.
package segment

import (
	"strings"
	"unicode/utf8"
)

// Null is how a directory's name spells a null value.
const Null = "__HIVE_DEFAULT_PARTITION__"

// A Segment is a directory's name, decoded.
type Segment struct {
	Key, Value string
	Null       bool
}

// Parse splits a name at its first "=" and decodes both halves.
// It reports false for a name that has no "=", or nothing before it.
func Parse(name string) (Segment, bool) {
	key, value, ok := strings.Cut(name, "=")
	if !ok || key == "" {
		return Segment{}, false
	}
	return Bare(unescape(key), value), true
}

// Bare decodes a name that holds only the value of key.
func Bare(key, name string) Segment {
	if name == Null {
		return Segment{Key: key, Null: true}
	}
	return Segment{Key: key, Value: unescape(name)}
}

// Format returns the name that Parse decodes to key and value. It is valid UTF-8, legal on every common
// file system, and not hidden.
func Format(key, value string, null bool) string {
	name := make([]byte, 0, len(key)+len(value)+8)
	if strings.HasPrefix(key, ".") {
		name, key = escape(name, '.'), key[1:]
	}
	name = append(appendEscaped(name, key), '=')
	switch {
	case null:
		name = append(name, Null...)
	case value == Null:
		name = append(escape(name, '_'), Null[1:]...)
	case strings.HasSuffix(value, "."): // Windows drops a final dot
		name = escape(appendEscaped(name, value[:len(value)-1]), '.')
	default:
		name = appendEscaped(name, value)
	}
	return string(name)
}

// appendEscaped leaves characters above ASCII alone, since Spark decodes each %XX as a character of
// its own. The two that XML lacks would spoil an object store's listings.
func appendEscaped(dst []byte, text string) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		c := text[0]
		plain := 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("-_.~", c) >= 0
		if plain || size > 1 && r != 0xfffe && r != 0xffff {
			dst, text = append(dst, text[:size]...), text[size:]
		} else {
			dst, text = escape(dst, c), text[1:]
		}
	}
	return dst
}

func escape(dst []byte, c byte) []byte {
	const digits = "0123456789ABCDEF"
	return append(dst, '%', digits[c>>4], digits[c&15])
}

// unescape decodes each %XX. Unlike in a URL, a plus and a stray percent sign stay.
func unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if high, low := hexDigit(text[i+1]), hexDigit(text[i+2]); high|low < 16 {
				c = high<<4 | low
				i += 2
			}
		}
		plain = append(plain, c)
	}
	return string(plain)
}

// hexDigit returns 16 for a byte that is no digit.
func hexDigit(c byte) byte {
	switch {
	case '0' <= c && c <= '9':
		return c - '0'
	case 'a' <= c|0x20 && c|0x20 <= 'f':
		return c | 0x20 - 'a' + 10
	}
	return 16
}
