// Package calendar does arithmetic on days and wall clocks, counted from 1970-01-01.
package calendar

import (
	"strings"

	"github.com/dsscan/dsscan/internal/cell"
)

// Day is a day's seconds.
const Day = 86400

// FloorDiv divides by a positive number, rounding down.
func FloorDiv(a, b int64) int64 { return a/b + (a%b)>>63 }

// FloorMod is the remainder of [FloorDiv].
func FloorMod(a, b int64) int64 { return a%b + b&((a%b)>>63) }

// A Unit is a length of time in months, days or nanoseconds.
type Unit struct{ Months, Days, Nanos int64 }

// UnitNamed knows the singular, the plural and the usual short forms of a unit, in any case.
func UnitNamed(name string) (Unit, bool) {
	switch strings.ToLower(name) {
	case "decade", "decades":
		return Unit{Months: 120}, true
	case "year", "years", "yr", "yrs", "y":
		return Unit{Months: 12}, true
	case "quarter", "quarters":
		return Unit{Months: 3}, true
	case "month", "months", "mon", "mons", "mo":
		return Unit{Months: 1}, true
	case "week", "weeks", "w":
		return Unit{Days: 7}, true
	case "day", "days", "d":
		return Unit{Days: 1}, true
	case "hour", "hours", "hr", "hrs", "h":
		return Unit{Nanos: 3600e9}, true
	case "minute", "minutes", "min", "mins", "m":
		return Unit{Nanos: 60e9}, true
	case "second", "seconds", "sec", "secs", "s":
		return Unit{Nanos: 1e9}, true
	case "millisecond", "milliseconds", "msec", "ms":
		return Unit{Nanos: 1e6}, true
	case "microsecond", "microseconds", "usec", "us":
		return Unit{Nanos: 1e3}, true
	case "nanosecond", "nanoseconds", "ns":
		return Unit{Nanos: 1}, true
	}
	return Unit{}, false
}

// Weeks start on Mondays, and day 0 is a Thursday.
const sinceMonday = 3

// Index numbers the periods of a unit of days or months: it returns that of the given day.
func (u Unit) Index(day int64) int64 {
	switch {
	case u.Months > 0:
		year, month, _ := cell.Civil(day)
		return FloorDiv(year*12+int64(month-1), u.Months)
	case u.Days == 7:
		return FloorDiv(day+sinceMonday, 7)
	}
	return day
}

// Start returns the first day of the period that holds the given day.
func (u Unit) Start(day int64) int64 {
	switch {
	case u.Months > 0:
		months := u.Index(day) * u.Months
		return cell.Days(FloorDiv(months, 12), int(FloorMod(months, 12))+1, 1)
	case u.Days == 7:
		return u.Index(day)*7 - sinceMonday
	}
	return day
}

// AddMonths keeps the day of the month, or takes the last one of a shorter month.
func AddMonths(day, months int64) int64 {
	year, month, dayOfMonth := cell.Civil(day)
	months += year*12 + int64(month-1)
	year, month = FloorDiv(months, 12), int(FloorMod(months, 12))+1
	return cell.Days(year, month, min(dayOfMonth, cell.DaysInMonth(year, month)))
}

// Year returns a day's year.
func Year(day int64) int64 {
	year, _, _ := cell.Civil(day)
	return year
}

// Month returns a day's month, from 1.
func Month(day int64) int64 {
	_, month, _ := cell.Civil(day)
	return int64(month)
}

// DayOfMonth counts from 1.
func DayOfMonth(day int64) int64 {
	_, _, n := cell.Civil(day)
	return int64(n)
}

// DayOfYear counts from 1.
func DayOfYear(day int64) int64 { return day - cell.Days(Year(day), 1, 1) + 1 }

// Weekday counts from 1 on Monday to 7 on Sunday.
func Weekday(day int64) int64 { return FloorMod(day+sinceMonday, 7) + 1 }

// ISOYear is the year of the week's Thursday.
func ISOYear(day int64) int64 { return Year(day - Weekday(day) + 4) }

// ISOWeek counts the weeks of the [ISOYear] from 1.
func ISOWeek(day int64) int64 { return (DayOfYear(day-Weekday(day)+4)-1)/7 + 1 }
