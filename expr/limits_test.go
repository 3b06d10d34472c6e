package expr_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/expr"
)

func TestLongListsAndChainsWork(t *testing.T) {
	const n = 100_000
	batch := tableOf("x:int64, s:string", "1|a", "700|700", "701|701").Batch(nil)
	var (
		numbers []int
		texts   []string
		chain   expr.Expr
	)
	for i := range n {
		numbers, texts = append(numbers, i*700), append(texts, fmt.Sprint(i*700))
		chain = expr.Or(chain, expr.Col("x").Eq(i*700))
	}
	mixed := strings.Repeat("(x > 2 OR s = 'b') AND ", n/10) + "x < 701"
	for i, e := range []expr.Expr{expr.Col("x").In(numbers), expr.Col("s").In(texts), chain, expr.MustParse(mixed)} {
		b := must(expr.BindFilter(expr.MustParse(e.String()), batch.Schema()))
		if kept := must(match(b, batch, nil)); !slices.Equal(kept, []int{1}) {
			t.Errorf("filter %d keeps %v", i, kept)
		}
	}
}

func TestChainsThatShareAStartStayApart(t *testing.T) {
	start := expr.MustParse("a AND b AND c")
	one, other := expr.And(start, expr.Col("d")), expr.And(start, expr.Col("e"))
	if got := fmt.Sprint(start, "; ", one, "; ", other); got != "a AND b AND c; a AND b AND c AND d; a AND b AND c AND e" {
		t.Error(got)
	}
}

func TestLimitsAreNamed(t *testing.T) {
	const n = 200_000
	schema := schemaOf("x:int64, b:bool")
	deep, doubled := expr.Col("x"), expr.Col("x")
	for range n {
		deep = deep.Add(1)
	}
	for range 100 {
		doubled = doubled.Add(doubled)
	}
	exprs := []expr.Expr{deep, doubled}
	for _, text := range []string{
		strings.Repeat("(", n) + "x" + strings.Repeat(")", n), strings.Repeat("NOT ", n) + "b", strings.Repeat("- ", n) + "x",
		"x" + strings.Repeat(" + 1", n), "x" + strings.Repeat(".a", n), strings.Repeat("abs(", n), strings.Repeat("CASE ", n),
		strings.Repeat("INTERVAL (", n), "x = 1e99999999",
		// Each level uses its operand twice.
		strings.Repeat("nullif(", 100) + "x" + strings.Repeat(", x)", 100),
		strings.Repeat("(", 100) + "b" + strings.Repeat(" BETWEEN b AND b)", 100),
	} {
		if e, err := expr.Parse(text); err == nil {
			exprs = append(exprs, e)
		} else if !strings.Contains(err.Error(), "limit") || len(err.Error()) > 300 {
			t.Errorf("%.30s: %.400v", text, err)
		}
	}
	for _, e := range exprs {
		if _, err := expr.Bind(e, schema); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%.30s: %.400v", e, err)
		}
	}

	deepest := "x" + strings.Repeat(" + 1", 1000)
	if got := must(eval(t, bind(t, deepest, schema), tableOf("x:int64", "1").Batch(nil))); got[0] != int64(1001) {
		t.Errorf("at the limit: %v", got)
	}
}
