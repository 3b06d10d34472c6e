package exec_test

import (
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestFirstAndLastKeepNulls(t *testing.T) {
	const groups = 20_000 // enough to spill
	rows := emptyTable(t, "k:int64, x:string")
	want := emptyTable(t, "k:int64, a:string, b:string, c:string, d:string, e:string")
	for _, x := range []any{nil, "old", "new", nil} {
		for k := range int64(groups) {
			rows.Rows = append(rows.Rows, model.Row{k, x})
		}
	}
	for k := range int64(groups) {
		want.Rows = append(want.Rows, model.Row{k, nil, nil, "old", "new", "new"})
	}
	calls := list("first(x) AS a, last(x RESPECT NULLS) AS b, first(x IGNORE NULLS) AS c, last(x IGNORE NULLS) AS d, any_value(nullif(x, 'old')) AS e")
	for _, limit := range []int64{0, 1 << 20} {
		runner, from := newJoinRunner(t, model.Rand(1), exec.Options{MemoryLimit: limit, TempDir: t.TempDir()})
		checkJoin(t, from(rows).GroupBy("k").Agg(calls...), want, model.AnyOrder)
		if spilled := runner.Stats().SpilledBytes > 0; spilled != (limit > 0) {
			t.Errorf("within %d bytes, spilled is %v", limit, spilled)
		}
	}
}
