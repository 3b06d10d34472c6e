package chunk

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// nested is the Column of a struct, list or map. It builds each array from the levels of any one
// leaf below it.
type nested struct {
	root   *fieldReader
	leaves []*levelCursor
	alloc  memory.Allocator
}

// A fieldReader reads a node that is wanted.
type fieldReader struct {
	*schema.Node
	want     arrow.DataType
	children []*fieldReader
	leaf     *levelCursor // its own, or the first below it; nil if it holds only empty groups
}

func (g *Group) newNested(node *schema.Node, want arrow.DataType, codes bool) (n *nested, err error) {
	n = &nested{alloc: g.Allocator}
	n.root, err = n.newFieldReader(g, node, want, codes)
	return n, err
}

func (n *nested) newFieldReader(g *Group, node *schema.Node, want arrow.DataType, codes bool) (*fieldReader, error) {
	if node != nil && want.ID() == arrow.NULL && node.Field.Type.ID() != arrow.NULL { // a map's values, which are not read
		return &fieldReader{Node: &schema.Node{Field: arrow.Field{Nullable: true}}, want: want}, nil
	}
	if node == nil || node.Field.Type.ID() != want.ID() {
		return nil, fmt.Errorf("a column has no field of type %s", want)
	}
	p := &fieldReader{Node: node, want: want}
	if node.Constant != nil {
		return p, nil
	}
	if node.Leaf != nil {
		p.leaf = g.newLevelCursor(node.Leaf)
		p.leaf.out.codes = codes && (want.ID() == arrow.STRING || want.ID() == arrow.LARGE_STRING)
		n.leaves = append(n.leaves, p.leaf)
		return p, nil
	}
	for _, field := range want.(arrow.NestedType).Fields() {
		child := node.Children[0]
		if node.IsStruct() {
			child = node.Child(field.Name)
		}
		sub, err := n.newFieldReader(g, child, field.Type, codes && !variant.Is(want))
		if err != nil {
			return nil, err
		}
		p.children, p.leaf = append(p.children, sub), cmp.Or(p.leaf, sub.leaf)
	}
	leaf := node.FirstLeaf()
	if p.leaf == nil && leaf != nil { // read only for its levels
		p.leaf = g.newLevelCursor(leaf)
		n.leaves = append(n.leaves, p.leaf)
	}
	return p, nil
}

func (n *nested) Expect(rows int) {
	for _, leaf := range n.leaves {
		leaf.out.expected = max(leaf.out.expected, rows)
	}
}

func (n *nested) Bytes() (bytes int) {
	for _, leaf := range n.leaves {
		bytes += leaf.out.used + leaf.kept.n*(2+max(leaf.out.width, 4))
		if leaf.out.dict != nil {
			bytes += leaf.out.n * (leaf.out.dict.longest / 16) // should the codes have to be resolved
		}
	}
	return bytes
}

func (n *nested) Fit(sel Selection) (int, error) {
	for _, leaf := range n.leaves {
		rows, err := leaf.fit(sel)
		if err != nil {
			return 0, inColumn(leaf.leaf, err)
		}
		sel, _ = sel.Split(rows)
	}
	return sel.N, nil
}

func (n *nested) Append(sel Selection) error {
	for _, leaf := range n.leaves {
		if err := leaf.append(sel); err != nil {
			return inColumn(leaf.leaf, err)
		}
	}
	return nil
}

func (n *nested) Finish() (arrow.Array, error) {
	data, err := n.build(n.root)
	for _, leaf := range n.leaves {
		leaf.kept.reset()
		leaf.out.reset()
	}
	if err != nil {
		return nil, &format.Error{Column: n.root.Field.Name, Err: err}
	}
	defer data.Release()
	return array.MakeFromData(data), nil
}

var errLevels = meta.Corruptf("the levels of its leaves do not fit together")

// slots returns the number of the field's slots, and which of them are not null.
func (p *fieldReader) slots() (n int, valid []uint64) {
	slots, present := p.leaf.kept.where(nil, p.Slot.Def, p.Slot.Rep), p.leaf.kept.where(nil, p.Def, p.Slot.Rep)
	defer mem.Put(slots)
	defer mem.Put(present)
	total := kernel.Count(slots)
	valid = make([]uint64, kernel.Words(total))
	kernel.Fill(valid, total)
	for w, word := range slots {
		for nulls := word &^ present[w]; nulls != 0; nulls &= nulls - 1 {
			slot := n + bits.OnesCount64(word&(nulls&-nulls-1))
			valid[slot>>6] &^= 1 << (slot & 63)
		}
		n += bits.OnesCount64(word)
	}
	return n, valid
}

// buildChild takes the length of the parent, for a struct's field that has no levels of its own.
func (n *nested) buildChild(p *fieldReader, length int) (arrow.ArrayData, error) {
	if p.leaf == nil {
		return hollowData(n.alloc, p.Node, p.want, length)
	}
	return n.build(p)
}

func (n *nested) build(p *fieldReader) (arrow.ArrayData, error) {
	length, valid := p.slots()
	if p.Leaf != nil {
		p.leaf.out.expected = length
		arr, err := p.leaf.out.finish(valid, length, p.want, p.Field.Nullable)
		if err != nil {
			return nil, err
		}
		defer arr.Release()
		arr.Data().Retain()
		return arr.Data(), nil
	}
	children := make([]arrow.ArrayData, len(p.children))
	for i, child := range p.children {
		data, err := n.buildChild(child, length)
		if err != nil {
			return nil, err
		}
		defer data.Release()
		children[i] = data
		if p.IsStruct() && data.Len() != length {
			return nil, errLevels
		}
	}
	nulls := 0
	if p.Field.Nullable {
		nulls = length - kernel.Count(valid)
	}
	buffers := []*memory.Buffer{newBitmap(n.alloc, valid, length, nulls)}
	defer releaseBuffer(buffers[0])
	data := array.NewData(column.Holding(p.want, children), length, buffers, children, nulls, 0)
	if p.IsStruct() {
		return data, nil
	}
	return n.buildList(p, data, valid)
}
