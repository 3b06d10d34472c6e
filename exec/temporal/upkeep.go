package temporal

import (
	"cmp"
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/exec/internal/upkeep"
	"github.com/dsscan/dsscan/exec/temporal/internal/ship"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/write"
)

// Upsert is [exec.Plan.Upsert]. The workers run the plan, find the rows to replace and rewrite
// their files. The plan's rows pass through this process, which stages them.
func (c *Cluster) Upsert(ctx context.Context, plan exec.Plan, dest string, opts *exec.UpsertOptions) (hive.WriteResult, error) {
	opts = cmp.Or(opts, new(exec.UpsertOptions))
	return c.change(plan, dest, &opts.WriteOptions, func(job *upkeep.Job) (write.Result, error) {
		return job.Upsert(ctx, opts.Key, opts.Latest)
	})
}

// Delete is [exec.Runner.Delete]. The workers find the rows, and rewrite their files.
func (c *Cluster) Delete(ctx context.Context, runner *exec.Runner, dest string, filter expr.Expr, opts *hive.WriteOptions) (hive.WriteResult, error) {
	return c.change(runner.From(nil), dest, opts, func(job *upkeep.Job) (write.Result, error) { return job.Delete(ctx, filter) })
}

// DeleteFrom is [exec.Plan.DeleteFrom]. The workers run the plan, find the rows, and rewrite their files.
func (c *Cluster) DeleteFrom(ctx context.Context, list exec.Plan, dest string, on []exec.JoinKey, opts *hive.WriteOptions) (hive.WriteResult, error) {
	keys := make([]plan.JoinKey, len(on))
	for i, key := range on {
		keys[i] = plan.JoinKey(key)
	}
	return c.change(list, dest, opts, func(job *upkeep.Job) (write.Result, error) { return job.DeleteMatches(ctx, keys) })
}

func (c *Cluster) change(p exec.Plan, dest string, opts *hive.WriteOptions, do func(*upkeep.Job) (write.Result, error)) (hive.WriteResult, error) {
	o := write.OptionsOf(opts)
	if err := ship.CheckFS(o.FS, dest); err != nil {
		return hive.WriteResult{}, err
	}
	result, err := do(&upkeep.Job{Plan: run.Plan(p), Dest: dest, Options: o, Remote: c.rows, Rewrite: c.rewriter(p, o)})
	return hive.WriteResult(result), err
}

// crew has the workers find and remove the rows that a write replaces.
func (c *Cluster) crew(p exec.Plan, o write.Options) write.Crew {
	return write.Crew{Scan: upkeep.Scanner(run.Plan(p), c.rows), Rewrite: c.rewriter(p, o)}
}

func (c *Cluster) rows(ctx context.Context, p run.Plan) (*upkeep.Rows, error) {
	q, err := c.prepare(ctx, exec.Plan(p))
	if err != nil {
		return nil, err
	}
	q.isPart = true
	return &upkeep.Rows{Input: write.Input{Schema: q.schema, Reads: q.job.Root.Reads()}, Batches: q.batches(ctx)}, nil
}

// mostRewriteTasks keeps a task for each file from costing more than the files do.
const mostRewriteTasks = 4096

// rewriter deals the files out by a plan of their numbers.
func (c *Cluster) rewriter(p exec.Plan, o write.Options) write.Rewriter {
	return func(ctx context.Context, dir string, files []write.Rewrite) ([]write.Rewritten, error) {
		order := &writeOrder{Dir: dir}
		numbers := make([]any, len(files))
		for i, f := range files {
			packed, err := ship.PackRewrite(f)
			if err != nil {
				return nil, err
			}
			order.Rewrites, numbers[i] = append(order.Rewrites, packed), int64(i)
		}
		if err := order.settleDir(o); err != nil {
			return nil, err
		}
		schema := arrow.NewSchema(write.PlaceFields()[:1], nil)
		batch := array.NewRecordBatch(schema, []arrow.Array{column.FromValues(memory.DefaultAllocator, schema.Field(0).Type, numbers)}, int64(len(files)))
		dealt := p.Runner().From(fragment.FromBatches(schema, batch)).Repartition(min(len(files), mostRewriteTasks), write.FileColumn).Unordered()
		q, err := c.prepare(ctx, dealt)
		if err != nil {
			return nil, err
		}
		q.isPart = true
		staged := make([]write.Rewritten, len(files))
		return staged, q.run(ctx, order, func() error {
			for i := range staged {
				staged[i] = q.tallies[len(q.tallies)-1].Rewritten[int64(i)]
			}
			return nil
		})
	}
}

// rewriteFiles stages the files whose numbers compute gives.
func (t *try) rewriteFiles(ctx context.Context, compute func() error, work *tally) error {
	order := t.manifest.Write
	fsys, err := t.stagingFS(order.Dir)
	if err != nil {
		return err
	}
	work.Rewritten = map[int64]write.Rewritten{}
	t.divert = func(batch arrow.RecordBatch) error {
		for _, i := range column.Values[int64](batch.Column(0)) {
			if i < 0 || i >= int64(len(order.Rewrites)) {
				return fmt.Errorf("the job has no file %d to rewrite", i)
			}
			file, err := order.Rewrites[i].Unpack(ctx, t.dir)
			if err == nil {
				work.Rewritten[i], err = write.StageRewrite(ctx, order.Dir, file, write.Options{FS: fsys, Threads: 1, MemoryLimit: t.opts.MemoryLimit})
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return compute()
}
