package physical

import (
	"cmp"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/exec/internal/plan"
)

// mostBroadcastRows is about what a task holds without spilling.
const mostBroadcastRows = 4 << 20

// A broadcaster is a step of two inputs that may be right when each task has all of one, and any share of the other.
type broadcaster interface {
	mayBroadcast(n *Node, side int) bool
}

// givesAlone reports whether a join gives rows of a side without the other's. Every task that had them would.
func givesAlone(kind join.Kind, side int) bool {
	return kind.Unmatched[side] || side == join.Left && !kind.Pairs
}

func (s Match) mayBroadcast(_ *Node, side int) bool {
	return side == s.Build && !givesAlone(s.Kind, side)
}

// mayBroadcast is false if the order is seen, since that is the order of the ranges.
func (s Join) mayBroadcast(n *Node, side int) bool {
	return n.Unordered && !givesAlone(s.Kind, side) && (s.AsOf == nil || side == join.Right)
}

// planBroadcasts settles the exchanges anew, since a broadcast changes which rows are in one task.
func (s Sizing) planBroadcasts(root *Node) (err error) {
	root.Walk(func(n *Node) {
		err = cmp.Or(err, n.planExchanges())
		for _, side := range []int{join.Right, join.Left} {
			if step, ok := n.Step.(broadcaster); ok && err == nil && step.mayBroadcast(n, side) && s.paysToBroadcast(n, side) {
				n.exchanges[side], n.exchanges[1-side] = Exchange{Kind: plan.OneTask, Broadcast: true}, Exchange{Kind: plan.AnyTask}
				return
			}
		}
	})
	return err
}

// paysToBroadcast reports whether all the copies of one side are no more rows than the other, which is then not
// shuffled. With no keys to split by, one task would otherwise have all the work.
func (s Sizing) paysToBroadcast(n *Node, side int) bool {
	small, large := n.Inputs[side].likelyRows(), n.Inputs[1-side].likelyRows()
	if n.exchanges[side].Kind == plan.OneTask {
		return small <= min(large, mostBroadcastRows)
	}
	return small <= min(large/int64(s.width(n)), mostBroadcastRows)
}

func (n *Node) likelyRows() int64 {
	if n.logical.Expected > 0 {
		return int64(min(n.logical.Expected, float64(n.mostRows())))
	}
	return n.mostRows()
}

// broadcastInput returns the input that all of n's tasks get, if there is one.
func (n *Node) broadcastInput() (input int, ok bool) {
	input = slices.IndexFunc(n.exchanges, func(e Exchange) bool { return e.Broadcast })
	return input, input >= 0
}

// IsForOthers reports whether all of a node's rows start from the sources of other tasks, as in a union.
func (n *Node) IsForOthers(task Task) bool {
	var own, others bool
	n.Walk(func(below *Node) {
		own, others = own || below.Source == task.Source, others || below.Source != 0
	})
	return others && !own
}
