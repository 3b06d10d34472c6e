package temporal

import (
	"fmt"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/hivetest"
)

func TestWorkersCompact(t *testing.T) {
	c, ctx := newTestCluster(t, WorkerOptions{}), t.Context()
	dir := c.store("ds", hivetest.Table("v:int64, k:int64", 1, 1, 3, 2), "k")
	check(t, hivetest.WriteTo(t, nil, dir, hive.Append, hivetest.Table("v:int64, k:int64", 2, 1, 4, 2, 5, 3), "k"))
	descending := []exec.SortKey{exec.Desc("v")}
	for _, step := range []struct {
		opts exec.CompactOptions
		want string
	}{
		{exec.CompactOptions{WriteOptions: hive.WriteOptions{DryRun: true}}, "2 4 [[1 1] [2 1] [3 2] [4 2] [5 3]]"},
		{exec.CompactOptions{}, "2 4 [[1 1] [2 1] [3 2] [4 2] [5 3]]"},
		{exec.CompactOptions{Sort: descending}, "2 2 [[2 1] [1 1] [4 2] [3 2] [5 3]]"},
		{exec.CompactOptions{Sort: descending}, "0 0 [[2 1] [1 1] [4 2] [3 2] [5 3]]"},
	} {
		result := must(c.Compact(ctx, dir, &step.opts))
		if got := fmt.Sprint(result.Files, result.RemovedFiles, " ", hivetest.Rows(nil, dir)); got != step.want {
			t.Errorf("got %s, want %s", got, step.want)
		}
	}
	if st := c.Stats(); st.Tasks == 0 {
		t.Errorf("the counters are %+v", st)
	}
}
