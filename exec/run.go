package exec

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
)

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
	ctx, stop := r.watch(ctx)
	defer stop()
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
