package exec_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
)

var update = flag.Bool("update", false, "rewrite the plans in testdata/plans")

// A golden file is a list of cases. Each has a title, a query of one step to a line, and its plans:
//
//	== A filter moves into the scan
//	from period
//	filter m3 > 30
//	-- logical
//	...
type goldenCase struct{ title, query, plans string }

func goldenFiles(t *testing.T) map[string][]goldenCase {
	files := map[string][]goldenCase{}
	for _, path := range must(filepath.Glob("testdata/plans/*.txt")) {
		text := strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n")
		for _, section := range strings.Split("\n"+text, "\n== ")[1:] {
			title, rest, _ := strings.Cut(section, "\n")
			query, _, _ := strings.Cut(rest, "\n-- ")
			files[path] = append(files[path], goldenCase{title, strings.TrimSpace(query), strings.TrimSpace(rest[len(query):])})
		}
	}
	if len(files) == 0 {
		t.Fatal("there are no golden plans")
	}
	return files
}

// plan builds the query. Each "from" starts a plan, and a join or a union combines the last two.
func (c goldenCase) plan(t *testing.T, rulesOff ...string) exec.Plan {
	opts := &exec.Options{Threads: 2, Tasks: 2, NoOptimize: strings.HasPrefix(c.query, "no-optimize")}
	runner := runnerWithout(opts, rulesOff)
	t.Cleanup(func() { runner.Close() })
	var p exec.Plan
	var earlier []exec.Plan
	left := func() exec.Plan {
		last := earlier[len(earlier)-1]
		earlier = earlier[:len(earlier)-1]
		return last
	}
	for line := range strings.Lines(c.query) {
		switch verb, args, _ := strings.Cut(strings.TrimSpace(line), " "); verb {
		case "no-optimize":
		case "from":
			earlier, p = append(earlier, p), runner.From(metersBy(args))
		case "sql":
			tables := map[string]fragment.Dataset{"meters": metersBy("period")}
			p = planOfSQL(runner, tables, args)
		case "filter":
			p = p.Filter(expr.MustParse(args))
		case "select":
			p = p.Select(list(args)...)
		case "derive":
			p = p.Derive(list(args)...)
		case "agg":
			p = p.Agg(list(args)...)
		case "group":
			keys, aggregates, _ := strings.Cut(args, " to ")
			p = p.GroupBy(list(keys)).Agg(list(aggregates)...)
		case "distinct":
			p = p.Distinct()
		case "sort":
			p = p.Sort(must(exec.ParseSort(args))...)
		case "offset":
			p = p.Offset(must(strconv.ParseInt(args, 10, 64)))
		case "limit":
			p = p.Limit(must(strconv.ParseInt(args, 10, 64)))
		case "sample":
			p = p.Sample(must(strconv.ParseInt(args, 10, 64)), 1)
		case "unordered":
			p = p.Unordered()
		case "repartition":
			words := strings.Fields(args)
			p = p.Repartition(must(strconv.Atoi(words[0])), words[1:]...)
		case "cache":
			p = must(p.Cache(t.Context()))
		case "union":
			p = left().Union(p)
		case "join":
			how, keys, _ := strings.Cut(args, " on ")
			keys, time, asOf := strings.Cut(keys, " as of ")
			join := &exec.JoinOptions{How: exec.JoinKind(how), On: must(exec.ParseJoinKeys(keys))}
			if asOf {
				join.AsOf = &exec.AsOf{On: exec.On(time)[0]}
			}
			p = left().Join(p, join)
		default:
			t.Fatalf("%s: there is no step %q", c.title, verb)
		}
	}
	return p
}

func plansOf(t *testing.T, p exec.Plan) string {
	bound := must(run.Plan(p).Bind(t.Context(), false))
	logical := must(physical.Lower(bound.Node)).Print("")
	optimised := must(run.Plan(p).Runner().Prepare(t.Context(), bound, false)).Print("")
	staged, _, _ := strings.Cut(must(p.Explain(t.Context())), "\nA stage costs")
	staged = filepath.ToSlash(strings.ReplaceAll(staged, "\n\n", "\n"))
	return fmt.Sprintf("-- logical\n%s-- optimised\n%s-- staged\n%s", logical, optimised, staged)
}

func TestGoldenPlans(t *testing.T) {
	for path, cases := range goldenFiles(t) {
		var sections []string
		for _, c := range cases {
			plans := plansOf(t, c.plan(t))
			if plans != c.plans && !*update {
				t.Errorf("%s: %s\ngot\n%s\nwant\n%s\nIf that is right, run: go test ./exec -run Golden -update", path, c.title, plans, c.plans)
			}
			sections = append(sections, fmt.Sprintf("== %s\n%s\n%s\n", c.title, c.query, plans))
		}
		if *update {
			if err := os.WriteFile(path, []byte(strings.Join(sections, "\n")), 0o666); err != nil {
				t.Fatal(err)
			}
		}
	}
}
