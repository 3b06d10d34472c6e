package temporal

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestWorkersCallTheFunctionsThatTheyAreGiven(t *testing.T) {
	asJSON := func(n int) string { return fmt.Sprintf(`{"digits": [%d, %d]}`, n/10%10, n%10) }
	own, theirs := expr.Func("as_json", asJSON), expr.Func("as_json", asJSON)
	c := newTestCluster(t, WorkerOptions{Functions: []*expr.Function{theirs}})
	table := numbers(300)
	dir, n := c.store("in", table), expr.Col(table.Names()[0])
	plan := c.open(dir, 3).Filter(own.Call(n).ExtractString("$.digits[0]").Ne("1")).
		Select(expr.Call("unnest", own.Call(n).Extract("$.digits[*]")).As("digit")).
		GroupBy("digit").Agg(expr.MustParse("as_json(count(*)) -> 'digits' AS counted").Using(own)).Sort(exec.Asc("digit"))
	c.agree(plan)

	wantError(t, c.failure(c.open(dir, 3).Select(own.Call(n).As("a"), theirs.Call(n).As("b"))), nil, `two functions are named "as_json"`)
	for want, functions := range map[string][]*expr.Function{
		"lacks the function as_json(int64) string": nil,
		"it has as_json(bool) string":              {expr.Func("as_json", strconv.FormatBool)},
	} {
		wantError(t, newTestCluster(t, WorkerOptions{Functions: functions, Allow: []string{dir}}).failure(plan), ErrUnreachable, want)
	}
}

func TestTasksShareTheClockAndNoDraws(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	drawn := c.open(c.store("in", numbers(1000)), 4).Select(must(expr.ParseList("current_timestamp AS t, random() AS r, random() AS other"))...)
	counts := drawn.Filter(expr.MustParse("r <> other")).GroupBy().Agg(must(expr.ParseList("count(DISTINCT t), count(DISTINCT r)"))...)
	if got := fmt.Sprint(must(model.Collect(c.Batches(t.Context(), counts))).Rows); got != "[[1 1000]]" {
		t.Errorf("got %s", got)
	}
}
