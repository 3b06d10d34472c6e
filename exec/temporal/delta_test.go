package temporal

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment/delta"
	"github.com/dsscan/dsscan/internal/testing/deltatest"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestWorkersOpenADeltaTablesFiles(t *testing.T) {
	c, ctx := newTestCluster(t, WorkerOptions{}), t.Context()
	table := must(delta.Open(ctx, deltatest.Orders(t, filepath.Join(c.root, "orders")).Root, nil))
	for _, f := range must(table.Fragments(ctx, expr.Expr{})).Fragments {
		if f.Location() == nil {
			t.Errorf("the rows of %s would be copied", f.Path)
		}
	}
	plan := exec.NewRunner(&exec.Options{Tasks: 2}).From(table)
	if got := fmt.Sprint(must(model.Collect(plan.Batches(ctx))).Rows); got != "[[2 north] [3 north] [4 south] [5 south]]" {
		t.Errorf("the rows are %s", got)
	}
	c.agree(plan)
	c.agree(plan.Filter(expr.MustParse("id > 4")))
	c.agree(plan.GroupBy().Agg(list("count(*), min(id), max(id)")...))
}
