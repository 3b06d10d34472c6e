package sql_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"

	dssql "github.com/dsscan/dsscan/exec/sql"
)

func TestNothingOutsideIsReached(t *testing.T) {
	f := newFixture(t)
	outside := filepath.Dir(f.dir)
	f.gives("3", "COPY people TO 'moved' (PARTITION_BY town); COPY people TO 'ds' (PARTITION_BY town); COPY people TO 'flat/'; SELECT count(*) FROM ds")
	check(t, os.Rename(filepath.Join(f.dir, "moved"), filepath.Join(outside, "moved")))
	f.file("../secret.csv", "id\n1\n")
	files, err := filepath.Glob(filepath.Join(outside, "moved", "town=x", "*.parquet"))
	check(t, err)
	for name, target := range map[string]string{
		"link.csv": "../secret.csv", "up": outside, "dangling.csv": "../new.csv", "inside.csv": filepath.Join(f.dir, "People.csv"),
		"ds/town=z": "../../moved/town=x", "flat/more.parquet": files[0],
	} {
		if err := os.Symlink(target, filepath.Join(f.dir, name)); err != nil {
			t.Skip(err)
		}
	}
	for _, path := range []string{
		"../secret.csv", filepath.Join(outside, "secret.csv"), "../*.csv", "*/../../secret.csv", "link.csv", "up/secret.csv", "up/*.csv",
		"u?/secret.csv", "li*.csv", "ds", "ds/*/*.parquet", "flat", "http://127.0.0.1:1/a.csv", "s3://bucket/a.csv",
	} {
		f.fails("outside", "FROM '"+path+"'")
		f.fails("outside", "SELECT count(*) FROM read_csv(['People.csv', ?])", path)
	}
	f.fails("outside", "FROM link")
	f.fails("outside", `FROM "../secret.csv"`)
	f.gives("3", "SELECT count(*) FROM inside")
	for _, script := range []string{
		"COPY people TO '../new.csv'", "COPY people TO 'link.csv'", "COPY people TO 'up/new.csv'", "COPY people TO 'up/new' (PARTITION_BY town)",
		"COPY people TO 's3://bucket/a.csv'", "COPY (SELECT 1 id, 'a' AS name, 'z' town) TO 'ds' (APPEND)", "COPY people TO 'ds' (PARTITION_BY town, OVERWRITE)",
		"INSERT INTO ds VALUES (1, 'a', 'z')", "INSERT INTO 'up/moved' FROM people", "DELETE FROM ds", "DELETE FROM flat", "DELETE FROM '../moved'",
	} {
		f.fails("outside", script)
	}
	f.changes(3, "COPY people TO 'dangling.csv'") // which replaces the link
	for pattern, want := range map[string]int{"*": 3, "moved/town=x/*": 1} {
		if found, _ := filepath.Glob(filepath.Join(outside, pattern)); len(found) != want {
			t.Errorf("outside there are %q", found)
		}
	}
}

func TestOnlyTheDSNAllowsWrites(t *testing.T) {
	f := newFixture(t)
	f.changes(3, "COPY people TO 'ds/'")
	db, err := sql.Open("dsscan", f.dir)
	check(t, err)
	defer db.Close()
	for _, script := range []string{"COPY people TO 'a.csv'", "INSERT INTO ds FROM people", "SELECT 1; DELETE FROM ds"} {
		if _, err := db.Exec(script); !errors.Is(err, dssql.ErrReadOnly) {
			t.Errorf("%s gave %v", script, err)
		}
	}
	for _, settings := range []string{"?wirte=true", "?write=maybe", "/missing"} {
		db, err := sql.Open("dsscan", f.dir+settings)
		if err == nil && errors.Join(db.Ping(), db.Close()) == nil {
			t.Errorf("DIR%s is accepted", settings)
		}
	}
}
