package exec_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

func TestFunctionsOfOneNameStayApart(t *testing.T) {
	times := func(k int) expr.Expr {
		return expr.Func("scaled", func(n int) int { return k * n }).Call(expr.Col("N"))
	}
	sums := exec.From(countingRows(5)).GroupBy().Agg(expr.Call("sum", times(2)).As("a"), expr.Call("sum", times(3)).As("b"))
	if got := fmt.Sprint(must(model.Collect(sums.Batches(t.Context()))).Rows); got != "[[20 30]]" {
		t.Errorf("got %s", got)
	}
}

func TestFunctionsOnFiles(t *testing.T) {
	ds, ctx := storedRows(t, exec.From(countingRows(1000)).Select(columnsOf("N, N // 500 AS part, 'tag' || N % 2 AS tag")...), "part"), t.Context()
	errRefused := errors.New("refused")
	isOdd := expr.Func("is_odd", func(n int) (bool, error) {
		if n == 700 {
			return false, errRefused
		}
		return n%2 == 1, nil
	})

	pruned := scanner.New(ds, &scanner.Options{Filter: isOdd.Call(expr.Col("part"))})
	if n := must(pruned.Count(ctx)); n != 500 || pruned.Stats().Fragments.Read > 1 {
		t.Errorf("got %d rows, want 500 from one file:\n%v", n, pruned.Stats())
	}

	odd := isOdd.Call(expr.Col("N"))
	for _, p := range []exec.Plan{exec.From(ds).Filter(odd), exec.From(ds).Select(odd)} {
		_, err := model.Collect(p.Batches(ctx))
		if at, ok := errors.AsType[*format.Error](err); !ok || at.Row != 201 || !errors.Is(err, errRefused) {
			t.Errorf("got %v, want an error in row 201", err)
		}
	}

	panics := expr.Func("panics", func(string) bool { panic("out of order") }).Call(expr.Col("tag"))
	func() {
		defer func() {
			if r := recover(); !strings.Contains(fmt.Sprint(r), "out of order") {
				t.Errorf("recovered %v", r)
			}
		}()
		_, _ = exec.NewRunner(&exec.Options{Threads: 4}).From(ds).Filter(panics).Count(ctx)
	}()
	if n := must(exec.From(ds).Filter(expr.MustParse("N + 1 > 600")).Count(ctx)); n != 400 {
		t.Errorf("after a panic: got %d rows, want 400", n)
	}
}
