package calendar

import (
	"math"
	"time"

	"github.com/dsscan/dsscan/internal/cell"
)

// A Zone finds a location's offsets from UTC, quickly for times that are close together.
// Each goroutine needs its own.
type Zone struct {
	Location   *time.Location
	start, end int64 // the offset holds for [start, end)
	offset     int64
}

// Offset returns the seconds to add to a UTC time to get the wall clock's.
func (z *Zone) Offset(utc int64) int64 {
	const farthest = 1 << 55 // the time package wraps around not far beyond
	utc = min(max(utc, -farthest), farthest)
	if z.start <= utc && utc < z.end {
		return z.offset
	}
	t := time.Unix(utc, 0).In(z.Location)
	_, offset := t.Zone()
	start, end := t.ZoneBounds()
	z.start, z.end, z.offset = math.MinInt64, math.MaxInt64, int64(offset)
	// Where a zone's table hands over to its yearly rule the bounds can be too wide,
	// so they are trusted only nearby.
	if !start.IsZero() || !end.IsZero() {
		z.start, z.end = utc-30*Day, utc+30*Day
	}
	if !start.IsZero() {
		z.start = max(z.start, start.Unix())
	}
	if !end.IsZero() {
		z.end = min(z.end, end.Unix())
	}
	return z.offset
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
