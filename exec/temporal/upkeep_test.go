package temporal

import (
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestUpkeepAgreesWithALocalRun(t *testing.T) {
	c, ctx := newTestCluster(t, WorkerOptions{}), t.Context()
	local, remote := c.store("local", numbers(400), "part"), c.store("cluster", numbers(400), "part")
	source := c.open(c.store("in", numbers(600)), 3)
	some := func(filter string) exec.Plan { return source.Filter(expr.MustParse(filter)) }
	replace := &hive.WriteOptions{ReplaceWhere: expr.MustParse("id % 5 = 0")}
	upsert, filter := &exec.UpsertOptions{Key: []string{"id"}, Latest: "k"}, expr.MustParse("id % 7 = 0")
	dry := &hive.WriteOptions{DryRun: true, ReplaceWhere: replace.ReplaceWhere}
	for i, results := range [][2]hive.WriteResult{
		{must(some("id % 10 = 0").Write(ctx, local, dry)), must(c.Write(ctx, some("id % 10 = 0"), remote, dry))},
		{must(some("id % 10 = 0").Write(ctx, local, replace)), must(c.Write(ctx, some("id % 10 = 0"), remote, replace))},
		{must(hive.Delete(ctx, local, filter, nil)), must(c.Delete(ctx, source.Runner(), remote, filter, nil))},
		{must(some("id % 3 = 0").Upsert(ctx, local, upsert)), must(c.Upsert(ctx, some("id % 3 = 0"), remote, upsert))},
		{must(some("id < 50").DeleteFrom(ctx, local, exec.On("id"), nil)), must(c.DeleteFrom(ctx, some("id < 50"), remote, exec.On("id"), nil))},
	} {
		if want, got := results[0], results[1]; got.Rows != want.Rows || got.RemovedRows != want.RemovedRows || got.RemovedRows == 0 {
			t.Errorf("change %d: got %+v, want %+v", i, got, want)
		}
	}
	if diff := model.Diff(must(model.Collect(c.open(local, 0).Batches(ctx))), must(model.Collect(c.open(remote, 0).Batches(ctx)))); diff != "" {
		t.Error(diff)
	}
	// Only the workers see the rows that a condition rules out.
	_, err := c.Write(ctx, source, remote, replace)
	wantError(t, err, hive.ErrMismatch)
}
