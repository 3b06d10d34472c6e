package sql_test

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/dsscan/dsscan/exec"
	dssql "github.com/dsscan/dsscan/exec/sql"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// These sides are large enough for sieves, ranks, codes and several chunks, which the models' tables are not.
func TestLargeJoinsAgreeWithoutShortcuts(t *testing.T) {
	keys := []string{"i", "(i * 50 - 9000)::INT", "i * 7777777777", "i::UBIGINT", "DATE '1950-01-01' + i::INT",
		"TIMESTAMP '2020-01-01' + to_seconds(i)", "'k' || i % 300", "(i / 4)::DECIMAL(12, 2)"}
	f := newFixture(t)
	open := func(opts exec.Options) fixture {
		db := sql.OpenDB(&dssql.Catalog{Dir: f.dir, Runner: exec.NewRunner(&opts)})
		t.Cleanup(func() { db.Close() })
		return fixture{t, db, f.dir}
	}
	fast, plain := open(exec.Options{Threads: 3, BatchRows: 3000}), open(exec.Options{NoPushdown: true})
	for seed := range max(model.Seeds(8), len(keys)) {
		r, key := model.Rand(seed), keys[seed%len(keys)]
		for name, rows := range map[string]int{"small": model.Pick(r, 100, 1500, 9000), "large": 20_000} {
			if seed%len(keys) == 6 && name == "small" {
				rows = 400 // each key repeats
			}
			_, err := f.Exec(fmt.Sprintf(`COPY (SELECT CASE WHEN n %% %d > 0 THEN %s END AS k, n %% 3 AS j, nullif('t' || n %% 7, 't0') AS label, n
				FROM (SELECT range AS n, range * %d %% 30011 AS i FROM range(%d))) TO '%s%d.parquet'`,
				model.Pick(r, 50, 1<<30), key, model.Pick(r, 1, 3, 7919), rows, name, seed))
			check(t, err)
		}
		for _, shape := range []string{
			"SELECT s.label, l.label, count(*), sum(l.n * s.n) FROM %s l JOIN %s s ON l.k = s.k GROUP BY 1, 2 ORDER BY 1, 2",
			"SELECT s.label, count(*), count(l.k), sum(l.n) FROM %s l " + model.Pick(r, "LEFT", "RIGHT", "FULL") + " JOIN %s s ON l.k = s.k AND l.j = s.j GROUP BY 1 ORDER BY 1",
			"SELECT count(*), sum(n) FROM %s l WHERE " + model.Pick(r, "", "NOT") + " EXISTS (SELECT 1 FROM %s s WHERE l.k = s.k)",
			"SELECT count(*), sum(l.n + s.n) FROM %s l JOIN %s s ON l.k = s.k JOIN %[2]s u ON u.k = s.k WHERE u.j = 1",
		} {
			query := fmt.Sprintf(shape, fmt.Sprint("large", seed), fmt.Sprint("small", seed))
			want, err := plain.rows(query)
			check(t, err)
			fast.gives(want, query)
		}
	}
}
