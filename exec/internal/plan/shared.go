package plan

// Shared marks rows that a plan uses in several places. Each place has a node of its own with the same
// Key, and all have one slice of Inputs. So the steps below exist once, however often they are used.
type Shared struct {
	SameColumns
	Key int // higher than that of any Shared below
}

func (s Shared) Prune(Set) Step { return s }
func (Shared) Needs(int) Needs  { return Needs{Partitioning: ByHash, Order: IgnoresOrder, Stores: true} }
func (Shared) Gives() Gives     { return Gives{Rows: SameRows} }

// Share returns r as rows that [Relation.Again] may use again.
func (r *Relation) Share() *Relation {
	r.Node.Catalog.shares++
	return r.Then(Shared{Key: r.Node.Catalog.shares})
}

// Again returns shared rows for another place. Their columns must be renamed before they meet those of the first.
func (r *Relation) Again() *Relation { return r.Over(new(*r.Node)) }

// Visited has the shared rows that a walk has gone below.
type Visited map[int]bool

// Inputs returns those of n, unless the walk has had them in another place.
func (v Visited) Inputs(n *Node) []*Node {
	if s, ok := n.Step.(Shared); ok {
		if v[s.Key] {
			return nil
		}
		v[s.Key] = true
	}
	return n.Inputs
}

// DropLoneShares returns the plan without the marks of rows that only one place uses.
func DropLoneShares(root *Node) *Node {
	uses, visited := map[int]int{}, Visited{}
	root.Walk(func(n *Node) {
		if s, ok := n.Step.(Shared); ok {
			uses[s.Key]++
		}
	})
	var drop func(n *Node) *Node
	drop = func(n *Node) *Node {
		for i, input := range visited.Inputs(n) {
			n.Inputs[i] = drop(input)
		}
		if s, ok := n.Step.(Shared); ok && uses[s.Key] < 2 {
			return n.Inputs[0]
		}
		return n
	}
	return drop(root)
}
