package typed

import (
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// An expression that is written twice is bound once, so the nodes form a graph. A node with several
// parents keeps its value for as long as the frame lasts. Its failures are kept with it, and each
// parent gets only those of the rows that it needs, so a CASE still guards.

// bind returns the node that was made for the same expression, if there is one.
func (b *binder) bind(at *syntax.Node) *Node {
	hash := at.Hash()
	earlier, seen := b.bound[hash]
	if seen && syntax.Equal(earlier.at, at) {
		return earlier.node
	}
	n := b.bindAnew(at)
	if !n.isConst() && !n.volatile { // a literal remembers where it was written
		if b.bound == nil {
			b.bound = map[uint64]boundSyntax{}
		}
		b.bound[hash] = boundSyntax{at, n}
	}
	return n
}

type boundSyntax struct {
	at   *syntax.Node
	node *Node
}

// countParents is the last step of binding, after which no node changes.
func (n *Node) countParents() {
	if n.isConst() || n.parents > 1 {
		return
	}
	n.parents++
	if n.parents == 1 {
		for _, arg := range n.args {
			arg.countParents()
		}
	}
}

func (n *Node) isShared() bool { return n.parents > 1 }

type sharedKey struct {
	node  *Node
	scope *itemScope
}

// A sharedValue is a node's value for some rows.
type sharedValue struct {
	rows   []uint64
	values *vector.Vector
	failed faults
}

func (f *frame) evalShared(n *Node, need []uint64) (*vector.Vector, faults) {
	key := sharedKey{n, f.scope}
	known, seen := f.shared[key]
	if !seen || !vector.Covers(known.rows, need) {
		// The branches of a CASE ask for different rows. To go by each would double the work at every level.
		known = f.evalToKeep(n, need, seen && f.scope == nil)
		if f.shared == nil {
			f.shared = map[sharedKey]sharedValue{}
		}
		f.shared[key] = known
	}
	v := *known.values
	v.Valid = f.both(v.Valid, need)
	if known.failed == nil {
		return &v, nil
	}
	rows := f.Zeros(f.rows)
	known.failed.rowsIn(rows)
	return &v, faults{{rows, known.failed.explain}}.only(need)
}

// evalToKeep evaluates n for the rows in need, or for all the rows if it is asked to and they fit.
func (f *frame) evalToKeep(n *Node, need []uint64, all bool) sharedValue {
	mark, err := f.Mark(), f.Err
	known := sharedValue{rows: f.Copy(need)}
	if all {
		kernel.Fill(known.rows, f.rows)
	}
	known.values, known.failed = f.evalAnew(n, known.rows)
	if all && err == nil && f.Err != nil {
		f.Release(mark)
		f.Err = nil
		clear(f.shared) // some were cut short
		return f.evalToKeep(n, need, false)
	}
	f.Keep(mark)
	return known
}
