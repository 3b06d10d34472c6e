package writers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/hivetest"
	"github.com/dsscan/dsscan/internal/testing/s3test"
)

func TestADatasetStartsWithNothingAndEvolves(t *testing.T) {
	type sale struct {
		Day int64  `parquet:"day"`
		Zip string `parquet:"zip"`
	}
	fields, err := cell.ParseFields("zip:string, tip:float64, day:int64")
	hivetest.NoError(t, err)
	store, ctx := s3test.New(t), t.Context()
	for root, fsys := range map[string]afero.Fs{t.TempDir(): nil, store.URL + "/sales": store.Front(t, nil).FS} {
		ds, err := hive.Open(ctx, root, &hive.Options{FS: fsys, Schema: arrow.NewSchema(fields, nil), Partitioning: fields[2:]})
		hivetest.NoError(t, err)
		expect := func(want string) {
			t.Helper()
			for range 5 { // a dataset that is asked often is watched
				rows, err := exec.Collect[[]any](ctx, exec.From(ds).Filter(expr.MustParse("day > 0")))
				if fmt.Sprint(rows) != want || err != nil {
					t.Fatalf("%s has %v, %v; want %s", root, rows, err, want)
				}
			}
		}
		expect("[]")
		if n, err := exec.Collect[int64](ctx, exec.From(ds).Agg(expr.Count())); fmt.Sprint(n) != "[0]" {
			t.Errorf("the count is %v, %v", n, err)
		}

		sales, err := hive.NewAppender(ctx, root, &hive.AppenderOptions{WriteOptions: hive.WriteOptions{FS: fsys, PartitionBy: []string{"day"}}})
		hivetest.NoError(t, err)
		hivetest.NoError(t, sales.Add(ctx, sale{1, "01234"}), sales.Close())
		expect("[[01234 <nil> 1]]")

		text, err := hive.OpenReader(ctx, strings.NewReader("day,zip,tip\n2,1.50,0.5\n"), nil)
		hivetest.NoError(t, err)
		_, err = exec.From(text).Write(ctx, root, &hive.WriteOptions{FS: fsys, Mode: hive.Append, Evolve: true})
		hivetest.NoError(t, err)
		expect("[[01234 <nil> 1] [1.50 0.5 2]]")
	}
}
