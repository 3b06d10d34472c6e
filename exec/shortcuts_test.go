package exec_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/hivetest"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// A sqlTrial runs statements on Parquet files, whose footers the optimiser's guesses need.
type sqlTrial struct {
	*testing.T
	tables map[string]fragment.Dataset
}

func (t sqlTrial) add(name string, table *model.Table) {
	fsys := afero.NewMemMapFs()
	must(hivetest.Write(t.Context(), "/t", table, hive.WriteOptions{FS: fsys}))
	t.tables[name] = must(hive.Open(t.Context(), "/t", &hive.Options{FS: fsys}))
}

// addRandom makes a table with an integer k below keys, its row number id, and the columns x and y.
func (t sqlTrial) addRandom(name string, r *rand.Rand, rows, keys int, typ arrow.DataType) {
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "k", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
		{Name: "x", Type: typ, Nullable: true}, {Name: "y", Type: typ, Nullable: true},
	}, nil)}
	values := model.RandomValues(r, typ, 2*rows, nil)
	for i := range rows {
		table.Rows = append(table.Rows, model.Row{int64(i), int64(r.IntN(keys)), values[i], values[rows+i]})
		if r.IntN(20) == 0 {
			table.Rows[i][1] = nil
		}
	}
	t.add(name, table)
}

func (t sqlTrial) explain(query string) string {
	text, _ := planOfSQL(exec.NewRunner(nil), t.tables, query).Explain(t.Context())
	return text
}

// agree compares the shortcuts with the plain path, and reports whether the statement has an answer.
func (t sqlTrial) agree(query string) bool {
	t.Helper()
	want, wantErr := model.Collect(planOfSQL(exec.NewRunner(&exec.Options{NoOptimize: true, NoPushdown: true}), t.tables, query).Batches(t.Context()))
	for _, opts := range []exec.Options{{Threads: 2}, {Threads: 2, BatchRows: 100, MemoryLimit: 16 << 10, TempDir: t.TempDir()}, {Threads: 2, Tasks: 3}} {
		checked := memory.NewCheckedAllocator(memory.DefaultAllocator)
		opts.Allocator = checked
		var got *model.Table
		var err error
		if p := planOfSQL(exec.NewRunner(&opts), t.tables, query); opts.Tasks > 0 {
			got, err = runByTasks(t.Context(), p, &opts)
		} else {
			got, err = model.Collect(p.Batches(t.Context()))
		}
		if (err != nil) != (wantErr != nil) || errors.Is(err, expr.ErrOverflow) != errors.Is(wantErr, expr.ErrOverflow) {
			t.Fatalf("%s\nwith %+v: got %v, want %v", query, opts, err, wantErr)
		}
		if err != nil {
			continue
		}
		if diff := model.Diff(want, got, model.AnyOrder, model.CloseFloats); diff != "" && len(want.Rows)+len(got.Rows) > 0 {
			t.Fatalf("%s\nwith %+v: %s", query, opts, diff)
		}
		checked.AssertSize(t, 0)
	}
	return wantErr == nil
}

func eachSQLTrial(t *testing.T, seeds int, try func(sqlTrial, *rand.Rand)) {
	for seed := range model.Seeds(seeds) * *seedScale {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { try(sqlTrial{t, map[string]fragment.Dataset{}}, model.Rand(seed)) })
	}
}

func TestJoinsOnConditionsAgreeWithTryingEveryPair(t *testing.T) {
	answered := 0
	eachSQLTrial(t, 60, func(t sqlTrial, r *rand.Rand) {
		typ := model.Pick(r, model.CommonTypes()...)
		other := typ
		for tries := r.IntN(2) * 20; tries > 0; tries-- { // another type that compares with it
			candidate := model.Pick(r, model.CommonTypes()...)
			if _, err := expr.Bind(expr.MustParse("a < b"), arrow.NewSchema([]arrow.Field{{Name: "a", Type: typ}, {Name: "b", Type: candidate}}, nil)); err == nil {
				other = candidate
			}
		}
		t.addRandom("t", r, 150, 5, typ)
		t.addRandom("u", r, model.Pick(r, 1, 1, 5, 40, 100), 3, other)
		for range 3 {
			on := model.Pick(r, "t.x > u.x", "t.x <= u.x", "t.x BETWEEN u.x AND u.y", "u.x BETWEEN t.x AND t.y", "t.x >= u.x AND t.y < u.y AND t.k <> u.k",
				"t.x = u.x OR t.y = u.y", "t.x <> u.x", "t.x IS DISTINCT FROM u.x", "t.k = u.k AND t.x >= u.x", "t.k = u.k AND t.x BETWEEN u.x AND u.y", "t.id BETWEEN u.id - 1 AND u.id + u.k")
			how, columns := model.Pick(r, "", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"), "t.id, u.id AS other, u.y"
			if how == "SEMI" || how == "ANTI" {
				columns = "t.id"
			}
			if t.agree(fmt.Sprintf("SELECT %s FROM t %s JOIN u ON %s", columns, how, on)) {
				answered++
			}
		}
	})
	if answered < 2*model.Seeds(60) {
		t.Errorf("only %d statements had an answer", answered)
	}
}

func TestExtremesAgreeWithTryingEveryPair(t *testing.T) {
	shortened := 0
	eachSQLTrial(t, 40, func(t sqlTrial, r *rand.Rand) {
		typ := model.Pick(r, model.CommonTypes()...)
		t.addRandom("t", r, 60, 5, typ)
		t.addRandom("u", r, 200, 3, typ)
		for range 3 {
			on := model.Pick(r, "t.x %s u.x", "u.x %s t.x", "t.x %s u.x AND t.k = u.k", "u.x %s t.y AND t.k <> u.k", "t.k %s u.k AND t.id > u.id",
				"t.x %s u.x AND u.id % 50 = 1")
			on = strings.Replace(on, "%s", model.Pick(r, "<", "<=", ">", ">="), 1)
			query := fmt.Sprintf(model.Pick(r, "SELECT id FROM t SEMI JOIN u ON %s", "SELECT id FROM t WHERE NOT EXISTS (FROM u WHERE %s)",
				"SELECT id, EXISTS (FROM u WHERE %s) FROM t"), on)
			if plan := t.explain(query); t.agree(query) && (strings.Contains(plan, "min(") || strings.Contains(plan, "max(")) {
				shortened++
			}
		}
	})
	if shortened < model.Seeds(40) {
		t.Errorf("only %d statements used an extreme", shortened)
	}
}

func TestNoRowsHaveNoExtremeToOverflowAgainst(t *testing.T) {
	const query = "SELECT count(*) FROM range(10) t(x) WHERE NOT EXISTS (FROM range(2000) u(y) WHERE x * 9223372036854775807 < y AND y % 2 > 7)"
	if got := rowsOf(t, planOfSQL(exec.NewRunner(nil), nil, query)); got != "[[10]]" {
		t.Errorf("got %s", got)
	}
}

func TestAKeyOfDigitsHasNoExtremeBesideANumber(t *testing.T) {
	trial, fsys := sqlTrial{t, map[string]fragment.Dataset{}}, afero.NewMemMapFs()
	var values []any
	for i := range 200 {
		values = append(values, []string{"09", "010"}[i%2], int64(i))
	}
	must(hivetest.Write(t.Context(), "/u", hivetest.Table("month:string, v:int64", values...), hive.WriteOptions{FS: fsys, PartitionBy: []string{"month"}}))
	trial.tables["u"] = must(hive.Open(t.Context(), "/u", &hive.Options{FS: fsys}))
	trial.add("t", hivetest.Table("n:int64", int64(9), int64(10)))
	if got := rowsOf(t, planOfSQL(exec.NewRunner(nil), trial.tables, "FROM t WHERE EXISTS (FROM u WHERE month > n)")); got != "[[9]]" {
		t.Errorf("got %s", got)
	}
}

func TestSubtotalsAgreeWithGroupingOnce(t *testing.T) {
	eachSQLTrial(t, 20, func(t sqlTrial, r *rand.Rand) {
		typ := model.Pick(r, model.CommonTypes()...)
		t.addRandom("t", r, 400, 8, typ)
		t.addRandom("u", r, 10, 8, arrow.BinaryTypes.String)
		calls := []string{"count(*), count(t.x), count_if(t.id > 9)", "min(t.x), max(t.y) FILTER (WHERE t.id > 300)", "bool_or(t.x < t.y), avg(t.id)"}
		if arrow.IsInteger(typ.ID()) || arrow.IsDecimal(typ.ID()) { // a sum of wild floats depends on their order
			calls = append(calls, "sum(t.x)", "avg(t.y) FILTER (WHERE t.id > 390)")
		}
		calls = []string{model.Pick(r, calls...), calls[len(calls)-1], "avg(t.id::DOUBLE), sum(t.id::DOUBLE)"}
		for _, query := range []string{
			"SELECT u.x, u.id, %s FROM t JOIN u ON t.k = u.k GROUP BY ALL",
			"SELECT t.k, t.id %% 3 AS m, %s FROM t GROUP BY CUBE (t.k, m)",
			"SELECT t.k, t.y, %s FROM t WHERE id < 0 GROUP BY ROLLUP (t.k, t.y)",
		} {
			query = fmt.Sprintf(query, strings.Join(calls, ", "))
			if t.agree(query) && !strings.Contains(t.explain(query), "mean of(") {
				t.Errorf("%s has no subtotals:\n%s", query, t.explain(query))
			}
		}
		for _, how := range []string{"LEFT", "RIGHT", "FULL"} {
			query := "SELECT u.x, u.id, count(*), count(t.x), max(t.y), avg(t.id) FROM t " + how + " JOIN u ON t.k = u.k + 2 GROUP BY ALL"
			if !t.agree(query) || !strings.Contains(t.explain(query), "mean of(") {
				t.Errorf("%s has no subtotals:\n%s", query, t.explain(query))
			}
			t.agree(strings.Replace(query, "count(*)", model.Pick(r, "sum(coalesce(t.id, 1))", "t.k", "count(*) FILTER (WHERE t.x IS NULL)"), 1))
		}
	})
}

func TestASubtotalNeverOverflows(t *testing.T) {
	trial := sqlTrial{t, map[string]fragment.Dataset{}}
	var values []any
	for i := range 60 { // the sums of 1 and 2 cancel out, and 3 has no partner
		values = append(values, int64(1+i%3), []int64{math.MaxInt64, -math.MaxInt64, math.MaxInt64}[i%3])
	}
	trial.add("t", hivetest.Table("k:int64, x:int64", values...))
	trial.add("u", hivetest.Table("k:int64, name:string", int64(1), "a", int64(2), "a"))
	const query = "SELECT name, sum(x) FROM t JOIN u USING (k) GROUP BY name"
	if got := rowsOf(t, planOfSQL(exec.NewRunner(nil), trial.tables, query)); got != "[[a 0]]" || !strings.Contains(trial.explain(query), "subtotal of(") {
		t.Errorf("got %s by\n%s", got, trial.explain(query))
	}
}

// The keys of u are few in some stretches of t, and most in others, where a scan gives up sifting.
func TestAJoinsKeysDropOnlyWholeGroups(t *testing.T) {
	trial := sqlTrial{t, map[string]fragment.Dataset{}}
	var large, small []any
	for i := range 20_000 {
		k := i * 7 % 50 * 2
		if i%40 == 0 || i > 10_000 {
			k++
		}
		large = append(large, int64(k))
	}
	for k := range 1100 { // too many to list
		small = append(small, int64(2*k))
	}
	table := hivetest.Table("k:int64", large...) // in memory, since a dictionary's entries would be sifted all at once
	trial.tables["t"] = fragment.FromBatches(table.Schema, table.Batch(nil))
	trial.add("u", hivetest.Table("k:int64", small...))
	// The product overflows for a group that has lost some of its rows.
	if !trial.agree("SELECT * FROM (SELECT k, CASE WHEN count(*) < 150 THEN count(*) * 9223372036854775807 END AS n, count(*) FROM t GROUP BY k) JOIN u USING (k)") {
		t.Error("the statement fails as written")
	}
}

func TestOtherShortcutsAgreeWithThePlainPath(t *testing.T) {
	eachSQLTrial(t, 10, func(t sqlTrial, r *rand.Rand) {
		typ := model.Pick(r, model.Pick(r, model.CommonTypes()...), arrow.DataType(arrow.BinaryTypes.String))
		t.addRandom("t", r, 300, 60, typ)
		t.addRandom("u", r, 12, 60, typ)
		for _, query := range []string{
			"SELECT x, x::VARCHAR AS text, k, k - 1 AS less, 'c' AS c, count(*) FROM t GROUP BY 1, 2, 3, 4, 5",
			"SELECT g.n, u.id FROM (SELECT x, count(*) AS n FROM t GROUP BY x) g JOIN u USING (x)",
			"SELECT g.n, u.id FROM (SELECT k, count(*) AS n FROM t GROUP BY k) g RIGHT JOIN u USING (k)",
			"SELECT t.id, u.id AS other FROM t JOIN u ON t.k % 9 = u.k % 9 ORDER BY t.x DESC, t.id, other LIMIT 3",
			"SELECT t.id, u.id AS other FROM t FULL JOIN u USING (k) ORDER BY t.x NULLS FIRST, t.id, other LIMIT 3",
			"SELECT id, x FROM t QUALIFY row_number() OVER (PARTITION BY x ORDER BY id DESC) <= 2",
			"SELECT count(*) FROM (SELECT x FROM t UNION SELECT y FROM u UNION SELECT y FROM t)",
			"WITH w AS (SELECT id AS i, k, x FROM t) SELECT a.i, b.x FROM w a JOIN w b ON a.k = b.i WHERE a.i < 50 AND b.k > 9",
			"SELECT k, id % 2 AS m, count(DISTINCT x) FROM t GROUP BY GROUPING SETS (k, m, ())",
		} {
			if !t.agree(query) && !strings.Contains(query, "VARCHAR") {
				t.Errorf("%s fails as written", query)
			}
		}
	})
}
