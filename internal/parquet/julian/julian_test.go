package julian

import (
	"testing"
	"time"
	_ "time/tzdata"
)

// Day counts down the Julian calendar a day at a time, as the plain twin of the arithmetic.
func TestDay(t *testing.T) {
	year, month, day := 1582, time.October, 4
	for stored := int64(FirstGregorianDay - 1); year > -500; stored-- {
		if want := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay; Day(stored) != want {
			t.Fatalf("%d-%d-%d: got day %d, want %d", year, month, day, Day(stored), want)
		}
		day--
		if day > 0 {
			continue
		}
		month--
		if month == 0 {
			year, month = year-1, time.December
		}
		day = time.Date(2000+min(year&3, 1), month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	}
	if Day(FirstGregorianDay) != FirstGregorianDay {
		t.Error("a Gregorian day has changed")
	}
}

// The shifts are those that Spark 4.1 makes.
func TestInstant(t *testing.T) {
	for _, c := range []struct {
		zone          string
		second, shift int64
	}{
		{"UTC", -62135769600, 172800},
		{"UTC", -12219292801, -864000},
		{"UTC", -12219292800, 0},
		{"+08:00", -12219292801, -864000},
		{"GMT+8", -12219292801, 0},
		{"GMT+08:00", -12219321601, -864000},
		{"America/Los_Angeles", -12219264001, -864422},
		{"America/Los_Angeles", -2717640001, -422},
		{"America/Los_Angeles", -2717640000, 0},
		{"PST", -2717640001, -422},
		{"Asia/Kolkata", -3645235809, -1408},
		{"Asia/Kolkata", -3645235808, -1400},
		{"Asia/Kolkata", FirstModernSecond - 1, 530},
		{"Asia/Kolkata", FirstModernSecond, 0},
		{"Europe/Amsterdam", -2450998801, 2550},
		{"Asia/Almaty", FirstModernSecond - 1, 3132},
		{"No/Where", 0, 0},
	} {
		millis := 1000*c.second + 999
		if got, err := NewClock(c.zone).Instant(millis, 1000); err != nil || got-millis != 1000*c.shift {
			t.Errorf("%+v: shifted by %d ms, %v", c, got-millis, err)
		}
	}
	if _, err := NewClock("No/Where").Instant(FirstModernSecond-1, 1); err == nil {
		t.Error("an early instant in an unknown zone has no error")
	}
}
