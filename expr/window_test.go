package expr_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/dsscan/dsscan/expr"
)

func TestClausesOfACallPrintAndParseBack(t *testing.T) {
	a, byDay := expr.Col("a"), expr.PartitionBy("id", expr.Col("a").Mod(2)).OrderBy("day")
	for text, built := range map[string]expr.Expr{
		"count(*) OVER ()": expr.Count().Over(expr.Window{}),
		"row_number() OVER (ORDER BY a DESC NULLS FIRST, order) AS n":                expr.RowNumber().As("n").Over(expr.OrderBy(expr.Desc(a).NullsFirst(), "order")),
		"a - lag(a, 2, 'x' IGNORE NULLS) OVER (PARTITION BY id, a % 2 ORDER BY day)": a.Sub(expr.Lag("a", 2, "x").Over(byDay).IgnoreNulls()),
		"last(a ORDER BY b DESC IGNORE NULLS) FILTER (WHERE a > 0 AND b)":            expr.Last(a).Filter(a.Gt(0)).IgnoreNulls().OrderBy(expr.Desc("b")).Filter(expr.Col("b")),
		"count(DISTINCT a) FILTER (WHERE a) OVER (PARTITION BY rows)":                expr.CountDistinct(a).Over(expr.PartitionBy([]string{"rows"})).Filter(a),
		"sum(a) OVER (ROWS BETWEEN 1 + 2 PRECEDING AND CURRENT ROW EXCLUDE TIES)": expr.Sum(a).Over(
			expr.Window{}.Rows(expr.Preceding(expr.Lit(1).Add(2)), expr.CurrentRow()).ExcludeTies()),
		"sum(a) OVER (ORDER BY t RANGE BETWEEN INTERVAL '1 hour' FOLLOWING AND UNBOUNDED FOLLOWING)": expr.Sum(a).Over(
			expr.OrderBy("t").Range(expr.Following(time.Hour), expr.UnboundedFollowing())),
		"sum(a) OVER (GROUPS BETWEEN UNBOUNDED PRECEDING AND `unbounded` PRECEDING EXCLUDE GROUP)": expr.Sum(a).Over(
			expr.Window{}.Groups(expr.UnboundedPreceding(), expr.Preceding(expr.Col("unbounded"))).ExcludeGroup()),
	} {
		if parsed := expr.MustParse(text); !parsed.Equal(built) || built.String() != text {
			t.Errorf("%s: built %s, parsed %s", text, built, parsed)
		}
	}
	short := expr.MustParse("lag(a respect nulls) over (order by a asc nulls last rows 2 preceding exclude no others)")
	if want := "lag(a) OVER (ORDER BY a ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)"; short.String() != want {
		t.Errorf("got %s", short)
	}
}

func TestWrongClausesPointAtTheFault(t *testing.T) {
	for marked, want := range map[string]string{
		"sum(a) OVER (§ROWS UNBOUNDED FOLLOWING)":                 "cannot start at",
		"sum(a) OVER (§ROWS BETWEEN CURRENT ROW AND 1 PRECEDING)": "starts at CURRENT ROW, which is after its end at 1 PRECEDING",
		"sum(a) OVER (ROWS 1§)":                                   "PRECEDING or FOLLOWING",
		"sum(a) OVER (ORDER BY a §PARTITION BY a)":                "in that order",
		"sum(a) OVER (ROWS CURRENT ROW EXCLUDE §a)":               "TIES or NO OTHERS",
		"sum(a) OVER §w":                                          `expected "("`,
		"§abs(a) OVER ()":                                         "abs is neither",
		"§abs(a ORDER BY a)":                                      "only applies to an aggregate",
		"§rank() FILTER (WHERE a > 1) OVER ()":                    "only applies to an aggregate",
		"1 + §lag(a)":                                             "needs OVER",
		"1 + §sum(a) OVER ()":                                     "a window cannot stand here",
	} {
		e, err := expr.Parse(strings.Replace(marked, "§", "", 1))
		if err == nil {
			_, err = expr.Bind(e, schemaOf("a:int64"))
		}
		if fault, ok := errors.AsType[*expr.Error](err); !ok || !strings.Contains(fault.Message, want) || fault.Pos != strings.Index(marked, "§") {
			t.Errorf("%s: got %v, want %q", marked, err, want)
		}
	}
}
