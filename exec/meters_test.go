package exec_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // the model makes much garbage of a small heap
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func list(text string) []expr.Expr { return must(expr.ParseList(text)) }

// metersFS holds the meter readings twice: under /period and /subscriber, partitioned by that key.
var metersFS = sync.OnceValue(func() afero.Fs {
	ctx, fs := context.Background(), afero.NewMemMapFs()
	readings := exec.From(must(hive.Open(ctx, "../testdata/meter-readings.csv", nil)))
	for _, key := range []string{"period", "subscriber"} {
		must(readings.Write(ctx, "/"+key, &hive.WriteOptions{FS: fs, PartitionBy: []string{key}}))
	}
	return fs
})

func metersBy(key string) fragment.Dataset {
	return must(hive.Open(context.Background(), "/"+key, &hive.Options{FS: metersFS()}))
}

func rowsOf(t *testing.T, p exec.Plan) string {
	t.Helper()
	table, err := model.Collect(p.Batches(t.Context()))
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(table.Rows)
}

func meterChain(p exec.Plan) exec.Plan {
	return p.Filter(expr.MustParse("period <= '2026-04'")).
		Derive(expr.MustParse("CASE WHEN m3 > 30 THEN 'high' ELSE 'low' END AS tier")).
		GroupBy("subscriber", "region").Agg(expr.Avg("m3").As("mean")).
		Filter(expr.Col("mean").Gt(10)).
		GroupBy("region").Agg(expr.Avg("mean").As("average")).
		Sort(exec.Desc("average")).Limit(3)
}

func TestMeterChain(t *testing.T) {
	for key, lines := range map[string][]string{
		"period":     {"as written: 4 stages, 100 items", "optimised:  4 stages, 64 items", "3 of 11 fragments kept", "wide    group    by subscriber, region"},
		"subscriber": {"as written: 3 stages, 75 items", "optimised:  3 stages, 54 items", "narrow  group    by subscriber, region"},
	} {
		for _, opts := range []exec.Options{{Threads: 1}, {Threads: 8}, {NoOptimize: true}, {NoPushdown: true}, {MemoryLimit: 20 << 10}} {
			chain := meterChain(exec.NewRunner(&opts).From(metersBy(key)))
			if got, want := rowsOf(t, chain.Select(list("region, round(average, 4)")...)), "[[bati 28.5806] [kuzey 26.9091] [merkez 26.2708]]"; got != want {
				t.Errorf("by %s, %+v: got %s, want %s", key, opts, got, want)
			}
		}
		runner := exec.NewRunner(&exec.Options{Tasks: 8})
		explained := must(meterChain(runner.From(metersBy(key))).Explain(t.Context()))
		for _, line := range append(lines, "pushed filter: period <= '2026-04'", "wide    top      3 by average DESC") {
			if !strings.Contains(explained, line) {
				t.Errorf("by %s: no %q in\n%s", key, line, explained)
			}
		}
		if strings.Contains(explained, "tier") || runner.Stats().Rows.Read != 0 {
			t.Errorf("by %s: the unused column is computed, or rows were read:\n%s", key, explained)
		}
	}
}

func TestGroupingStaysWideWhereCoresWouldIdle(t *testing.T) {
	for tasks, width := range map[int]string{2: "narrow  group", 32: "wide    group"} {
		p := exec.NewRunner(&exec.Options{Tasks: tasks}).From(metersBy("period")).GroupBy("period", "region").Agg(expr.Count())
		if explained := must(p.Explain(t.Context())); !strings.Contains(explained, width) {
			t.Errorf("%d tasks: no %q in\n%s", tasks, width, explained)
		}
	}
	changed := exec.NewRunner(&exec.Options{Tasks: 2}).From(metersBy("period")).GroupBy(expr.MustParse("left(period, 4) AS period")).Agg(expr.Count())
	if explained := must(changed.Explain(t.Context())); !strings.Contains(explained, "wide    group") {
		t.Errorf("a changed key is grouped by partition:\n%s", explained)
	}
}

func TestWorkIsAvoided(t *testing.T) {
	heavy := expr.MustParse("type = 'residential' AND m3 > 30")
	for name, c := range map[string]struct {
		plan func(exec.Plan) exec.Plan
		read int64
	}{
		"limit":   {func(p exec.Plan) exec.Plan { return p.Derive(list("m3 + 1 AS x")...).Filter(heavy).Limit(5) }, 200},
		"limit 0": {func(p exec.Plan) exec.Plan { return p.Sort(exec.Asc("m3")).Limit(0) }, 0},
		"footers": {func(p exec.Plan) exec.Plan {
			return p.Agg(list("count(*), count(m3), min(m3), max(region), max(period)")...)
		}, 0},
		"footers that do not decide": {func(p exec.Plan) exec.Plan { return p.Filter(heavy).Agg(list("min(m3)")...) }, 2200},
		"top-k threshold":            {func(p exec.Plan) exec.Plan { return p.Sort(exec.Asc("period"), exec.Asc("subscriber")).Limit(3) }, 200},
		"filter below a grouping": {func(p exec.Plan) exec.Plan {
			return p.GroupBy(list("period AS month")).Agg(expr.Sum("m3")).Filter(expr.Col("month").Eq("2026-03"))
		}, 200},
		"distinct with a limit": {func(p exec.Plan) exec.Plan {
			return p.Select(expr.Col("subscriber")).Distinct().Offset(50).Limit(150).Agg(list("count(DISTINCT subscriber)")...)
		}, 200},
		"distinct short of its limit": {func(p exec.Plan) exec.Plan {
			return p.Select(expr.Col("subscriber")).Distinct().Limit(201).Agg(expr.Count())
		}, 2200},
		"aggregates with a limit": {func(p exec.Plan) exec.Plan {
			return p.GroupBy("subscriber").Agg(expr.Count().As("n")).Limit(2).Agg(expr.Sum("n"))
		}, 2200},
		"filter below a union": {func(p exec.Plan) exec.Plan { return p.Union(p).Filter(expr.Col("period").Eq("2026-03")) }, 400},
	} {
		runner := exec.NewRunner(&exec.Options{Threads: 1})
		got, want := rowsOf(t, c.plan(runner.From(metersBy("period")))), rowsOf(t, c.plan(exec.NewRunner(&exec.Options{NoOptimize: true}).From(metersBy("period"))))
		if read := runner.Stats().Rows.Read; got != want || read != c.read {
			t.Errorf("%s: read %d rows, want %d; got %.200s, want %.200s", name, read, c.read, got, want)
		}
	}
}

func TestPrunedFileIsNeverOpened(t *testing.T) {
	for _, opts := range []exec.Options{{}, {NoOptimize: true}, {NoPushdown: true}} {
		fs := testfs.New(metersFS())
		p := exec.NewRunner(&opts).From(must(hive.Open(t.Context(), "/period", &hive.Options{FS: fs}))).
			Join(exec.From(metersBy("period")).GroupBy("region").Agg(), &exec.JoinOptions{On: exec.On("region")}).
			Derive(list("m3 * 2 AS twice")...).Sort(exec.Asc("twice")).Filter(expr.MustParse(`period = "2026-03" AND twice > 60`))
		if fs.Count("open") != 0 {
			t.Error("building the plan opened a file")
		}
		if count := must(p.Count(t.Context())); count != 82 || fs.Opens("/period/period=2026-02/part-0.parquet") != 0 || fs.Opens("/period/period=2026-03/part-0.parquet") == 0 {
			t.Errorf("%+v: counted %d rows, or opened the wrong files", opts, count)
		}
	}
}

func TestMistakesNameTheirStep(t *testing.T) {
	runner := exec.NewRunner(nil)
	p := runner.From(metersBy("period")).Filter(expr.Col("m3").Gt(1))
	agg := func(text string) exec.Plan { return p.GroupBy("region").Agg(list(text)...) }
	for want, plan := range map[string]exec.Plan{
		`step 2 (filter): `:                         p.Filter(expr.MustParse("m3 / region > 1")).Limit(1),
		`step 3 (select): `:                         p.Limit(1).Select(expr.Col("m4")),
		`step 2 (group): sum needs numbers`:         agg("sum(region)"),
		`unknown function "kurtosis"`:               agg("1 + kurtosis(m3)"),
		`"m3" is neither a group key`:               agg("m3 + count(*)"),
		`cannot be inside another`:                  agg("sum(max(m3))"),
		`the quantile must be from 0 to 1`:          agg("quantile_cont(m3, 2)"),
		`the quantile must be a constant`:           agg("quantile_cont(m3, m3)"),
		`bool_or needs a condition`:                 agg("bool_or(m3)"),
		`step 2 (derive): two columns are named`:    p.Derive(list("1 AS a, 2 AS a")...),
		`step 2 (sort): a constant sorts nothing`:   p.Sort(must(exec.ParseSort("1"))...),
		`step 4 (sort): `:                           p.Select(expr.Col("region")).Distinct().Sort(exec.Asc("m3")),
		`step 2 (group): a number groups nothing`:   p.GroupBy(list("1")).Agg(expr.Count()),
		`step 4 (sort): sum is an aggregate`:        agg("sum(m3) AS s").Derive(list("-s AS s")...).Sort(must(exec.ParseSort("sum(m3)"))...),
		`step 2 (limit): a number of rows`:          p.Limit(-1),
		`step 2 (repartition): the number of parti`: p.Repartition(0),
		`(union): column "m3"`:                      p.Union(p.Derive(list("region AS m3")...)),
	} {
		_, err := plan.Schema(t.Context())
		if _, ok := errors.AsType[*exec.StepError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		if _, ran := plan.Count(t.Context()); ran == nil || err == nil || ran.Error() != err.Error() {
			t.Errorf("the action gave %v, and Schema %v", ran, err)
		}
	}
	if _, err := (exec.Plan{}).Limit(1).Count(t.Context()); err == nil || runner.Stats().Rows.Read != 0 {
		t.Errorf("the zero plan gave %v, or rows were read", err)
	}
}

func TestUnusedValuesRaiseNoError(t *testing.T) {
	for _, opts := range []exec.Options{{}, {NoOptimize: true}, {NoPushdown: true}} {
		p := exec.NewRunner(&opts).From(metersBy("period")).Derive(list("m3 * 1000000000000000000 AS big")...)
		small := expr.Col("m3").Lt(9)
		for name, plan := range map[string]exec.Plan{
			"dropped":  p.Select(expr.Col("m3")),
			"filtered": p.Filter(expr.Col("big").Gt(0)).Derive(list("1 AS one")...).Filter(small),
			"guarded":  p.Agg(list("max(CASE WHEN m3 < 9 THEN big END)")...),
			"limited":  p.Limit(0),
			"sorted":   p.Derive(list("big - 1 AS less, -m3 AS m3")...).Sort(exec.Desc("m3")).Limit(3),
			"offset":   p.Sort(exec.Desc("m3").NullsFirst()).Offset(2197),
		} {
			if _, err := model.Collect(plan.Batches(t.Context())); err != nil {
				t.Errorf("%s, %+v: %v", name, opts, err)
			}
		}
		if _, err := model.Collect(p.Batches(t.Context())); !errors.Is(err, expr.ErrOverflow) {
			t.Errorf("%+v: the used value gave %v", opts, err)
		}
		if _, err := model.Collect(p.Sort(exec.Desc("m3")).Limit(1).Batches(t.Context())); !errors.Is(err, expr.ErrOverflow) {
			t.Errorf("%+v: the top value gave %v", opts, err)
		}
		_, err := model.Collect(p.Filter(small).Agg(expr.Sum("big")).Batches(t.Context()))
		if !errors.Is(err, expr.ErrOverflow) || !strings.Contains(err.Error(), "sum(big)") {
			t.Errorf("%+v: the sum gave %v", opts, err)
		}
	}
}

func TestNamesAcrossSteps(t *testing.T) {
	p := exec.From(metersBy("period")).Filter(expr.MustParse("period = '2026-02' AND subscriber <= 'A003'"))
	sums := p.GroupBy("subscriber").Agg(expr.Sum("m3").As("total"))
	for plain, plan := range map[*exec.Plan]exec.Plan{
		new(p.Sort(exec.Desc("m3")).Select(list("subscriber")...)):         p.Select(list("subscriber")...).Sort(must(exec.ParseSort("m3 desc"))...),
		new(p.Sort(exec.Desc("m3")).Select(list("-m3")...)):                p.Select(list("-m3 AS m3")...).Sort(exec.Asc("M3")),
		new(p.Select(list("m3 + 1 AS a, (m3 + 1) * 2 AS b")...)):           p.Derive(list("m3 + 1 AS a, a * 2 AS b")...).Select(list("a, b")...),
		new(p.Select(list("m3 + 1 AS a, m3 AS b")...)):                     p.Derive(list("m3 + 1 AS m3, m3 AS b")...).Select(list("m3, b")...),
		new(p.Limit(1).Select(list("upper(period), '2026-02:3' AS x")...)): p.GroupBy(list("upper(PERIOD)")).Agg(list("upper(period) || ':' || count(*)::VARCHAR")...),
		new(sums.Sort(exec.Desc("total")).Select(list("subscriber")...)):   sums.Filter(expr.MustParse("sum(m3) > 0")).Select(list("subscriber")...).Sort(must(exec.ParseSort("SUM(m3) DESC"))...),
	} {
		if got, want := rowsOf(t, plan), rowsOf(t, *plain); got != want || got == "[]" {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLaterStepsMayRepeatAComputedKey(t *testing.T) {
	p := exec.From(metersBy("period"))
	for keys, want := range map[string]string{"m3 % 3": "[[2] [1]]", "m3 % 3 AS rest": "[[2] [1]]", "m3 % 4 AS m3, m3 % 3 AS rest": "[[2] [1]]"} {
		grouped := p.GroupBy(list(keys)).Agg(expr.Count()).Filter(expr.MustParse("m3 % 3 > 0"))
		if got := rowsOf(t, grouped.Select(list("m3 % 3")...).Distinct().Sort(must(exec.ParseSort("`m3 % 3` DESC"))...)); got != want {
			t.Errorf("%s: got %s", keys, got)
		}
		if got := rowsOf(t, grouped.Sort(must(exec.ParseSort("m3 % 3 DESC"))...).Limit(1).Select(list("m3 % 3")...)); got != "[[2]]" {
			t.Errorf("%s: the first is %s", keys, got)
		}
	}
}

func TestCountReportsRowsPerWorker(t *testing.T) {
	runner := exec.NewRunner(&exec.Options{Threads: 2})
	count := must(runner.From(metersBy("period")).Filter(expr.MustParse("type = 'residential' AND m3 > 30")).Count(t.Context()))
	if rows := runner.Stats().WorkerRows; count != 449 || rows[0]+rows[1] != count {
		t.Errorf("counted %d, by workers %v", count, rows)
	}
}

func TestParseSort(t *testing.T) {
	for text, want := range map[string]string{
		"a":                                 "[a]",
		"a desc, b ASC NULLS FIRST":         "[a DESC b NULLS FIRST]",
		"coalesce(a, ', desc') DESC,x_desc": "[coalesce(a, ', desc') DESC x_desc]",
		"a nulls last , (b)desc":            "[a b DESC]",
	} {
		if got, err := exec.ParseSort(text); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	if _, err := exec.ParseSort("a DESC, b downward"); err == nil || !strings.Contains(err.Error(), "character 11 of: a DESC, b downward") {
		t.Errorf("got %v", err)
	}
}

func TestCacheSpillsAndKeepsItsOrder(t *testing.T) {
	alloc := memory.NewCheckedAllocator(memory.DefaultAllocator)
	runner := exec.NewRunner(&exec.Options{MemoryLimit: 64 << 10, BatchRows: 100, Allocator: alloc, TempDir: t.TempDir()})
	sorted := runner.From(metersBy("period")).Sort(exec.Desc("m3"), exec.Asc("region"))
	cached := must(sorted.Cache(t.Context()))
	before := runner.Stats()
	again := cached.Filter(expr.Col("m3").Gt(0)).Sort(exec.Desc("m3"))
	got := rowsOf(t, again)
	if after := runner.Stats(); before.SpilledBytes == 0 || after.Stages != before.Stages+1 || after.FilesOpened != before.FilesOpened || got != rowsOf(t, sorted) {
		t.Errorf("wrong rows or counters:\n%v\n%v", before, after)
	}
	runner.Close()
	if _, err := again.Count(t.Context()); err == nil {
		t.Error("a closed cache gave a count")
	}
	alloc.AssertSize(t, 0)
}

func TestGroupingSortedRowsStoresNothing(t *testing.T) {
	runner := exec.NewRunner(&exec.Options{MemoryLimit: 64 << 10, BatchRows: 500, Threads: 1})
	defer runner.Close()
	readings := runner.From(metersBy("period"))
	grouped := func(p exec.Plan) (string, int64) {
		before := runner.Stats().IntermediateRows
		rows := rowsOf(t, p.GroupBy("index", "subscriber").Agg(expr.Sum("m3").As("m3")).Agg(list("count(*), sum(m3 * m3)")...))
		return rows, runner.Stats().IntermediateRows - before
	}
	want, storedUnsorted := grouped(readings)
	if got, stored := grouped(must(readings.Sort(exec.Asc("subscriber"), exec.Asc("index")).Cache(t.Context()))); got != want || stored > storedUnsorted/4 {
		t.Errorf("got %s and stored %d rows; unsorted, %s and %d", got, stored, want, storedUnsorted)
	}
}

func TestStoppingEarlyLeavesNothing(t *testing.T) {
	ds, goroutines := metersBy("period"), runtime.NumGoroutine()
	alloc := memory.NewCheckedAllocator(memory.DefaultAllocator)
	p := exec.NewRunner(&exec.Options{Threads: 4, BatchRows: 10, MemoryLimit: 64 << 10, Allocator: alloc}).From(ds)
	for _, plan := range []exec.Plan{p, p.Distinct(), p.Repartition(3), p.Union(p), p.GroupBy("subscriber").Agg(expr.CountDistinct("m3"))} {
		for _, err := range plan.Batches(t.Context()) {
			if err != nil {
				t.Error(err)
			}
			break
		}
		reader := must(plan.Reader(t.Context()))
		reader.Next()
		reader.Release()
		ctx, cancel := context.WithCancel(t.Context())
		var last error
		for _, last = range plan.Batches(ctx) {
			cancel()
		}
		cancel()
		if !errors.Is(last, context.Canceled) {
			t.Errorf("a cancelled plan ended with %v", last)
		}
	}
	alloc.AssertSize(t, 0)
	for wait := 0; runtime.NumGoroutine() > goroutines; wait++ {
		time.Sleep(10 * time.Millisecond)
		if wait == 1000 {
			t.Fatalf("%d goroutines are left", runtime.NumGoroutine()-goroutines)
		}
	}
}

func TestSpillFailureNamesTheDirectory(t *testing.T) {
	dir := t.TempDir() + "/missing"
	p := exec.NewRunner(&exec.Options{MemoryLimit: 16 << 10, TempDir: dir}).From(metersBy("period")).Distinct()
	if _, err := p.Count(t.Context()); err == nil || !strings.Contains(err.Error(), dir) {
		t.Errorf("got %v", err)
	}
}

func TestJoinsRunAsTasks(t *testing.T) {
	opts := &exec.Options{Tasks: 4}
	left := exec.NewRunner(opts).From(metersBy("period"))
	right := left.Filter(expr.Col("m3").Gt(45)).Select(list("subscriber, index, m3")...)
	for _, join := range []*exec.JoinOptions{
		{On: exec.On("subscriber"), How: exec.FullJoin},
		{On: exec.On("subscriber"), AsOf: &exec.AsOf{On: exec.JoinKey{Left: "index", Right: "index"}}},
	} {
		plan := left.Join(right, join).Offset(5)
		got := must(runByTasks(t.Context(), plan, opts))
		if diff := model.Diff(must(model.Collect(plan.Batches(t.Context()))), got); diff != "" || len(got.Rows) < 2000 {
			t.Errorf("%d rows: %s", len(got.Rows), diff)
		}
	}
}
