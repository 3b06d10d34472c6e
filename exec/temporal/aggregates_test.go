package temporal

import (
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
)

func TestOrderedAggregatesAndSummaries(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	rows := c.open(c.store("in", numbers(2000)), 3)
	aggregates := must(expr.ParseList("list(DISTINCT part), string_agg(text, '' ORDER BY part DESC) FILTER (WHERE id > 9), mode(part), " +
		"arg_max(text, part), quantile_disc(text, [0.1, 0.9]), approx_count_distinct(id), approx_quantile(id, 0.5)"))
	c.agree(rows.GroupBy(expr.MustParse("k % 7 AS g")).Agg(aggregates...).Sort(exec.Asc("g")))
	c.agree(rows.Summarize().Select(expr.Star("stddev")))
}
