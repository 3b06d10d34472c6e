// Package julian rebases what Spark wrote in its legacy calendar, that of java.util.GregorianCalendar.
//
// That calendar is Julian before 15 October 1582, and before 1900 it takes a zone's offset to be
// today's standard one. To rebase a value is to find the one that reads the same on today's
// calendar and clocks. A 29 February that only the Julian calendar has becomes 1 March.
package julian

import (
	"fmt"
	"sync"
	"time"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/calendar"
)

const (
	secondsPerDay = 86400

	// FirstGregorianDay is 1582-10-15. Dates from then on need no rebasing.
	FirstGregorianDay = -141427
	// FirstModernSecond is 1900-01-01T00:00:00Z. Instants from then on need no rebasing.
	FirstModernSecond = -2208988800
	// Disorder is the most, in seconds, by which rebasing can put an instant after a later one.
	Disorder = 2 * secondsPerDay
)

// Day rebases a number of days since 1970-01-01. It never reverses the order of two.
func Day(day int64) int64 {
	if day >= FirstGregorianDay {
		return day
	}
	// Years start on 1 March, so that a leap day comes last.
	const daysSinceYear0, daysIn4Years = 719470, 4*365 + 1
	cycle, rest := calendar.FloorDiv(day+daysSinceYear0, daysIn4Years), calendar.FloorMod(day+daysSinceYear0, daysIn4Years)
	years := min(rest/365, 3)
	return cell.Days(4*cycle+years, 3, 1) + rest - 365*years
}

// A Clock rebases the instants that were written in one zone. It is safe for concurrent use.
type Clock struct {
	load func() (*rules, error) // most files have no early instant, and never need them
}

type rules struct {
	*time.Location
	standard int64 // today's offset outside summer time
}

// NewClock takes a zone's name as Java spells it. The empty name is the machine's zone, as in Spark.
func NewClock(zone string) *Clock {
	return &Clock{load: sync.OnceValues(func() (*rules, error) {
		location, err := locationOf(zone)
		if err != nil {
			return nil, fmt.Errorf("cannot rebase a timestamp from Spark's legacy calendar: %w", err)
		}
		r := &rules{Location: location}
		const january2100, july2100 = 4102444800, 4118083200
		r.standard = min(r.offset(january2100), r.offset(july2100))
		if hours, ok := formerStandard[zone]; ok {
			r.standard = hours * 3600
		}
		return r, nil
	})}
}

func (r *rules) offset(second int64) int64 {
	_, offset := time.Unix(second, 0).In(r.Location).Zone()
	return int64(offset)
}

// Instant rebases a number of ticks since 1970-01-01T00:00:00Z.
func (c *Clock) Instant(ticks, perSecond int64) (int64, error) {
	second := calendar.FloorDiv(ticks, perSecond)
	if second >= FirstModernSecond {
		return ticks, nil
	}
	r, err := c.load()
	if err != nil {
		return 0, err
	}
	wall := second + r.standard
	day := calendar.FloorDiv(wall, secondsPerDay)
	wall += (Day(day) - day) * secondsPerDay
	return ticks + (wall-r.wallOffset(wall)-second)*perSecond, nil
}

// wallOffset gives a reading that the clocks showed twice its later offset, and one that they skipped its earlier.
func (r *rules) wallOffset(wall int64) int64 {
	after := r.offset(wall + secondsPerDay)
	if r.offset(wall-after) == after {
		return after
	}
	return r.offset(wall - secondsPerDay)
}
