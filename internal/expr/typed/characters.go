package typed

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// An alphabet counts the characters in some texts, which is quick if they are all ASCII.
type alphabet struct{ ascii bool }

const (
	everyByte = 0x0101010101010101
	highBits  = 0x80 * everyByte
)

func wordAt(s string, i int) uint64 { return binary.LittleEndian.Uint64(vector.AsBytes(s[i : i+8])) }

func alphabetOf(v *vector.Vector) alphabet {
	b := v.Bytes()
	for ; len(b) >= 32; b = b[32:] {
		if (binary.LittleEndian.Uint64(b)|binary.LittleEndian.Uint64(b[8:])|binary.LittleEndian.Uint64(b[16:])|binary.LittleEndian.Uint64(b[24:]))&highBits != 0 {
			return alphabet{}
		}
	}
	return alphabet{!slices.ContainsFunc(b, func(c byte) bool { return c >= utf8.RuneSelf })}
}

func (a alphabet) count(s string) int {
	if a.ascii {
		return len(s)
	}
	return countCharacters(s)
}

// skip returns the bytes in the first n characters of s.
func (a alphabet) skip(s string, n int) int {
	if a.ascii {
		return min(max(n, 0), len(s))
	}
	return skipCharacters(s, n)
}

func countCharacters(s string) int {
	_, n := advance(s, len(s))
	return n
}

func skipCharacters(s string, n int) int {
	if n >= len(s) {
		return len(s)
	}
	bytes, _ := advance(s, n)
	return bytes
}

// advance passes up to most characters. A byte that is not UTF-8 is one.
func advance(s string, most int) (bytes, characters int) {
	for bytes < len(s) && characters < most {
		size := 1
		switch b := s[bytes]; {
		case b < utf8.RuneSelf && bytes+8 <= len(s):
			size = min(bits.TrailingZeros64(wordAt(s, bytes)&highBits)/8, most-characters)
			characters += size - 1
		case startsPair(s, bytes):
			size = 2
		case b >= utf8.RuneSelf:
			_, size = utf8.DecodeRuneInString(s[bytes:])
		}
		bytes, characters = bytes+size, characters+1
	}
	return bytes, characters
}

// startsPair reports whether a character of two bytes starts at i, as those of most alphabets are.
func startsPair(s string, i int) bool {
	return s[i]-0xC2 <= 0xDF-0xC2 && i+1 < len(s) && s[i+1]&0xC0 == 0x80
}

// A casing changes letters to one case.
type casing struct {
	first  byte // of the ASCII letters that change
	change func(rune) rune
	pairs  func() *[0x800]rune // change, for the characters of up to two bytes
}

var lowerCase, upperCase = newCasing('A', unicode.ToLower), newCasing('a', unicode.ToUpper)

func newCasing(first byte, change func(rune) rune) casing {
	return casing{first, change, sync.OnceValue(func() *[0x800]rune {
		var pairs [0x800]rune
		for r := range pairs {
			pairs[r] = change(rune(r))
		}
		return &pairs
	})}
}

// word changes eight ASCII characters.
func (k casing) word(w uint64) uint64 {
	fromFirst, pastLast := w+uint64(0x80-k.first)*everyByte, w+uint64(0x80-26-k.first)*everyByte
	return w ^ (fromFirst&^pastLast&highBits)>>2
}

func (k casing) run(c *call) {
	v := c.args[0]
	if v.Repeated || kernel.Count(c.out.Valid) < v.Len/16 || !alphabetOf(v).ascii {
		pairs := k.pairs()
		c.text(func(dst []byte, i int) []byte { return k.append(dst, v.Text(i), pairs) })
		return
	}
	from := v.Bytes()
	if !c.out.NewText(c.Scratch, len(from)) {
		return
	}
	for i, offset := range v.Offsets {
		c.out.Offsets[i] = offset - v.Offsets[0]
	}
	to := c.out.Data
	fromWords, toWords := column.Cast[uint64](from[:len(from)&^7]), column.Cast[uint64](to[:len(from)&^7])
	for i, w := range fromWords[:len(toWords)] {
		toWords[i] = k.word(w)
	}
	for i := len(from) &^ 7; i < len(from); i++ {
		to[i] = byte(k.word(uint64(from[i])))
	}
}

func (k casing) append(dst []byte, s string, pairs *[0x800]rune) []byte {
	for i, size := 0, 0; i < len(s); i += size {
		switch b := s[i]; {
		case i+8 <= len(s) && wordAt(s, i)&highBits == 0:
			dst, size = binary.LittleEndian.AppendUint64(dst, k.word(wordAt(s, i))), 8
		case b < utf8.RuneSelf:
			dst, size = append(dst, byte(pairs[b])), 1
		case startsPair(s, i):
			dst, size = utf8.AppendRune(dst, pairs[rune(b&0x1F)<<6|rune(s[i+1]&0x3F)]), 2
		default:
			var r rune
			r, size = utf8.DecodeRuneInString(s[i:])
			if size == 1 {
				dst = append(dst, b)
			} else {
				dst = utf8.AppendRune(dst, k.change(r))
			}
		}
	}
	return dst
}
