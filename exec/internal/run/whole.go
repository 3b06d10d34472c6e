package run

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// A Prepared is a physical plan that runs once, in this process.
type Prepared struct {
	*physical.Node
	logical *plan.Node
	coded   []string
}

// AllowCodes lets plain text arrive as an *array.Dictionary, where the plan has it so.
func (p *Prepared) AllowCodes() {
	for _, field := range p.Schema.Fields() {
		if id := field.Type.ID(); id == arrow.STRING || id == arrow.BINARY {
			p.coded = append(p.coded, field.Name)
		}
	}
}

// An opener turns nodes into operators, and shares the memory among them.
type opener struct {
	action *Action
	env    flow.Env
	share  int64
	tight  bool // a thread has under tightMemory
	// replace, if set, may give a node's stream in place of its operator.
	replace func(*physical.Node) (flow.Stream, error)
	// shared, if not nil, has the rows that several places use. Whoever sets it closes them.
	shared map[int]*shuffle.Replay
}

// A file's batches of wide rows may take a kilobyte for each row asked for, so with little memory
// a scan asks for fewer.
const (
	tightMemory    = 128 << 20
	tightBatchRows = 8 << 10
)

// newOpener gives three quarters of the memory to the steps that store rows and to so many other
// holders, and a part of the rest to the batches that wait for their turn. What is left is for the batches being decoded.
func (a *Action) newOpener(root *physical.Node, memory, others int64) *opener {
	o := &a.runner.opts
	return &opener{action: a, share: memory / 4 * 3 / max(holders(root)+others, 1), tight: memory/int64(o.Threads) < tightMemory, env: flow.Env{
		Threads: o.Threads, BatchRows: o.BatchRows, Allocator: o.Allocator, TempDir: o.TempDir, Plain: o.NoPushdown,
		ReadAhead: max(min(memory/16, pipeline.Options{Threads: o.Threads}.WithDefaults().ReadAhead), 1),
		Notify:    o.Notify, Counters: a.Counters,
	}}
}

// holders counts the steps that store rows. Those below shared rows count once.
func holders(root *physical.Node) (count int64) {
	seen := map[physical.Shared]bool{}
	var visit func(*physical.Node)
	visit = func(n *physical.Node) {
		if s, ok := n.Step.(physical.Shared); ok {
			if seen[s] {
				return
			}
			seen[s] = true
		}
		if n.Stores {
			count++
		}
		for _, input := range n.Inputs {
			visit(input)
		}
	}
	visit(root)
	return count
}

func (o *opener) envOf(n *physical.Node) *flow.Env {
	env := o.env
	env.Budget, env.Unordered = o.action.newBudget(o.share), n.Unordered
	return &env
}

func (o *opener) open(n *physical.Node) (stream flow.Stream, err error) {
	if o.replace != nil {
		if stream, err := o.replace(n); stream != nil || err != nil {
			return stream, err
		}
	}
	if s, ok := n.Step.(physical.Shared); ok && o.shared != nil {
		return o.openShared(n, s.Key)
	}
	inputs := make([]flow.Stream, len(n.Inputs))
	for i, input := range n.Inputs {
		if inputs[i], err = o.open(input); err != nil {
			return nil, err
		}
	}
	stream, err = n.Step.Open(o.envOf(n), n, inputs)
	if scan, ok := stream.(*physical.ScanStream); ok {
		scan.Started = o.action.remember
		if o.tight {
			scan.Hint(flow.Hint{BatchRows: tightBatchRows})
		}
	}
	return stream, err
}

func (o *opener) openShared(n *physical.Node, key int) (flow.Stream, error) {
	if o.shared[key] == nil {
		in, err := o.open(n.Inputs[0])
		if err != nil {
			return nil, err
		}
		o.shared[key] = shuffle.NewReplay(o.envOf(n), in)
	}
	return o.shared[key].Stream(), nil
}
