package exec_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// eveOfSpring has noon on the day before New York's clocks go forward.
func eveOfSpring(t *testing.T) exec.Plan {
	table := emptyTable(t, "t:timestamp[ms, tz=America/New_York], n:int8, x:float32, day:date32")
	table.Rows = []model.Row{{time.Date(2031, 3, 8, 17, 0, 0, 0, time.UTC).UnixMilli(), int64(1), float64(float32(0.1)), int64(0)}}
	_, from := newJoinRunner(t, model.Rand(1), exec.Options{})
	return from(table)
}

func TestComputedDaysMoveTheWallClock(t *testing.T) {
	for text, want := range map[string]int64{
		"t + INTERVAL 1 DAY":                     12,
		"t + INTERVAL (n) DAY":                   12,
		"t + INTERVAL (2 - 1) DAY":               12,
		"to_weeks(n) + t":                        12,
		"t - -to_days(n)":                        12,
		"t + n * INTERVAL 1 DAY":                 12,
		"t + (to_days(n) + INTERVAL 1 WEEK)":     12,
		"t + 2 * INTERVAL '1 month 1 hour'":      14,
		"t + (INTERVAL 2 DAY - INTERVAL 3 HOUR)": 9,
		"t + INTERVAL (24 * n) HOUR":             13,
		"t + CAST(to_days(n) AS duration[us])":   13,
	} {
		if got, want := rowsOf(t, eveOfSpring(t).Select(list("hour("+text+")")...)), fmt.Sprint([]model.Row{{want}}); got != want {
			t.Errorf("the hour of %s is %s, want %s", text, got, want)
		}
	}
}

// The optimiser puts a column's expression in its place, where it must not adapt as a literal does.
func TestAComputedColumnIsAPlainValue(t *testing.T) {
	for column, condition := range map[string]string{
		"0.1":                                "x <> c",
		"INTERVAL 1 DAY":                     "hour(t + c) = 13",
		"to_days(n)":                         "hour(t + c) = 13",
		"MOMENT '1970-01-01T22:00:00-05:00'": "day <> c",
	} {
		derived := eveOfSpring(t).Derive(list(column + " AS c")...)
		for _, p := range []exec.Plan{derived, must(derived.Cache(t.Context()))} {
			if n, err := p.Filter(list(condition)[0]).Count(t.Context()); n != 1 || err != nil {
				t.Errorf("with %s, %s keeps %d rows (%v)", column, condition, n, err)
			}
		}
	}
}
