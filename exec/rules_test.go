package exec_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/optimise"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func ruleNames() (names []string) {
	for _, rule := range optimise.Rules {
		names = append(names, rule.Name)
	}
	return names
}

// ruleSets lists no rule, all of them, and each by itself.
func ruleSets() [][]string {
	return slices.AppendSeq([][]string{nil, ruleNames()}, slices.Chunk(ruleNames(), 1))
}

func runnerWithout(opts *exec.Options, rules []string) *exec.Runner {
	runner := exec.NewRunner(opts)
	if rules == nil {
		return runner
	}
	own := (*run.Runner)(runner).Options()
	own.RulesOff = rules
	return (*exec.Runner)(run.NewRunner(own))
}

func goldenCases(t *testing.T) []goldenCase {
	files := goldenFiles(t)
	var cases []goldenCase
	for _, path := range slices.Sorted(maps.Keys(files)) {
		cases = append(cases, files[path]...)
	}
	return cases
}

func TestEachRuleHasAGoldenPlanAndIsDocumented(t *testing.T) {
	manual, cases := string(must(os.ReadFile("../docs/plans.md"))), goldenCases(t)
	for _, rule := range ruleNames() {
		if !strings.Contains(manual, "`"+rule+"`") {
			t.Errorf("docs/plans.md lacks the rule %s", rule)
		}
		if rule == "estimate-rows" { // a staged plan has its estimates anyway
			continue
		}
		if !slices.ContainsFunc(cases, func(c goldenCase) bool { return plansOf(t, c.plan(t, rule)) != c.plans }) {
			t.Errorf("no golden plan changes without the rule %s", rule)
		}
	}
}

func TestEstimatesReachAJoin(t *testing.T) {
	c := goldenCase{query: "from period\nfilter period <= '2026-03'\nfrom period\nagg max(m3) AS m3\njoin inner on m3"}
	for rule, want := range map[string][2]int64{"": {400, 1}, "estimate-rows": {-1, -1}} {
		sides := must(run.Plan(c.plan(t, rule)).Prepare(t.Context())).Inputs
		if got := [2]int64{sides[0].Rows, sides[1].Rows}; got != want {
			t.Errorf("without %q, the sides have %v rows, want %v", rule, got, want)
		}
	}
}

func TestNoRuleChangesAnAnswer(t *testing.T) {
	for _, c := range goldenCases(t) {
		if strings.Contains(c.query, "from subscriber") && testing.Short() { // it has 200 files
			continue
		}
		leeway := []model.Leeway{model.CloseFloats}
		if regexp.MustCompile("(?m)^(group|repartition|unordered)").MatchString(c.query) {
			leeway = append(leeway, model.AnyOrder)
		}
		want := must(model.Collect(c.plan(t).Batches(t.Context())))
		for _, off := range ruleSets()[1:] {
			got, err := model.Collect(c.plan(t, off...).Batches(t.Context()))
			if err != nil {
				t.Fatalf("%s, without %v: %v", c.title, off, err)
			}
			if strings.Contains(c.query, "distinct\nlimit") && len(got.Rows) == len(want.Rows) { // any rows will do
				continue
			}
			if diff := model.Diff(want, got, leeway...); diff != "" {
				t.Errorf("%s, without %v: %s", c.title, off, diff)
			}
		}
	}
}

// Big overflows wherever m3 is over 9.
func TestNoRuleDecidesAnError(t *testing.T) {
	for steps, fails := range map[string]bool{
		"select m3":                                             false,
		"sort region; filter m3 < 9":                            false,
		"repartition 2; unordered; filter m3 < 9":               false,
		"filter big > 0; sort region; filter m3 < 9":            false,
		"group m3 to max(big); filter m3 < 9":                   false,
		"sort big; group region to count(*)":                    false,
		"unordered; agg max(CASE WHEN m3 < 9 THEN big END)":     false,
		"sort m3; unordered; limit 2":                           false,
		"sort m3; limit 2; group region to max(big)":            false,
		"from period; select m3; union; filter m3 < 9":          false,
		"from period; limit 50; join semi on m3; filter m3 < 9": false,
		"sort region; filter m3 < 11":                           true,
		"sort m3 DESC; limit 1":                                 true,
	} {
		c := goldenCase{query: "from period\nderive m3 * 1000000000000000000 AS big\n" + strings.ReplaceAll(steps, "; ", "\n")}
		for _, off := range ruleSets() {
			_, err := model.Collect(c.plan(t, off...).Batches(t.Context()))
			if fails != errors.Is(err, expr.ErrOverflow) || !fails && err != nil {
				t.Errorf("%s, without %v: got %v", steps, off, err)
			}
		}
	}
}

func TestATaskComputesNoRowPastItsLimit(t *testing.T) {
	opts := &exec.Options{Tasks: 2}
	p := exec.NewRunner(opts).From(must(fragment.FromRows([]struct{ N int64 }{{1}, {2}, {10}}))).
		Select(list("N * 1000000000000000000 AS big")...).Limit(2).Agg(expr.Max("big"))
	got, err := runByTasks(t.Context(), p, opts)
	if err != nil || fmt.Sprint(got.Rows) != "[[2000000000000000000]]" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBatchesHaveThePlansSchema(t *testing.T) {
	p := exec.From(must(fragment.FromRows([]struct{ N int64 }{{1}}))).
		Derive(list("true AS always")...).Select(list("CASE WHEN always THEN N END AS n")...)
	want := must(p.Schema(t.Context()))
	for batch, err := range p.Batches(t.Context()) {
		if err != nil || !batch.Schema().Equal(want) {
			t.Errorf("got %v, %v; want %v", batch, err, want)
		}
	}
}
