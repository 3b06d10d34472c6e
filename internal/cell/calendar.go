package cell

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

const secondsPerDay = 24 * 60 * 60

// The calendar repeats every 400 years. Years here start in March, so that a leap day comes last.
const (
	daysPerCycle = 146097
	epochInCycle = 719468 // days from 0000-03-01 to 1970-01-01
)

// Civil returns the Gregorian date that is so many days after 1970-01-01.
func Civil(days int64) (year int64, month, day int) {
	cycle, rest := floorDiv(days+epochInCycle, daysPerCycle)
	years := (rest - rest/1460 + rest/36524 - rest/146096) / 365
	dayOfYear := int(rest - (365*years + years/4 - years/100))
	month = (5*dayOfYear + 2) / 153
	day = dayOfYear - (153*month+2)/5 + 1
	if month >= 10 {
		return cycle*400 + years + 1, month - 9, day
	}
	return cycle*400 + years, month + 3, day
}

// Days is the inverse of [Civil].
func Days(year int64, month, day int) int64 {
	month -= 3
	if month < 0 {
		year, month = year-1, month+12
	}
	cycle, years := floorDiv(year, 400)
	return cycle*daysPerCycle + 365*years + years/4 - years/100 + int64((153*month+2)/5+day-1) - epochInCycle
}

// DaysInMonth returns the length of a month, from 1 to 12.
func DaysInMonth(year int64, month int) int {
	if month != 2 {
		return 30 + (month+month/8)%2
	}
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return 28
}

// IsDate reports whether the calendar has such a day.
func IsDate(year int64, month, day int) bool {
	return month >= 1 && month <= 12 && day >= 1 && day <= DaysInMonth(year, month)
}

func floorDiv(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

// PerSecond returns the number of a unit's ticks in a second.
func PerSecond(unit arrow.TimeUnit) int64 { return int64(time.Second / unit.Multiplier()) }

// appendDate spells a number of days after 1970-01-01 as YYYY-MM-DD.
func appendDate(dst []byte, days int64) []byte {
	year, month, day := Civil(days)
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	if year > 9999 {
		dst = strconv.AppendInt(dst, year/10000, 10)
	}
	dst = appendPair(appendPair(dst, int(year/100%100)), int(year%100))
	return appendPair(append(appendPair(append(dst, '-'), month), '-'), day)
}

// appendTime spells a time of day or a duration as HH:MM:SS, and a fraction without trailing zeros.
func appendTime(dst []byte, ticks int64, unit arrow.TimeUnit) []byte {
	size, perSecond := uint64(ticks), uint64(PerSecond(unit))
	if ticks < 0 {
		dst, size = append(dst, '-'), -size
	}
	seconds := size / perSecond
	if seconds >= 100*3600 {
		dst = strconv.AppendUint(dst, seconds/3600/100, 10)
	}
	dst = append(appendPair(dst, int(seconds/3600%100)), ':')
	dst = appendPair(append(appendPair(dst, int(seconds/60%60)), ':'), int(seconds%60))
	return appendFraction(dst, size%perSecond*uint64(unit.Multiplier()))
}

// appendTimestamp spells a timestamp as in RFC 3339, but with no offset if zone is nil.
func appendTimestamp(dst []byte, ticks int64, unit arrow.TimeUnit, zone *time.Location) []byte {
	perSecond := PerSecond(unit)
	seconds, fraction := floorDiv(ticks, perSecond)
	offset := 0
	if zone != nil && zone != time.UTC && max(seconds, -(seconds+1)) < math.MaxInt64/2 {
		// RFC 3339 cannot spell the seconds in an old local mean time; UTC keeps the instant.
		_, offset = time.Unix(seconds, 0).In(zone).Zone()
		if offset%60 != 0 {
			offset = 0
		}
	}
	days, clock := floorDiv(seconds+int64(offset), secondsPerDay)
	dst = appendTime(append(appendDate(dst, days), 'T'), clock*perSecond+fraction, unit)
	switch {
	case zone == nil:
		return dst
	case offset == 0:
		return append(dst, 'Z')
	case offset < 0:
		dst, offset = append(dst, '-'), -offset
	default:
		dst = append(dst, '+')
	}
	return appendPair(append(appendPair(dst, offset/3600), ':'), offset/60%60)
}

// appendInterval spells an interval as in ISO 8601.
func appendInterval(dst []byte, months, days int32, nanos int64) []byte {
	dst = fmt.Appendf(dst, "P%dM%dDT", months, days)
	size := uint64(nanos)
	if nanos < 0 {
		dst, size = append(dst, '-'), -size
	}
	return append(appendFraction(strconv.AppendUint(dst, size/1e9, 10), size%1e9), 'S')
}

func appendPair(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

func appendFraction(dst []byte, nanos uint64) []byte {
	if nanos != 0 {
		dst = append(dst, '.')
	}
	for ; nanos != 0; nanos = nanos % 1e8 * 10 {
		dst = append(dst, byte('0'+nanos/1e8))
	}
	return dst
}
