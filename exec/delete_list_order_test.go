package exec_test

import (
	"slices"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
)

func TestAListToDeleteIsTheRowsThatItsOffsetKeeps(t *testing.T) {
	type row struct{ ID int64 }
	rows := make([]row, 400)
	for i := range rows {
		rows[i].ID = int64(i)
	}
	ctx := t.Context()
	written := func(fileRows int64) (string, exec.Plan) {
		dir := t.TempDir()
		if _, err := hive.WriteRows(ctx, dir, rows, &hive.WriteOptions{FileRows: fileRows}); err != nil {
			t.Fatal(err)
		}
		ds, err := hive.Open(ctx, dir, nil)
		if err != nil {
			t.Fatal(err)
		}
		return dir, exec.NewRunner(&exec.Options{Threads: 4}).From(ds)
	}
	_, list := written(25)
	for range 5 {
		dest, left := written(0)
		if _, err := list.Filter(expr.MustParse("ID % 2 = 0")).Offset(198).DeleteFrom(ctx, dest, exec.On("ID"), nil); err != nil {
			t.Fatal(err)
		}
		ids, err := exec.Collect[int64](ctx, left.Offset(395))
		if err != nil || !slices.Equal(ids, []int64{395, 397, 399}) {
			t.Fatalf("the last rows are %v, %v", ids, err)
		}
	}
}
