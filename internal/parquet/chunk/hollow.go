package chunk

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// hollow is the Column of a group with no leaf below it, of which the file stores nothing.
type hollow struct {
	node  *schema.Node
	want  arrow.DataType
	alloc memory.Allocator
	rows  int
}

func (h *hollow) Fit(sel Selection) (int, error) { return sel.N, nil }
func (h *hollow) Expect(int)                     {}
func (h *hollow) Bytes() int                     { return h.rows }

func (h *hollow) Append(sel Selection) error {
	h.rows += sel.N
	return nil
}

func (h *hollow) Finish() (arrow.Array, error) {
	data, err := hollowData(h.alloc, h.node, h.want, h.rows)
	if err != nil {
		return nil, err
	}
	defer data.Release()
	h.rows = 0
	return array.MakeFromData(data), nil
}

// hollowData returns n nulls if the node is optional, and otherwise n values with nothing in them.
func hollowData(alloc memory.Allocator, node *schema.Node, want arrow.DataType, n int) (arrow.ArrayData, error) {
	nulls, err := column.TryConstant(alloc, want, nil, n)
	if err != nil {
		return nil, err
	}
	defer nulls.Release()
	data := nulls.Data()
	if node.Field.Nullable {
		data.Retain()
		return data, nil
	}
	children := data.Children()
	if record, ok := want.(*arrow.StructType); ok {
		children = make([]arrow.ArrayData, record.NumFields())
		for i, field := range record.Fields() {
			if children[i], err = hollowData(alloc, node.Child(field.Name), field.Type, n); err != nil {
				return nil, err
			}
			defer children[i].Release()
		}
	}
	return array.NewData(want, n, append([]*memory.Buffer{nil}, data.Buffers()[1:]...), children, 0, 0), nil
}
