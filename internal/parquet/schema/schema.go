// Package schema turns a Parquet schema into an Arrow one, and into a tree that says how the
// leaves' definition and repetition levels make up each Arrow array.
package schema

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/parquet/julian"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// Schema is a file's columns. It does not change once built.
type Schema struct {
	Arrow   *arrow.Schema
	Columns []*Node // one for each field of Arrow
	Leaves  []*Leaf
	byName  map[string]*Node

	hasInt96 bool
	adapted  atomic.Pointer[adaptation] // the last one
	renamed  atomic.Pointer[renaming]   // the last one
}

// A Node is a leaf, a struct, or a list or map with one child. A struct may have no fields.
type Node struct {
	Field    arrow.Field
	Leaf     *Leaf
	Children []*Node
	// Constant has one row, if this is a default that stands for a field that the file lacks. No leaf is below it.
	Constant arrow.Array
	variant  *meta.Logical // nil unless it is annotated as one
	id       *int32

	Slot Levels // a value starts a slot of this array if def ≥ Slot.Def and rep ≤ Slot.Rep
	Def  uint8  // the slot is not null if def ≥ Def
}

// Levels is a definition level and a repetition level.
type Levels struct{ Def, Rep uint8 }

// A Leaf is a stored column.
type Leaf struct {
	Index    int
	Name     string // its dotted path
	TopLevel bool   // it is a whole column
	Max      Levels
	Physical meta.Type
	Width    int // bytes in a decoded value, where a boolean takes one; 0 for a byte array
	Logical  meta.Logical
	// Storage is the type that values are decoded to. The node's type may be another layout of it.
	Storage arrow.DataType
	// Legacy is set if the values are in Spark's legacy calendar.
	Legacy *julian.Clock
	// Exact makes it an error for an INT96 to have more digits than Storage holds.
	Exact bool
	// recorded is the type that the file's Arrow schema gives the leaf, if any.
	recorded arrow.DataType
}

// IsStruct reports whether the node is a struct.
func (n *Node) IsStruct() bool { return n.Field.Type.ID() == arrow.STRUCT }

// FirstLeaf returns the node's leaf or the first below it, and nil if it holds only empty groups.
func (n *Node) FirstLeaf() *Leaf {
	leaf := n.Leaf
	for i := 0; leaf == nil && i < len(n.Children); i++ {
		leaf = n.Children[i].FirstLeaf()
	}
	return leaf
}

// Child returns a struct's field, or nil.
func (n *Node) Child(name string) *Node {
	if record, ok := n.Field.Type.(*arrow.StructType); ok {
		if i, found := record.FieldIdx(name); found {
			return n.Children[i]
		}
	}
	return nil
}

// Find returns the column or struct field at path, or nil.
func (s *Schema) Find(path ...string) *Node {
	node := s.byName[path[0]]
	for _, name := range path[1:] {
		if node != nil {
			node = node.Child(name)
		}
	}
	return node
}

// New builds the schema of a footer.
func New(footer *meta.Footer) (*Schema, error) {
	elements, err := meta.DecodeSchema(footer.Schema)
	if err != nil {
		return nil, err
	}
	root, rest, err := nest(elements, 0)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, meta.Corruptf("the schema has %d elements outside its root", len(rest))
	}
	var b builder
	columns, err := b.fields(root, place{})
	if err != nil {
		return nil, err
	}
	metadata := applyStored(columns, footer.KeyValues)
	annotate(columns, metadata)
	return newSchema(columns, b.leaves, foreign.Proleptic(metadata)), nil
}

func newSchema(columns []*Node, leaves []*Leaf, metadata arrow.Metadata) *Schema {
	s := &Schema{Columns: columns, Leaves: leaves, byName: make(map[string]*Node, len(columns))}
	s.Arrow = arrow.NewSchema(fieldsOf(columns), &metadata)
	s.hasInt96 = slices.ContainsFunc(leaves, func(leaf *Leaf) bool { return leaf.Physical == meta.Int96 })
	for _, column := range columns {
		s.byName[column.Field.Name] = column
	}
	return s
}

type element struct {
	*meta.Element
	children []element
}

// nest takes the first element and its descendants off a depth-first list.
func nest(flat []meta.Element, depth int) (e element, rest []meta.Element, err error) {
	if len(flat) == 0 {
		return e, nil, meta.Corruptf("the schema lacks some of its elements")
	}
	if depth > meta.MaxNesting {
		return e, nil, meta.Limitf("the schema's nesting is deeper than %d levels", meta.MaxNesting)
	}
	e, rest = element{Element: &flat[0]}, flat[1:]
	if depth > 0 && (e.Repetition < meta.Required || e.Repetition > meta.Repeated) {
		return e, nil, meta.Corruptf("field %q has the unknown repetition %d", e.Name, e.Repetition)
	}
	for range e.Children {
		var child element
		if child, rest, err = nest(rest, depth+1); err != nil {
			return e, nil, err
		}
		e.children = append(e.children, child)
	}
	return e, rest, nil
}

// A place is a position in the tree.
type place struct {
	path   []string
	levels Levels
	slot   Levels // the levels of the nearest repeated ancestor
}

func (p place) enter(e element) place {
	p.path = append(p.path[:len(p.path):len(p.path)], e.Name)
	if e.Repetition != meta.Required {
		p.levels.Def++
	}
	if e.Repetition == meta.Repeated {
		p.levels.Rep++
		p.slot = p.levels
	}
	return p
}

func (p place) node(e element, t arrow.DataType, children ...*Node) *Node {
	field := arrow.Field{Name: e.Name, Type: t, Nullable: e.Repetition == meta.Optional}
	node := &Node{Field: field, Children: children, id: e.ID, Slot: p.slot, Def: p.levels.Def}
	if e.Logical.Kind == meta.Variant {
		node.variant = new(e.Logical)
	}
	return node
}

func (p place) list(e element, item *Node) *Node {
	return p.node(e, arrow.ListOfField(item.Field), item)
}

type builder struct{ leaves []*Leaf }

// fields builds a group's children. Of those that share a name, later ones get _2, _3 and so on.
func (b *builder) fields(group element, at place) ([]*Node, error) {
	nodes := make([]*Node, len(group.children))
	taken := make(map[string]bool, len(nodes))
	for _, child := range group.children {
		taken[child.Name] = true
	}
	next := make(map[string]int, len(nodes))
	for i, child := range group.children {
		node, err := b.field(child, at)
		if err != nil {
			return nil, err
		}
		n := next[child.Name]
		for ; n > 0 && taken[node.Field.Name]; n++ {
			node.Field.Name = fmt.Sprintf("%s_%d", child.Name, n+1)
		}
		nodes[i], next[child.Name], taken[node.Field.Name] = node, max(n, 1), true
	}
	return nodes, nil
}

// field builds an element in its parent. A repeated one is a list, even without an annotation.
func (b *builder) field(e element, parent place) (*Node, error) {
	node, err := b.value(e, parent.enter(e))
	if err != nil || e.Repetition != meta.Repeated {
		return node, err
	}
	return parent.list(e, node), nil
}

// value builds one occurrence of an element.
func (b *builder) value(e element, at place) (*Node, error) {
	if len(e.children) == 0 && e.Type >= 0 {
		return b.leaf(e, at)
	}
	if kind := e.Logical.Kind; len(e.children) == 1 && e.children[0].Repetition == meta.Repeated {
		if kind == meta.Map && len(e.children[0].children) == 2 {
			return b.mapOf(e, at)
		}
		if kind == meta.List || kind == meta.Map {
			return b.listOf(e, at)
		}
	}
	return b.structOf(e, at)
}

func (b *builder) structOf(e element, at place) (*Node, error) {
	children, err := b.fields(e, at)
	if err != nil {
		return nil, err
	}
	return at.node(e, arrow.StructOf(fieldsOf(children)...), children...), nil
}

// listOf follows the specification's rules for telling today's three levels from the two of old.
func (b *builder) listOf(e element, at place) (*Node, error) {
	repeated := e.children[0]
	isWrapper := len(repeated.children) == 1 && repeated.children[0].Repetition != meta.Repeated &&
		repeated.Name != "array" && repeated.Name != e.Name+"_tuple"
	var item *Node
	var err error
	if isWrapper {
		item, err = b.field(repeated.children[0], at.enter(repeated))
	} else {
		item, err = b.value(repeated, at.enter(repeated))
	}
	if err != nil {
		return nil, err
	}
	return at.list(e, item), nil
}

func (b *builder) mapOf(e element, at place) (*Node, error) {
	entries, err := b.structOf(e.children[0], at.enter(e.children[0]))
	if err != nil {
		return nil, err
	}
	return at.node(e, mapType(entries), entries), nil
}

// mapType returns the map of these entries, and names their fields as it does.
func mapType(entries *Node) arrow.DataType {
	key, value := entries.Children[0], entries.Children[1]
	t := arrow.MapOfWithMetadata(key.Field.Type, key.Field.Metadata, value.Field.Type, value.Field.Metadata)
	t.SetItemNullable(value.Field.Nullable)
	key.Field, value.Field, entries.Field = t.KeyField(), t.ItemField(), t.ElemField()
	return t
}

func (b *builder) leaf(e element, at place) (*Node, error) {
	leaf := &Leaf{
		Index: len(b.leaves), Name: strings.Join(at.path, "."), Max: at.levels,
		TopLevel: len(at.path) == 1 && at.levels.Rep == 0, Physical: e.Type, Logical: e.Logical,
	}
	if err := leaf.resolve(e.Length); err != nil {
		return nil, fmt.Errorf("column %q: %w", leaf.Name, err)
	}
	b.leaves = append(b.leaves, leaf)
	node := at.node(e, leaf.Storage)
	node.Leaf = leaf
	node.Field.Nullable = node.Field.Nullable || leaf.Storage.ID() == arrow.NULL
	node.Field.Metadata = leaf.extension()
	return node, nil
}

func fieldsOf(nodes []*Node) []arrow.Field {
	fields := make([]arrow.Field, len(nodes))
	for i, node := range nodes {
		fields[i] = node.Field
	}
	return fields
}
