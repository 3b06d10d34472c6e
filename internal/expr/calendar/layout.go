package calendar

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dsscan/dsscan/internal/cell"
)

// A Layout is a format of strftime and strptime that has been checked, with shorthands expanded.
type Layout string

// NewLayout checks a format.
func NewLayout(format string) (Layout, error) {
	format = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S").Replace(format)
	for rest := format; ; rest = rest[1:] {
		var found bool
		_, rest, found = strings.Cut(rest, "%")
		if !found {
			return Layout(format), nil
		}
		rest = strings.TrimPrefix(rest, "-")
		if rest == "" || !strings.Contains("YymdHIMSfgnjuwVGaAbBpz%", rest[:1]) {
			return "", fmt.Errorf("unknown format specifier %%%.1s", rest)
		}
	}
}

// cut returns the text before the next specifier, and that specifier, or 0 at the end.
func (l Layout) cut() (text string, specifier byte, padded bool, rest Layout) {
	text, after, found := strings.Cut(string(l), "%")
	if !found {
		return text, 0, false, ""
	}
	after, bare := strings.CutPrefix(after, "-")
	return text, after[0], !bare, Layout(after[1:])
}

func digitsOf(specifier byte) int {
	switch specifier {
	case 'u', 'w':
		return 1
	case 'j', 'g':
		return 3
	case 'Y', 'G':
		return 4
	case 'f':
		return 6
	case 'n':
		return 9
	}
	return 2
}

// Resolution returns the seconds of the day, hour or minute within which it spells all times alike, or 0.
func (l Layout) Resolution() int64 {
	switch {
	case l.Has("Sfgnz"):
		return 0
	case l.Has("M"):
		return 60
	case l.Has("HIp"):
		return 3600
	}
	return Day
}

// Append spells a second of a day on a wall clock, whose zone is offset seconds from UTC.
func (l Layout) Append(dst []byte, day, second, nanos, offset int64) []byte {
	year, month, dayOfMonth := cell.Civil(day)
	for i := 0; i < len(l); i++ {
		if l[i] != '%' {
			dst = append(dst, l[i])
			continue
		}
		i++
		padded := l[i] != '-'
		if !padded {
			i++
		}
		specifier, width := l[i], 0
		if padded {
			width = digitsOf(specifier)
		}
		switch specifier {
		case '%':
			dst = append(dst, '%')
		case 'Y':
			dst = appendPadded(dst, year, width)
		case 'm':
			dst = appendPadded(dst, int64(month), width)
		case 'd':
			dst = appendPadded(dst, int64(dayOfMonth), width)
		case 'a', 'A':
			dst = appendName(dst, time.Weekday(Weekday(day)%7).String(), specifier == 'a')
		case 'b', 'B':
			dst = appendName(dst, time.Month(month).String(), specifier == 'b')
		case 'p':
			dst = append(dst, "AP"[second/(Day/2)], 'M')
		case 'z':
			sign, minutes := byte('+'), offset/60
			if minutes < 0 {
				sign, minutes = '-', -minutes
			}
			dst = appendPadded(append(dst, sign), minutes/60, 2)
			if minutes%60 != 0 {
				dst = appendPadded(append(dst, ':'), minutes%60, 2)
			}
		default:
			dst = appendPadded(dst, field(specifier, day, second, nanos), width)
		}
	}
	return dst
}

func field(specifier byte, day, second, nanos int64) int64 {
	switch specifier {
	case 'y':
		return FloorMod(Year(day), 100)
	case 'G':
		return ISOYear(day)
	case 'V':
		return ISOWeek(day)
	case 'j':
		return DayOfYear(day)
	case 'u':
		return Weekday(day)
	case 'w':
		return Weekday(day) % 7
	case 'H':
		return second / 3600
	case 'I':
		return (second/3600+11)%12 + 1
	case 'M':
		return second / 60 % 60
	case 'S':
		return second % 60
	case 'g':
		return nanos / 1e6
	case 'f':
		return nanos / 1e3
	}
	return nanos
}

func appendName(dst []byte, name string, short bool) []byte {
	if short {
		name = name[:3]
	}
	return append(dst, name...)
}

func appendPadded(dst []byte, n int64, width int) []byte {
	if width == 2 && 0 <= n && n < 100 {
		return append(dst, '0'+byte(n/10), '0'+byte(n%10))
	}
	for limit := int64(10); width > 1; limit, width = limit*10, width-1 {
		if 0 <= n && n < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, n, 10)
}

// Has reports whether the layout uses one of the given specifiers.
func (l Layout) Has(specifiers string) bool {
	for l != "" {
		var specifier byte
		_, specifier, _, l = l.cut()
		if strings.IndexByte(specifiers, specifier) >= 0 {
			return true
		}
	}
	return false
}

// Parse reads all of s as microseconds after 1970, in UTC if the layout has an offset.
// It does not understand the specifiers of ISO weeks, V and G.
func (l Layout) Parse(s string) (micros int64, ok bool) {
	var f [128]int32 // by specifier
	f['Y'], f['m'], f['d'] = 1900, 1, 1
	for s = strings.TrimSpace(s); l != ""; {
		text, specifier, _, rest := l.cut()
		if s, ok = strings.CutPrefix(s, text); !ok {
			return 0, false
		}
		if f[specifier], s, ok = cutField(specifier, s); !ok {
			return 0, false
		}
		switch n := f[specifier]; specifier {
		case 'y':
			f['Y'] = 1969 + (n+31)%100
		case 'b', 'B':
			f['m'] = n + 1
		case 'I':
			f['H'], ok = n%12, 1 <= n && n <= 12
		case 'j':
			ok = n > 0
		}
		l = rest
		if !ok {
			return 0, false
		}
	}
	year, month := int64(f['Y']), int(f['m'])
	if f['p'] == 1 && f['H'] < 12 {
		f['H'] += 12
	}
	if s != "" || !cell.IsDate(year, month, int(f['d'])) || f['H'] > 23 || f['M'] > 59 || f['S'] > 59 {
		return 0, false
	}
	day := cell.Days(year, month, int(f['d']))
	if f['j'] > 0 {
		day = cell.Days(year, 1, 1) + int64(f['j']-1)
	}
	seconds := day*Day + int64(f['H']*3600+f['M']*60+f['S']-f['z'])
	return seconds*1e6 + int64(f['g']*1000+f['f']+f['n']/1000), Year(day) == year
}

func cutField(specifier byte, s string) (n int32, rest string, ok bool) {
	switch specifier {
	case 0:
		return 0, s, true
	case '%':
		rest, ok = strings.CutPrefix(s, "%")
		return 0, rest, ok
	case 'a', 'A':
		return cutName(s, 7, func(i int) string { return time.Weekday(i).String() })
	case 'b', 'B':
		return cutName(s, 12, func(i int) string { return time.Month(i + 1).String() })
	case 'p':
		return cutName(s, 2, func(i int) string { return "AMPM"[2*i:][:2] })
	case 'z':
		if s == "" || s[0] != '+' && s[0] != '-' {
			rest, ok = strings.CutPrefix(s, "Z")
			return 0, rest, ok
		}
		hours, rest, ok := cutField('H', s[1:])
		minutes, rest, _ := cutField('M', strings.TrimPrefix(rest, ":"))
		n = hours*3600 + minutes*60
		if s[0] == '-' {
			n = -n
		}
		return n, rest, ok
	}
	width, digits := digitsOf(specifier), 0
	for ; digits < min(width, len(s)) && s[digits]-'0' <= 9; digits++ {
		n = n*10 + int32(s[digits]-'0')
	}
	for i := digits; i < width && strings.IndexByte("gfn", specifier) >= 0; i++ {
		n *= 10
	}
	return n, s[digits:], digits > 0
}

// cutName reads one of count names, whole or as its first three letters.
func cutName(s string, count int, name func(int) string) (index int32, rest string, ok bool) {
	for i := range count {
		for _, size := range []int{len(name(i)), min(3, len(name(i)))} {
			if len(s) >= size && strings.EqualFold(s[:size], name(i)[:size]) {
				return int32(i), s[size:], true
			}
		}
	}
	return 0, s, false
}
