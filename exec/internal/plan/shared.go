package plan

// Shared marks rows that a plan uses in several places. Each place has a copy of the steps below,
// with the same Key and the same column ids.
type Shared struct {
	SameColumns
	Key int
}

func (s Shared) Prune(Set) Step { return s }
func (Shared) Needs(int) Needs  { return Needs{Partitioning: ByHash, Order: IgnoresOrder, Stores: true} }
func (Shared) Gives() Gives     { return Gives{Rows: SameRows} }

// Copy returns n and all below it anew, and counts those nodes.
func (n *Node) Copy() (_ *Node, nodes int) {
	own := *n
	own.Inputs = make([]*Node, len(n.Inputs))
	for i, input := range n.Inputs {
		var below int
		own.Inputs[i], below = input.Copy()
		nodes += below
	}
	return &own, nodes + 1
}

// DropLoneShares returns the plan without the marks of rows that only one place uses.
func DropLoneShares(root *Node) *Node {
	uses := map[int]int{}
	var count func(n *Node)
	count = func(n *Node) {
		if s, ok := n.Step.(Shared); ok {
			if uses[s.Key]++; uses[s.Key] > 1 { // what is below runs once
				return
			}
		}
		for _, input := range n.Inputs {
			count(input)
		}
	}
	count(root)
	var drop func(n *Node) *Node
	drop = func(n *Node) *Node {
		for i, input := range n.Inputs {
			n.Inputs[i] = drop(input)
		}
		if s, ok := n.Step.(Shared); ok && uses[s.Key] < 2 {
			return n.Inputs[0]
		}
		return n
	}
	return drop(root)
}
