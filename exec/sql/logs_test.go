package sql_test

import (
	databasesql "database/sql"
	"errors"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/sql"
	"github.com/dsscan/dsscan/internal/table"
	"github.com/dsscan/dsscan/internal/testing/deltatest"
)

func TestEachActionSeesATablesLatestVersion(t *testing.T) {
	dir := t.TempDir()
	orders := deltatest.Orders(t, filepath.Join(dir, "orders"))
	db, err := databasesql.Open("dsscan", dir)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const query = "SELECT sum(id) FROM orders"
	plan, err := (&sql.Catalog{Dir: dir}).Plan(query)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []int{14, 114} {
		var sum int
		if err := db.QueryRow(query).Scan(&sum); sum != want {
			t.Errorf("the driver gives %d, %v", sum, err)
		}
		if sums, err := exec.Collect[int](t.Context(), plan); err != nil || sums[0] != want {
			t.Errorf("the plan gives %d, %v", sums, err)
		}
		orders.Commit(orders.Add("more", "id:int64", `[{"id":100}]`))
	}
}

func TestALogCannotLeadOutOfACatalog(t *testing.T) {
	dir := t.TempDir()
	clone := deltatest.New(t, filepath.Join(dir, "tables", "clone"))
	clone.Commit(deltatest.Protocol(), deltatest.Metadata(deltatest.Flat("id long")), clone.Add("../../private", "id:int64", `[{"id":1}]`))
	for _, allow := range [][]string{nil, {"."}, {dir}} {
		plan, err := (&sql.Catalog{Dir: filepath.Dir(clone.Root), Logs: sql.LogOptions{Allow: allow}}).Plan("FROM clone")
		if err == nil {
			_, err = exec.Collect[int](t.Context(), plan)
		}
		if !errors.Is(err, table.ErrOutside) && !errors.Is(err, fs.ErrPermission) {
			t.Errorf("allowing %q: %v", allow, err)
		}
	}
}
