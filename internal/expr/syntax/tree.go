package syntax

// A Tree is what the public Expr is defined as. Packages that may import this one convert between
// the two, so Expr need not export its nodes.
type Tree struct{ root *Node }

// TreeOf returns the tree below root, which may be nil.
func TreeOf(root *Node) Tree { return Tree{root} }

// Root returns the top node, or nil.
func (t Tree) Root() *Node { return t.root }
