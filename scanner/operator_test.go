package scanner_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

func TestEachGivesPositions(t *testing.T) {
	s := scan.New(open(thousands()), &scan.Options{Filter: where("digit % 2 = 0"), Threads: 4, BatchRows: 60, Allocator: watched(t)})
	g, last := new(gathered), make([]uint64, 4)
	check(s.Each(ctx, func(worker int, position uint64, batch arrow.RecordBatch) error {
		if position < last[worker] {
			t.Errorf("worker %d went back to %d", worker, position)
		}
		last[worker] = position
		return g.add(position, batch)
	}))
	g.check(t, 2, 4000)
}

func TestMapKeepsOrderAndLimitsItsOutput(t *testing.T) {
	s := scan.New(open(thousands()), &scan.Options{Columns: columns("id"), Offset: 2, Limit: 4, Threads: 4, Allocator: watched(t)})
	got := must(model.Collect(s.Map(ctx, func(_ int, in scan.Tagged, emit func(arrow.RecordBatch) error) error {
		first := in.Batch.NewSlice(0, 1)
		defer first.Release()
		return emit(first)
	})))
	equal(t, "first ids of row groups", fmt.Sprint(got.Column("id")), "[500 750 1000 1250]")
}

func TestTightenPrunesWorkToCome(t *testing.T) {
	s := scan.New(open(thousands()), &scan.Options{Threads: 1})
	g := new(gathered)
	check(s.Each(ctx, func(_ int, position uint64, batch arrow.RecordBatch) error {
		return cmp.Or(s.Tighten(where("id < 1300 AND k < 3")), g.add(position, batch))
	}))
	g.check(t, 1, 1300)
	equal(t, "reasons", checkTotals(t, s, 4, 4000).Fragments.SkippedBy, scanner.FragmentReasons{Partition: 1, Statistics: 1})
	mentions(t, s.Tighten(where("nothing = 1")), "nothing")
}

func TestPlan(t *testing.T) {
	fs := testfs.New(thousands())
	s := scan.New(open(fs), &scan.Options{Filter: where("id < 1100 AND k < 3"), Allocator: watched(t)})
	plan := must(s.Plan(ctx))
	equal(t, "rows read", s.Stats().Rows.Read, 0)
	equal(t, "tasks", len(plan.Tasks), 5)
	last := plan.Tasks[4]
	equal(t, "all match", [2]bool{plan.Tasks[3].AllMatch, last.AllMatch}, [2]bool{true, false})
	equal(t, "greatest id", plan.Facts(last, expr.Path{"id"}).Max, any(int64(1249)))
	equal(t, "key", plan.Facts(last, expr.Path{"k"}).Min, any(int64(1)))

	g := new(gathered)
	for i, task := range slices.Backward(plan.Tasks) {
		named := scan.Task{Fragment: task.Fragment, Path: task.Path, RowGroup: task.RowGroup}
		check(plan.Run(ctx, named, func(batch arrow.RecordBatch) error { return g.add(uint64(250*i), batch) }))
	}
	g.check(t, 1, 1100)
	equal(t, "rows read", checkTotals(t, s, 4, 4000).Rows.Read, 1250)
	last.RowGroup = 3
	mentions(t, plan.Run(ctx, last, nil), "no task")

	opens := fs.Opens("ds/k=2/p.parquet")
	equal(t, "count", must(s.Count(ctx)), 1100)
	equal(t, "opens of a planned footer", fs.Opens("ds/k=2/p.parquet"), opens)
}

func TestCodes(t *testing.T) {
	s := scan.New(open(meters()), &scan.Options{Columns: columns("region AS r, period, region, type"), Allocator: watched(t)})
	s.WantCodes([]string{"r", "period"})
	for batch, err := range s.Batches(ctx) {
		check(err)
		var ids [4]arrow.Type
		for i, c := range batch.Columns() {
			ids[i] = c.DataType().ID()
		}
		equal(t, "types", ids, [4]arrow.Type{arrow.DICTIONARY, arrow.DICTIONARY, arrow.STRING, arrow.STRING})
		equal(t, "values", slices.Equal(model.Values(batch.Column(0)), model.Values(batch.Column(2))), true)
	}
}
