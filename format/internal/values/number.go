package values

import (
	"bytes"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"unsafe"

	"github.com/dsscan/dsscan/internal/cell"
)

// A numeral is a number as it was written.
type numeral struct {
	text         []byte // as strconv reads it
	whole, scale int    // digits before and after the point, once the exponent is applied
	integer      bool   // has neither a point nor an exponent
	grouped      bool   // has thousands separators
	special      bool   // NaN or an infinity
	code         bool   // has a leading zero, or the plus of a phone number, which a number would lose
	oddExponent  bool   // is spelled like 12E3, as codes are and no program prints a number
}

func (n *numeral) String() string { return unsafe.String(unsafe.SliceData(n.text), len(n.text)) }

func isDigit(c byte) bool { return c-'0' <= 9 }

const (
	maxExponent = 9999
	phoneDigits = 7
)

// scan reads s with the given decimal mark. It reuses the memory of n.
func (n *numeral) scan(s string, point byte, thousands bool) bool {
	*n = numeral{text: n.text[:0], integer: true}
	rest, plus := strings.CutPrefix(s, "+")
	for _, minus := range [...]string{"-", "−"} {
		if after, negative := strings.CutPrefix(s, minus); negative {
			rest, n.text = after, append(n.text, '-')
		}
	}
	switch rest {
	case "NaN", "nan", "NAN":
		n.text = n.text[:0]
		fallthrough
	case "Infinity", "infinity", "INFINITY", "Inf", "inf", "INF":
		n.text, n.special, n.integer = append(n.text, rest...), true, false
		return true
	}

	n.whole = cell.LeadingDigits(rest)
	n.text = append(n.text, rest[:n.whole]...)
	startsWithZero := n.whole > 0 && rest[0] == '0'
	rest = rest[n.whole:]
	if thousands && n.whole > 0 && n.whole <= 3 && !startsWithZero && rest != "" {
		rest = n.scanGroups(rest, point)
	}
	if rest != "" && rest[0] == point {
		n.integer, n.scale = false, cell.LeadingDigits(rest[1:])
		n.text = append(append(n.text, '.'), rest[1:1+n.scale]...)
		rest = rest[1+n.scale:]
	}
	if n.whole+n.scale == 0 {
		return false
	}
	n.code = startsWithZero && n.whole > 1 || plus && n.integer && n.whole >= phoneDigits
	if len(rest) > 1 && rest[0]|0x20 == 'e' {
		n.oddExponent = n.integer && isDigit(rest[1]) && (n.whole > 1 || rest[0] == 'E')
		return n.scanExponent(rest[1:])
	}
	if n.grouped && point == ',' && strings.Count(s, ".") == 3 {
		if _, err := netip.ParseAddr(s); err == nil {
			return false
		}
	}
	return rest == ""
}

// scanGroups reads the ",234,567" of a number, or the ",23,456" of an Indian one, and returns what follows.
func (n *numeral) scanGroups(s string, point byte) string {
	for _, mark := range [...]string{",", ".", " ", "\u00A0", "\u202F", "\u2009", "'", "’"} {
		if mark[0] == point || !strings.HasPrefix(s, mark) {
			continue
		}
		indian := mark == "," && n.whole <= 2
		for strings.HasPrefix(s, mark) {
			group := s[len(mark):]
			size := cell.LeadingDigits(group)
			indian = indian && size == 2 && len(group) > 3 && group[2] == ',' && isDigit(group[3])
			if size != 3 && !indian {
				break
			}
			n.text, n.whole, n.grouped, s = append(n.text, group[:size]...), n.whole+size, true, group[size:]
		}
		break
	}
	return s
}

func (n *numeral) scanExponent(s string) bool {
	digits := s
	if s[0] == '+' || s[0] == '-' {
		digits = s[1:]
	}
	if digits == "" || len(digits) > 4 || cell.LeadingDigits(digits) != len(digits) {
		return false
	}
	exponent, _ := strconv.Atoi(s)
	n.text = append(append(n.text, 'e'), s...)
	n.integer, n.whole, n.scale = false, max(0, n.whole+exponent), max(0, n.scale-exponent)
	return true
}

// significant appends the digits of a number from its first that is not zero to its last.
func significant(dst, number []byte) []byte {
	for _, c := range number {
		if c == 'e' {
			break
		}
		if isDigit(c) && (c != '0' || len(dst) > 0) {
			dst = append(dst, c)
		}
	}
	return bytes.TrimRight(dst, "0")
}

// fitsFloat reports whether the nearest float64 can be printed as the same number.
func (n *numeral) fitsFloat() bool {
	if n.special || n.whole+n.scale <= floatDigits {
		return true
	}
	var buffers [3][40]byte
	digits := significant(buffers[0][:0], n.text)
	if len(digits) == 0 || len(digits) <= floatDigits && n.whole < 300 && n.scale < 300 {
		return true
	}
	f, err := strconv.ParseFloat(n.String(), 64)
	if err != nil || f == 0 || math.IsInf(f, 0) {
		return false
	}
	// Programs print floats with the fewest digits that will do, or with a fixed number.
	for _, precision := range [...]int{-1, len(digits) - 1} {
		if bytes.Equal(digits, significant(buffers[1][:0], strconv.AppendFloat(buffers[2][:0], f, 'e', precision, 64))) {
			return true
		}
	}
	return false
}

// magnitude returns that of an integer, as far as it fits, and 0 for any other number.
func (n *numeral) magnitude() uint64 {
	if !n.integer {
		return 0
	}
	value, _ := strconv.ParseUint(strings.TrimPrefix(n.String(), "-"), 10, 64)
	return value
}

// numberFacts is what is known of a column's numbers, when read with one decimal mark.
type numberFacts struct {
	flags        numberFlags
	whole, scale int32
}

type numberFlags uint8

const (
	unreadable numberFlags = 1 << iota // some number needs the other mark
	fractional
	special
	negative
	beyondInt64
	beyondUint64
	beyondFloat
	notWhole // unlike 3.0, which is fractional only as it is written
)

func (f *numberFacts) has(flags numberFlags) bool { return f.flags&flags != 0 }

func (f *numberFacts) merge(other numberFacts) {
	*f = numberFacts{f.flags | other.flags, max(f.whole, other.whole), max(f.scale, other.scale)}
}

func when(condition bool, flags numberFlags) numberFlags {
	if condition {
		return flags
	}
	return 0
}

func (f *numberFacts) add(n *numeral) {
	flags := when(!n.integer || n.String() == "-0", fractional) | when(n.special, special) |
		when(n.text[0] == '-', negative) | when(!f.has(beyondFloat) && !n.fitsFloat(), beyondFloat)
	if !n.integer && !f.has(notWhole) {
		value, _ := strconv.ParseFloat(n.String(), 64)
		flags |= when(n.special || value != math.Trunc(value), notWhole)
	}
	if n.integer && n.whole > maxPlainDigits {
		digits, limit := strings.TrimPrefix(n.String(), "-"), "9223372036854775807"
		if flags&negative != 0 {
			limit = "9223372036854775808"
		}
		flags |= when(exceeds(digits, limit), beyondInt64) | when(exceeds(digits, "18446744073709551615"), beyondUint64)
	}
	f.merge(numberFacts{flags, int32(min(n.whole, maxExponent)), int32(min(n.scale, maxExponent))})
}

func exceeds(digits, limit string) bool {
	return len(digits) > len(limit) || len(digits) == len(limit) && digits > limit
}
