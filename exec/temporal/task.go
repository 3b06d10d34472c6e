package temporal

import (
	"context"
	"iter"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"
	"go.temporal.io/sdk/activity"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/exec/temporal/internal/scratch"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/write"
)

// A try is one run of a task, and the [run.Shuffle] that it has.
type try struct {
	*loadedJob
	opts exec.Options
	out  *scratch.Writer
	rows int64
	// divert, if set, takes the rows in place of out.
	divert func(arrow.RecordBatch) error
}

var _ shuffle.Ranged = (*try)(nil)

// runTask is the activity of a task.
func (w *taskWorker) runTask(ctx context.Context, call taskCall) (done accepted, err error) {
	j, err := w.load(ctx, call.Ticket)
	if err != nil {
		return done, err
	}
	if call.Bundle {
		return done, j.bundle(ctx, call)
	}
	m, number := j.manifest, call.Earlier+int(activity.GetInfo(ctx).Attempt)
	work := tally{Tasks: 1, Retries: int64(number - 1)}
	var mu sync.Mutex
	memory := max(w.MemoryLimit/int64(w.Threads), 4)
	t := &try{loadedJob: j, opts: exec.Options{
		Threads: 1, BatchRows: m.BatchRows, NoPushdown: m.NoPushdown, Allocator: w.alloc, TempDir: w.TempDir, MemoryLimit: memory / 4 * 3,
		Notify: func(n format.Notice) {
			mu.Lock()
			defer mu.Unlock()
			work.note(n)
		},
	}}
	if t.out, err = j.dir.NewWriter(ctx, outputName(call.Stage, call.Task, number), min(memory/8, 64<<20)); err != nil {
		return done, err
	}
	defer t.out.Abort()

	writes := m.Write != nil && call.Stage == len(m.Stages)-1
	if writes {
		t.opts.MemoryLimit = memory / 2
	}
	runner := exec.NewRunner(&t.opts)
	compute := func() error {
		return (*run.Runner)(runner).RunTask(ctx, &t.job, m.Stages[call.Stage].Tasks[call.Task], t)
	}
	switch {
	case !writes:
		err = compute()
	case m.Write.Merge != nil:
		err = t.mergeFiles(ctx, call.Task, &work)
	case m.Write.Rewrites != nil:
		err = t.rewriteFiles(ctx, compute, &work)
	default:
		err = t.stageFiles(ctx, compute, &work)
	}
	if err != nil {
		return done, err
	}
	blocks, err := t.out.Flush()
	if err != nil {
		return done, err
	}
	work.count(runner.Stats(), w.name, blocks)
	return accepted{[]byte{byte(number)}, t.rows}, t.out.Commit(output{blocks, work})
}

// stageFiles turns the rows that compute gives into files of the dataset, which the query's own process publishes.
func (t *try) stageFiles(ctx context.Context, compute func() error, work *tally) error {
	order, schema := t.manifest.Write, t.manifest.Schema.Arrow
	fsys, err := t.stagingFS(order.Dir)
	if err != nil {
		return err
	}
	rows := pipeline.Reader(schema, pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		t.divert = yield
		return compute()
	}))
	defer rows.Release()
	opts := write.Options{
		FS: fsys, PartitionBy: order.PartitionBy, Parquet: order.Parquet, FileRows: order.FileRows, FileBytes: order.FileBytes,
		MaxPartitions: order.MaxPartitions, MaxOpenFiles: order.MaxOpenFiles, Threads: 1, MemoryLimit: t.opts.MemoryLimit, TempDir: t.opts.TempDir,
	}
	opts.Parquet.Threads = 1
	unpacked := write.Order{Dir: order.Dir, Outer: order.Outer, Keys: order.Keys.Arrow, Columns: order.Columns.Arrow}
	if err := unpacked.ReplaceWhere.UnmarshalText(order.ReplaceWhere); err != nil {
		return err
	}
	share, err := write.StageShare(ctx, unpacked, rows, opts)
	work.Staged = []write.Share{share}
	return err
}

// stagingFS returns nil for a dry run, which has no directory.
func (t *try) stagingFS(dir string) (afero.Fs, error) {
	if dir == "" {
		return nil, nil
	}
	return t.dir.Find(dir)
}

func (t *try) Read(ctx context.Context, stage, part int) iter.Seq2[arrow.RecordBatch, error] {
	routes, err := t.routesOf(ctx, stage)
	if err != nil {
		return func(yield func(arrow.RecordBatch, error) bool) { yield(nil, err) }
	}
	ahead := pipeline.Options{Threads: 1, ReadAhead: max(min(t.opts.MemoryLimit/8, 64<<20), 1)}
	return t.dir.Read(ctx, routes.Files, routes.Parts[part], t.opts.Allocator, ahead)
}

func (t *try) Range(ctx context.Context, stage, part int) (shuffle.Range, error) {
	routes, err := t.routesOf(ctx, stage)
	if err != nil {
		return shuffle.Range{}, err
	}
	return routes.Range(part), nil
}

func (t *try) Write(_ context.Context, part int, batch arrow.RecordBatch) error {
	t.rows += batch.NumRows()
	if t.divert != nil {
		return t.divert(batch)
	}
	return t.out.Add(part, batch)
}

func (t *try) WriteSorted(batch arrow.RecordBatch, first, last []byte) error {
	t.rows += batch.NumRows()
	return t.out.AddSorted(batch, first, last)
}
