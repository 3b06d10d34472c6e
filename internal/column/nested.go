package column

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// ListItems returns the items of a list or a map in any layout, and sets where each row's start and
// end among them. The stretches may overlap, and that of a null row may hold any of the items.
func ListItems(list arrow.Array, starts, ends []int32) (arrow.Array, error) {
	data := list.Data()
	first, last := 0, 0
	if id := storage(data.DataType()).ID(); id == arrow.LIST || id == arrow.MAP {
		offsets := offsetsOf[int32](data)
		first, last = int(offsets[0]), int(offsets[data.Len()])
		copy(starts, offsets)
		copy(ends, offsets[1:])
		for i := 0; first > 0 && i < len(starts); i++ {
			starts[i], ends[i] = starts[i]-int32(first), ends[i]-int32(first)
		}
	} else if first, last = placeItems(data, starts, ends); last-first > math.MaxInt32 {
		return nil, fmt.Errorf("%w: lists of %d items", ErrTooLarge, last-first)
	}
	return toArray(array.NewSliceData(data.Children()[0], int64(first), int64(last)), nil)
}

// placeItems is the plain form of [ListItems]. It returns the stretch of the child that the rows use.
func placeItems(data arrow.ArrayData, starts, ends []int32) (first, last int) {
	valid, first := Validity(data), math.MaxInt
	for row := range starts {
		start, n := listAt(data, row)
		if valid.Has(row) && n > 0 {
			first, last = min(first, start), max(last, start+n)
		}
	}
	first = min(first, last)
	for row := range starts {
		starts[row], ends[row] = 0, 0
		start, n := listAt(data, row)
		if valid.Has(row) && n > 0 {
			starts[row], ends[row] = int32(start-first), int32(start-first+n)
		}
	}
	return first, last
}

// NewList returns the lists that the offsets cut the items into, null where valid is clear. They are
// maps if like is, and have its item's name and marks, but the type that the items have.
func NewList(alloc memory.Allocator, like arrow.ListLikeType, offsets []int32, valid []uint64, items arrow.Array) arrow.Array {
	var t arrow.DataType
	if m, ok := like.(*arrow.MapType); ok {
		key, value, entry := m.KeyField(), m.ItemField(), items.DataType().(*arrow.StructType)
		key.Type, key.Nullable, value.Type = entry.Field(0).Type, false, entry.Field(1).Type
		t = arrow.MapOfFields(key, value)
	} else {
		item := like.ElemField()
		item.Type = items.DataType()
		t = arrow.ListOfField(item)
	}
	d := newDataBuilder(t, len(offsets)-1)
	d.setValidBits(alloc, valid)
	copy(addBuffer[int32](d, alloc, len(offsets)), offsets)
	return must(toArray(d.finish(d.addChild(retype(items.Data(), t.(arrow.ListLikeType).Elem()), nil))))
}

// NewStruct returns so many rows of the fields, null where valid is clear. They have the names and
// marks of like's, but their own types.
func NewStruct(alloc memory.Allocator, like *arrow.StructType, rows int, valid []uint64, fields ...arrow.Array) arrow.Array {
	described := like.Fields()
	for i, field := range fields {
		described[i].Type = field.DataType()
	}
	d := newDataBuilder(arrow.StructOf(described...), rows)
	d.setValidBits(alloc, valid)
	for _, field := range fields {
		field.NullN() // settles the count, which a map checks of its keys
		field.Data().Retain()
		d.children = append(d.children, field.Data())
	}
	return must(toArray(d.finish(nil)))
}

// setValidBits takes a bitmap with no bit set past the rows, or nil if all are valid.
func (d *dataBuilder) setValidBits(alloc memory.Allocator, valid []uint64) {
	if valid != nil && kernel.Count(valid) < d.rows {
		d.setValidity(alloc, func(words []uint64) { copy(words, valid) })
	}
}

// Picks lists rows of some arrays, and nulls, to be copied into a new array. The zero value is empty.
type Picks struct {
	spans []span
	rows  int
	nulls bool
}

// Add appends n rows of a source, from start on.
func (p *Picks) Add(source, start, n int) {
	p.spans, p.rows = appendSpan(p.spans, span{source, start, n}), p.rows+n
}

// AddNulls appends n nulls.
func (p *Picks) AddNulls(n int) {
	p.Add(noSource, 0, n)
	p.nulls = p.nulls || n > 0
}

// Len returns the number of rows so far.
func (p *Picks) Len() int { return p.rows }

// Copy returns the rows of one or more sources of one type. It may share their memory.
func (p *Picks) Copy(alloc memory.Allocator, sources ...arrow.Array) (arrow.Array, error) {
	const shortSpan = 8 // below it, taking rows one by one is faster
	switch one := !p.nulls && len(sources) == 1; {
	case one && len(p.spans) == 1:
		return array.NewSlice(sources[0], int64(p.spans[0].start), int64(p.spans[0].start+p.rows)), nil
	case one && p.rows < shortSpan*len(p.spans):
		rows := mem.Get[uint32](p.rows)[:0]
		for _, s := range p.spans {
			for row := range s.rows {
				rows = append(rows, uint32(s.start+row))
			}
		}
		defer mem.Put(rows)
		return TryTake(alloc, sources[0], rows)
	}
	data := make([]arrow.ArrayData, len(sources))
	for i, source := range sources {
		data[i] = source.Data()
	}
	return toArray(copySpans(alloc, sources[0].DataType(), data, p.spans))
}

// InHalves passes each half of a batch to do, with its first row, for work that [ErrTooLarge] has stopped.
func InHalves(batch arrow.RecordBatch, do func(half arrow.RecordBatch, start int) error) error {
	for _, rows := range [][2]int64{{0, batch.NumRows() / 2}, {batch.NumRows() / 2, batch.NumRows()}} {
		half := batch.NewSlice(rows[0], rows[1])
		err := do(half, int(rows[0]))
		half.Release()
		if err != nil {
			return err
		}
	}
	return nil
}
