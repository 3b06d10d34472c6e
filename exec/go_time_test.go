package exec_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestATimeFindsTheRowThatItWasWrittenTo(t *testing.T) {
	type event struct {
		ID     int           `parquet:"id"`
		Key    time.Time     `parquet:"key,date"`
		Day    time.Time     `parquet:"day,date"`
		Millis time.Time     `parquet:"millis,timestamp(millisecond)"`
		Local  time.Time     `parquet:"local,timestamp(microsecond:local)"`
		Clock  time.Duration `parquet:"clock,time(millisecond)"`
	}
	newYork, tokyo := must(time.LoadLocation("America/New_York")), must(time.LoadLocation("Asia/Tokyo"))
	var events []event
	for i, at := range []time.Time{
		time.Date(1850, 3, 1, 1, 2, 3, 999_999_999, newYork), // its offset has seconds
		time.Date(1969, 12, 31, 3, 0, 0, 123_456_789, tokyo),
		time.Date(2031, 3, 1, 12, 0, 0, 0, time.UTC),
		time.Date(2031, 3, 2, 22, 30, 0, 123_456_789, newYork),
		time.Date(9999, 12, 31, 23, 59, 59, 999_999_999, time.UTC),
	} {
		clock := at.Sub(time.Date(at.Year(), at.Month(), at.Day(), 0, 0, 0, 0, at.Location()))
		events = append(events, event{i, at, at, at, at, clock.Truncate(time.Millisecond)})
	}
	fs := afero.NewMemMapFs()
	must(hive.WriteRows(t.Context(), "/events", events, &hive.WriteOptions{FS: fs, PartitionBy: []string{"key"}}))
	runner := exec.NewRunner(nil)
	defer runner.Close()
	scan := runner.From(must(hive.Open(t.Context(), "/events", &hive.Options{FS: fs})))

	for _, name := range []string{"key", "day", "millis", "local", "clock"} {
		index, c := must(scan.Index(t.Context(), name)), expr.Col(name)
		for _, e := range events {
			at := e.Day
			conditions := []expr.Expr{c.Eq(at), expr.Lit(at).Eq(c), c.In(at, at), c.Between(at, at), expr.Not(expr.Or(c.Lt(at), c.Gt(at)))}
			if name == "clock" {
				conditions = append(conditions, c.Eq(e.Clock), c.In(e.Clock))
			}
			for _, condition := range conditions {
				for _, p := range []exec.Plan{scan.Filter(condition), index.Filter(expr.MustParse(condition.String()))} {
					if got, want := rowsOf(t, p.Select(expr.Col("id"))), fmt.Sprint([]model.Row{{int64(e.ID)}}); got != want {
						t.Errorf("%s finds %s, want %s", condition, got, want)
					}
				}
			}
			sent := must(runByTasks(t.Context(), scan.Filter(c.Eq(at)).GroupBy("id").Agg(expr.Count()), &exec.Options{}))
			if len(sent.Rows) != 1 || sent.Rows[0][0] != int64(e.ID) {
				t.Errorf("as tasks, %s finds %v", c.Eq(at), sent.Rows)
			}
		}
	}
}

func TestAnUnknownZoneIsNotShownAsUTC(t *testing.T) {
	martian := &arrow.TimestampType{Unit: arrow.Second, TimeZone: "Mars/Olympus"}
	fields := []arrow.Field{{Name: "t", Type: martian}, {Name: "l", Type: arrow.ListOf(martian), Nullable: true}}
	table := &model.Table{Schema: arrow.NewSchema(fields, nil), Rows: []model.Row{{int64(0), nil}}}
	_, from := newJoinRunner(t, model.Rand(1), exec.Options{})
	faults := map[string]error{}
	for _, text := range []string{"hour(t)", "t::VARCHAR", "concat(t)", "t > '2031-03-01'"} {
		_, faults[text] = from(table).Select(list(text)...).Schema(t.Context())
	}
	_, faults["csv"] = csv.NewWriter(io.Discard, table.Select("t").Schema, nil)
	_, faults["json"] = json.NewWriter(io.Discard, table.Select("l").Schema, nil)
	_, faults["struct"] = exec.Collect[struct{ T time.Time }](t.Context(), from(table))
	for use, err := range faults {
		if !strings.Contains(fmt.Sprint(err), `unknown time zone "Mars/Olympus"`) {
			t.Errorf("%s: got %v", use, err)
		}
	}
	if got := rowsOf(t, from(table).Select(list("t::TIMESTAMPTZ::VARCHAR")...)); !strings.Contains(got, "1970-01-01T00:00:00Z") {
		t.Errorf("the instant is %s", got)
	}
}
