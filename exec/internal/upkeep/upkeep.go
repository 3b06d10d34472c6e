// Package upkeep finds the stored rows that an upsert or a delete removes, by plans over the places
// of those rows. Package write then rewrites their files.
//
//	source ─▶ its keys, spooled ─▶ the files that may hold one ─▶ semi join ─▶ places of rows ─▶ write
//	                                partitions and statistics
package upkeep

import (
	"cmp"
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/write"
)

// Rows is a result that has yet to be read, which it can be once.
type Rows struct {
	write.Input
	Batches iter.Seq2[arrow.RecordBatch, error]
}

// RowsOf returns the rows of a reader.
func RowsOf(reader array.RecordReader) *Rows {
	rows := &Rows{Input: write.Input{Schema: reader.Schema()}}
	if traced, ok := reader.(scan.TracedReader); ok {
		rows.Reads = traced.Reads()
	}
	rows.Batches = pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		for reader.Next() {
			if err := yield(reader.RecordBatch()); err != nil {
				return err
			}
		}
		return reader.Err()
	})
	return rows
}

// A Job is one change to a dataset.
type Job struct {
	// Plan gives the runner, and the source's rows unless there are Given ones.
	Plan  run.Plan
	Given *Rows

	Dest    string
	Options write.Options

	// On a cluster, Remote prepares the plans that read files, and Rewrite has the workers rewrite them.
	Remote  Preparer
	Rewrite write.Rewriter

	action *run.Action
}

// start waits for memory, which must come before the dataset's lock. Plans get half of it. The
// writer and the spools share the rest. If it succeeds, the action must be ended.
func (j *Job) start(ctx context.Context) error {
	if err := j.Plan.Check(); err != nil {
		return err
	}
	j.action = j.Plan.Start()
	half, threads, err := j.action.ReserveLarge(ctx)
	if err != nil {
		j.action.End()
		return err
	}
	o, own := &j.Options, j.Plan.Runner().Options()
	o.Threads, o.TempDir, o.MemoryLimit = cmp.Or(o.Threads, threads), cmp.Or(o.TempDir, own.TempDir), cmp.Or(o.MemoryLimit, max(half/4*3, 1))
	if o.Notify == nil {
		o.Notify = own.Notify
	}
	return nil
}

// A Preparer readies a plan to run, in this process or on a cluster.
type Preparer func(context.Context, run.Plan) (*Rows, error)

// Within returns the preparer of plans that are part of an action.
func Within(action *run.Action) Preparer {
	return func(ctx context.Context, p run.Plan) (*Rows, error) {
		prepared, err := p.Prepare(ctx)
		if err != nil {
			return nil, err
		}
		return &Rows{
			write.Input{Schema: prepared.Schema, Reads: prepared.Reads()},
			pipeline.Seq(func(yield func(arrow.RecordBatch) error) error { return action.Run(ctx, prepared, yield) }),
		}, nil
	}
}

func (j *Job) here(ctx context.Context, p run.Plan) (*Rows, error) { return Within(j.action)(ctx, p) }

// prepare is here, or else on the cluster.
func (j *Job) prepare(ctx context.Context, p run.Plan) (*Rows, error) {
	if j.Remote != nil {
		return j.Remote(ctx, p)
	}
	return j.here(ctx, p)
}

// each passes a query's result to emit.
func (j *Job) each(ctx context.Context, where Preparer, q query, emit flow.Emit) error {
	rows, err := where(ctx, j.Plan.Of(q.Query))
	if err != nil {
		return err
	}
	return flow.Drain(rows.Batches, emit)
}

// source returns what prepares the source's rows, with text in the dataset's types, and keeps them in rows.
func (j *Job) source(p run.Plan, rows *Rows) func(context.Context) (write.Input, error) {
	return p.AsInput(j.Dest, j.Options, func(ctx context.Context, typed run.Plan) (write.Input, error) {
		prepared, err := j.prepare(ctx, typed)
		if err != nil {
			return write.Input{}, err
		}
		*rows = *prepared
		return rows.Input, nil
	})
}

// Scanner returns one that scans by plans, so that the runner counts the work, or the cluster does it.
func Scanner(p run.Plan, prepare Preparer) write.Scanner {
	return func(ctx context.Context, ds fragment.Dataset, filter expr.Expr, columns []expr.Expr) iter.Seq2[arrow.RecordBatch, error] {
		return pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
			rows, err := prepare(ctx, p.Of(from(ds).where(filter).project(columns...).unordered().Query))
			if err != nil {
				return err
			}
			return flow.Drain(rows.Batches, yield)
		})
	}
}

// Delete removes the rows where a filter is true.
func (j *Job) Delete(ctx context.Context, filter expr.Expr) (write.Result, error) {
	if err := j.start(ctx); err != nil {
		return write.Result{}, err
	}
	defer j.action.End()
	return write.Delete(ctx, j.Dest, filter, j.Options, write.Crew{Scan: Scanner(j.Plan, j.prepare), Rewrite: j.Rewrite})
}

// A query is package exec's builder, for the few clauses that are needed here.
type query struct{ *plan.Query }

func from(ds fragment.Dataset) query { return query{&plan.Query{Clause: &plan.From{Dataset: ds}}} }

func (q query) then(clause plan.Clause, others ...query) query {
	next := &plan.Query{Clause: clause, Inputs: []*plan.Query{q.Query}, Blame: func(err error) error { return err }}
	for _, other := range others {
		next.Inputs = append(next.Inputs, other.Query)
	}
	return query{next}
}

func (q query) where(condition expr.Expr) query    { return q.then(plan.Where{Condition: condition}) }
func (q query) project(columns ...expr.Expr) query { return q.then(plan.SelectList(columns)) }
func (q query) unordered() query                   { return q.then(plan.Unordered{}) }
func (q query) limit(n int64) query                { return q.then(plan.Limit{Count: n}) }

func (q query) groupBy(keys []expr.Expr, aggregates ...expr.Expr) query {
	return q.then(plan.GroupBy{Keys: keys, Aggregates: aggregates})
}
