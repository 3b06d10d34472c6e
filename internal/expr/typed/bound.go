package typed

import "github.com/apache/arrow-go/v18/arrow"

// A Bound is what the public type of that name is defined as. Packages that may import this one
// convert between the two, so that type need not export its nodes.
type Bound struct {
	root   *Node
	result arrow.DataType // unlike a node's type, a plain column's keeps its encoding
}

// BoundOf returns the expression below root, or nil if root is nil.
func BoundOf(root *Node) *Bound {
	switch {
	case root == nil:
		return nil
	case root.kind == kindColumn:
		return &Bound{root, root.field.Type}
	}
	return &Bound{root, root.Type}
}

// Root returns the top node.
func (b *Bound) Root() *Node { return b.root }

// Type returns the type of the result.
func (b *Bound) Type() arrow.DataType { return b.result }

// With is [Node.With], and keeps the type of the result.
func (b *Bound) With(constants map[string]any) *Bound {
	if root := b.root.With(constants); root != b.root {
		return &Bound{root, b.result}
	}
	return b
}
