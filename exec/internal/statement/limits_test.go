package statement_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// repeated joins n copies of a pattern, in which # is the copy's number from 1, and @ the number before.
func repeated(n int, pattern, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.NewReplacer("#", fmt.Sprint(i+1), "@", fmt.Sprint(i)).Replace(pattern)
	}
	return strings.Join(parts, separator)
}

func joins(n int) string {
	return "SELECT count(*) FROM t t0 " + repeated(n, "JOIN t t# ON t#.a = t@.a AND t#.b = t0.b", " ")
}

func nested(n int, pattern string) string {
	return "SELECT a FROM t t0 " + repeated(n, pattern, " ") + strings.Repeat(")", n)
}

func doubling(n int) string {
	return "WITH w0 AS (FROM t), " + repeated(n, "w# AS (FROM w@ UNION FROM w@)", ", ") + fmt.Sprint(" FROM w", n)
}

func TestStatementsPastALimitAreRefused(t *testing.T) {
	for query, want := range map[string]string{
		strings.Repeat(" ", syntax.MaxStatementBytes) + "FROM t":                                                        "too long",
		joins(syntax.MaxTables):                                                                                         "too many tables",
		nested(syntax.MaxQueryDepth, "WHERE a IN (SELECT a FROM t t#"):                                                  "nested too deeply",
		"FROM " + strings.Repeat("(", 100_000):                                                                          "nested too deeply",
		"SELECT " + strings.Repeat("(", 100_000):                                                                        "nested too deeply",
		repeated(syntax.MaxSetOperands+1, "SELECT #", " UNION "):                                                        "too many set operations",
		"SELECT 1 FROM t GROUP BY CUBE (" + repeated(13, "a + #", ",") + ")":                                            "too many grouping sets",
		"SELECT (WITH w0 AS (SELECT t.a), " + repeated(60, "w# AS (FROM w@ UNION FROM w@)", ", ") + " FROM w60) FROM t": "too large",
	} {
		if _, err := answer(t.Context(), query, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %.200v, want %q", query, err, want)
		}
	}
}

func TestSharedRowsArePlannedAndMadeOnce(t *testing.T) {
	for query, want := range map[string]string{
		doubling(40): "1 10; 2 20; 2 21; NULL 30",
		nested(40, "WHERE b NOT IN (SELECT b FROM t t#"): "1; 2; 2; NULL",
	} {
		p, _ := planOf(query, nil)
		if _, err := p.Explain(t.Context()); err != nil {
			t.Errorf("%.80s: %.200v", query, err)
		}
		if got, err := answer(t.Context(), query, nil); got != want {
			t.Errorf("%.80s: got %s, %.200v; want %s", query, got, err, want)
		}
	}
}

func TestTwoStatementsInOnePlanShareNothing(t *testing.T) {
	first, _ := planOf("WITH w AS (SELECT 1 AS n) FROM w UNION FROM w", nil)
	second, _ := planOf("WITH w AS (SELECT 2 AS n) FROM w UNION FROM w", nil)
	got, err := model.Collect(first.Union(second).Batches(t.Context()))
	if err != nil || fmt.Sprint(got.Rows) != "[[1] [2]]" {
		t.Errorf("got %v, %v", got, err)
	}
}

func BenchmarkPlanning(b *testing.B) {
	for _, c := range []struct{ name, query string }{
		{"20 joins", joins(20)},
		{"63 joins", joins(63)},
		{"63 left joins", strings.ReplaceAll(joins(63), "JOIN", "LEFT JOIN")},
		{"63 laterals", "FROM (SELECT a AS x0 FROM t), " + repeated(62, "(SELECT x@ + 1 AS x#)", ", ")},
		{"nested IN", nested(99, "WHERE a IN (SELECT a FROM t t#")},
		{"nested NOT IN", nested(99, "WHERE a NOT IN (SELECT a FROM t t#")},
		{"nested EXISTS", nested(50, "WHERE EXISTS (FROM t t# WHERE t#.a = t@.a AND t#.b > 0) AND EXISTS (FROM t t#")},
		{"nested correlated", nested(30, "WHERE t@.a = t0.a AND b >= (SELECT max(b) FROM t t#")},
		{"nested tables", repeated(49, "SELECT a + 1 AS a, b FROM (", "") + "FROM t" + strings.Repeat(") WHERE a > 0", 49)},
		{"300 subqueries", "SELECT " + repeated(300, "(SELECT max(c) FROM u WHERE u.a = t.a + #)", ", ") + " FROM t"},
		{"1000 unions", repeated(1000, "SELECT a + # FROM t", " UNION ALL ")},
		{"1000 excepts", repeated(1000, "SELECT a + # FROM t", " EXCEPT ")},
		{"2000 columns", "FROM (SELECT " + repeated(2000, "a + # AS c#", ", ") + " FROM t) JOIN u ON c1 = a ORDER BY c2"},
		{"2000 aggregates", "SELECT a, " + repeated(2000, "sum(b + #)", ", ") + " FROM t GROUP BY a"},
		{"2000 conditions", "FROM t, u WHERE t.a = u.a AND " + repeated(2000, "t.a <> #", " AND ")},
		{"1000 WITHs", "WITH w0 AS (FROM t), " + repeated(1000, "w# AS (FROM w@ WHERE a > -#)", ", ") + " FROM w1000"},
		{"WITHs used twice", doubling(200)},
		{"4096 sets", "SELECT count(*) FROM t GROUP BY CUBE (" + repeated(12, "a + #", ",") + ")"},
		{"50000 values", "VALUES " + repeated(50_000, "(#, 'n#')", ", ")},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				p, err := planOf(c.query, nil)
				if err == nil {
					_, err = run.Plan(p).Prepare(b.Context())
				}
				if err != nil {
					b.Fatalf("%.200v", err)
				}
			}
		})
	}
}
