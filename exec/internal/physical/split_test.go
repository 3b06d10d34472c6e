package physical_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// numbers has n from 0 to 599 and k = n % 7, in six row groups.
func numbers(opts exec.Options) exec.Plan {
	type row struct{ N, K int64 }
	var parts []fragment.Dataset
	for start := int64(0); start < 600; start += 100 {
		var rows []row
		for n := start; n < start+100; n++ {
			rows = append(rows, row{n, n % 7})
		}
		parts = append(parts, must(fragment.FromRows(rows)))
	}
	return exec.NewRunner(&opts).From(fragment.Union(parts...))
}

func split(t *testing.T, p exec.Plan) *physical.Job {
	return must(run.Plan(p).Runner().Split(t.Context(), must(run.Plan(p).Bind(t.Context(), false))))
}

// shipped returns the job as a worker has it.
func shipped(j *physical.Job) *physical.Job {
	out := &physical.Job{Datasets: j.Datasets}
	must(0, json.Unmarshal(must(json.Marshal(j)), out))
	return out
}

// outline gives, for each stage, its number of tasks and the steps that a worker decodes.
func outline(j *physical.Job) string {
	var stages []string
	for _, stage := range j.Stages {
		text := fmt.Sprint(len(stage.Tasks), ":")
		must(j.Decode(stage.Tasks[0])).Walk(func(n *physical.Node) {
			text += " " + reflect.TypeOf(n.Step).Name()
			if limit, ok := n.Step.(physical.Limit); ok {
				text += fmt.Sprintf("(%d,%d)", limit.Offset, limit.Count)
			}
		})
		stages = append(stages, text)
	}
	return strings.Join(stages, " | ")
}

func every(p exec.Plan, n int64) exec.Plan {
	return exec.Plan(run.Plan(p).Runner().Plan(&plan.Query{Clause: physical.EveryNth{N: n}, Inputs: []*plan.Query{run.Plan(p).Query()}}))
}

func TestStagesFollowFromWhatStepsNeed(t *testing.T) {
	p := numbers(exec.Options{Tasks: 3})
	sums, top := p.GroupBy("K").Agg(expr.Sum("N")), p.Sort(exec.Desc("N")).Offset(1).Limit(4)
	for want, query := range map[string]exec.Plan{
		"3: Scan":             p.Filter(expr.Col("K").Eq(1)),
		"3: Scan Limit(0,15)": p.Offset(5).Limit(10),
		"3: Scan PartialGroup | 3: Receive FinalGroup":                                      sums,
		"3: Scan | 3: Receive Sort":                                                         p.Sort(exec.Asc("K")),
		"3: Scan Sort | 1: Receive Sort Limit(0,5)":                                         top,
		"3: Scan | 5: Receive Unordered":                                                    p.Repartition(5, "K"),
		"3: Scan | 3: Scan | 3: Receive Receive Join":                                       p.Join(p, &exec.JoinOptions{On: exec.On("N")}),
		"6: Scan Scan Union":                                                                p.Union(p),
		"1: Scan Limit(0,9) Select | 3: Receive Sort":                                       p.Limit(9).Sort(exec.Asc("K")),
		"3: Scan | 1: Receive Every":                                                        every(p, 2),
		"3: Scan Sort | 1: Receive Sort Limit(1,4) Every":                                   every(top, 2),
		"3: Scan PartialGroup | 3: Receive FinalGroup | 3: Receive Sort | 1: Receive Every": every(sums, 2),
	} {
		j := split(t, query)
		if got := outline(shipped(j)); got != want || j.Root.Stages() != len(j.Stages) {
			t.Errorf("got  %s\nwant %s, which are counted as %d", got, want, j.Root.Stages())
		}
	}
}

func TestAJoinsSidesShareTheirRanges(t *testing.T) {
	p := numbers(exec.Options{Tasks: 2})
	stages := split(t, p.Join(p.Select(expr.MustParse("N::INTEGER AS small")), &exec.JoinOptions{On: exec.On("K=small")})).Stages
	for side, want := range []string{"K faces small: int32", "small faces K: int64"} {
		e := stages[side].Exchange
		facing := must(shuffle.DecodeSchema(e.Facing)).Field(0)
		got := fmt.Sprintf("%s faces %s: %s", e.Keys[0].Column, facing.Name, facing.Type)
		if got != want || e.Kind != plan.ByRange || e.Side != side || stages[side].Consumer != stages[0].Consumer {
			t.Errorf("side %d: %s in %+v", side, got, e)
		}
	}
}

func TestTasksTakeEachRowGroupOnceAndInOrder(t *testing.T) {
	for tasks, want := range map[int]string{0: "[[0 1 2 3 4 5]]", 2: "[[0 1 2] [3 4 5]]", 50: "[[0] [1] [2] [3] [4] [5]]"} {
		var got [][]int
		for i, task := range split(t, numbers(exec.Options{Tasks: tasks})).Stages[0].Tasks {
			got = append(got, nil)
			for _, g := range task.RowGroups {
				got[i] = append(got[i], g.Fragment)
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%d tasks: got %v, want %s", tasks, got, want)
		}
	}
}

// A carrier keeps the batches by stage and part. Its tasks run in order.
type carrier struct {
	stage   int
	written map[[2]int][]arrow.RecordBatch
}

func (c *carrier) Write(_ context.Context, part int, batch arrow.RecordBatch) error {
	batch.Retain()
	c.written[[2]int{c.stage, part}] = append(c.written[[2]int{c.stage, part}], batch)
	return nil
}

func (c *carrier) Read(_ context.Context, stage, part int) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for _, batch := range c.written[[2]int{stage, part}] {
			if !yield(batch, nil) {
				return
			}
		}
	}
}

func runTask(t *testing.T, j *physical.Job, task physical.Task, c *carrier) error {
	return (*run.Runner)(exec.NewRunner(nil)).RunTask(t.Context(), j, task, c)
}

func TestANewOperatorRunsAsTasksUnasked(t *testing.T) {
	for want, query := range map[string]func(exec.Plan) exec.Plan{
		"[[0] [175] [350] [525]]": func(p exec.Plan) exec.Plan { return every(p.Filter(expr.Col("K").Eq(0)), 25) },
		"[[0] [350] [525]]":       func(p exec.Plan) exec.Plan { return every(p.Unordered(), 175).Filter(expr.Col("N").Ne(175)) },
		"[[0] [200] [400]]":       func(p exec.Plan) exec.Plan { return every(p.Distinct(), 200) },
		"[[6] [4] [2] [0]]": func(p exec.Plan) exec.Plan {
			return every(p.Repartition(4).GroupBy("K").Agg(expr.Min("N").As("N")).Sort(exec.Desc("K")), 2)
		},
	} {
		for _, width := range []int{1, 2, 5} {
			p := query(numbers(exec.Options{Threads: width, Tasks: width, BatchRows: 10 * width})).Select(expr.Col("N"))
			j, c := shipped(split(t, p)), &carrier{written: map[[2]int][]arrow.RecordBatch{}}
			for c.stage = range j.Stages {
				for _, task := range j.Stages[c.stage].Tasks {
					must(0, runTask(t, j, task, c))
				}
			}
			whole, byTasks := must(model.Collect(p.Batches(t.Context()))), must(model.Collect(c.Read(t.Context(), c.stage, 0)))
			if fmt.Sprint(whole.Rows) != want || fmt.Sprint(byTasks.Rows) != want {
				t.Errorf("at a width of %d, got %v whole and %v by tasks, want %s", width, whole.Rows, byTasks.Rows, want)
			}
		}
	}
}

func TestForeignJobsAreRefused(t *testing.T) {
	for _, c := range []struct {
		want   string
		damage func(*physical.Job, *physical.Task)
	}{
		{"plan version", func(j *physical.Job, _ *physical.Task) { j.Version++ }},
		{"lacks dataset", func(j *physical.Job, _ *physical.Task) { j.Datasets = nil }},
		{"no step of kind", func(j *physical.Job, _ *physical.Task) {
			j.Stages[0].Steps = bytes.Replace(j.Stages[0].Steps, []byte("PartialGroup"), []byte("Pivot"), 1)
		}},
		{"not one of this job", func(_ *physical.Job, task *physical.Task) { task.Stage = 9 }},
		{"not one of this job", func(_ *physical.Job, task *physical.Task) { task.Source = 9 }},
		{"dataset changed", func(_ *physical.Job, task *physical.Task) { task.RowGroups[0].Path = "gone" }},
	} {
		j := shipped(split(t, numbers(exec.Options{}).Distinct()))
		task := j.Stages[0].Tasks[0]
		c.damage(j, &task)
		if err := runTask(t, j, task, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
