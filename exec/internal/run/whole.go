package run

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// A Prepared is a physical plan that runs once, in this process.
type Prepared struct {
	*physical.Node
	runner  *Runner
	logical *plan.Node
}

// Batches runs the plan within so much memory, and counts the rows that it returns.
func (p *Prepared) Batches(ctx context.Context, memory int64) iter.Seq2[arrow.RecordBatch, error] {
	return pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		return p.Run(ctx, memory, func(batch arrow.RecordBatch) error {
			p.runner.counters.Returned.Add(batch.NumRows())
			return yield(batch)
		})
	})
}

// Run passes the rows to emit, in batches of just the plan's schema.
func (p *Prepared) Run(ctx context.Context, memory int64, emit flow.Emit) error {
	ctx, stop := p.runner.watch(ctx)
	defer stop()
	stream, err := p.runner.newOpener(p.Node, memory, 0).open(p.Node)
	if err != nil {
		return err
	}
	p.runner.counters.Stages.Add(int64(p.Stages()))
	return stream.InOrder(ctx, nil, shuffle.Conformed(p.runner.opts.Allocator, p.Schema, emit))
}

// An opener turns nodes into operators, and shares the memory among them.
type opener struct {
	runner *Runner
	env    flow.Env
	share  int64
	tight  bool // a thread has under tightMemory
	// replace, if set, may give a node's stream in place of its operator.
	replace func(*physical.Node) (flow.Stream, error)
}

// A file's batches of wide rows may take a kilobyte for each row asked for, so with little memory
// a scan asks for fewer.
const (
	tightMemory    = 128 << 20
	tightBatchRows = 8 << 10
)

// newOpener gives three quarters of the memory to the steps that store rows and to so many other
// holders, and a part of the rest to the batches that wait for their turn. What is left is for the batches being decoded.
func (r *Runner) newOpener(root *physical.Node, memory, holders int64) *opener {
	root.Walk(func(n *physical.Node) {
		if n.Stores {
			holders++
		}
	})
	o := &r.opts
	return &opener{runner: r, share: memory / 4 * 3 / max(holders, 1), tight: memory/int64(o.Threads) < tightMemory, env: flow.Env{
		Threads: o.Threads, BatchRows: o.BatchRows, Allocator: o.Allocator, TempDir: o.TempDir, Plain: o.NoPushdown,
		ReadAhead: max(min(memory/16, pipeline.Options{Threads: o.Threads}.WithDefaults().ReadAhead), 1),
		Notify:    o.Notify, Counters: r.counters.Counters,
	}}
}

func (o *opener) envOf(n *physical.Node) *flow.Env {
	env := o.env
	env.Budget, env.Unordered = mem.NewBudget(o.share), n.Unordered
	return &env
}

func (o *opener) open(n *physical.Node) (stream flow.Stream, err error) {
	if o.replace != nil {
		if stream, err := o.replace(n); stream != nil || err != nil {
			return stream, err
		}
	}
	inputs := make([]flow.Stream, len(n.Inputs))
	for i, input := range n.Inputs {
		if inputs[i], err = o.open(input); err != nil {
			return nil, err
		}
	}
	stream, err = n.Step.Open(o.envOf(n), n, inputs)
	if scan, ok := stream.(*physical.ScanStream); ok {
		scan.Started = o.runner.remember
		if o.tight {
			scan.Hint(flow.Hint{BatchRows: tightBatchRows})
		}
	}
	return stream, err
}
