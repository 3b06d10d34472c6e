package optimise

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
)

// A visibility says who cares for the order of a node's rows.
type visibility int

const (
	seen   visibility = iota
	freed             // the user has freed it, but still sees what a sort did
	unseen            // the consumer cannot tell
)

// below returns the visibility of one input's order, given that of n's.
func (v visibility) below(n *plan.Node, input int) visibility {
	switch need := n.Step.Needs(input).Order; {
	case need == plan.PassesOrder, need == plan.PicksByOrder && v == freed:
		return v
	case need == plan.FreesOrder:
		return max(v, freed)
	case need == plan.IgnoresOrder, need == plan.BreaksTies && v != seen:
		return unseen
	}
	return seen
}

// dropUnseenSorts drops the sorts whose order nobody can see.
func dropUnseenSorts(o *optimiser, root *plan.Node) *plan.Node { return o.sortedIfSeen(root, seen) }

func (o *optimiser) sortedIfSeen(n *plan.Node, v visibility) *plan.Node {
	if _, sorts := n.Step.(plan.Sort); sorts && v == unseen && o.may(n) {
		return o.sortedIfSeen(n.Inputs[0], v)
	}
	for i, input := range o.visited.Inputs(n) {
		n.Inputs[i] = o.sortedIfSeen(input, v.below(n, i))
	}
	return n
}

// freeOrder marks the nodes whose order is free. The user's own marks then go.
func freeOrder(o *optimiser, root *plan.Node) *plan.Node {
	if !o.may(root) {
		return root
	}
	return o.markOrder(root, seen)
}

func (o *optimiser) markOrder(n *plan.Node, v visibility) *plan.Node {
	if _, frees := n.Step.(plan.Unordered); frees {
		return o.markOrder(n.Inputs[0], v.below(n, 0))
	}
	_, sorts := n.Step.(plan.Sort)
	n.Unordered = v != seen && !sorts
	for i, input := range o.visited.Inputs(n) {
		n.Inputs[i] = o.markOrder(input, v.below(n, i))
	}
	return n
}

// reuseOrder drops a sort of rows that are in its order already.
func reuseOrder(_ *optimiser, n *plan.Node) *plan.Node {
	if s, ok := n.Step.(plan.Sort); ok {
		have := n.Inputs[0].SortedBy(false)
		if slices.Equal(have[:min(len(have), len(s.Keys))], s.Keys) {
			return n.Inputs[0]
		}
	}
	return n
}
