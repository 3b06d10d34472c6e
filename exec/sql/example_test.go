package sql_test

import (
	"context"
	"fmt"
	"log"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/sql"
)

func ExampleCatalog_Plan() {
	catalog := &sql.Catalog{Runner: exec.NewRunner(nil), Dir: "../../testdata"}
	plan, err := catalog.Plan(`SELECT count(*) FROM "meter-readings" WHERE period = ?`, "2026-03")
	if err != nil {
		log.Fatal(err)
	}
	counts, err := exec.Collect[int64](context.Background(), plan)
	fmt.Println(counts, err)
	// Output: [200] <nil>
}
