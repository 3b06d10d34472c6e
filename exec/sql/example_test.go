package sql_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	"github.com/dsscan/dsscan/exec"
	dssql "github.com/dsscan/dsscan/exec/sql"
	"github.com/dsscan/dsscan/fragment"
)

func Example() {
	db, err := sql.Open("dsscan", "../../testdata")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	var region string
	var total int
	err = db.QueryRow(`SELECT region, sum(m3) AS total FROM "meter-readings" WHERE type = ?
		GROUP BY region ORDER BY total DESC LIMIT 1`, "residential").Scan(&region, &total)
	fmt.Println(region, total, err)
	// Output: kuzey 8272 <nil>
}

// A catalog registers datasets, and sets the memory that all connections share.
func ExampleCatalog() {
	type Region struct{ Code, Name string }
	regions, err := fragment.FromRows([]Region{{"kuzey", "North"}})
	if err != nil {
		log.Fatal(err)
	}
	db := sql.OpenDB(&dssql.Catalog{
		Dir:    "../../testdata",
		Tables: map[string]fragment.Dataset{"regions": regions},
		Runner: exec.NewRunner(&exec.Options{MemoryLimit: 256 << 20}),
	})
	defer db.Close()
	var name string
	err = db.QueryRow(`SELECT DISTINCT name FROM 'meter-readings.csv' JOIN regions ON region = code`).Scan(&name)
	fmt.Println(name, err)
	// Output: North <nil>
}

func ExampleCatalog_Plan() {
	catalog := &dssql.Catalog{Dir: "../../testdata"}
	plan, err := catalog.Plan(`SELECT subscriber, m3 FROM "meter-readings" WHERE period = $month LIMIT 1`, sql.Named("month", "2026-03"))
	if err != nil {
		log.Fatal(err)
	}
	type Reading struct {
		Subscriber string
		M3         int
	}
	fmt.Println(exec.Collect[Reading](context.Background(), plan))
	// Output: [{A001 45}] <nil>
}
