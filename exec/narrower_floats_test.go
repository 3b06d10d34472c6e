package exec_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestALiteralFindsTheSameFloatsAmongWiderFiles(t *testing.T) {
	dir, widths := t.TempDir(), []int{16, 32, 64}
	for _, bits := range widths {
		partition := filepath.Join(dir, fmt.Sprint("bits=", bits))
		must(0, os.Mkdir(partition, 0o700))
		schema := emptyTable(t, fmt.Sprintf("id:int64, x:float%d, s:struct<x:float%[1]d>", bits)).Schema
		for id, x := range []float64{0.05, 0.1, 0.5, 0.7, 0.9} { // as float32, 0.1 is rounded up and 0.7 down
			x = cell.RoundFloat(x, bits)
			saveForeign(t, filepath.Join(partition, fmt.Sprint(id, ".parquet")), schema, int64(id), x, []any{x})
		}
	}
	all := openForeign(t, dir, true)
	for _, text := range []string{
		"x = 0.1", "x <> 0.7", "x > 0.1", "x >= 0.7", "0.7 > x", "x <= '0.1'", "x = 0.5", "NOT x > 0.1", "s.x = 0.7",
		"x IN (0.1, 0.7)", "x NOT IN (0.1)", "x BETWEEN 0.1 AND 0.7", "x BETWEEN 0.7 AND 0.9", "x IS DISTINCT FROM 0.1", "x < 1e300",
	} {
		for _, bits := range widths {
			alone := openForeign(t, filepath.Join(dir, fmt.Sprint("bits=", bits)), true).Filter(expr.MustParse(text))
			among := all.Filter(expr.And(expr.MustParse(text), expr.Col("bits").Eq(bits))).Select(expr.Col("id"))
			want := rowsOf(t, alone.Select(expr.Col("id")))
			if got := rowsOf(t, among); got != want {
				t.Errorf("%s finds %s in files of %d bits alone, but %s among the others", text, want, bits, got)
			}
			if got := fmt.Sprint(must(runByTasks(t.Context(), among.Sort(exec.Asc("id")), &exec.Options{})).Rows); got != want {
				t.Errorf("%s finds %s in files of %d bits alone, but %s as tasks", text, want, bits, got)
			}
		}
	}
	if n := must(all.Filter(expr.MustParse("x > 0.49999999999 AND x < 0.50000000001")).Count(t.Context())); n != int64(len(widths)) {
		t.Errorf("%d values are close to 0.5, want one of each width", n)
	}
	// A sort's threshold is a value, and no literal.
	top := all.Filter(expr.Col("id").Le(1)).Sort(exec.Desc("x")).Limit(2).Select(expr.Col("bits"))
	if got, want := rowsOf(t, top), fmt.Sprint([]model.Row{{int64(32)}, {int64(64)}}); got != want {
		t.Errorf("the greatest are %s, want %s", got, want)
	}
}
