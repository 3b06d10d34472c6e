package typed

import (
	"fmt"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// A frame is the rows that an expression is being evaluated on.
type frame struct {
	vector.Scratch
	rows  int
	batch arrow.RecordBatch
	// entries, if set, stands for the only column: the frame's rows are a dictionary's.
	entries arrow.Array
	made    []arrow.Array
	scope   *itemScope // if set, the frame's rows are the items of lists
	seed    uint64     // of random, once that has drawn

	shared map[sharedKey]sharedValue
	// These outlast a batch: see entries.go.
	tables map[*Node]*entryTable
	stale  []*entryTable
}

var frames = sync.Pool{New: func() any { return new(frame) }}

func newFrame(alloc memory.Allocator, batch arrow.RecordBatch) *frame {
	f := frames.Get().(*frame)
	f.Allocator, f.batch, f.rows = alloc, batch, int(batch.NumRows())
	return f
}

// reset frees all that was made of the batch.
func (f *frame) reset() {
	f.ReleaseAll()
	column.ReleaseAll(f.made)
	clear(f.shared)
	f.trimTables()
	f.made = nil
}

func (f *frame) close() {
	f.reset()
	f.Confine(0)
	f.Err, f.batch, f.seed = nil, nil, 0
	f.Allocator, f.scope = nil, nil // a panic in the caller's function leaves scope set
	frames.Put(f)
}

func (f *frame) nulls(n *Node) *vector.Vector {
	return vector.Repeat(&f.Scratch, n.family, vector.Value{}, true, f.rows)
}

// array finds a column in the batch. If that fails it returns nil, and the frame has the error.
func (f *frame) array(n *Node) arrow.Array {
	if f.entries != nil {
		return f.entries
	}
	var arr arrow.Array
	if n.isParameter() {
		arr = f.parameterArray(n)
	} else if found := f.batch.Schema().FieldIndices(n.path[0]); len(found) > 0 {
		arr = f.batch.Column(found[0])
	}
	for _, name := range n.path[1:] {
		arr = f.field(arr, name)
	}
	if arr == nil {
		f.Fail(fmt.Errorf("the batch has no column %q", strings.Join(n.path, ".")))
		return nil
	}
	if t := cell.Plain(arr.DataType()); t != n.Type && !readsAs(t, n) {
		f.Fail(fmt.Errorf("column %q is %s in the batch, but %s in the schema", strings.Join(n.path, "."), cell.TypeName(t), cell.TypeName(n.Type)))
		return nil
	}
	if arr.Len() > f.rows {
		arr = array.NewSlice(arr, 0, int64(f.rows))
		f.made = append(f.made, arr)
	}
	return arr
}

func readsAs(t arrow.DataType, n *Node) bool {
	if n.isNested() {
		return nestedFits(t, n.Type)
	}
	if f := vector.FamilyOf(t); f.Is(vector.Bytes | vector.Other) {
		return f.Is(kinOf(n.family)) || f == n.family
	}
	return arrow.TypeEqual(t, n.Type)
}

// field returns a struct's field, null wherever the struct is.
func (f *frame) field(parent arrow.Array, name string) arrow.Array {
	if extension, ok := parent.(array.ExtensionArray); ok {
		parent = extension.Storage()
	}
	if parent != nil && column.Decoded(parent.DataType()) != parent.DataType() {
		return f.field(f.own(column.TryDecode(memory.DefaultAllocator, parent)), name)
	}
	record, ok := parent.(*array.Struct)
	if !ok {
		return nil
	}
	i, ok := record.DataType().(*arrow.StructType).FieldIdx(name)
	if !ok {
		return nil
	}
	child := record.Field(i)
	switch id := child.DataType().ID(); {
	case record.NullN() == 0 || id == arrow.NULL:
		return child
	case id == arrow.RUN_END_ENCODED || arrow.IsUnion(id): // these have no bitmap
		return f.own(column.Mask(memory.DefaultAllocator, child, column.Validity(record.Data())))
	}
	data := child.Data()
	valid := make([]uint64, (data.Offset()+child.Len()+63)/64)
	for row := range child.Len() {
		if record.IsValid(row) && child.IsValid(row) {
			vector.Set(valid, data.Offset()+row)
		}
	}
	buffers := append([]*memory.Buffer{memory.NewBufferBytes(column.Cast[byte](valid))}, data.Buffers()[1:]...)
	merged := array.NewData(data.DataType(), data.Len(), buffers, data.Children(), array.UnknownNullCount, data.Offset())
	defer merged.Release()
	if data.DataType().ID() == arrow.DICTIONARY {
		merged.SetDictionary(data.Dictionary())
	}
	return f.own(array.MakeFromData(merged), nil)
}

// own keeps a new array until the frame closes, or fails the frame and returns nil.
func (f *frame) own(arr arrow.Array, err error) arrow.Array {
	if err != nil {
		f.Fail(err)
		return nil
	}
	f.made = append(f.made, arr)
	return arr
}
