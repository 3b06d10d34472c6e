package temporal

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
)

type listed struct{ listing *fragment.Listing }

func (l listed) Schema(context.Context) (*arrow.Schema, error) { return l.listing.Schema, nil }

func (l listed) Fragments(context.Context, expr.Expr) (*fragment.Listing, error) {
	return l.listing, nil
}

func TestWorkersGetAllThatAFragmentCarries(t *testing.T) {
	c, ctx := newTestCluster(t, WorkerOptions{}), t.Context()
	type row struct {
		Old int64 `parquet:"old,id(1)"`
	}
	dir := filepath.Join(c.root, "in")
	must(hive.WriteRows(ctx, dir, []row{{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}, {8}}, &hive.WriteOptions{FileRows: 3}))
	files := must(must(hive.Open(ctx, dir, nil)).Fragments(ctx, expr.Expr{})).Fragments
	table := &fragment.Listing{Schema: arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)}
	for i, f := range files {
		own := *f
		own.FieldIDs = []format.FieldID{{ID: 1, Name: "n"}}
		own.Stats = &fragment.Stats{Rows: 3, Columns: []fragment.ColumnStats{{Path: expr.Path{"n"}, Facts: expr.Facts{Min: int64(0), Max: int64(3*i + 2)}}}}
		own.Deleted = func(context.Context) (*fragment.RowSet, error) {
			rows := new(fragment.RowSet)
			rows.Add(int64(i))
			return rows, nil
		}
		table.Fragments = append(table.Fragments, &own)
	}
	// The first is never opened. The second is a copy that reads another file, so its rows are sent.
	// A worker opens the third, of which a log would know only the size.
	table.Fragments[0].Open = func(context.Context) (format.File, error) { return nil, errors.New("it was opened") }
	table.Fragments[0].SetLocation(&fragment.Location{Path: filepath.Join(dir, "lost.parquet"), Family: files[0].Location().Family})
	table.Fragments[1].Open, table.Fragments[1].Stats = files[2].Open, nil
	at := files[2].Location()
	table.Fragments[2].SetLocation(&fragment.Location{Path: at.Path, Size: at.Size, Family: at.Family})

	plan := exec.NewRunner(&exec.Options{Tasks: 2}).From(listed{table}).Filter(expr.MustParse("n > 2"))
	if got := fmt.Sprint(must(model.Collect(plan.Batches(ctx))).Rows); got != "[[6] [8] [6] [7]]" {
		t.Errorf("the rows are %s", got)
	}
	c.agree(plan)
	c.agree(plan.GroupBy().Agg(list("count(*), max(n)")...))
}
