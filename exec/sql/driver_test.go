package sql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	dssql "github.com/dsscan/dsscan/exec/sql"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture is a directory of tables, and a database that may write there.
type fixture struct {
	*testing.T
	*sql.DB
	dir string
}

func newFixture(t *testing.T) fixture {
	dir := filepath.Join(t.TempDir(), "tables")
	check(t, os.Mkdir(dir, 0o777))
	db, err := sql.Open("dsscan", dir+"?write=true")
	check(t, err)
	t.Cleanup(func() { db.Close() })
	f := fixture{t, db, dir}
	f.file("People.csv", "id,name,town\n1,Ada,x\n2,Bo,y\n3,,x\n")
	return f
}

func (f fixture) file(name, content string) {
	check(f.T, os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o666))
}

func (f fixture) rows(script string, args ...any) (string, error) {
	rows, err := f.Query(script, args...)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	names, _ := rows.Columns()
	var lines []string
	for rows.Next() {
		values, pointers := make([]any, len(names)), make([]any, len(names))
		for i := range values {
			pointers[i] = &values[i]
		}
		check(f.T, rows.Scan(pointers...))
		lines = append(lines, strings.TrimSuffix(fmt.Sprintln(values...), "\n"))
	}
	return strings.Join(lines, "; "), rows.Err()
}

func (f fixture) gives(want, script string, args ...any) {
	f.Helper()
	if got, err := f.rows(script, args...); got != want || err != nil {
		f.Errorf("%s\ngave %q, %v; want %q", script, got, err, want)
	}
}

// fails wants an error with a place, and some words in it.
func (f fixture) fails(want, script string, args ...any) {
	f.Helper()
	got, err := f.rows(script, args...)
	if _, placed := errors.AsType[*dssql.Error](err); !placed || !strings.Contains(err.Error(), want) {
		f.Errorf("%s\ngave %q, %v; want the Error %q", script, got, err, want)
	}
}

func (f fixture) changes(want int64, script string, args ...any) {
	f.Helper()
	result, err := f.Exec(script, args...)
	check(f.T, err)
	if got, _ := result.RowsAffected(); got != want {
		f.Errorf("%s\nchanged %d rows, want %d", script, got, want)
	}
}

func TestTables(t *testing.T) {
	f := newFixture(t)
	for _, table := range []string{"people", "People.csv", `"PEOPLE"`, "'People.csv'", "'P*.csv'", "'" + filepath.Join(f.dir, "People.csv") + "'"} {
		f.gives("3", "SELECT count(*) FROM "+table)
	}
	f.fails(`unknown table "persons"; the tables are People`, "FROM persons")
	f.file("People.jsonl", `{"id": 7}`)
	f.fails("People.csv or People.jsonl", "FROM people")
	f.gives("7", "FROM read_json_auto(?)", "People.jsonl")
	f.gives("7 <nil>", "FROM read_json('People.jsonl', columns = {id: 'INTEGER', more: 'VARCHAR'})")

	f.file("a.txt", "1|-\n")
	f.file("b.txt", "2|x\n")
	f.gives("1 <nil>; 2 x", "FROM read_csv(['a.txt', 'b.txt'], delim = '|', header = false, nullstr = '-')")
	f.gives("1 -; 2 x", "FROM read_csv(?, delim = '|', header = false)", []string{"a.txt", "b.txt"})
	f.gives("1! true", "SELECT id || '!', filename LIKE '%People.csv' FROM read_csv('People.csv', types = {'id': 'VARCHAR'}, filename = true) LIMIT 1")
	f.fails("column 29: the option dleim is not supported", "FROM read_csv('People.csv', dleim = ',')")
	f.fails("read_xlsx is not supported", "FROM read_xlsx('a')")
}

func TestErrorsHaveAPlace(t *testing.T) {
	f := newFixture(t)
	f.fails("line 2, column 8: unknown column", "SELECT 1;\nSELECT nam FROM people")
	f.fails("\n  FROM çé x y\n            ^", "SELECT 1\r\n  FROM çé x y")
	f.fails("line 2, column 1", "SELECT 1;\nSELECT name::INT FROM people")
	f.fails("UPDATE is not supported", "UPDATE people SET id = 1")
	if _, err := f.rows("FROM 'https://me:hunter2@127.0.0.1/x.csv?key=hunter2'"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a URL's secrets are shown: %v", err)
	}
	if _, err := f.Begin(); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a transaction gave %v", err)
	}
}

func TestParameters(t *testing.T) {
	f := newFixture(t)
	f.gives("Bo", "SELECT name FROM people WHERE id = ? AND town = ?", 2, "y")
	f.gives("b a b", "SELECT $2, $1, $2", "a", "b")
	f.gives("Ada", "SELECT name FROM people WHERE id = $Id", sql.Named("ID", uint8(1)))
	f.gives("", "SELECT name FROM people WHERE name = ?", "' OR 1=1 --")
	f.gives("<nil> <nil> [0 39]", "SELECT ?, ?, ?", nil, []byte(nil), []byte{0, '\''})
	f.gives("1; 3", "SELECT id FROM people WHERE list_contains(?, id)", []int{1, 3})
	f.fails("$2 has no value", "SELECT ?, ?", 1)
	f.fails("$2, but there is no such parameter", "SELECT ?", 1, 2)
	f.fails("cannot be a literal", "SELECT ?", struct{}{})
	f.fails("only one statement", "SELECT ?; SELECT ?", 1)
}

func TestTheClockMovesInPreparedStatementsAndViews(t *testing.T) {
	f := newFixture(t)
	f.SetMaxOpenConns(1)
	f.changes(0, "CREATE VIEW clock AS SELECT now() AS t")
	prepared, err := f.Prepare("SELECT least(now(), t) FROM clock")
	check(t, err)
	defer prepared.Close()
	before := time.Now().Truncate(time.Microsecond)
	var got time.Time
	check(t, prepared.QueryRow().Scan(&got))
	if got.Before(before) {
		t.Errorf("now() is %v, before %v", got, before)
	}
}

func TestViewsBelongToAConnection(t *testing.T) {
	f := newFixture(t)
	conn, err := f.Conn(t.Context())
	check(t, err)
	defer conn.Close()
	var n int
	check(t, conn.QueryRowContext(t.Context(), "CREATE VIEW v(n) AS SELECT max(id) FROM people; SELECT n FROM V").Scan(&n))
	if n != 3 {
		t.Errorf("the view gave %d", n)
	}
	f.fails("unknown table", "FROM v")
	f.fails("exists", "CREATE VIEW w AS SELECT 1; CREATE VIEW W AS SELECT 2")
	f.gives("2", "CREATE OR REPLACE VIEW w AS SELECT 2; CREATE VIEW IF NOT EXISTS w AS SELECT 3; FROM w")
	f.fails("uses itself", "CREATE OR REPLACE VIEW w AS FROM w")
	f.fails("no view w", "DROP VIEW w; DROP VIEW IF EXISTS w; DROP VIEW w")
}

func TestColumnTypes(t *testing.T) {
	f := newFixture(t)
	rows, err := f.Query(`SELECT id, name, 1.50::DECIMAL(5, 2), DATE '2031-01-02', id > 1, id / 2, 'a'::BLOB, [id], '{}'::JSON, TIME '10:00:00' FROM people`)
	check(t, err)
	defer rows.Close()
	types, err := rows.ColumnTypes()
	check(t, err)
	var names []string
	var targets []any
	for _, column := range types {
		names, targets = append(names, column.DatabaseTypeName()), append(targets, reflect.New(column.ScanType()).Interface())
	}
	if got, want := strings.Join(names, " "), "INT64 STRING DECIMAL DATE BOOL FLOAT64 BINARY LIST JSON TIME"; got != want {
		t.Errorf("the types are %s, want %s", got, want)
	}
	if precision, scale, _ := types[2].DecimalSize(); precision != 5 || scale != 2 {
		t.Errorf("the decimal has %d digits and a scale of %d", precision, scale)
	}
	for rows.Next() {
		check(t, rows.Scan(targets...))
	}
	check(t, rows.Err())
}

func TestCancellingEndsAStream(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rows, err := f.QueryContext(ctx, "FROM range(100000) a, range(100000) b")
	check(t, err)
	defer rows.Close()
	for rows.Next() {
		cancel()
	}
	if !errors.Is(rows.Err(), context.Canceled) {
		t.Errorf("the rows ended with %v", rows.Err())
	}
}

func TestDescribeSummarizeAndExplain(t *testing.T) {
	f := newFixture(t)
	f.gives("id int64 YES; name string YES; town string YES", "DESCRIBE people")
	for script, want := range map[string]string{
		"SUMMARIZE SELECT name FROM people": "name string text 3 1 2", "EXPLAIN FROM people": "scan", "EXPLAIN ANALYZE FROM people": "rows in the result: 3",
	} {
		if got, err := f.rows(script); err != nil || !strings.Contains(strings.ToLower(got), want) {
			t.Errorf("%s gave %q, %v", script, got, err)
		}
	}
}

func TestCopy(t *testing.T) {
	f := newFixture(t)
	const people = "1 Ada x; 2 Bo y; 3 <nil> x"
	for _, name := range []string{"a.parquet", "b.csv.gz", "c.jsonl.zst", "d.arrow", "e.tsv"} {
		f.changes(3, "COPY people TO ?", name)
		f.gives(people, "FROM "+name[:1])
	}
	f.changes(1, "COPY (FROM e WHERE id = 1) TO 'e.tsv' (HEADER false, DELIMITER ';')")
	f.fails("already holds data", "COPY people TO 'e.tsv' (OVERWRITE false)")
	f.fails("no format goes by .xlsx", "COPY people TO 'a.xlsx'")
	f.fails("APPEND to one file", "COPY people TO 'e.tsv' (APPEND)")
	f.fails("Ada", "COPY (SELECT name::INT FROM people) TO 'e.tsv'")
	if text, _ := os.ReadFile(filepath.Join(f.dir, "e.tsv")); string(text) != "1;Ada;x\n" {
		t.Errorf("the file holds %q", text)
	}
	f.changes(3, "COPY people TO 'ds' (FORMAT parquet, PARTITION_BY (TOWN), COMPRESSION snappy)")
	f.fails("APPEND or OVERWRITE", "COPY people TO 'ds' (PARTITION_BY town)")
	f.fails("contradict", "COPY people TO 'ds' (APPEND, OVERWRITE)")
	f.fails("not supported", "COPY people TO 'other' (FORMAT csv, PARTITION_BY town)")
	f.fails("do not apply", "COPY people TO 'a.parquet' (DELIMITER ';')")
	f.gives("6", "COPY people TO 'ds' (APPEND); SELECT count(*) FROM ds")
	f.gives("2 Bo y", "COPY (FROM people WHERE id = 2) TO 'ds' (PARTITION_BY town, OVERWRITE); FROM read_parquet('ds/*/*.parquet', hive_partitioning = true)")
}

func TestInsertAndDelete(t *testing.T) {
	f := newFixture(t)
	f.changes(3, "COPY people TO 'ds' (PARTITION_BY town)")
	f.changes(2, "INSERT INTO ds VALUES (4, 'Cy', 'z'), (?, NULL, 'z')", 5)
	f.changes(1, "INSERT INTO ds (TOWN, id) VALUES ('y', '6')")
	f.changes(1, "INSERT INTO 'ds' BY NAME SELECT 'x' AS town, max(id) + 1 AS id FROM ds")
	f.gives("4 Cy z; 5 <nil> z; 6 <nil> y; 7 <nil> x", "FROM ds WHERE id > 3 ORDER BY id")
	f.fails("3 are wanted", "INSERT INTO ds VALUES (1)")
	f.fails(`no column "age"`, "INSERT INTO ds (age) VALUES (1)")
	f.fails("add BY NAME", "INSERT INTO ds FROM (SELECT id, town, name FROM people)")
	f.fails("twice", "INSERT INTO ds (id, ID) VALUES (1, 2)")
	f.fails("only a directory", "INSERT INTO people FROM people")

	f.changes(1, "DELETE FROM ds d WHERE d.ID = ? AND name IS NULL", 7)
	f.changes(2, "DELETE FROM ds WHERE id IN (SELECT max(id) FROM ds GROUP BY town HAVING town > 'x')")
	f.changes(1, "DELETE FROM ds WHERE (id, name) IN (SELECT id, name FROM people WHERE town = 'x')")
	for _, where := range []string{
		"id NOT IN (SELECT id FROM people)", "id = (SELECT 1)", "id = ALL (SELECT id FROM people)", "id > ANY (SELECT 1)",
		"id IN (SELECT id FROM people p WHERE p.name = ds.name)", "id + 1 IN (SELECT 1)", "id IN (SELECT 1) OR id = 2",
	} {
		f.fails("not supported", "DELETE FROM ds WHERE "+where)
	}
	f.gives("2; 3; 4", "SELECT id FROM ds ORDER BY id")
	f.changes(3, "DELETE FROM ds")
	f.file("new.csv", "id,name,town\n1,1.50,x\n")
	f.gives("1.50", "INSERT INTO ds FROM new; SELECT name FROM ds")
	f.changes(1, "DELETE FROM ds WHERE town = 'x'")
	f.gives("1 a b", "INSERT INTO ds VALUES (1, 'a', 'b'); FROM ds")
}

func TestConnectionsSeeEachOthersWrites(t *testing.T) {
	f := newFixture(t)
	f.changes(3, "COPY people TO 'ds/'")
	var writers sync.WaitGroup
	for id := 10; id < 14; id++ {
		writers.Go(func() {
			f.gives("1", "INSERT INTO ds (id) VALUES (?)", id)
			f.gives("1", "SELECT count(*) FROM ds WHERE id = ?", id)
		})
	}
	writers.Wait()
	for i := range 3 {
		f.gives(fmt.Sprint(i), "COPY (SELECT $n) TO 'one.parquet'; FROM one", sql.Named("n", i))
	}
	check(t, os.Remove(filepath.Join(f.dir, "one.parquet")))
	f.gives("9", "COPY (SELECT 9) TO 'one.parquet/'; FROM one")
	f.gives("9", "FROM one.parquet")
}
