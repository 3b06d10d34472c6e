package exec_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
)

var planSeeds = flag.Int("plans", 60, "how many random plans to try")

// randomDataset returns a table, and the same rows in memory or in partitioned Parquet files.
func randomDataset(t *testing.T, r *rand.Rand, tame bool) (*model.Table, fragment.Dataset) {
	opts := &model.Options{ID: r.IntN(2) == 0, Tame: tame, Nested: r.IntN(4) == 0}
	rows := model.Pick(r, 0, 1, 30, 400, 400, 2000)
	if r.IntN(2) == 0 || rows == 0 {
		opts.Types = model.AllTypes()
		table := model.RandomTable(r, rows, opts)
		return table, fragment.FromBatches(table.Schema, table.Batches(nil, r, 300)...)
	}
	table, parts := model.RandomTable(r, rows, opts), make([]any, rows)
	for i := range parts {
		parts[i] = int64(i * 9 / rows)
	}
	table = table.With(arrow.Field{Name: "part", Type: arrow.PrimitiveTypes.Int64, Nullable: true}, parts)
	fs, reader := afero.NewMemMapFs(), table.Reader(nil, r, 300)
	defer reader.Release()
	write := &hive.WriteOptions{FS: fs, PartitionBy: []string{"part"}, Parquet: parquet.WriteOptions{RowGroupRows: 100, Compression: "none"}}
	if _, err := hive.Write(t.Context(), "/data", reader, write); err != nil {
		t.Fatal(err)
	}
	ds, err := hive.Open(t.Context(), "/data", &hive.Options{FS: fs})
	if err != nil {
		t.Fatal(err)
	}
	return table, ds
}

func TestRandomPlansAgreeWithTheModel(t *testing.T) {
	var spilled int64
	for seed := range model.Seeds(*planSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := model.Rand(seed)
			s := &script{r: r, ordered: true, tame: r.IntN(2) == 0}
			var ds fragment.Dataset
			s.want, ds = randomDataset(t, r, s.tame)
			for n := 1 + r.IntN(5); n > 0; n-- {
				s.randomStep(n == 1)
			}
			for _, opts := range []exec.Options{
				{Threads: 1},
				{Threads: 8, BatchRows: 64},
				{Threads: 8, NoOptimize: true},
				{Threads: 1, NoOptimize: true, MemoryLimit: 32 << 10},
				{Threads: 2, NoPushdown: true},
				{Threads: 8, MemoryLimit: 64 << 10, BatchRows: 100},
				{Threads: 1, Tasks: 3, MemoryLimit: model.Pick[int64](r, 0, 32<<10)},
			} {
				spilled += s.check(t, ds, opts).SpilledBytes
			}
			s.check(t, ds, exec.Options{Threads: 2, Tasks: seed % 2 * 3}, ruleNames()...)
			s.check(t, ds, exec.Options{Threads: 2}, model.Pick(r, ruleNames()...))
		})
	}
	if spilled == 0 {
		t.Error("no plan spilled")
	}
}

// check runs the script whole, or task by task if the options give a number of tasks.
func (s *script) check(t *testing.T, ds fragment.Dataset, opts exec.Options, rulesOff ...string) exec.Stats {
	alloc := memory.NewCheckedAllocator(mem.Recycler)
	opts.Allocator, opts.TempDir = alloc, t.TempDir()
	runner := runnerWithout(&opts, rulesOff)
	plan := s.apply(runner.From(ds))
	fail := func(problem any) {
		t.Helper()
		explained, _ := plan.Explain(t.Context())
		opts.Allocator = nil
		t.Fatalf("%v\n%+v, without %v\n%s\n%s", problem, opts, rulesOff, strings.Join(s.text, "\n"), explained)
	}
	got, err := model.Collect(plan.Batches(t.Context()))
	if opts.Tasks > 0 {
		got, err = runByTasks(t.Context(), plan, &opts)
	}
	if err != nil {
		fail(err)
	}
	leeway := []model.Leeway{model.CloseFloats}
	if !s.ordered {
		leeway = append(leeway, model.AnyOrder)
	}
	if diff := model.Diff(s.want, got, leeway...); diff != "" {
		fail(diff)
	}
	if count, err := plan.Count(t.Context()); err != nil || count != int64(len(s.want.Rows)) {
		fail(fmt.Sprintf("counted %d of %d rows: %v", count, len(s.want.Rows), err))
	}
	runner.Close()
	if left, _ := os.ReadDir(opts.TempDir); alloc.CurrentAlloc() != 0 || len(left) > 0 {
		fail(fmt.Sprintf("%d bytes and %d files are left", alloc.CurrentAlloc(), len(left)))
	}
	return runner.Stats()
}

// scratch is what the tasks of a job have written, by stage, task and part.
type scratch [][]map[int][]arrow.RecordBatch

type taskShuffle struct {
	scratch
	task physical.Task
}

func (s taskShuffle) Write(_ context.Context, part int, batch arrow.RecordBatch) error {
	batch.Retain()
	parts := s.scratch[s.task.Stage][s.task.Index]
	parts[part] = append(parts[part], batch)
	return nil
}

func (s scratch) Read(_ context.Context, stage, part int) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for _, parts := range s[stage] {
			for _, batch := range parts[part] {
				if !yield(batch, nil) {
					return
				}
			}
		}
	}
}

// runByTasks sends the job through JSON, and runs each task on a runner of its own, last first.
func runByTasks(ctx context.Context, plan exec.Plan, opts *exec.Options) (*model.Table, error) {
	bound, err := run.Plan(plan).Bind(ctx, false)
	if err != nil {
		return nil, err
	}
	planned, err := run.Plan(plan).Runner().Split(ctx, bound)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(planned)
	j := &physical.Job{Datasets: planned.Datasets}
	if err == nil {
		err = json.Unmarshal(text, j)
	}
	if err != nil {
		return nil, err
	}
	written := make(scratch, len(j.Stages))
	for i, stage := range j.Stages {
		written[i] = make([]map[int][]arrow.RecordBatch, len(stage.Tasks))
		for _, task := range slices.Backward(stage.Tasks) {
			parts := map[int][]arrow.RecordBatch{}
			written[i][task.Index] = parts
			defer func() {
				for _, batches := range parts {
					model.Release(batches)
				}
			}()
			if err := (*run.Runner)(exec.NewRunner(opts)).RunTask(ctx, j, task, taskShuffle{written, task}); err != nil {
				return nil, err
			}
		}
	}
	all, err := model.Collect(written.Read(ctx, len(j.Stages)-1, 0))
	rows := int64(len(all.Rows))
	return all.Slice(int(min(j.Limit.Offset, rows)), int(min(j.Limit.Count, rows))), err
}
