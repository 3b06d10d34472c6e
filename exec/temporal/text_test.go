package temporal

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
)

func TestTextOptionsReachTheWorkers(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	runner, dir := exec.NewRunner(&exec.Options{Tasks: 2}), filepath.Join(c.root, "text")
	defer runner.Close()
	check(t, os.Mkdir(dir, 0o777))
	check(t, os.WriteFile(filepath.Join(dir, "a.csv"), []byte("day,n\n,kg\n13/1/62,1\nshort\n14/1/62,2\n"), 0o666))
	check(t, os.WriteFile(filepath.Join(dir, "b.json"), []byte(`{"rows": [{"day": "1962-01-15", "n": 3}]}`), 0o666))
	given := arrow.NewSchema([]arrow.Field{{Name: "day", Type: arrow.FixedWidthTypes.Date32}, {Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	for _, schema := range []*arrow.Schema{nil, given} {
		var kept format.BadRows
		formats := []format.Format{csv.Format{SkipRows: 1, FirstYear: 1950, BadRows: &kept}, json.Format{Path: "rows"}}
		open := func(name string) fragment.Dataset {
			return must(hive.Open(t.Context(), filepath.Join(dir, name), &hive.Options{Formats: formats, Schema: schema}))
		}
		plan := runner.From(fragment.Union(open("a.csv"), open("b.json"))).Sort(exec.Asc("day"))
		if n := must(c.Count(t.Context(), plan)); n != 3 {
			t.Errorf("counted %d rows", n)
		}
		if rows := kept.All(); len(rows) != 1 || rows[0].Line != 4 || rows[0].Text != "short" {
			t.Errorf("the bad rows are %+v", rows)
		}
		c.agree(plan)
	}
}
