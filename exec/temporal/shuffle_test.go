package temporal

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestManySmallBlocksAreBundled(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	var tries atomic.Int64
	c.around = func(_ context.Context, call taskCall, try int, run func() error) error {
		err := run()
		if call.Bundle && tries.Add(1) == 1 {
			return &fs.PathError{Op: "write", Path: "a bundle", Err: errors.New("the disk is full")}
		}
		return err
	}
	c.agree(c.open(c.store("in", numbers(6000)), 60).Select(list("id, k")...).Repartition(60, "k"), model.AnyOrder)
	if st := c.Stats(); tries.Load() != 2 || st.Tasks != 120 || st.Items != 3*121+2 {
		t.Errorf("the bundle took %d tries: %v", tries.Load(), st)
	}
}

func TestASmallSideIsBroadcastWhereThatIsRight(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	large, few := c.open(c.store("in", numbers(600)), 3), numbers(40).Batch(nil)
	small := exec.NewRunner(&exec.Options{Tasks: 3}).From(fragment.FromBatches(few.Schema(), few)).Derive(expr.MustParse("k % 2 * k AS j"))
	check := func(plan exec.Plan, want bool) {
		t.Helper()
		if text := must(plan.Explain(t.Context())); strings.Contains(text, "broadcast to 3 tasks") != want {
			t.Errorf("a broadcast should be %v in\n%s", want, text)
		}
		c.agree(plan, model.AnyOrder)
	}
	for how, sides := range map[exec.JoinKind][2]bool{
		exec.InnerJoin: {true, true}, exec.LeftJoin: {false, true}, exec.RightJoin: {true, false},
		exec.FullJoin: {}, exec.SemiJoin: {false, true}, exec.AntiJoin: {false, true},
	} {
		check(small.Join(large, &exec.JoinOptions{On: exec.On("j=k"), How: how}).Unordered(), sides[0])
		check(large.Join(small, &exec.JoinOptions{On: exec.On("k=j"), How: how}).Unordered(), sides[1])
	}
	nearest := &exec.JoinOptions{On: exec.On("part"), How: exec.InnerJoin, AsOf: &exec.AsOf{On: exec.JoinKey{Left: "k"}}}
	check(large.Join(small, nearest).Unordered(), true)
	check(small.Join(large, nearest).Unordered(), false)

	joined := large.Join(small, &exec.JoinOptions{On: exec.On("k=j")}).Select(expr.Col("id"))
	check(joined, false)
	check(joined.Union(large.Select(expr.Col("id"))).Unordered(), true)
	check(large.Join(large, &exec.JoinOptions{On: exec.On("k")}).Unordered(), false)
}
