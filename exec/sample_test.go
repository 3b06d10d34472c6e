package exec_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// countingRows has N from 0, and K = N % 97, in several fragments.
func countingRows(n int64) fragment.Dataset {
	type row struct {
		N, K int64
		List []int64
	}
	var rows []row
	for i := range n {
		rows = append(rows, row{i, i % 97, []int64{i % 97}})
	}
	var parts []fragment.Dataset
	for part := range slices.Chunk(rows, int(n/5)) {
		parts = append(parts, must(fragment.FromRows(part)))
	}
	return fragment.Union(parts...)
}

// Each set of rows must come as often as its chance says, which is more than each row doing so.
func TestSamplesAreUniform(t *testing.T) {
	const rows, draws = 5, 2000
	from := exec.NewRunner(&exec.Options{Threads: 1}).From(countingRows(rows)).Select(expr.Col("N"))
	pairs := func(size int) float64 { return map[int]float64{2: 0.1}[size] }
	independent := func(size int) float64 { return math.Pow(0.36, float64(size)) * math.Pow(0.64, float64(rows-size)) }
	for name, c := range map[string]struct {
		sample func(seed uint64) exec.Plan
		chance func(size int) float64
	}{
		"rows":           {func(s uint64) exec.Plan { return from.Sample(2, s) }, pairs},
		"rows twice":     {func(s uint64) exec.Plan { return from.Sample(3, s).Sample(2, s) }, pairs},
		"fraction":       {func(s uint64) exec.Plan { return from.SampleFraction(0.36, s) }, independent},
		"fraction twice": {func(s uint64) exec.Plan { return from.SampleFraction(0.6, s).SampleFraction(0.6, s) }, independent},
	} {
		var seen [1 << rows]float64
		for seed := range uint64(draws) {
			set := 0
			for _, row := range must(model.Collect(c.sample(seed).Batches(t.Context()))).Rows {
				set |= 1 << row[0].(int64)
			}
			seen[set]++
		}
		for set, got := range seen {
			want := draws * c.chance(strings.Count(fmt.Sprintf("%b", set), "1"))
			if math.Abs(got-want) > 4*math.Sqrt(want) {
				t.Errorf("%s: the set %05b came %v times, want about %.0f", name, set, got, want)
			}
		}
	}
}

func TestSamplesRepeatHoweverTheyRun(t *testing.T) {
	ds := countingRows(2000)
	inputs := map[string]func(exec.Plan) exec.Plan{
		"scan":      func(p exec.Plan) exec.Plan { return p.Filter(expr.Col("K").Gt(3)) },
		"unordered": exec.Plan.Unordered,
		"groups":    func(p exec.Plan) exec.Plan { return p.GroupBy("K").Agg(expr.Min("N").As("N")) },
		"lists": func(p exec.Plan) exec.Plan { // only the key, which has no order, tells these groups apart
			return p.GroupBy("List").Agg(list("count(*) AS N, count(*) AS K")...)
		},
		"join": func(p exec.Plan) exec.Plan {
			return p.Join(p.Limit(120).Select(expr.Cols("K", "N")...), &exec.JoinOptions{On: exec.On("K")})
		},
	}
	samples := map[string]func(exec.Plan) exec.Plan{
		"few":      func(p exec.Plan) exec.Plan { return p.Sample(20, 7) },
		"many":     func(p exec.Plan) exec.Plan { return p.Sample(1500, 7) },
		"fraction": func(p exec.Plan) exec.Plan { return p.SampleFraction(0.3, math.MaxUint64) },
	}
	for input, before := range inputs {
		for kind, sample := range samples {
			t.Run(input+"/"+kind, func(t *testing.T) {
				s := &script{ordered: true, steps: []func(exec.Plan) exec.Plan{before, sample}}
				s.want = must(model.Collect(s.apply(exec.From(ds)).Batches(t.Context())))
				if diff := model.Diff(s.want.Sort(model.SortKey{Column: "N"}), s.want); input != "join" && input != "lists" && diff != "" {
					t.Errorf("the rows are out of order: %s", diff)
				}
				s.check(t, ds, exec.Options{Threads: 8, BatchRows: 33})
				s.check(t, ds, exec.Options{Threads: 3, NoPushdown: true})
				s.check(t, ds, exec.Options{Threads: 1, NoOptimize: true})
				s.check(t, ds, exec.Options{Threads: 2, Tasks: 3})
				small := s.check(t, ds, exec.Options{Threads: 2, MemoryLimit: 64 << 10})
				if input == "scan" && kind == "many" && small.SpilledBytes == 0 {
					t.Error("a sample larger than the memory limit did not spill")
				}
				// A later filter must not change which rows are drawn.
				later := slices.DeleteFunc(slices.Clone(s.want.Rows), func(row model.Row) bool { return row[s.want.Index("K")].(int64) <= 20 })
				s.add("filter", &model.Table{Schema: s.want.Schema, Rows: later}, func(p exec.Plan) exec.Plan { return p.Filter(expr.Col("K").Gt(20)) })
				s.check(t, ds, exec.Options{Threads: 2})
			})
		}
	}
}

func TestSampleSizes(t *testing.T) {
	p := exec.From(countingRows(50))
	for i, c := range []struct {
		plan exec.Plan
		want int64
	}{
		{p.Sample(0, 1), 0}, {p.Sample(49, 1), 49}, {p.Sample(51, 1), 50}, {p.Sample(math.MaxInt64, 1), 50},
		{p.Limit(0).Sample(3, 1), 0}, {p.SampleFraction(0, 1), 0}, {p.SampleFraction(1, 1), 50},
	} {
		if got := must(c.plan.Count(t.Context())); got != c.want {
			t.Errorf("case %d: got %d rows, want %d", i, got, c.want)
		}
	}
	for i, bad := range []exec.Plan{p.Sample(-1, 1), p.SampleFraction(-0.1, 1), p.SampleFraction(1.1, 1), p.SampleFraction(math.NaN(), 1)} {
		_, err := bad.Count(t.Context())
		if step, ok := errors.AsType[*exec.StepError](err); !ok || step.Kind != "sample" {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}
