package exec_test

import (
	"context"
	"flag"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/exec/internal/statement"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func planOfSQL(runner *exec.Runner, tables map[string]fragment.Dataset, query string) exec.Plan {
	env := statement.Env{Table: func(_ context.Context, t *syntax.Table) (statement.Table, error) {
		return statement.Table{Plan: run.Plan(runner.From(tables[t.Name.Text])).Query()}, nil
	}}
	return exec.Plan((*run.Runner)(runner).Plan(statement.Plan(must(syntax.ParseScript(query))[0].Query, env)))
}

var seedScale = flag.Int("seed-scale", 1, "multiplies the number of random statements")

func TestStatementsAgreeWithTheModel(t *testing.T) {
	for seed := range model.Seeds(60) * *seedScale {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := model.Rand(seed)
			s, tables := model.RandomStatement(r, model.Pick(r, 1, 1, 1, 2, 2)), map[string]fragment.Dataset{}
			for _, name := range []string{"t", "u", "v"} {
				tables[name] = fragment.FromBatches(s.Tables[name].Schema, s.Tables[name].Batches(memory.DefaultAllocator, r, 4)...)
			}
			leeway := []model.Leeway{model.AnyTypes, model.AnyOrder}
			if s.Sorted {
				leeway = leeway[:1]
			}
			ways := []struct {
				name string
				opts exec.Options
			}{
				{"as written", exec.Options{Threads: 1, NoOptimize: true}},
				{"optimised", exec.Options{Threads: 1}},
				{"in little memory", exec.Options{Threads: 3, BatchRows: 2, MemoryLimit: 4 << 10, TempDir: t.TempDir()}},
				{"as stages", exec.Options{Threads: 2, Tasks: 3}},
			}
			for _, way := range ways {
				checked := memory.NewCheckedAllocator(memory.DefaultAllocator)
				way.opts.Allocator = checked
				var got *model.Table
				var err error
				if p := planOfSQL(exec.NewRunner(&way.opts), tables, s.SQL); way.opts.Tasks > 0 {
					got, err = runByTasks(t.Context(), p, &way.opts)
				} else {
					got, err = model.Collect(p.Batches(t.Context()))
				}
				if err != nil {
					t.Fatalf("%s\n%s: %v", s.SQL, way.name, err)
				}
				if diff := model.Diff(s.Answer, got, leeway...); diff != "" {
					t.Fatalf("%s\n%s: %s\n%v", s.SQL, way.name, diff, s.Tables)
				}
				checked.AssertSize(t, 0)
			}
		})
	}
}
