package temporal

import (
	"path/filepath"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
)

func TestWorkersUnnestAndSortLists(t *testing.T) {
	c, ctx := newTestCluster(t, WorkerOptions{}), t.Context()
	type item struct{ Price, Weight int64 }
	type order struct {
		ID    int64
		Items []item
	}
	dir := filepath.Join(c.root, "in")
	must(hive.WriteRows(ctx, dir, []order{{1, []item{{3, 1}, {5, 2}}}, {2, nil}, {3, []item{{4, 1}}}}, &hive.WriteOptions{FileRows: 1}))
	columns := must(expr.ParseList("unnest(Items).Price, list_transform(Items, lambda i: i.Price + ID) AS prices"))
	c.agree(exec.From(must(hive.Open(ctx, dir, nil))).Select(columns...).Sort(exec.Desc("prices")))
}
