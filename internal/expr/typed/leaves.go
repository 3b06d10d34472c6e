package typed

import (
	"slices"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// Parts are some parts of a value, as the paths that [column.PruneType] takes.
type Parts = [][]string

// Whole is all of a value, and Outline only its nulls and lengths.
var (
	Whole   = Parts{nil}
	Outline = Parts{{column.Outline}}
)

// within returns the parts of a struct's field as parts of the struct.
func within(parts Parts, path ...string) Parts {
	longer := make(Parts, len(parts))
	for i, part := range parts {
		longer[i] = slices.Concat(path, part)
	}
	return longer
}

// These are values of Node.reads.

func readsOutline(int, Parts) Parts { return Outline }

// readsFirst is for a result that is some of the first argument's items.
func readsFirst(arg int, wanted Parts) Parts {
	if arg == 0 {
		return wanted
	}
	return Whole
}

// readsBody is for a result that is a body's values.
func readsBody(arg int, wanted Parts) Parts {
	if arg == 0 {
		return Outline
	}
	return wanted
}

// Leaves calls visit for each part of a column that the wanted parts of n's value depend on.
// A path starts with the column's name.
func (n *Node) Leaves(wanted Parts, visit func(path []string)) {
	n.leaves(wanted, func(column *Node, parts Parts) {
		for _, path := range within(parts, column.path...) {
			visit(path)
		}
	})
}

func (n *Node) leaves(wanted Parts, visit func(column *Node, parts Parts)) {
	reads := func(arg int) Parts {
		switch {
		case n.kind == kindIsNull:
			return Outline
		case n.reads == nil:
			return Whole
		}
		return n.reads(arg, wanted)
	}
	switch {
	case n.kind == kindColumn:
		visit(n, wanted)
	case n.only != nil && n.only.family != vector.Other && n.size >= syntax.Large:
		visit(n.only, Whole)
	case n.group != nil && all(n.group.columns(), func(column *Node) bool { return column.family != vector.Other }):
		for _, column := range n.group.columns() {
			visit(column, Whole)
		}
	case n.binds != 0:
		ofItems := slices.Clip(reads(0))
		n.args[1].leaves(reads(1), func(column *Node, parts Parts) {
			if column.uses != n.binds {
				visit(column, parts)
			} else if !column.isPosition {
				ofItems = append(ofItems, within(parts, column.path[1:]...)...)
			}
		})
		n.args[0].leaves(ofItems, visit)
	default:
		for i, arg := range n.args {
			arg.leaves(reads(i), visit)
		}
	}
}

// KeepLeaves is the function that drops all but some parts of a value, each a list of field names.
// The optimiser writes it, so that a scan reads no others.
const KeepLeaves = "keep_leaves"

func (s site) keepLeaves(args []*Node) *Node {
	parts := append(make(Parts, len(args)-1), Outline...)
	for i, arg := range args[1:] {
		if arg.invariant == nil || !arg.isList() || arg.invariant() == nil {
			refuse(s.at.Args[i+1], "%s needs a constant list of field names, but %s", s.at.Text, describe(arg))
		}
		for _, step := range column.Value(arg.invariant(), 0).([]any) {
			name, _ := step.(string)
			parts[i] = append(parts[i], name)
		}
	}
	return s.step(Node{Type: column.PruneType(args[0].Type, parts), args: args[:1], reads: func(int, Parts) Parts { return parts }, run: func(c *call) {
		c.same()
		if c.out.Array != nil {
			c.out.Array = c.Own(column.Narrow(c.Memory(), c.out.Array, c.node.Type))
		}
	}})
}
