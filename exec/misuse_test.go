package exec_test

import (
	"strings"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
)

func TestMisuseIsAnError(t *testing.T) {
	type row struct{ K, N int }
	ds := must(fragment.FromRows([]row{{1, 2}}))
	p := exec.From(ds)
	for want, plan := range map[string]exec.Plan{
		"the plan is empty":                       {},
		"the runner is empty":                     new(exec.Runner).From(ds),
		"step 1 (derive): there is no expression": p.Derive(expr.Expr{}),
		"step 1 (group): there is no expression":  p.Agg(expr.Expr{}),
		`step 1 (select): unknown column "x"`:     p.Select(expr.Col("x")),
		`unknown column "N"`:                      p.Select(expr.Col("K")), // the struct's field, which is no step
	} {
		if _, err := exec.Collect[row](t.Context(), plan); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
