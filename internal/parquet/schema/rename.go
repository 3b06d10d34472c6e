package schema

import (
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/format"
)

type renaming struct {
	ids []format.FieldID
	*Schema
}

// Renamed implements [format.Renamer]. A table's files share their ids, and mostly their schema.
func (s *Schema) Renamed(ids []format.FieldID) *Schema {
	last := s.renamed.Load()
	if last == nil || len(ids) == 0 || len(ids) != len(last.ids) || &ids[0] != &last.ids[0] {
		last = &renaming{ids, newSchema(renameFields(s.Columns, ids), s.Leaves, s.Arrow.Metadata())}
		s.renamed.Store(last)
	}
	return last.Schema
}

// renameFields leaves out the nodes that nothing names.
func renameFields(nodes []*Node, ids []format.FieldID) (renamed []*Node) {
	byID, byName := make(map[int32]*Node, len(nodes)), make(map[string]*Node, len(nodes))
	for _, n := range nodes {
		if n.id != nil {
			byID[*n.id] = n
		}
		byName[n.Field.Name] = n
	}
	inAnyCase := sync.OnceValue(func() map[string]*Node {
		folded := make(map[string]*Node, len(nodes))
		for _, n := range slices.Backward(nodes) {
			folded[strings.ToLower(n.Field.Name)] = n
		}
		return folded
	})
	for _, want := range ids {
		var n *Node
		if !want.ByName {
			n = byID[want.ID]
		}
		for _, name := range want.StoredAs {
			named := byName[name]
			if named == nil && want.ByName {
				named = inAnyCase()[strings.ToLower(name)]
			}
			if n == nil && named != nil && (want.ByName || named.id == nil) {
				n = named
			}
		}
		switch {
		case n != nil:
			n = n.renameWithin(want.Fields)
			n.Field.Name = want.Name
			renamed = append(renamed, n)
		case want.Default != nil:
			renamed = append(renamed, constantNode(arrow.Field{Name: want.Name, Type: want.Default.DataType()}, want.Default))
		}
	}
	return renamed
}

func constantNode(field arrow.Field, value arrow.Array) *Node {
	n := &Node{Field: field, Constant: value}
	if record, ok := value.(*array.Struct); ok {
		for i, child := range field.Type.(*arrow.StructType).Fields() {
			n.Children = append(n.Children, constantNode(child, record.Field(i)))
		}
	}
	return n
}

// HasIDs reports whether the file stores an id for any of its columns.
func (s *Schema) HasIDs() bool {
	return slices.ContainsFunc(s.Columns, func(n *Node) bool { return n.id != nil })
}

// renameWithin returns a copy.
func (n *Node) renameWithin(ids []format.FieldID) *Node {
	renamed := *n
	switch {
	case n.Leaf != nil:
		renamed.Field.Type = n.Leaf.Storage // the layout that a writer had in memory is not the table's
		return &renamed
	case len(ids) == 0 || len(n.Children) == 0:
		return &renamed
	case n.IsStruct():
		renamed.Children = renameFields(n.Children, ids)
		if !slices.ContainsFunc(renamed.Children, hasLeaf) && hasLeaf(n) {
			// Only a leaf can tell which structs are null, so one stays, under a name that no table has.
			hidden := *n.Children[slices.IndexFunc(n.Children, hasLeaf)]
			hidden.Field.Name = "\x00"
			renamed.Children = append(renamed.Children, &hidden)
		}
	case n.Field.Type.ID() == arrow.MAP:
		entries := *n.Children[0]
		entries.Children = []*Node{entries.Children[0].renameWithin(ids[0].Fields), entries.Children[1].renameWithin(ids[len(ids)-1].Fields)}
		renamed.Children = []*Node{&entries}
	default:
		renamed.Children = []*Node{n.Children[0].renameWithin(ids[0].Fields)}
	}
	renamed.rebuildType(nil)
	return &renamed
}

func hasLeaf(n *Node) bool { return n.FirstLeaf() != nil }
