package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A dataBuilder is an array under construction. It owns its buffers and children.
type dataBuilder struct {
	t          arrow.DataType
	rows       int
	nulls      int
	buffers    []*memory.Buffer // the first is the validity, or nil
	children   []arrow.ArrayData
	dictionary arrow.ArrayData
	coercing   bool // its children are converted as by Coerce
}

func newDataBuilder(t arrow.DataType, rows int) *dataBuilder {
	return &dataBuilder{t: t, rows: rows, buffers: make([]*memory.Buffer, 1, 3)}
}

func addBuffer[T any](d *dataBuilder, alloc memory.Allocator, n int) []T {
	buf, elements := NewBuffer[T](alloc, n)
	d.buffers = append(d.buffers, buf)
	return elements
}

func (d *dataBuilder) addBitmap(alloc memory.Allocator) []uint64 {
	buf, words := newBitmap(alloc, d.rows)
	d.buffers = append(d.buffers, buf)
	return words
}

// setValidity has fill set the bits of the valid rows, and keeps the bitmap only if some are not.
func (d *dataBuilder) setValidity(alloc memory.Allocator, fill func(words []uint64)) {
	buf, words := newBitmap(alloc, d.rows)
	fill(words)
	d.nulls = d.rows - bitutil.CountSetBits(buf.Bytes(), 0, d.rows)
	if d.nulls == 0 {
		buf.Release()
		return
	}
	d.buffers[0] = buf
}

// addChild takes over a child, if there was no error in making it.
func (d *dataBuilder) addChild(child arrow.ArrayData, err error) error {
	if err == nil {
		d.children = append(d.children, child)
	}
	return err
}

// finish returns the array, unless err is set, and gives up the dataBuilder's references either way.
func (d *dataBuilder) finish(err error) (arrow.ArrayData, error) {
	var result arrow.ArrayData
	if err == nil {
		data := array.NewData(d.t, d.rows, d.buffers, d.children, d.nulls, 0)
		data.SetDictionary(d.dictionary)
		result = data
	}
	for _, buf := range d.buffers {
		if buf != nil {
			buf.Release()
		}
	}
	for _, child := range d.children {
		child.Release()
	}
	if d.dictionary != nil {
		d.dictionary.Release()
	}
	return result, err
}

// toArray takes over data.
func toArray(data arrow.ArrayData, err error) (arrow.Array, error) {
	if err != nil {
		return nil, err
	}
	defer data.Release()
	return array.MakeFromData(data), nil
}
