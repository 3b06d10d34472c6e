package values

import (
	"encoding/binary"
	"math/bits"
)

// The functions here read the commonest spellings eight bytes at a time. They may refuse any cell.

const (
	eachByte = 0x0101010101010101
	zeros    = '0' * eachByte
	highBits = 0x80 * eachByte
	overNine = (0x7F - 9) * eachByte // carries a byte above 9 into its high bit
)

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

func load(text []byte, at int32) uint64 { return binary.LittleEndian.Uint64(text[at : at+8]) }

// digitWord returns the n characters at a position as digit values, with the last in the top byte.
// n is from 1 to 8.
func digitWord(text []byte, at, n int32) uint64 {
	return (load(text, at) ^ zeros) << (uint(64-8*n) & 63)
}

func notDigits(word uint64) uint64 { return (word | (word + overNine)) & highBits }

// wordValue returns the number that a digitWord spells.
func wordValue(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
	word = word * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
	return word * (10000<<32 + 1) >> 32
}

// digitRun reads up to 18 digits, and nothing else.
func digitRun(text []byte, at, n int32) (value uint64, ok bool) {
	first := (n-1)&7 + 1
	word := digitWord(text, at, first)
	bad, value := notDigits(word), wordValue(word)
	for end, at := at+n, at+first; at < end; at += 8 {
		word = load(text, at) ^ zeros
		bad, value = bad|notDigits(word), value*1e8+wordValue(word)
	}
	return value, bad == 0
}

// A plain is a number of the form -123.45, without a superfluous leading zero.
type plain struct {
	digits       uint64
	whole, scale int32 // digits before and after the point
	negative     bool
}

const (
	maxPlainDigits = 18
	// floatDigits is how many digits any float64 keeps.
	floatDigits = 15
)

func plainNumber(text []byte, c Cell, point byte) (p plain, ok bool) {
	at, n := c.Start, c.Len
	if text[at] == '-' {
		p.negative, at, n = true, at+1, n-1
	}
	if uint32(n-1) >= maxPlainDigits {
		return p, false
	}
	word := load(text, at) ^ zeros
	p.whole = int32(bits.TrailingZeros64(notDigits(word)) >> 3)
	if p.whole == 8 {
		p.whole += int32(bits.TrailingZeros64(notDigits(load(text, at+8)^zeros)) >> 3)
	}
	if p.whole >= n || p.whole == 16 {
		p.whole = n
		p.digits, ok = digitRun(text, at, n)
		return p, ok && (byte(word) != 0 || n == 1 && !p.negative)
	}
	p.scale = n - p.whole - 1
	if p.whole == 0 || p.scale == 0 || text[at+p.whole] != point || byte(word) == 0 && p.whole > 1 {
		return p, false
	}
	if n <= 9 { // closing the gap of the point leaves one word
		before := uint64(1)<<(uint(8*p.whole)&63) - 1
		word = (word&before | (load(text, at+1)^zeros)&^before) << (uint(72-8*n) & 63)
		p.digits = wordValue(word)
		return p, notDigits(word) == 0
	}
	whole, _ := digitRun(text, at, p.whole)
	fraction, ok := digitRun(text, at+p.whole+1, p.scale)
	p.digits = whole*powersOfTen[p.scale] + fraction
	return p, ok
}

const (
	dateBytes      = int32(len("2031-03-04"))
	timestampBytes = int32(len("2031-03-04 05:06:07"))

	// A shape is the least that each character may be. Adding its slack sets the high bit of any
	// character that is too far above that.
	yearMonthShape, yearMonthSlack = 0x2D30302D30303030, 0x7F767E7F76767676 // 0000-00-
	clockShape, clockSlack         = 0x30303A30303A3030, 0x767A7F767A7F767D // 00:00:00
)

// daysBefore and monthDays are by month, in a year of 365 days.
var (
	daysBefore = [32]int32{1: 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334}
	monthDays  = [32]uint8{1: 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
)

// plainDate reads YYYY-MM-DD as days after 1970-01-01, in the years from 1901 to 2099, in which every
// fourth year is a leap year. It leaves February 29 to the general parser.
func plainDate(text []byte, at int32) (days int32, ok bool) {
	t := (*[16]byte)(text[at:])
	word := binary.LittleEndian.Uint64(t[:]) ^ yearMonthShape
	pairs := word*10 + word>>8
	year, month := uint32(pairs&0xFF)*100+uint32(pairs>>16&0xFF)-1901, pairs>>40&31
	tens, ones := t[8]-'0', t[9]-'0'
	day := tens*10 + ones - 1
	ok = (word|(word+yearMonthSlack))&highBits == 0 && year < 199 && tens <= 3 && ones <= 9 && day < monthDays[month]
	leapDays := (year + uint32(month+13)>>4) >> 2 // the year's own counts from March
	return int32(year*365+leapDays) + daysBefore[month] + int32(day) - (69*365 + 17), ok
}

// plainClock reads " HH:MM:SS" or "THH:MM:SS" as seconds.
func plainClock(text []byte, at int32) (seconds int64, ok bool) {
	t := (*[16]byte)(text[at:])
	word := binary.LittleEndian.Uint64(t[1:]) ^ clockShape
	pairs := word*10 + word>>8
	hour := pairs & 0xFF
	return int64(hour*3600 + pairs>>24&0xFF*60 + pairs>>48&0xFF),
		(word|(word+clockSlack))&highBits == 0 && hour < 24 && (t[0] == ' ' || t[0] == 'T')
}

// plainTail reads what follows the seconds of a timestamp: up to six decimals, and a Z.
func plainTail(text []byte, at, n int32) (micros int64, zoned, ok bool) {
	zoned = text[at+n-1] == 'Z'
	if zoned {
		n--
	}
	if n < 2 || n > 7 || text[at] != '.' {
		return 0, zoned, n == 0
	}
	word := digitWord(text, at+1, n-1)
	return int64(wordValue(word) * powersOfTen[7-n]), zoned, notDigits(word) == 0
}
