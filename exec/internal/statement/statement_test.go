package statement_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/exec/internal/statement"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func field(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

func integer(name string) arrow.Field { return field(name, arrow.PrimitiveTypes.Int64) }

func table(rows []model.Row, fields ...arrow.Field) fragment.Dataset {
	t := &model.Table{Schema: arrow.NewSchema(fields, nil), Rows: rows}
	return fragment.FromBatches(t.Schema, t.Batch(memory.DefaultAllocator))
}

var tables = map[string]fragment.Dataset{
	"t":      table([]model.Row{{int64(1), int64(10)}, {int64(2), int64(20)}, {int64(2), int64(21)}, {nil, int64(30)}}, integer("a"), integer("b")),
	"u":      table([]model.Row{{int64(2), "x"}, {int64(3), "y"}, {nil, "z"}}, integer("a"), field("c", arrow.BinaryTypes.String)),
	"nested": table([]model.Row{{[]any{int64(1), int64(2)}}}, field("s", arrow.StructOf(integer("x"), integer("y")))),
	"years":  years{},
}

func planOf(query string, opts *exec.Options) (exec.Plan, error) {
	script, err := syntax.ParseScript(query)
	if err != nil {
		return exec.Plan{}, tree.Public(err)
	}
	if len(script) == 0 || script[0].Query == nil {
		return exec.Plan{}, errors.New("there is no query")
	}
	runner, env := exec.NewRunner(opts), statement.Env{Params: map[string]expr.Expr{"1": expr.Lit(1), "2": expr.Lit(2)}}
	env.Table = func(_ context.Context, t *syntax.Table) (statement.Table, error) {
		if t.Name == nil || tables[t.Name.Text] == nil {
			return statement.Table{}, errors.New("no such table")
		}
		return statement.Table{Plan: run.Plan(runner.From(tables[t.Name.Text])).Query()}, nil
	}
	return exec.Plan((*run.Runner)(runner).Plan(statement.Plan(script[0].Query, env))), nil
}

var endsInOrder = regexp.MustCompile(`ORDER BY [^)]*$`)

func answer(ctx context.Context, query string, opts *exec.Options) (string, error) {
	p, err := planOf(query, opts)
	if err != nil {
		return "", err
	}
	result, err := model.Collect(p.Batches(ctx))
	if err != nil {
		return "", err
	}
	var rows []string
	for _, row := range result.Rows {
		rows = append(rows, strings.ReplaceAll(strings.TrimSpace(fmt.Sprintln(row...)), "<nil>", "NULL"))
	}
	if !endsInOrder.MatchString(query) {
		slices.Sort(rows)
	}
	return strings.Join(rows, "; "), nil
}

// A fixedCase is a line of testdata/answers.txt.
type fixedCase struct {
	query, want string
	pos         int // of its error, or -1
}

func fixedCases(t testing.TB) (cases []fixedCase) {
	text, err := os.ReadFile("testdata/answers.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if query, want, ok := strings.Cut(line, " =>"); ok && line[0] != '#' {
			cases = append(cases, fixedCase{strings.Replace(query, "‸", "", 1), strings.TrimSpace(want), strings.Index(query, "‸")})
		}
	}
	return cases
}

func TestAnswers(t *testing.T) {
	for _, c := range fixedCases(t) {
		for _, off := range []bool{false, true} {
			got, err := answer(t.Context(), c.query, &exec.Options{NoOptimize: off})
			message, fails := strings.CutPrefix(c.want, "!")
			fault, _ := errors.AsType[*expr.Error](err)
			switch {
			case fails != (err != nil), fails && !strings.Contains(err.Error(), message), !fails && got != c.want:
				t.Errorf("%s (optimiser off: %t)\n got %s, %v\nwant %s", c.query, off, got, err, c.want)
			case c.pos >= 0 && (fault == nil || fault.Text != c.query || fault.Pos != c.pos):
				t.Errorf("%s: got %#v, want an error at byte %d", c.query, fault, c.pos)
			}
		}
	}
}

// years is a dataset that can be listed only with a filter on its year.
type years struct{}

var errUnfiltered = errors.New("listed in full")

func (years) Schema(context.Context) (*arrow.Schema, error) {
	return arrow.NewSchema([]arrow.Field{integer("year"), integer("n")}, nil), nil
}

func (y years) Fragments(ctx context.Context, filter expr.Expr) (*fragment.Listing, error) {
	if !slices.Contains(tree.Columns(filter), "year") {
		return nil, errUnfiltered
	}
	schema, err := y.Schema(ctx)
	return &fragment.Listing{Schema: schema}, err
}

func TestConditionsReachTheListingOnlyWhereTheyHold(t *testing.T) {
	for query, reaches := range map[string]bool{
		"FROM years, t WHERE year = 1":                                                  true,
		"FROM (SELECT year, n + 1 FROM (FROM years)) WHERE year = 1":                    true,
		"WITH w AS (FROM years), v AS (FROM w) FROM v JOIN t ON n = a WHERE v.year = 1": true,
		"WITH w AS (FROM years) FROM w WHERE year = 1 UNION FROM W":                     false,
		"WITH w(n, year) AS (FROM years) FROM w WHERE year = 1":                         false,
		"FROM (SELECT n AS year FROM years) WHERE year = 1":                             false,
		"FROM (SELECT * REPLACE (n AS year) FROM years) WHERE year = 1":                 false,
		"FROM (SELECT n FROM years), (SELECT 1 AS year) WHERE year = 1":                 false,
		"FROM (FROM years LIMIT 5) WHERE year = 1":                                      false,
		"FROM (SELECT year, sum(n) OVER () FROM years) WHERE year = 1":                  false,
		"FROM t LEFT JOIN years ON n = a WHERE year IS NULL":                            false,
	} {
		if _, err := answer(t.Context(), query, nil); reaches && err != nil || !reaches && !errors.Is(err, errUnfiltered) {
			t.Errorf("%s: got %v", query, err)
		}
	}
}

// FuzzStatement parses, binds and optimises. It runs nothing, since a short query can have any number of rows.
func FuzzStatement(f *testing.F) {
	for _, c := range fixedCases(f) {
		f.Add(c.query)
	}
	f.Add("CREATE OR REPLACE VIEW v(x) AS FROM t; COPY (FROM t) TO 'x' (PARTITION_BY (a)); INSERT INTO t BY NAME FROM u; DELETE FROM t WHERE a = $n")
	f.Fuzz(func(t *testing.T, query string) {
		p, err := planOf(query, nil)
		if err == nil {
			_, err = run.Plan(p).Prepare(t.Context())
		}
		if fault, ok := errors.AsType[*expr.Error](err); ok && (fault.Pos < 0 || fault.Pos > len(fault.Text)) {
			t.Errorf("%v points outside its text", err)
		}
	})
}
