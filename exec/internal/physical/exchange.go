package physical

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
)

// An Exchange says how the rows that leave a stage are spread over the tasks of the next.
type Exchange struct {
	Kind plan.Partitioning // OneTask, ByHash or ByRange; AnyTask is none, for the rows that meet a broadcast
	Keys []flow.SortKey    `json:",omitempty"`
	// Broadcast says that every task gets the rows, which are stored as for one.
	Broadcast bool `json:",omitempty"`
	// Where two inputs have the same ranges, Facing is an encoded schema of the other's keys, and Side is 0 or 1.
	Facing []byte `json:",omitempty"`
	Side   int    `json:",omitempty"`
}

// KeyNames returns the columns of its keys.
func (e Exchange) KeyNames() (names []string) {
	for _, key := range e.Keys {
		names = append(names, key.Column)
	}
	return names
}

// planExchanges gives n the exchanges that its step needs.
func (n *Node) planExchanges() (err error) {
	n.exchanges = nil
	for i, input := range n.Inputs {
		needs := n.logical.Step.Needs(i)
		if needs.Order == plan.NeedsPositions {
			needs.Partitioning = plan.OneTask
		}
		if needs.Partitioning == plan.ByPartition {
			input.Walk(func(below *Node) { below.byPartition = true })
		}
		// Rows that are in one task already stay there, unless the step stores them: that always starts a stage.
		if needs.Partitioning > plan.ByRange || needs.Partitioning == plan.OneTask && !n.Stores && len(n.Inputs) == 1 && input.inOneTask() {
			return nil
		}
		exchange := Exchange{Kind: needs.Partitioning, Keys: inputNames(n.logical, i).Keys(needs.Keys)}
		if exchange.Kind == plan.ByRange && len(n.Inputs) == 2 {
			var facing []arrow.Field
			for _, key := range n.logical.Step.Needs(1 - i).Keys {
				facing = append(facing, n.logical.Catalog.Field(key.ID))
			}
			exchange.Side = i
			if exchange.Facing, err = shuffle.EncodeSchema(arrow.NewSchema(facing, nil)); err != nil {
				return err
			}
		}
		n.exchanges = append(n.exchanges, exchange)
	}
	return nil
}

// inOneTask reports whether one task gives all of n's rows.
func (n *Node) inOneTask() bool {
	if small, ok := n.broadcastInput(); ok {
		return n.Inputs[1-small].inOneTask()
	}
	if n.exchanges != nil {
		return n.exchanges[0].Kind == plan.OneTask
	}
	return len(n.Inputs) == 1 && n.Inputs[0].inOneTask()
}

// finalLimit returns the limit, or the limited scan, that only columns are computed after. It takes no
// exchange: whoever collects the last stage applies it again. Tasks then compute those columns for
// rows that the result leaves out, so none may be able to fail.
func (n *Node) finalLimit() (*Node, plan.Limit) {
	switch s := n.Step.(type) {
	case Limit:
		return n, s.Limit
	case Scan:
		if s.Limit != plan.AllRows && !n.logical.CanFail() {
			return n, s.Limit
		}
	}
	if n.logical.RowByRow() {
		if final, limit := n.Inputs[0].finalLimit(); final != nil && !n.logical.CanFail() {
			return final, limit
		}
	}
	return nil, plan.AllRows
}

// Stages returns the number of stages that [Split] would make of a plan.
func (n *Node) Stages() int {
	final, _ := n.finalLimit()
	stages := 1
	n.Walk(func(n *Node) {
		if _, ok := n.broadcastInput(); ok {
			stages++
		} else if n != final {
			stages += len(n.exchanges)
		}
	})
	return stages
}

// A Receive is a leaf of a stage: one part of what an earlier stage has written. Package run opens it.
type Receive struct {
	Stage    int
	Exchange Exchange
	States   bool `json:",omitempty"` // a Sender wrote it, so the batches do not have the node's schema
}

func init() { registerJSON[Receive]() }

func (s Receive) Describe(*Node) (string, string) { return "receive", fmt.Sprint("stage ", s.Stage+1) }

func (Receive) Open(*flow.Env, *Node, []flow.Stream) (flow.Stream, error) {
	return nil, errors.New("only a task can receive rows")
}

// A Sender is a partial step that makes the parts itself, of something other than rows. Send takes the place of Open.
type Sender interface {
	Send(ctx context.Context, env *flow.Env, n *Node, in flow.Stream, task, parts int, write func(part int, batch arrow.RecordBatch) error) error
}
