package temporal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"go.temporal.io/sdk/activity"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/job"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/exec/temporal/internal/scratch"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/delegate"
	"github.com/dsscan/dsscan/internal/friend"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// A loadedJob is what the tasks of one query share on a worker.
type loadedJob struct {
	dir    scratch.Dir
	expiry *time.Timer

	mu       sync.Mutex
	manifest *manifest // nil until it is read
	job      job.Job
	routes   map[int]*scratch.Routes
}

// jobLife is how long a worker remembers a job after its latest task began.
const jobLife = time.Minute

func (w *taskWorker) load(ctx context.Context, t ticket) (*loadedJob, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	j := w.remember(t.Dir)
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.manifest != nil {
		return j, nil
	}
	m := new(manifest)
	_, err := j.dir.Get(ctx, manifestName, m)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; scratch must be one place that every machine sees", err)
	} else if err != nil {
		return nil, err
	}
	j.job = job.Job{Version: m.JobVersion, Steps: m.Steps, Stages: m.Stages}
	if j.job.Datasets, err = m.Cargo.Unpack(j.dir, w.Formats, format.OpenOptions{Threads: w.Threads, TempDir: w.TempDir}); err != nil {
		return nil, err
	}
	j.manifest = m
	return j, nil
}

func (w *taskWorker) remember(dir string) *loadedJob {
	w.mu.Lock()
	defer w.mu.Unlock()
	if j := w.jobs[dir]; j != nil {
		j.expiry.Reset(jobLife)
		return j
	}
	w.jobs[dir] = &loadedJob{
		dir: scratch.Dir{Path: dir, Find: w.roots.Find}, routes: map[int]*scratch.Routes{},
		expiry: time.AfterFunc(jobLife, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			delete(w.jobs, dir)
		}),
	}
	return w.jobs[dir]
}

func (j *loadedJob) routesOf(ctx context.Context, stage int) (*scratch.Routes, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.routes[stage] == nil {
		routes := new(scratch.Routes)
		if _, err := j.dir.Get(ctx, routesName(stage), routes); err != nil {
			return nil, err
		}
		j.routes[stage] = routes
	}
	return j.routes[stage], nil
}

// A try is one run of a task, and the [job.Shuffle] that it has.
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
	m, number := j.manifest, int(activity.GetInfo(ctx).Attempt)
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
	run := func() error { return friend.Of(runner).RunTask(ctx, &t.job, m.Stages[call.Stage].Tasks[call.Task], t) }
	if writes {
		err = t.stageFiles(ctx, run, &work)
	} else {
		err = run()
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

// stageFiles turns the rows that run gives into files of the dataset, which the query's own process publishes.
func (t *try) stageFiles(ctx context.Context, run func() error, work *tally) error {
	order, schema := t.manifest.Write, t.manifest.Schema.Arrow
	fsys, err := t.dir.Find(order.Dir)
	if err != nil {
		return err
	}
	helper := &delegate.Helper{Order: delegate.Order{Dir: order.Dir, Keys: order.Keys.Arrow, Columns: order.Columns.Arrow}}
	helper.RecordReader = pipeline.Reader(schema, pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		t.divert = yield
		return run()
	}))
	defer helper.Release()
	opts := &hive.WriteOptions{
		FS: fsys, PartitionBy: order.PartitionBy, Parquet: order.Parquet, FileRows: order.FileRows, FileBytes: order.FileBytes,
		MaxPartitions: order.MaxPartitions, MaxOpenFiles: order.MaxOpenFiles, Threads: 1, MemoryLimit: t.opts.MemoryLimit, TempDir: t.opts.TempDir,
	}
	opts.Parquet.Threads = 1
	_, err = hive.Write(ctx, order.Dir, helper, opts)
	work.Staged = []delegate.Staged{helper.Staged}
	return err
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
	if t.rows += batch.NumRows(); t.divert != nil {
		return t.divert(batch)
	}
	return t.out.Add(part, batch)
}

func (t *try) WriteSorted(batch arrow.RecordBatch, first, last []byte) error {
	t.rows += batch.NumRows()
	return t.out.AddSorted(batch, first, last)
}

// collect is the activity that ends a stage, or both sides of a join. It routes the blocks of the
// accepted tries to their parts. Each of its own tries writes the same.
func (w *taskWorker) collect(ctx context.Context, call collectCall) (bool, error) {
	j, err := w.load(ctx, call.Ticket)
	if err != nil {
		return false, err
	}
	n := len(call.Stages)
	files, blocks, work := make([][]scratch.File, n), make([][][]scratch.Block, n), make([]tally, n)
	for i, stage := range call.Stages {
		tasks := len(call.Tries[i])
		outputs := make([]output, tasks)
		files[i], blocks[i] = make([]scratch.File, tasks), make([][]scratch.Block, tasks)
		err := pipeline.Each(ctx, j.dir.Requests(w.Threads), tasks, func(ctx context.Context, _, task int) (err error) {
			files[i][task], err = j.dir.Get(ctx, outputName(stage, task, int(call.Tries[i][task])), &outputs[task])
			return err
		})
		if err != nil {
			return false, err
		}
		for task, out := range outputs {
			blocks[i][task] = out.Blocks
			work[i].add(out.Work)
		}
	}
	stage := j.manifest.Stages[call.Stages[0]]
	var bounds [][]byte
	if stage.Exchange.Kind == job.ByRange {
		bounds = scratch.Bounds(slices.Concat(blocks...), stage.Parts)
	}
	return true, pipeline.Each(ctx, j.dir.Requests(1), 2*n, func(ctx context.Context, _, k int) error {
		if i := k / 2; k%2 == 0 {
			return j.dir.Put(ctx, routesName(call.Stages[i]), scratch.Route(files[i], blocks[i], stage.Parts, bounds))
		}
		return j.dir.Put(ctx, tallyName(call.Stages[k/2]), work[k/2])
	})
}
