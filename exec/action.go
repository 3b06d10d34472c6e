package exec

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/friend"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/scanplan"
)

// Schema returns the schema of the result. It checks every step, and reads no rows.
// A mistake in a step is a [*StepError].
func (p Plan) Schema(ctx context.Context) (*arrow.Schema, error) {
	n, err := p.resolve(ctx)
	if err != nil {
		return nil, err
	}
	return n.schema, nil
}

// Batches yields the result, and ends after the first error. A batch is valid for one iteration;
// retain it to keep it. Leaving the loop stops the work.
func (p Plan) Batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		n, err := p.optimised(ctx)
		if err != nil {
			return err
		}
		return flow.Drain(p.runner.batches(ctx, n, p.runner.available()), yield)
	})
}

// Reader returns the result as a reader. Releasing it stops the work.
func (p Plan) Reader(ctx context.Context) (array.RecordReader, error) {
	n, err := p.optimised(ctx)
	if err != nil {
		return nil, err
	}
	return pipeline.Reader(n.schema, p.runner.batches(ctx, n, p.runner.available())), nil
}

// Table returns the whole result, which the caller releases. The memory limit does not cover it.
func (p Plan) Table(ctx context.Context) (arrow.Table, error) {
	n, err := p.optimised(ctx)
	if err != nil {
		return nil, err
	}
	return pipeline.Table(n.schema, p.runner.batches(ctx, n, p.runner.available()))
}

// Head returns the first n rows of the result.
func (p Plan) Head(ctx context.Context, n int64) (arrow.Table, error) { return p.Limit(n).Table(ctx) }

// Count returns the number of rows in the result, and computes nothing else.
func (p Plan) Count(ctx context.Context) (count int64, err error) {
	n, err := p.Agg(expr.Count()).optimised(ctx)
	if err != nil {
		return 0, err
	}
	err = p.runner.run(ctx, n, p.runner.available(), func(batch arrow.RecordBatch) error {
		count = batch.Column(0).(*array.Int64).Value(0)
		return nil
	})
	if err != nil {
		return 0, err
	}
	p.runner.returned.Add(count)
	p.runner.stages.Add(-1) // adding up the tasks' counts is their stage's collection
	return count, nil
}

func (p Plan) resolve(ctx context.Context) (*node, error) {
	if p.runner == nil {
		return nil, errNoPlan
	}
	return resolveWritten(ctx, p.root, nil)
}

func (p Plan) optimised(ctx context.Context) (*node, error) {
	n, err := p.resolve(ctx)
	if err != nil {
		return nil, err
	}
	return optimise(n, &p.runner.opts)
}

// available returns the memory that the caches leave.
func (r *Runner) available() int64 { return r.opts.MemoryLimit - r.cached.Used() }

func (r *Runner) batches(ctx context.Context, n *node, memory int64) iter.Seq2[arrow.RecordBatch, error] {
	return pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		return r.run(ctx, n, memory, func(batch arrow.RecordBatch) error {
			r.returned.Add(batch.NumRows())
			return yield(batch)
		})
	})
}

// run passes the rows of an optimised plan to emit.
func (r *Runner) run(ctx context.Context, n *node, memory int64, emit flow.Emit) error {
	defer r.watch()()
	if err := r.measure(ctx, n, false); err != nil {
		return err
	}
	stream, err := r.newOpener(n, memory).open(n)
	if err != nil {
		return err
	}
	r.stages.Add(int64(len(stagesOf(n))))
	return stream.InOrder(ctx, nil, emit)
}

// measure estimates the rows, and makes the choices that depend on them.
func (r *Runner) measure(ctx context.Context, root *node, everywhere bool) error {
	err := r.estimateRows(ctx, root, everywhere, everywhere)
	if err == nil && !r.opts.NoOptimize && !r.opts.NoPushdown {
		root.walk(useSortedInput)
	}
	return err
}

// A rough estimate reads this many footers at most. Beyond that it goes by the size of the files,
// because the other side of a join may yet rule most of them out.
const (
	roughFooters     = 8
	roughBytesPerRow = 8
)

// estimateRows sets rows in the inputs of the wide steps that have several, or if wanted in every node.
func (r *Runner) estimateRows(ctx context.Context, n *node, wanted, exact bool) error {
	wide := isWide(n)
	n.rows = 0
	for _, input := range n.inputs {
		if err := r.estimateRows(ctx, input, wanted || wide && len(n.inputs) > 1, exact); err != nil {
			return err
		}
		if n.rows = addRows(n.rows, input.rows); wide && len(n.inputs) > 1 {
			n.rows = -1
		}
	}
	window := limitStep{Limit: noLimit}
	switch s := n.step.(type) {
	case scanStep:
		n.rows, window = -1, s.Window
		if fragments := s.source.listing.Fragments; wanted && !exact && len(fragments) > roughFooters && fragments[0].Bytes > 0 {
			n.rows = 0
			for _, f := range fragments {
				n.rows += 1 + f.Bytes/roughBytesPerRow
			}
		} else if wanted {
			var err error
			n.pruner = s.pruner(&r.opts)
			if n.kept, err = friend.Of(n.pruner).Plan(ctx); err != nil {
				return err
			}
			n.rows = scanplan.Rows(n.kept.Tasks)
		}
	case limitStep:
		window = s
	case groupStep:
		if len(s.Keys) == 0 {
			n.rows = 1
		}
	}
	if window.Limit != noLimit && (n.rows < 0 || n.rows > window.Limit) {
		n.rows = window.Limit
	}
	return nil
}

// An opener turns nodes into operators, and shares the memory among them.
type opener struct {
	runner *Runner
	env    flow.Env
	share  int64
	tight  bool // a thread has under tightMemory
	// replace, if set, may give a node's stream in place of its operator.
	replace func(*node) (flow.Stream, error)
}

// A file's batches of wide rows may take a kilobyte for each row asked for, so with little memory
// a scan asks for fewer.
const (
	tightMemory    = 128 << 20
	tightBatchRows = 8 << 10
)

// newOpener gives three quarters of the memory to the wide steps, and a part of the rest to the
// batches that wait for their turn. What is left is for the batches being decoded.
func (r *Runner) newOpener(root *node, memory int64) *opener {
	var holders int64
	root.walk(func(n *node) {
		if isWide(n) {
			holders++
		}
	})
	o := &r.opts
	return &opener{runner: r, share: memory / 4 * 3 / max(holders, 1), tight: memory/int64(o.Threads) < tightMemory, env: flow.Env{
		Threads: o.Threads, BatchRows: o.BatchRows, Allocator: o.Allocator, TempDir: o.TempDir, Plain: o.NoPushdown,
		ReadAhead: max(min(memory/16, pipeline.Options{Threads: o.Threads}.WithDefaults().ReadAhead), 1),
		Notify:    o.Notify, Counters: r.counters,
	}}
}

func (o *opener) envOf(n *node) *flow.Env {
	env := o.env
	env.Budget, env.Unordered = mem.NewBudget(o.share), n.unordered
	return &env
}

func (o *opener) open(n *node) (stream flow.Stream, err error) {
	if o.replace != nil {
		if stream, err := o.replace(n); stream != nil || err != nil {
			return stream, err
		}
	}
	inputs := make([]flow.Stream, len(n.inputs))
	for i, input := range n.inputs {
		if inputs[i], err = o.open(input); err != nil {
			return nil, err
		}
	}
	stream, err = n.step.open(o.envOf(n), n, inputs)
	if scan, ok := stream.(*scanStream); ok {
		scan.started = o.runner.remember
		if o.tight {
			scan.Hint(flow.Hint{BatchRows: tightBatchRows})
		}
	}
	return stream, err
}
