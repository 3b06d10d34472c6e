package exec_test

import (
	"math"
	"testing"
	"time"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

func columnsOf(text string) []expr.Expr { return must(expr.ParseList(text)) }

// storedRows writes a plan's rows as a dataset of one Parquet file for each value of the key.
func storedRows(t *testing.T, p exec.Plan, key string) fragment.Dataset {
	dir := t.TempDir()
	must(p.Write(t.Context(), dir, &hive.WriteOptions{PartitionBy: []string{key}}))
	return must(hive.Open(t.Context(), dir, nil))
}

// The margins are over seven standard deviations.
func TestRandomDrawsOnceForEachRowAndCall(t *testing.T) {
	const rows = 20_000
	ds := storedRows(t, exec.From(countingRows(rows)).Select(columnsOf("N, N % 4 AS part, 'tag' || N % 2 AS tag")...), "part")
	for _, noPushdown := range []bool{false, true} {
		from := exec.NewRunner(&exec.Options{NoPushdown: noPushdown}).From(ds)
		drawn, half := from.Derive(columnsOf("random() AS r, 2 * r AS twice, random() AS other")...), expr.MustParse("random() < 0.5")
		tags := from.GroupBy(expr.Col("tag")).Agg()
		for name, c := range map[string]struct {
			plan      exec.Plan
			condition string
			share     float64
		}{
			"range":         {drawn, "r >= 0 AND r < 1", 1},
			"derived":       {drawn, "twice = 2 * r", 1},
			"two calls":     {drawn, "r = other", 0},
			"filtered":      {drawn.Filter(expr.MustParse("r < 0.5")), "r < 0.5", 0.5},
			"selected":      {drawn.Select(columnsOf("r - r AS zero")...), "zero = 0", 1},
			"sorted":        {drawn.Derive(columnsOf("N + 1 AS next")...).Sort(exec.Asc(expr.Col("r"))).Limit(rows / 2), "r < 0.54", 0.5},
			"shuffled":      {from.Sort(exec.Asc(expr.Call("random"))).Limit(rows / 2), "part = 0", 0.125},
			"no column":     {from.Filter(half), "TRUE", 0.5},
			"dictionary":    {from.Filter(expr.MustParse("random() < length(tag) / 16")), "tag = 'tag0'", 0.125},
			"key":           {from.Filter(expr.MustParse("part + random() < 0.5")), "TRUE", 0.125},
			"between":       {from.Filter(expr.MustParse("random() BETWEEN 0.45 AND 0.55")), "TRUE", 0.1},
			"case":          {from.Derive(columnsOf("CASE floor(2 * random()) WHEN 0 THEN 1 WHEN 1 THEN 2 END AS c")...), "c > 0", 1},
			"joined":        {from.Join(tags, &exec.JoinOptions{On: exec.On("tag")}).Filter(expr.MustParse("random() < length(tag) / 8")), "TRUE", 0.5},
			"grouped":       {from.GroupBy(expr.MustParse("N // 4 AS k")).Agg(columnsOf("count(*) AS n")...).Filter(half), "n = 4", 0.125},
			"aggregated":    {from.GroupBy(expr.Col("N")).Agg(columnsOf("min(random()) AS a, max(random()) AS b")...), "a < b", 0.5},
			"unnested":      {from.Select(columnsOf("unnest([random()]) AS a, unnest([random()]) AS b")...), "a < b", 0.5},
			"no such error": {drawn.Filter(expr.MustParse("tag::INT > 0 AND r < 0")), "TRUE", 0},
		} {
			table, err := model.Collect(c.plan.Select(expr.MustParse(c.condition)).Batches(t.Context()))
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			share := 0.0
			for _, row := range table.Rows {
				if row[0] == true {
					share++
				}
			}
			share /= rows
			if math.Abs(share-c.share) > 0.05*math.Sqrt(c.share*(1-c.share)) {
				t.Errorf("%s, with NoPushdown %v: %s holds for a share of %v, want %v", name, noPushdown, c.condition, share, c.share)
			}
		}
	}
	// The first file has about 2,500 matches, so a count of them would often be wrong about the second.
	for range 10 {
		const limit = rows / 8
		half := expr.MustParse("random() < 0.5")
		scanned, planned := scanner.New(ds, &scanner.Options{Filter: half, Limit: limit}), exec.From(ds).Filter(half).Limit(limit)
		if a, b := must(scanned.Count(t.Context())), must(planned.Count(t.Context())); a != limit || b != limit {
			t.Fatalf("got %d and %d rows, want %d", a, b, limit)
		}
	}
}

func TestTheClockIsReadOnceForEachAction(t *testing.T) {
	ds, columns := countingRows(1000), columnsOf("current_timestamp, epoch_us(current_timestamp()) AS again")
	planned := exec.From(ds).Select(columns...).Filter(expr.MustParse("again = epoch_us(current_timestamp())"))
	scanned := scanner.New(ds, &scanner.Options{Columns: columns})
	for range 2 {
		before := time.Now().UnixMicro()
		for _, table := range []*model.Table{must(model.Collect(planned.Batches(t.Context()))), must(model.Collect(scanned.Batches(t.Context())))} {
			if len(table.Rows) != 1000 || table.Names()[0] != "current_timestamp" {
				t.Fatalf("got %d rows of %v", len(table.Rows), table.Names())
			}
			for _, row := range table.Rows {
				if row[0] != table.Rows[0][1] || row[1] != row[0] || row[0].(int64) < before {
					t.Fatalf("got %v, and first %v, in an action that began at %d", row, table.Rows[0], before)
				}
			}
		}
	}
}

func TestCurrentDatePrunesUnlessItIsAColumn(t *testing.T) {
	days := exec.From(countingRows(5)).Select(columnsOf("N, DATE '1990-01-01' + 100_000 * N AS day")...)
	past := scanner.New(storedRows(t, days, "day"), &scanner.Options{Filter: expr.MustParse("day <= current_date")})
	if n := must(past.Count(t.Context())); n != 1 || past.Stats().Fragments.Read > 1 {
		t.Errorf("got %d rows, want 1 from one file:\n%v", n, past.Stats())
	}
	shadowed := storedRows(t, days.Derive(columnsOf("day AS current_date")...), "day")
	same := expr.MustParse("day = current_date AND day <> current_date()")
	scanned, planned := scanner.New(shadowed, &scanner.Options{Filter: same}), exec.From(shadowed).Filter(same)
	if a, b := must(scanned.Count(t.Context())), must(planned.Count(t.Context())); a != 5 || b != 5 {
		t.Errorf("got %d and %d rows, want 5", a, b)
	}
}
