package typed

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/calendar"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// A moment is a Go time.Time: an instant that remembers what its own clock showed.
type moment struct{ instant, wall cell.Instant }

// parseMoment reads a timestamp that ends in Z, or in an offset that may have seconds.
func parseMoment(text string) (m moment, ok bool) {
	zone := strings.LastIndexAny(text, "Z+-")
	if zone < 0 {
		return m, false
	}
	if m.wall, ok = cell.ParseTimestamp(text[:zone]); !ok || m.wall.Zoned {
		return m, false
	}
	m.instant = m.wall
	if text[zone] == 'Z' {
		return m, zone == len(text)-1
	}
	offset, ok := cell.ParseTime(text[zone+1:])
	if text[zone] == '-' {
		offset = -offset
	}
	m.instant.Seconds -= offset / 1e9
	return m, ok && offset%1e9 == 0
}

// literal returns the instant in microseconds, or in nanoseconds if it has any.
func (m moment) literal() *Node {
	unit := arrow.Microsecond
	if m.instant.Nanos%1e3 != 0 {
		unit = arrow.Nanosecond
	}
	n := m.timestamp(unit, "UTC")
	n.moment = &m
	return n
}

// timestamp rounds down to a unit, or to the next coarser one that reaches so far.
func (m moment) timestamp(unit arrow.TimeUnit, zone string) *Node {
	ticks, _, fits := m.instant.Ticks(unit)
	if !fits {
		return m.timestamp(unit-1, zone) // seconds always fit
	}
	return constantOf(&arrow.TimestampType{Unit: unit, TimeZone: zone}, vector.Integer(ticks))
}

// asStored returns n as a column like other would store it, if n is how Go's time package spells
// such values. Package structs does the storing.
func asStored(n, other *Node) *Node {
	switch {
	case !n.isConst() || other.isConst() && other.moment != nil:
		return n
	case n.interval != nil && n.family == vector.Duration && other.family == vector.Time:
		return sinceMidnight(n)
	case n.moment == nil:
		return n
	}
	switch m := n.moment; {
	case other.family == vector.Date:
		days := calendar.FloorDiv(m.wall.Seconds, calendar.Day)
		if days == int64(int32(days)) {
			return constantOf(dateType, vector.Integer(days))
		}
	case other.family == vector.Time:
		nanos := calendar.FloorMod(m.wall.Seconds, calendar.Day)*1e9 + m.wall.Nanos
		return constantOf(other.Type, vector.Integer(nanos/tickOf(other.Type)))
	case other.family == vector.Timestamp && zoneOf(other.Type) == "":
		return m.timestamp(unitOf(other.Type), "")
	case other.family == vector.Timestamp:
		return m.timestamp(unitOf(other.Type), "UTC")
	}
	return n
}

// sinceMidnight returns a constant duration as a time of day, if it is at most a day.
func sinceMidnight(n *Node) *Node {
	ticks := n.value.Exact.Clamp()
	if ticks < 0 || ticks > dayNanos/tickOf(n.Type) {
		return n
	}
	return constantOf(arrow.FixedWidthTypes.Time64ns, vector.Integer(ticks*tickOf(n.Type)))
}
