package chunk

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// emptyGroup is the Column of a default, or of a group with no leaf below it, of which the file stores nothing.
type emptyGroup struct {
	node  *schema.Node
	want  arrow.DataType
	alloc memory.Allocator
	rows  int
}

func (e *emptyGroup) Fit(sel Selection) (int, error) { return sel.N, nil }
func (e *emptyGroup) Expect(int)                     {}
func (e *emptyGroup) Bytes() int                     { return e.rows }

func (e *emptyGroup) Append(sel Selection) error {
	e.rows += sel.N
	return nil
}

func (e *emptyGroup) Finish() (arrow.Array, error) {
	data, err := hollowData(e.alloc, e.node, e.want, e.rows)
	if err != nil {
		return nil, err
	}
	defer data.Release()
	e.rows = 0
	return array.MakeFromData(data), nil
}

// constantData returns n rows of a default.
func constantData(alloc memory.Allocator, value arrow.Array, want arrow.DataType, n int) (arrow.ArrayData, error) {
	one, err := column.Narrow(alloc, value, want)
	if err != nil {
		return nil, err
	}
	defer one.Release()
	rows, err := column.TryConstant(alloc, want, column.Value(one, 0), n)
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	rows.Data().Retain()
	return rows.Data(), nil
}

// hollowData returns n rows of the node's default; or else nulls if it is optional, or values with nothing in them.
func hollowData(alloc memory.Allocator, node *schema.Node, want arrow.DataType, n int) (arrow.ArrayData, error) {
	if node.Constant != nil {
		return constantData(alloc, node.Constant, want, n)
	}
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
