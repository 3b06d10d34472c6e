package temporal

import (
	"context"
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// overtaken is a dataset to which something happens just after each listing.
type overtaken struct {
	fragment.Dataset
	after func()
}

func (o overtaken) Fragments(ctx context.Context, filter expr.Expr) (*fragment.Listing, error) {
	defer o.after()
	return o.Dataset.Fragments(ctx, filter)
}

func TestARewriteKeepsTheAppendsBeforeItsLock(t *testing.T) {
	c, ctx := newTestCluster(t, WorkerOptions{}), t.Context()
	dir, want := c.store("ds", numbers(40), "part"), int64(40)
	ds := overtaken{must(hive.Open(ctx, dir, nil)), func() {
		rows := numbers(4).Reader(memory.DefaultAllocator, model.Rand(0), 4)
		defer rows.Release()
		result, err := hive.Write(ctx, dir, rows, &hive.WriteOptions{Mode: hive.Append, PartitionBy: []string{"part"}, Wait: -1})
		if !errors.Is(err, hive.ErrBusy) {
			check(t, err)
		}
		want += result.Rows
	}}
	must(c.Write(ctx, exec.From(ds), dir, &hive.WriteOptions{Mode: hive.Overwrite, PartitionBy: []string{"part"}}))
	if got := must(c.open(dir, 0).Count(ctx)); got != want || want == 40 {
		t.Errorf("%d rows are left of %d", got, want)
	}
}
