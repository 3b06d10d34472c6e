package exec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// With one right row for each key, a match within a bound is what adding an interval says.
func TestAsOfWithinMonths(t *testing.T) {
	const berlin = "timestamp[ms, tz=Europe/Berlin]"
	rows := exec.From(countingRows(600))
	for _, types := range [][2]string{{"date", "date"}, {"date", "timestamp"}, {berlin, berlin}, {berlin, "timestamptz"}, {"timestamp[ns]", "timestamp[s]"}} {
		for within, c := range map[string]struct {
			interval string
			hours    int
		}{"1mo": {"1 month", 730}, "1y 2h": {"1 year 2 hours", 8766}} {
			start := "TIMESTAMP '2023-12-25' + to_hours(N * 13)"
			end := fmt.Sprintf("%s + to_hours((N %% 2 * 2 - 1) * (%d + N * 7 %% 121 - 60))", start, c.hours)
			left := rows.Select(columnsOf(fmt.Sprintf("N, (%s)::%s AS t, (%s)::%s AS theirs", start, types[0], end, types[1]))...)
			right := left.Select(columnsOf("N, theirs AS u")...)
			joined := left.Join(right, &exec.JoinOptions{On: exec.On("N"), AsOf: &exec.AsOf{On: exec.On("t=u")[0], Within: within, Direction: exec.Nearest}})
			want := fmt.Sprintf("theirs BETWEEN t - INTERVAL '%s' AND t + INTERVAL '%[1]s'", c.interval)
			matches := 0
			for _, row := range must(model.Collect(joined.Select(columnsOf("u IS NOT NULL, " + want + ", t::TEXT, theirs::TEXT")...).Batches(t.Context()))).Rows {
				if row[0] != row[1] {
					t.Fatalf("%v within %s: %v", types, within, row)
				}
				if row[0] == true {
					matches++
				}
			}
			if matches < 100 || matches > 500 {
				t.Errorf("%v within %s: %d rows match, want about half", types, within, matches)
			}
		}
	}
	clocks := rows.Select(columnsOf("to_hours(N) AS t")...)
	if _, err := clocks.Join(clocks, &exec.JoinOptions{AsOf: asOf("t", "1mo", "")}).Schema(t.Context()); err == nil || !strings.Contains(err.Error(), "needs dates") {
		t.Errorf("got %v", err)
	}
}
