package cell

import (
	"encoding/binary"
	"fmt"
	"sync"
	"time"
	_ "time/tzdata" // Windows and bare containers have no zones of their own

	"github.com/apache/arrow-go/v18/arrow"
)

var locations sync.Map

// Location resolves a timestamp type's zone: a name, or an offset such as +03:00.
// The empty zone is UTC.
func Location(zone string) (*time.Location, error) {
	if zone == "" || zone == "UTC" || zone == "utc" || zone == "Z" || zone == "Etc/UTC" {
		return time.UTC, nil
	}
	if known, ok := locations.Load(zone); ok {
		return known.(*time.Location), nil
	}
	if offset, ok := ParseOffset(zone); ok {
		return time.FixedZone(zone, int(offset)), nil
	}
	loc, err := time.LoadLocation(zone)
	if err != nil {
		return nil, fmt.Errorf("unknown time zone %q", zone)
	}
	locations.Store(zone, loc)
	return loc, nil
}

// CheckZones returns an error if a field has, at any depth, a zone whose clocks are not known.
// Whoever spells timestamps for a user calls it first, since a [Formatter] cannot fail.
func CheckZones(fields ...arrow.Field) error {
	for _, field := range fields {
		var err error
		switch t := Plain(field.Type).(type) {
		case *arrow.TimestampType:
			_, err = Location(t.TimeZone)
		case arrow.NestedType:
			err = CheckZones(t.Fields()...)
		}
		if err != nil {
			return fmt.Errorf("%q: %w", field.Name, err)
		}
	}
	return nil
}

// spellingZone is nil for no zone. In an unknown one, a message still spells the instant, in UTC.
func spellingZone(zone string) *time.Location {
	if zone == "" {
		return nil
	}
	if loc, err := Location(zone); err == nil {
		return loc
	}
	return time.UTC
}

// SameZone reports whether two zones' clocks always agree, as those of UTC and +00:00 do, or of
// US/Eastern and America/New_York.
func SameZone(a, b string) bool { return a == b || historyOf(a) == historyOf(b) }

var histories sync.Map

// historyOf returns a zone's changes of offset as a comparable value, or its name if it is unknown.
func historyOf(zone string) any {
	if known, ok := histories.Load(zone); ok {
		return known
	}
	loc, err := Location(zone)
	if err != nil {
		return [1]string{zone}
	}
	var changes []byte
	previous := secondsPerDay // no zone's offset
	for t := time.Date(1800, 1, 1, 0, 0, 0, 0, time.UTC).In(loc); t.Year() < 2100; {
		if _, offset := t.Zone(); offset != previous {
			changes, previous = binary.AppendVarint(binary.AppendVarint(changes, t.Unix()), int64(offset)), offset
		}
		_, end := t.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(t) { // on the last day of a leap year, under a yearly rule
			end = t.Add(24 * time.Hour)
		}
		t = end
	}
	histories.Store(zone, string(changes))
	return string(changes)
}
