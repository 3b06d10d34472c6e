package temporal

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/exec/temporal/internal/scratch"
	"github.com/dsscan/dsscan/exec/temporal/internal/ship"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/scanner"
)

// A query is one action on a cluster.
type query struct {
	cluster *Cluster
	local   run.Options  // of the plan's own runner
	planner *exec.Runner // counts what was pruned
	job     *physical.Job
	schema  *arrow.Schema // of the result
	cores   int
	formats []string // the workers' custom ones
	isPart  bool     // of a larger job, whose size its own does not tell
	id      string
	dir     scratch.Dir

	returned atomic.Int64
	mu       sync.Mutex
	progress progress
	tallies  []tally // one a stage, once all have ended
}

// prepare prunes the datasets, and splits the plan for the workers that there are.
func (c *Cluster) prepare(ctx context.Context, plan exec.Plan) (*query, error) {
	bound, err := run.Plan(plan).Bind(ctx, false)
	if err != nil {
		return nil, err
	}
	q, err := c.newQuery(ctx, plan)
	if err != nil {
		return nil, err
	}
	q.schema = bound.Schema
	q.job, err = (*run.Runner)(q.planner).Split(ctx, bound)
	return q, err
}

// newQuery returns one that has no job yet.
func (c *Cluster) newQuery(ctx context.Context, plan exec.Plan) (*query, error) {
	workers, err := c.dispatcher.pollers(ctx)
	if err != nil {
		return nil, err
	}
	q := &query{cluster: c, local: run.Plan(plan).Runner().Options(), id: scratch.NewName()}
	q.dir = scratch.Dir{Path: paths.Join(c.opts.Scratch, q.id), Find: func(string) (afero.Fs, error) { return c.opts.FS, nil }}
	for _, w := range workers {
		q.cores, q.formats = q.cores+w.Cores, append(q.formats, w.Formats...)
	}
	opts := q.local
	opts.Threads = q.cores
	q.planner = (*exec.Runner)(run.NewRunner(opts))
	return q, nil
}

func (q *query) limited() bool { return q.job.Limit.Offset > 0 || q.job.Limit.Count != math.MaxInt64 }

func (q *query) notify(message string) { q.local.Notify(format.Notice{Message: message}) }

// call returns what the workflow needs to know of the job.
func (q *query) call() (call queryCall, err error) {
	opts := &q.cluster.opts
	call = queryCall{Ticket: ticket{version, q.dir.Path, opts.Timeout, ship.Settings(opts.FS, q.dir.Path)}, Cores: q.cores}
	stages, tasks := q.job.Stages, 0
	waiting := map[int]int{} // by consumer, the latest stage that feeds it
	for i, stage := range stages {
		plan := stagePlan{Tasks: len(stage.Tasks)}
		if stage.Enough != math.MaxInt64 {
			plan.Enough = max(stage.Enough, 1)
		}
		if left, ok := waiting[stage.Consumer]; ok {
			plan.Collect, call.Stages[left].Collect = call.Stages[left].Collect, nil
		}
		plan.Collect, waiting[stage.Consumer] = append(plan.Collect, i), i
		call.Stages, tasks = append(call.Stages, plan), tasks+plan.Tasks
	}
	if tasks > mostTasks || len(stages) > mostStages {
		err = fmt.Errorf("the plan has %d tasks in %d stages, and a cluster takes %d in %d", tasks, len(stages), mostTasks, mostStages)
	}
	return call, err
}

// run runs the workflow, and calls finish before it removes what that left in scratch.
func (q *query) run(ctx context.Context, write *writeOrder, finish func() error) error {
	call, err := q.call()
	if err != nil {
		return err
	}
	if err := q.dir.Make(); err != nil {
		return fmt.Errorf("scratch: %w", err)
	}
	defer q.clean(ctx, q.dir.Lease(ctx, q.cluster.opts.Scratch))
	m := manifest{
		JobVersion: q.job.Version, Stages: q.job.Stages, Schema: ship.Schema{Arrow: q.schema},
		BatchRows: q.local.BatchRows, NoPushdown: q.local.NoPushdown, Write: write,
	}
	if m.Functions, err = physical.Signatures(q.job.Functions); err != nil {
		return err
	}
	if m.Cargo, err = ship.Pack(ctx, q.job.Datasets, q.dir, q.formats); err != nil {
		return err
	}
	if err := q.dir.Put(ctx, manifestName, m); err != nil {
		return err
	}
	q.cluster.mu.Lock()
	again := q.cluster.undone
	q.cluster.queries, q.cluster.undone = append(q.cluster.queries, q), false
	q.cluster.mu.Unlock()
	if !again {
		q.warnIfSmall()
	}

	err = q.cluster.dispatcher.run(ctx, q.id, call, watcher{notify: q.notify, advanced: func(sofar progress) {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.progress = sofar
	}})
	if err == nil {
		err = q.readTallies(ctx)
	}
	if err != nil {
		return q.ended(err)
	}
	return finish()
}

// ended leaves out of the cluster's counters a query that has met a changed dataset.
func (q *query) ended(err error) error {
	if !errors.Is(err, fragment.ErrChanged) {
		return err
	}
	c := q.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queries, c.undone = slices.DeleteFunc(c.queries, func(other *query) bool { return other == q }), true
	if q.job.Root != nil && slices.ContainsFunc(q.job.Root.Reads(), func(read scan.Read) bool { return scan.ReadsOnce(read.Listing) }) {
		return scan.Final(err)
	}
	return err
}

func (q *query) clean(ctx context.Context, endLease func() (swept []string)) {
	for _, path := range endLease() {
		q.local.Notify(format.Notice{Path: path, Message: "removed, since its query has been gone for a day"})
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Minute)
	defer cancel()
	if err := q.dir.Remove(ctx); err != nil {
		q.local.Notify(format.Notice{Path: q.dir.Path, Message: "could not remove it: " + err.Error()})
	}
}

// Below both of these, dispatching the stages takes longer than one machine takes for the work.
const (
	smallRows  = 40_000_000
	smallBytes = 256 << 20
)

func (q *query) warnIfSmall() {
	var rows, bytes int64
	for _, stage := range q.job.Stages {
		for _, task := range stage.Tasks {
			for _, group := range task.RowGroups {
				rows, bytes = rows+max(group.Rows, 0), bytes+group.Bytes
			}
		}
	}
	if !q.isPart && rows < smallRows && bytes < smallBytes {
		size := scanner.Count(rows).String() + " rows"
		if rows == 0 {
			size = scanner.Count(bytes).String() + " bytes"
		}
		q.notify("this job is too small to gain from a cluster: it reads at most " + size)
	}
}

func (q *query) readTallies(ctx context.Context) error {
	tallies := make([]tally, len(q.job.Stages))
	err := pipeline.Each(ctx, q.dir.Requests(1), len(tallies), func(ctx context.Context, _, stage int) error {
		_, err := q.dir.Get(ctx, tallyName(stage), &tallies[stage])
		return err
	})
	if err != nil {
		return err
	}
	for _, t := range tallies {
		for _, notice := range t.Notices {
			q.local.Notify(notice)
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.tallies = tallies
	return nil
}

// batches runs the workflow, and yields the last stage's rows.
func (q *query) batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		return q.run(ctx, nil, func() error { return q.result(ctx, shuffle.Conformed(q.local.Allocator, q.schema, yield)) })
	})
}

func (q *query) result(ctx context.Context, emit flow.Emit) error {
	var routes scratch.Routes
	if _, err := q.dir.Get(ctx, routesName(len(q.job.Stages)-1), &routes); err != nil {
		return err
	}
	enough := errors.New("enough rows")
	skip, left := q.job.Limit.Offset, q.job.Limit.Count
	batches := q.dir.Read(ctx, routes.Files, routes.Parts[0], q.local.Allocator, pipeline.Options{Threads: q.local.Threads})
	err := flow.Drain(batches, func(batch arrow.RecordBatch) error {
		start := min(skip, batch.NumRows())
		rows := min(left, batch.NumRows()-start)
		skip, left = skip-start, left-rows
		if rows > 0 {
			kept := batch.NewSlice(start, start+rows)
			defer kept.Release()
			q.returned.Add(rows)
			if err := emit(kept); err != nil {
				return err
			}
		}
		if left == 0 {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		return nil
	}
	return err
}
