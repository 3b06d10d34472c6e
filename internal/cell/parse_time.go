package cell

import (
	"math"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// ParseDate reads YYYY-MM-DD as days after 1970-01-01. The year may be longer, or negative.
func ParseDate(s string) (days int32, ok bool) {
	n, rest, ok := cutDate(s)
	return int32(n), ok && rest == "" && n == int64(int32(n))
}

// ParseTime reads HH:MM, HH:MM:SS or HH:MM:SS.fraction as nanoseconds after midnight.
func ParseTime(s string) (nanos int64, ok bool) {
	clock, rest, ok := cutClock(s, 2)
	return clock.Seconds*1e9 + clock.Nanos, ok && rest == "" && clock.Seconds < secondsPerDay
}

// An Instant is a parsed timestamp, counted from 1970-01-01.
type Instant struct {
	Seconds int64
	Nanos   int64 // from 0 to 999,999,999
	Zoned   bool  // the text had an offset, so that Seconds is in UTC; otherwise it is a wall clock's
}

// ParseTimestamp reads a date, then optionally a T or a space and a time, then optionally Z, UTC
// or an offset.
func ParseTimestamp(s string) (Instant, bool) {
	days, s, ok := cutDate(s)
	if !ok || s == "" {
		return Instant{Seconds: days * secondsPerDay}, ok
	}
	t, zone, ok := cutClock(s[1:], 2)
	if !ok || t.Seconds >= secondsPerDay || s[0] != 'T' && s[0] != 't' && s[0] != ' ' {
		return Instant{}, false
	}
	t.Seconds += days * secondsPerDay
	t.Zoned = zone != ""
	zone = strings.TrimPrefix(zone, " ")
	if !t.Zoned || zone == "Z" || zone == "z" || zone == "UTC" {
		return t, true
	}
	offset, ok := ParseOffset(zone)
	t.Seconds -= offset
	return t, ok
}

// In places a wall clock's time in a zone. It leaves a zoned instant as it is.
func (t Instant) In(zone *time.Location) Instant {
	if !t.Zoned && zone != nil && zone != time.UTC {
		t.Seconds -= WallOffset(t.Seconds, func(utc int64) int64 {
			_, offset := time.Unix(utc, 0).In(zone).Zone()
			return int64(offset)
		})
	}
	t.Zoned = true
	return t
}

// WallOffset returns the seconds to take from a wall clock's time to get UTC, given a zone's offset
// at any time in UTC. A time that the clock shows twice is the later one, and a time that it skips
// moves forward by the gap.
func WallOffset(wall int64, offsetAt func(utc int64) int64) int64 {
	wall = min(max(wall, math.MinInt64+2*secondsPerDay), math.MaxInt64-2*secondsPerDay)
	after := offsetAt(wall + secondsPerDay)
	if offsetAt(wall-after) == after {
		return after
	}
	return offsetAt(wall - secondsPerDay)
}

// Ticks returns t in a unit, rounded down, whether that is exact, and whether it fits 64 bits.
func (t Instant) Ticks(unit arrow.TimeUnit) (ticks int64, exact, fits bool) {
	perSecond, tick := PerSecond(unit), int64(unit.Multiplier())
	ticks = t.Seconds*perSecond + t.Nanos/tick
	seconds, _ := floorDiv(ticks, perSecond)
	return ticks, t.Nanos%tick == 0, seconds == t.Seconds
}

// parseDuration reads what appendTime writes, or a Go duration such as 1h30m.
func parseDuration(s string) (Instant, bool) {
	if d, err := time.ParseDuration(s); err == nil {
		seconds, nanos := floorDiv(int64(d), 1e9)
		return Instant{Seconds: seconds, Nanos: nanos}, true
	}
	s, negative := cutSign(s)
	t, rest, ok := cutClock(s, 16)
	if negative {
		borrow, nanos := floorDiv(-t.Nanos, 1e9)
		t = Instant{Seconds: borrow - t.Seconds, Nanos: nanos}
	}
	return t, ok && rest == ""
}

// cutNumber reads a run of from least to most digits.
func cutNumber(s string, least, most int) (n int64, rest string, ok bool) {
	digits := 0
	for ; digits < len(s) && isDigit(s[digits]); digits++ {
		n = n*10 + int64(s[digits]-'0')
	}
	return n, s[digits:], digits >= least && digits <= most
}

// cutPair reads a separator and two digits.
func cutPair(s string, separator byte) (n int64, rest string, ok bool) {
	if s == "" || s[0] != separator {
		return 0, s, false
	}
	return cutNumber(s[1:], 2, 2)
}

func cutDate(s string) (days int64, rest string, ok bool) {
	s, negative := strings.CutPrefix(s, "-")
	year, s, okYear := cutNumber(s, 4, 11)
	month, s, okMonth := cutPair(s, '-')
	day, s, okDay := cutPair(s, '-')
	if negative {
		year = -year
	}
	if !okYear || !okMonth || !okDay || !IsDate(year, int(month), int(day)) {
		return 0, s, false
	}
	return Days(year, int(month), int(day)), s, true
}

func cutClock(s string, hourDigits int) (t Instant, rest string, ok bool) {
	hours, s, okHours := cutNumber(s, 1, hourDigits)
	minutes, s, okMinutes := cutPair(s, ':')
	if !okHours || !okMinutes || minutes > 59 || hours >= math.MaxInt64/3600 {
		return t, s, false
	}
	t.Seconds = hours*3600 + minutes*60
	if !strings.HasPrefix(s, ":") {
		return t, s, true
	}
	seconds, s, ok := cutPair(s, ':')
	t.Seconds += seconds
	if ok = ok && seconds <= 59; !ok || !strings.HasPrefix(s, ".") {
		return t, s, ok
	}
	digits := LeadingDigits(s[1:])
	fraction := strings.TrimRight(s[1:1+digits], "0")
	t.Nanos, _, ok = cutNumber(fraction, 0, 9)
	for range 9 - len(fraction) {
		t.Nanos *= 10
	}
	return t, s[1+digits:], ok && digits > 0
}

// ParseOffset reads +HH, +HHMM or +HH:MM as seconds.
func ParseOffset(s string) (seconds int64, ok bool) {
	unsigned, negative := cutSign(s)
	hours, rest, ok := cutNumber(unsigned, 2, 4)
	var minutes int64
	switch digits := len(unsigned) - len(rest); {
	case !ok || digits == 3 || len(unsigned) == len(s):
		return 0, false
	case digits == 4:
		hours, minutes = hours/100, hours%100
	case rest != "":
		minutes, rest, ok = cutPair(rest, ':')
	}
	seconds = hours*3600 + minutes*60
	if negative {
		seconds = -seconds
	}
	return seconds, ok && rest == "" && hours < 24 && minutes < 60
}
