// Package typed is an expression that has met a schema.
//
// Bind turns syntax into a tree of few kinds of node. On the way it folds constants, pushes NOT
// down to the leaves, makes every conversion a step of its own, and turns each comparison with
// constants into a predicate in the operand's own type. Three walks then serve every operator:
//
//	eval.go      the value of each row
//	match.go     the rows where a condition is true
//	simplify.go  what a condition can be, given facts about its columns
//
// They do work once where they can: for a repeated expression (shared.go), for the rows that have one
// value (entries.go), and for the many terms of an OR (term_group.go).
//
// The functions are tables, which function.go lists.
package typed

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/jsondoc"
)

type kind uint8

const (
	kindStep    kind = iota // computes from args
	kindTest                // applies a predicate to args[0]
	kindIsNull              // of args[0]
	kindAnd                 // of two or more args, none of them an AND unless that is a group
	kindOr                  // likewise
	kindColumn              // or a struct's field
	kindConst               // the same for every row
	kindLambda              // an operand that is only printed: its body is an argument of the step
	kindUnknown             // a condition that could not be bound yet: it may be anything
)

// A Node is one operation. It never changes once it is finished, and may be shared.
type Node struct {
	Type       arrow.DataType // never a dictionary or another encoding
	family     vector.Family
	uuid       bool   // its 16 bytes are spelled as a UUID
	json       bool   // its text is JSON
	mixedZones string // of a timestamp, the sources that differ in its zone
	wholeDays  bool   // of a duration: it counts days, which move a wall clock
	kind       kind
	args       []*Node

	// A step has one of these. run sees only rows where no argument is null; the others are null.
	run     func(c *call)
	lenient func(f *frame, n *Node, need []uint64) (*vector.Vector, faults)
	// A step may have one of these, for Simplify. monotone reports whether, within the given spans,
	// the result moves only one way as any one argument grows.
	monotone func(args []span) bool
	bounds   func(args []span) span
	fails    bool // the step itself can fail for a row
	costly   bool // it pays to look for runs, or for a small range, in its argument
	// reads says which parts of an argument some parts of the result depend on. Without it, that is all of them.
	reads func(arg int, wanted Parts) Parts
	binds useSet // of a step over items, the parameter of its body

	group    *termGroup    // of an AND or an OR
	extracts *jsondoc.Path // of a step that gives the JSON at one path of its argument

	predicate predicate
	not       bool // negates a test or IS NULL

	*reference
	*constant

	// The node prints as at, with operands for its arguments. The steps between it and
	// its operands are never printed.
	at       *syntax.Node
	operands []*Node

	uses      useSet
	invariant invariant
	loose     bool // it is a nested literal of weak constants
	canFail   bool
	volatile  bool  // it gives other values each time, so it is never folded
	parents   uint8 // up to 2
	hollow    bool  // it reads a column of the null type
	size      int   // of the tree, counting shared nodes each time
	only      *Node // the column that it is a function of, if there is just one
	sole      *Node // the only column, if there is one and the node is null where that is
}

// A reference names a column, or a struct's field.
type reference struct {
	path        []string
	name        string // the path as an expression, which no other path shares
	field       arrow.Field
	numericText bool
	isPosition  bool // it is a lambda's second parameter
}

var (
	boolType   = arrow.FixedWidthTypes.Boolean
	intType    = arrow.PrimitiveTypes.Int64
	uintType   = arrow.PrimitiveTypes.Uint64
	floatType  = arrow.PrimitiveTypes.Float64
	textType   = arrow.BinaryTypes.String
	binaryType = arrow.BinaryTypes.Binary
	dateType   = arrow.FixedWidthTypes.Date32
)

func (n *Node) isConst() bool { return n.kind == kindConst }

func (n *Node) isNull() bool { return n.isConst() && n.null }

func (n *Node) isWeak() bool { return n.isConst() && n.weak }

func sameColumn(a, b *Node) bool {
	return a != nil && b != nil && a.kind == kindColumn && b.kind == kindColumn && a.name == b.name
}

// finish works out what follows from a node's arguments, and folds it if it can.
func finish(n *Node) *Node {
	n.family, n.canFail, n.size, n.sole = vector.FamilyOf(n.Type), n.fails, 1, nil
	n.hollow, n.uses, n.invariant = false, 0, nil
	strict := n.run != nil || n.kind == kindTest
	constant, null, single := !n.volatile, false, strict || n.kind == kindAnd || n.kind == kindOr
	for i, arg := range n.args {
		uses := arg.uses
		if uses == 0 && !arg.isConst() && arg.invariant == nil {
			uses = usesRow
		}
		if i == 1 {
			uses &^= n.binds
		}
		n.uses |= uses
		n.canFail, n.hollow = n.canFail || arg.canFail, n.hollow || arg.hollow
		n.size, n.volatile = n.size+arg.size, n.volatile || arg.volatile
		constant, null = constant && uses == 0, null || arg.isNull()
		if !strict || !arg.isConst() {
			single = single && arg.sole != nil && (n.sole == nil || sameColumn(n.sole, arg.sole))
			n.sole = arg.sole
		}
	}
	if !single {
		n.sole = nil
	}
	n.only = n.onlyColumn()
	switch {
	case strict && null && !n.hollow && !slices.ContainsFunc(n.args, (*Node).CanFail):
		return nullOf(n.Type)
	case constant && n.family == vector.Other:
		n.invariant = sync.OnceValue(n.computeOnce)
	case constant:
		// A failure stays in the tree, for the rows that reach it.
		f := frame{rows: 1, Scratch: vector.Scratch{Heap: true}}
		switch v, failed := f.eval(n, []uint64{1}); {
		case failed != nil || f.Err != nil:
		case v.Valid[0] == 0:
			return nullOf(n.Type)
		default:
			return constantOf(n.Type, v.Value(0))
		}
	}
	return n
}

func (n *Node) onlyColumn() (only *Node) {
	if n.binds != 0 || n.volatile || n.hollow {
		return nil
	}
	for _, arg := range n.args {
		if arg.isConst() || arg.invariant != nil {
			continue
		}
		if arg.only == nil || only != nil && !sameColumn(only, arg.only) {
			return nil
		}
		only = arg.only
	}
	return only
}

// nullAs gives a type to a node of the null type. A column stays in the tree, so that a scan still
// notices a file in which it has values.
func nullAs(n *Node, t arrow.DataType) *Node {
	if n.isConst() {
		return nullOf(t)
	}
	return finish(&Node{Type: t, args: []*Node{n}, operands: []*Node{n},
		at:      &syntax.Node{Kind: syntax.Cast, Text: "cast", Type: t},
		lenient: func(f *frame, n *Node, _ []uint64) (*vector.Vector, faults) { return f.nulls(n), nil },
		bounds:  func(args []span) span { return span{null: true, fails: args[0].fails} }})
}

// spelledAs returns n, to be printed as at with the given operands.
func (n *Node) spelledAs(at *syntax.Node, operands ...*Node) *Node {
	if n.kind != kindStep && n.kind != kindTest && n.kind != kindIsNull {
		return n
	}
	c := *n
	c.at, c.operands = at, operands
	return &c
}

// Syntax returns an expression that binds to the same as n.
func (n *Node) Syntax() *syntax.Node { return speller{}.syntax(n) }

// A speller turns a large node into syntax once, however many parents it has.
type speller map[*Node]*syntax.Node

func (done speller) syntax(n *Node) *syntax.Node {
	if n.size < syntax.Large {
		return done.anew(n)
	}
	if done[n] == nil {
		done[n] = done.anew(n)
	}
	return done[n]
}

func (done speller) anew(n *Node) *syntax.Node {
	switch n.kind {
	case kindConst:
		return n.spell()
	case kindUnknown:
		return n.at
	case kindColumn:
		s := syntax.New(syntax.Column, n.path[0])
		if n.isParameter() {
			s.Kind = syntax.Param
		}
		for _, name := range n.path[1:] {
			s = syntax.New(syntax.Field, name, s)
		}
		return s
	case kindLambda:
		return n.at.WithArgs(slices.Concat(n.at.Args[:len(n.at.Args)-1], done.all(n.args)))
	case kindAnd:
		return syntax.Chain("and", done.all(n.args)...)
	case kindOr:
		return syntax.Chain("or", done.all(n.args)...)
	}
	return n.at.WithArgs(done.all(n.operands))
}

// ColumnSyntax is Syntax for a column that later steps may use, or replace by this expression. So it
// must not adapt to its neighbours, as a literal or a count of days does.
func (n *Node) ColumnSyntax() *syntax.Node {
	switch {
	case n.isConst():
		value := constantOf(n.Type, n.value)
		value.null, value.uuid, value.json = n.null, n.uuid, n.json
		return value.spell()
	case n.wholeDays, n.loose:
		return syntax.NewCast("cast", n.Syntax(), n.Type)
	}
	return n.Syntax()
}

func (done speller) all(nodes []*Node) []*syntax.Node {
	out := make([]*syntax.Node, len(nodes))
	for i, n := range nodes {
		out[i] = done.syntax(n)
	}
	return out
}
