package calendar

import (
	"math"
	"slices"
	"time"

	"github.com/dsscan/dsscan/internal/cell"
)

// A Zone finds a location's offsets from UTC, and remembers for how long they hold.
// Each goroutine needs its own.
type Zone struct {
	Location *time.Location
	latest   stretch
	known    []stretch // by their starts
}

// A stretch is the times [start, end), which have one offset.
type stretch struct{ start, end, offset int64 }

// Offset returns the seconds to add to a UTC time to get the wall clock's.
func (z *Zone) Offset(utc int64) int64 {
	const farthest = 1 << 55 // the time package wraps around not far beyond
	utc = min(max(utc, -farthest), farthest)
	if utc < z.latest.start || z.latest.end <= utc {
		z.find(utc)
	}
	return z.latest.offset
}

func (z *Zone) find(utc int64) {
	const mostKnown = 1024
	at := 0
	for n := len(z.known); n > 1; n -= n / 2 {
		at += n / 2 & int((z.known[at+n/2].start-utc-1)>>63)
	}
	if at < len(z.known) && z.known[at].start <= utc {
		if utc < z.known[at].end {
			z.latest = z.known[at]
			return
		}
		at++
	}
	isFirst := z.latest == stretch{} // which may well be the only one
	z.latest = z.lookUp(utc)
	if at > 0 {
		z.latest.start = max(z.latest.start, z.known[at-1].end)
	}
	if !isFirst && len(z.known) < mostKnown {
		z.known = slices.Insert(z.known, at, z.latest)
	}
}

func (z *Zone) lookUp(utc int64) stretch {
	t := time.Unix(utc, 0).In(z.Location)
	_, offset := t.Zone()
	start, end := t.ZoneBounds()
	if start.IsZero() && end.IsZero() {
		return stretch{math.MinInt64, math.MaxInt64, int64(offset)}
	}
	// Where a zone's table hands over to its yearly rule the bounds can be too wide,
	// so they are trusted only nearby.
	found := stretch{utc - 30*Day, utc + 30*Day, int64(offset)}
	if !start.IsZero() {
		found.start = max(found.start, start.Unix())
	}
	if !end.IsZero() {
		found.end = min(found.end, end.Unix())
	}
	return found
}

// WallOffset is [cell.WallOffset] for this zone.
func (z *Zone) WallOffset(wall int64) int64 { return cell.WallOffset(wall, z.Offset) }

// OffsetsNear returns the least and the greatest offset within three days of a time. No offset
// reaches a day, so a time farther away than that cannot overtake it on the wall clock.
func (z *Zone) OffsetsNear(t int64) (least, greatest int64) {
	t = min(max(t, math.MinInt64+4*Day), math.MaxInt64-4*Day)
	least, greatest = math.MaxInt64, math.MinInt64
	for shift := int64(-3 * Day); shift <= 3*Day; shift += Day / 4 {
		offset := z.Offset(t + shift)
		least, greatest = min(least, offset), max(greatest, offset)
	}
	return least, greatest
}
