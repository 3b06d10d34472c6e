package schema

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

type adaptation struct {
	dataset *arrow.Schema
	*Schema
}

// Adapt returns the schema with the zone and the nanoseconds that a dataset has for its INT96
// leaves, since an INT96 does not state either. It is s itself if that changes nothing.
func (s *Schema) Adapt(dataset *arrow.Schema) *Schema {
	if !s.hasInt96 {
		return s
	}
	last := s.adapted.Load()
	if last != nil && last.dataset == dataset {
		return last.Schema
	}
	adapted, leaves := s, slices.Clone(s.Leaves)
	columns := adaptFields(s.Columns, dataset.Fields(), leaves)
	if !slices.Equal(columns, s.Columns) {
		adapted = newSchema(columns, leaves, s.Arrow.Metadata())
	}
	s.adapted.Store(&adaptation{dataset, adapted})
	return adapted
}

func adaptFields(nodes []*Node, wanted []arrow.Field, leaves []*Leaf) []*Node {
	types := make(map[string]arrow.DataType, 2*len(wanted))
	for _, field := range wanted {
		types[strings.ToLower(field.Name)] = field.Type
	}
	for _, field := range wanted {
		types[field.Name] = field.Type
	}
	nodes = slices.Clone(nodes)
	for i, n := range nodes {
		nodes[i] = n.adapt(cmp.Or(types[n.Field.Name], types[strings.ToLower(n.Field.Name)]), leaves)
	}
	return nodes
}

// adapt returns n, or a changed copy whose leaves it puts in leaves.
func (n *Node) adapt(want arrow.DataType, leaves []*Leaf) *Node {
	if n.Constant != nil {
		return n
	}
	adapted := *n
	switch want := want.(type) {
	case *arrow.TimestampType:
		own, ok := n.Field.Type.(*arrow.TimestampType)
		if !ok || n.Leaf.Physical != meta.Int96 {
			return n
		}
		t := &arrow.TimestampType{Unit: max(own.Unit, want.Unit), TimeZone: own.TimeZone}
		// To give a wall clock any other zone is to move it, which is the scanner's job.
		if want.TimeZone == "" || own.TimeZone == "" && cell.SameZone(want.TimeZone, "UTC") {
			t.TimeZone = want.TimeZone
		}
		if arrow.TypeEqual(t, own) {
			return n
		}
		leaf := *n.Leaf
		leaf.Storage, adapted.Field.Type, adapted.Leaf, leaves[leaf.Index] = t, t, &leaf, &leaf
		return &adapted
	case *arrow.StructType:
		if n.IsStruct() {
			adapted.Children = adaptFields(n.Children, want.Fields(), leaves)
		}
	case arrow.ListLikeType:
		if n.Leaf == nil && !n.IsStruct() {
			adapted.Children = []*Node{n.Children[0].adapt(want.Elem(), leaves)}
		}
	}
	if slices.Equal(adapted.Children, n.Children) {
		return n
	}
	if n.Field.Type.ID() == arrow.MAP { // whose type is built by renaming these
		entries := adapted.Children[0]
		entries.Children = []*Node{new(*entries.Children[0]), new(*entries.Children[1])}
	}
	adapted.rebuildType(n.Field.Type)
	return &adapted
}
