package temporal

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment/iceberg"
	it "github.com/dsscan/dsscan/internal/testing/icebergtest"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestWorkersReadAnIcebergTable(t *testing.T) {
	c, ctx := newTestCluster(t, WorkerOptions{}), t.Context()
	log := it.New(afero.NewOsFs(), filepath.Join(c.root, "in"), it.Field(1, "n", "long"), it.Default(it.Field(2, "s", it.Struct(
		it.Default(it.Field(3, "id", "uuid"), "30303030-3030-3030-3030-303030303030"), it.Default(it.Field(4, "d", "decimal(3,1)"), "0.0"), it.Field(5, "none", "int"))), it.Object{}))
	numbers := func(a, b int64) *model.Table { return it.Rows("old:int64", []int{1}, model.Row{a}, model.Row{b}) }
	a, b, misstated := log.Data(numbers(0, 1)), log.Data(numbers(2, 3)), log.Data(numbers(4, 5))
	misstated.Fields["file_size_in_bytes"] = 100
	log.Commit(a, b, misstated)
	log.Commit(log.Vector(a, 0), log.Positions([]model.Row{{b.Location, int64(1)}}), log.Equality(numbers(5, 9), []int{1}))

	plan := exec.NewRunner(&exec.Options{Tasks: 2}).From(must(iceberg.Open(ctx, log.Root, nil)))
	if got := fmt.Sprint(must(model.Collect(plan.Select(list("n, s.id")...).Batches(ctx))).Rows); got != "[[1 0000000000000000] [2 0000000000000000] [4 0000000000000000]]" {
		t.Errorf("the rows are %s", got)
	}
	extremes := plan.GroupBy().Agg(list("count(*), min(n), max(n)")...)
	if got := fmt.Sprint(must(model.Collect(extremes.Batches(ctx))).Rows); got != "[[3 1 4]]" {
		t.Errorf("the count and the extremes are %s", got)
	}
	c.agree(plan)
	c.agree(plan.Filter(expr.MustParse("n > 1 AND s.d = 0")))
	c.agree(extremes)
}
