package exec_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/ipc"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// zonedAt is 1 March in New York, and 2 March in Tokyo.
var zonedAt = time.Date(2031, 3, 1, 20, 0, 0, 0, time.UTC)

// saveZoned makes a dataset with a file for each zone: a.parquet, b.parquet and so on.
func saveZoned(t *testing.T, zones ...string) (dir string) {
	dir = t.TempDir()
	for i, zone := range zones {
		fields := fmt.Sprintf("t:timestamp[ms, tz=%s], s:struct<t:timestamp[ms, tz=%[1]s], fixed:timestamp[ms, tz=Asia/Tokyo]>, day:date32, wall:timestamp[ms]", zone)
		at := zonedAt.UnixMilli()
		saveForeign(t, filepath.Join(dir, string(rune('a'+i))+".parquet"), emptyTable(t, fields).Schema, at, []any{at, at}, int64(0), at)
	}
	return dir
}

func wantMixedZones(t *testing.T, what string, p exec.Plan, sources ...string) {
	t.Helper()
	_, err := p.Schema(t.Context())
	for _, source := range sources {
		if !strings.Contains(fmt.Sprint(err), source) {
			t.Errorf("%s: got %v, want an error that names %s", what, err, source)
		}
	}
}

func TestZonesThatDifferGiveNoWallClock(t *testing.T) {
	mixed := openForeign(t, saveZoned(t, "America/New_York", "US/Eastern", "Asia/Tokyo"), true)
	for _, text := range []string{
		"year(t)", "hour(s.t)", "date_part('dow', t)", "date_trunc('day', t)", "date_trunc('hour', t)", "last_day(t)",
		"strftime(t, '%H')", "dayname(t)", "t::VARCHAR", "concat(t)", "t || ''", "t::DATE", "TRY_CAST(t AS TIME)", "t::TIMESTAMP",
		"t + INTERVAL 1 DAY", "t - INTERVAL 1 MONTH", "date_diff('day', t, s.fixed)", "date_diff('hour', wall, t)", "t - day", "t - wall",
		"t > '2031-03-01'", "t = TIMESTAMP '2031-03-01 12:00'", "DATE '2031-03-01' < t", "t IN ('2031-03-01 12:00')",
		"t BETWEEN day AND now()", "day = t", "wall = t", "coalesce(t, wall)", "coalesce(t, '2031-03-01')",
		"hour(t + INTERVAL 1 HOUR)", "hour(coalesce(s.fixed, t))", "hour(greatest(t, now()))", "hour(nullif(t, now()))",
		"hour(CASE WHEN day IS NULL THEN t END)", "hour(date_trunc('second', t))",
	} {
		wantMixedZones(t, text, mixed.Select(list(text)...), "America/New_York", "a.parquet", "Asia/Tokyo", "c.parquet")
	}
	for text, want := range map[string]any{
		"t::TIMESTAMPTZ::VARCHAR":                          "2031-03-01T20:00:00Z",
		"hour(t::timestamp[ms, tz=UTC])":                   int64(20),
		"hour(coalesce(t, now())::timestamp[us, tz=UTC])":  int64(20),
		"hour(t::timestamp[ms, tz=Asia/Tokyo])":            int64(5),
		"hour(s.t AT TIME ZONE 'America/New_York')":        int64(15),
		"hour(s.fixed)":                                    int64(5),
		"epoch_ms(t + INTERVAL 1 HOUR)":                    zonedAt.Add(time.Hour).UnixMilli(),
		"t = s.fixed AND t = '2031-03-01 21:00+01'":        true,
		"t - s.fixed = INTERVAL 0 SECOND":                  true,
		"date_diff('hour', t, t + INTERVAL 2 HOUR)":        int64(2),
		"t = " + expr.Lit(zonedAt).String():                true,
		"CASE s.fixed WHEN day THEN NULL ELSE t END = s.t": true,
	} {
		if got, want := rowsOf(t, mixed.Select(list(text)...).Distinct()), fmt.Sprint([]model.Row{{want}}); got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}

func TestSpellingsOfOneZoneDoNotDiffer(t *testing.T) {
	p := openForeign(t, saveZoned(t, "UTC", "Etc/UTC", "+00:00", "Z"), true).Select(list("hour(t) + hour(s.t)")...).Distinct()
	if got, want := rowsOf(t, p), fmt.Sprint([]model.Row{{int64(40)}}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMixedZonesFollowTheValue(t *testing.T) {
	dir, utcDir := saveZoned(t, "America/New_York", "Asia/Tokyo"), saveZoned(t, "UTC")
	runner := exec.NewRunner(nil)
	defer runner.Close()
	open := func(dir string) fragment.Dataset {
		return must(hive.Open(t.Context(), dir, &hive.Options{UnifySchemas: true}))
	}
	mixed, utc, tokyo := runner.From(open(dir)), runner.From(open(utcDir)), runner.From(open(saveZoned(t, "Asia/Tokyo")))
	join := func(left, right exec.Plan, how exec.JoinKind) exec.Plan {
		return left.Join(right, &exec.JoinOptions{On: exec.On("t"), How: how})
	}
	for name, p := range map[string]exec.Plan{
		"rename":     mixed.Select(list("t AS u")...).Select(list("u AS t")...),
		"field":      mixed.Select(list("s AS r")...).Select(list("r.t")...),
		"derive":     mixed.Derive(list("t + INTERVAL 1 HOUR AS t")...),
		"key":        mixed.GroupBy("t").Agg(expr.Count()),
		"max":        mixed.GroupBy("day").Agg(list("max(coalesce(t, now())) AS t")...),
		"last":       mixed.GroupBy("day").Agg(list("last(s).t AS t")...),
		"sort":       mixed.Sort(exec.Desc("t")).Limit(1).Distinct(),
		"cache":      must(mixed.Cache(t.Context())),
		"index":      must(mixed.Index(t.Context(), "t")),
		"inner join": join(mixed, utc, exec.InnerJoin),
		"right join": join(utc, mixed, exec.RightJoin),
		"full join":  join(utc, mixed, exec.FullJoin),
		"union":      utc.Union(mixed),
		"datasets":   runner.From(fragment.Union(open(utcDir), open(dir))),
	} {
		wantMixedZones(t, name, p.Filter(expr.MustParse("hour(t) = 20")), "a.parquet", "b.parquet")
		if got := must(runByTasks(t.Context(), p.Filter(expr.MustParse("hour(t::TIMESTAMPTZ) >= 20")).Select(expr.Col("t")).Distinct(), &exec.Options{})); len(got.Rows) != 1 {
			t.Errorf("%s: as tasks, the instants are %v", name, got.Rows)
		}
	}
	wantMixedZones(t, "join with a date", mixed.Join(utc, &exec.JoinOptions{On: []exec.JoinKey{{Left: "t", Right: "day"}}}), "a.parquet", "b.parquet")
	wantMixedZones(t, "union of two zones", utc.Union(tokyo).Select(list("hour(s.t)")...), "input 1", "input 2")
	wantMixedZones(t, "full join of two zones", join(utc, tokyo, exec.FullJoin).Select(list("hour(t)")...), "left", "right")

	// The key has the left side's zone, and the filter must not move to the right.
	if n, err := join(utc, mixed, exec.InnerJoin).Filter(expr.MustParse("hour(t) = 20")).Count(t.Context()); n != 2 || err != nil {
		t.Errorf("a join with one zone on the left gives %d rows, %v", n, err)
	}
}

func TestNoFileStoresMixedZones(t *testing.T) {
	mixed, dir := openForeign(t, saveZoned(t, "America/New_York", "Asia/Tokyo"), true), t.TempDir()
	must(mixed.Write(t.Context(), filepath.Join(dir, "ds"), nil))

	var file bytes.Buffer
	w := must(ipc.NewWriter(&file, must(mixed.Schema(t.Context())), nil))
	for batch, err := range mixed.Batches(t.Context()) {
		must(0, w.Write(must(batch, err)))
	}
	must(0, w.Close())
	must(0, os.WriteFile(filepath.Join(dir, "all.arrows"), file.Bytes(), 0o600))

	for _, name := range []string{"ds", "all.arrows"} {
		p := openForeign(t, filepath.Join(dir, name), true).Select(list("hour(t) + hour(s.t)")...).Distinct()
		if got, want := rowsOf(t, p), fmt.Sprint([]model.Row{{int64(40)}}); got != want {
			t.Errorf("%s has %s, want %s", name, got, want)
		}
	}
}
