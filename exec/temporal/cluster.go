package temporal

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/exec/temporal/internal/allow"
	"github.com/dsscan/dsscan/exec/temporal/internal/ship"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/write"
)

// Options says where a cluster is. It needs an Address and Scratch.
type Options struct {
	Connection
	// Scratch is a directory, or a URL, that means one place to this process and to every worker.
	// Each action makes a directory in it, and removes that when it ends.
	Scratch string
	// FS is the object store that holds Scratch, if that is a URL.
	FS afero.Fs
	// Timeout is how long the server or a worker may be silent before it counts as gone; 0 means 10 s.
	Timeout time.Duration
}

// A Cluster has the actions of an [exec.Plan], and gives the same rows in the same order, wherever
// the plan promises one. Of the plan's runner it takes Tasks, BatchRows, NoOptimize and NoPushdown;
// and for this process, the threads, the allocator and Notify.
//
// It is safe for concurrent use. Like a runner, it remembers every scan for its counters.
type Cluster struct {
	opts       Options
	dispatcher dispatcher

	mu      sync.Mutex
	queries []*query
	undone  bool // the latest one met a changed dataset, so the next is most likely its next try
}

// Dial connects to the server, or fails with [ErrNoServer].
func Dial(ctx context.Context, opts *Options) (*Cluster, error) {
	c, err := newCluster(opts)
	if err != nil {
		return nil, err
	}
	conn, err := c.opts.dial(ctx, processName(), c.opts.Timeout)
	if err != nil {
		return nil, err
	}
	c.dispatcher = &server{c.opts.Connection, conn, c.opts.Timeout}
	return c, nil
}

func newCluster(opts *Options) (c *Cluster, err error) {
	if opts == nil || opts.Scratch == "" {
		return nil, errors.New("a cluster needs a scratch directory")
	}
	c = &Cluster{opts: *opts}
	o := &c.opts
	o.Connection = o.withDefaults()
	if o.Timeout <= 0 {
		o.Timeout = defaultTimeout
	}
	if err := errors.Join(ship.CheckFS(o.FS, o.Scratch), store.CheckURL(o.FS, o.Scratch)); err != nil {
		return nil, err
	}
	o.FS = store.New(o.FS).Afero
	o.Scratch, err = allow.Absolute(o.Scratch)
	return c, err
}

// Close ends the connection. No action may be running.
func (c *Cluster) Close() error {
	c.dispatcher.close()
	return nil
}

// Batches is [exec.Plan.Batches]. The first comes when the workers have finished.
// Ending the context cancels their work.
func (c *Cluster) Batches(ctx context.Context, plan exec.Plan) iter.Seq2[arrow.RecordBatch, error] {
	return scan.AgainUntilGiven(pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		q, err := c.prepare(ctx, plan)
		if err != nil {
			return err
		}
		return flow.Drain(q.batches(ctx), yield)
	}))
}

// Table is [exec.Plan.Table].
func (c *Cluster) Table(ctx context.Context, plan exec.Plan) (arrow.Table, error) {
	return scan.Again(func() (arrow.Table, error) {
		q, err := c.prepare(ctx, plan)
		if err != nil {
			return nil, err
		}
		return pipeline.Table(q.schema, q.batches(ctx))
	})
}

// Count is [exec.Plan.Count].
func (c *Cluster) Count(ctx context.Context, plan exec.Plan) (count int64, err error) {
	return scan.Again(func() (int64, error) { return c.count(ctx, plan) })
}

func (c *Cluster) count(ctx context.Context, plan exec.Plan) (count int64, err error) {
	q, err := c.prepare(ctx, plan.Agg(expr.Count()))
	if err != nil {
		return 0, err
	}
	for batch, err := range q.batches(ctx) {
		if err != nil {
			return 0, err
		}
		count = batch.Column(0).(*array.Int64).Value(0)
	}
	q.returned.Store(count)
	return count, nil
}

// Write is [exec.Plan.Write]. This process takes the dataset's lock, the workers stage the files, and
// this process publishes them if every task succeeds. A partition gets files from each task that
// has rows for it, numbered in the order of those rows.
//
// The workers go by their own threads, memory and temporary directories. Progress is not called.
func (c *Cluster) Write(ctx context.Context, plan exec.Plan, dest string, opts *hive.WriteOptions) (result hive.WriteResult, err error) {
	return scan.Again(func() (hive.WriteResult, error) { return c.write(ctx, plan, dest, opts) })
}

func (c *Cluster) write(ctx context.Context, plan exec.Plan, dest string, opts *hive.WriteOptions) (result hive.WriteResult, err error) {
	o := write.OptionsOf(opts)
	if err := ship.CheckFS(o.FS, dest); err != nil {
		return result, err
	}
	var q *query
	prepare := run.Plan(plan).AsInput(dest, o, func(ctx context.Context, typed run.Plan) (_ write.Input, err error) {
		plan := exec.Plan(typed)
		q, err = c.prepare(ctx, plan)
		if err == nil && q.limited() { // only a task that sees all the rows can tell which to keep
			q, err = c.prepare(ctx, plan.Repartition(1))
		}
		if err != nil {
			return write.Input{}, err
		}
		return write.Input{Schema: q.schema, Reads: q.job.Root.Reads()}, nil
	})
	in, err := prepare(ctx)
	if err != nil {
		return result, err
	}
	o.Progress = nil
	if o.Notify == nil {
		o.Notify = q.local.Notify
	}
	w, err := write.Begin(ctx, dest, o, in, prepare)
	if err != nil || w.Needless() {
		return result, err
	}
	defer w.Close()
	w.Crew = c.crew(plan, o)
	shares, err := q.stageShares(ctx, w.Order(), o)
	if err != nil {
		return result, pipeline.Ended(ctx, err)
	}
	written, err := w.Publish(ctx, shares...)
	err = q.ended(err)
	if err == nil {
		q.returned.Store(written.Rows)
	}
	return hive.WriteResult(written), err
}

// settleDir spells the staging directory for other machines. A dry run has none.
func (order *writeOrder) settleDir(o write.Options) (err error) {
	if !o.DryRun {
		order.Dir, err = allow.Absolute(order.Dir)
		order.Settings = ship.Settings(o.FS, order.Dir)
	}
	return err
}

// stageShares has the workers turn the query's rows into files.
func (q *query) stageShares(ctx context.Context, order write.Order, o write.Options) (shares []write.Share, err error) {
	sent := &writeOrder{
		Dir: order.Dir, Outer: order.Outer, Keys: ship.Schema{Arrow: order.Keys}, Columns: ship.Schema{Arrow: order.Columns},
		PartitionBy: o.PartitionBy, Parquet: o.Parquet, FileRows: o.FileRows, FileBytes: o.FileBytes,
		MaxPartitions: o.MaxPartitions, MaxOpenFiles: o.MaxOpenFiles,
	}
	if sent.ReplaceWhere, err = order.ReplaceWhere.MarshalText(); err != nil {
		return nil, err
	}
	if err := sent.settleDir(o); err != nil {
		return nil, err
	}
	err = q.run(ctx, sent, func() error {
		shares = q.tallies[len(q.tallies)-1].Staged
		return nil
	})
	return shares, err
}
