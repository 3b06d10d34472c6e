package exec_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
)

// countedIdentity returns a function that may fail, as far as a plan knows, and the number of its calls.
func countedIdentity() (*expr.Function, *atomic.Int64) {
	calls := new(atomic.Int64)
	return expr.Func("f", func(n int64) int64 {
		calls.Add(1)
		return n
	}), calls
}

func TestAChainOfColumnsComputesEachOnce(t *testing.T) {
	f, calls := countedIdentity()
	p := exec.From(countingRows(100)).Select(f.Call(expr.Col("N")).As("x"))
	for range 20 {
		p = p.Derive(list("(x + x) // 2 AS x")...)
	}
	if got := rowsOf(t, p.GroupBy().Agg(list("sum(x) - max(x)")...)); got != "[[4851]]" || calls.Load() != 100 {
		t.Errorf("got %s after %d calls", got, calls.Load())
	}
	// Written out, the last of these would pass the limit of an expression's size.
	columns := "N AS x0"
	for i := range 24 {
		columns += fmt.Sprintf(", (x%d + x%[1]d) // 2 AS x%d", i, i+1)
	}
	if got := rowsOf(t, exec.From(countingRows(100)).Derive(list(columns)...).Select(list("x24")...).Limit(3)); got != "[[0] [1] [2]]" {
		t.Errorf("got %s", got)
	}
}

func TestAScanComputesForEachEntryOfADictionary(t *testing.T) {
	const rows = 5000
	ds := storedRows(t, exec.From(countingRows(rows)).Select(list("0 AS part, N % 2 AS odd, N % 4 || '' AS digit")...), "part")
	f, calls := countedIdentity()
	// Only the rows with an odd digit have a key, and the others would fail.
	key := expr.MustParse("'#' || f(CAST(replace(replace(digit, '0', 'x'), '2', 'x') AS INT)) AS key").Using(f)
	p := exec.From(ds).Filter(expr.MustParse("odd = 1")).Select(key).GroupBy("key").Agg(list("count(*)")...)
	if got := rowsOf(t, p); !strings.Contains(got, "[#1 1250]") || !strings.Contains(got, "[#3 1250]") || calls.Load() > rows/100 {
		t.Errorf("got %s after %d calls", got, calls.Load())
	}
}

func TestLargeValuesComeInSmallBatches(t *testing.T) {
	rows, large := exec.From(countingRows(200)), list("repeat('ab', 100000 + CAST(N AS TINYINT) % 1) AS r")
	for _, p := range []exec.Plan{rows.Limit(120).Select(large...), rows.Select(large...).Limit(120), rows.Limit(120).Limit(200).Unordered().Select(large...)} {
		var n, most int64
		for batch, err := range p.Batches(t.Context()) {
			if err != nil {
				t.Fatal(err)
			}
			n, most = n+batch.NumRows(), max(most, column.Bytes(batch))
		}
		if n != 120 || most > 5<<20 {
			t.Errorf("got %d rows, in batches of up to %d bytes", n, most)
		}
	}
}
