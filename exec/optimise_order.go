package exec

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/flow"
)

// An orderNeed says who cares for the order of a node's rows.
type orderNeed int

const (
	orderSeen   orderNeed = iota
	orderFreed            // the user has freed it, but still sees what a sort did
	orderUnseen           // the consumer cannot tell
)

// sortedBy returns the keys that n's rows are sorted by, unless n.unordered.
func sortedBy(n *node) []flow.SortKey {
	if s, ok := n.step.(sortedStep); ok {
		return s.sortedBy(n)
	}
	return nil
}

// markOrder marks the nodes whose order is free, and drops the sorts that change nothing.
func (o *optimiser) markOrder(n *node, need orderNeed) *node {
	n.unordered = need != orderSeen
	switch s := n.step.(type) {
	case unorderedStep:
		return o.markOrder(n.inputs[0], max(need, orderFreed))
	case sortStep:
		if have := sortedBy(n.inputs[0]); !o.plain && need == orderUnseen {
			return o.markOrder(n.inputs[0], need)
		} else if !o.plain && len(have) >= len(s.Keys) && slices.Equal(have[:len(s.Keys)], s.Keys) {
			return o.markOrder(n.inputs[0], orderSeen)
		}
		n.unordered = false
	case limitStep:
		if need == orderUnseen {
			need = orderSeen // it decides which rows
		}
	}
	for i, input := range n.inputs {
		below := need
		if s, ok := n.step.(orderUser); ok {
			if below = orderUnseen; s.usesOrder(n, i) {
				below = orderSeen
			}
		}
		n.inputs[i] = o.markOrder(input, below)
	}
	return n
}
