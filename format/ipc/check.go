package ipc

import (
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/column"
)

// parts are those of an array that is not to be trusted yet. Its children are.
type parts struct {
	alloc       memory.Allocator
	t           arrow.DataType
	rows, nulls int
	buffers     []*memory.Buffer
	children    []arrow.ArrayData
	dictionary  *array.Data // borrowed
}

func (p *parts) release() {
	memory.ReleaseBuffers(p.buffers)
	for _, child := range p.children {
		child.Release()
	}
}

func (p *parts) isNull(i int) bool {
	return p.nulls > 0 && bitutil.BitIsNotSet(p.buffers[0].Bytes(), i)
}

// checked returns the array if every use of it stays inside its buffers.
func (p *parts) checked(stored arrow.DataType) (arrow.ArrayData, error) {
	if err := p.checkSizes(stored); err != nil {
		return nil, err
	}
	var err error
	switch t := stored.(type) {
	case *arrow.DictionaryType:
		if err := p.checkIndices(t.IndexType); err != nil {
			return nil, err
		}
		return array.NewDataWithDictionary(p.t, p.rows, p.buffers, p.nulls, 0, p.dictionary), nil
	case *arrow.StringType, *arrow.BinaryType:
		err = checkText[int32](p)
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		err = checkText[int64](p)
	case arrow.BinaryViewDataType:
		if err = p.unview(); err == nil {
			err = checkText[int32](p)
		}
	case *arrow.ListType, *arrow.MapType:
		_, err = checkOffsets[int32](p, p.children[0].Len())
		if t.ID() == arrow.MAP && err == nil && p.children[0].NullN()+p.children[0].Children()[0].NullN() > 0 {
			err = corrupt("a map has a null key")
		}
	case *arrow.LargeListType:
		_, err = checkOffsets[int64](p, p.children[0].Len())
	case *arrow.StructType, *arrow.SparseUnionType:
		err = p.checkChildren(1)
	case *arrow.FixedSizeListType:
		err = p.checkChildren(int64(t.Len()))
	}
	if err != nil {
		return nil, err
	}
	data := array.NewData(p.t, p.rows, p.buffers, p.children, p.nulls, 0)
	switch p.t.ID() {
	case arrow.SPARSE_UNION, arrow.DENSE_UNION, arrow.RUN_END_ENCODED, arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW:
		if !isValid(data) {
			data.Release()
			return nil, corrupt("its offsets, run ends or type codes do not fit its values")
		}
	}
	return data, nil
}

// isValid leaves the rare layouts to arrow-go, which panics on some of what it should refuse.
// It calls none of the caller's code, so no other panic is hidden.
func isValid(data arrow.ArrayData) (valid bool) {
	defer func() { _ = recover() }()
	made := array.MakeFromData(data)
	defer made.Release()
	return array.ValidateFull(made) == nil
}

func (p *parts) checkSizes(stored arrow.DataType) error {
	buffers := p.buffers
	switch id := stored.ID(); {
	case id == arrow.NULL:
		p.nulls = p.rows
		return nil
	case id == arrow.RUN_END_ENCODED || arrow.IsUnion(id):
		buffers = buffers[1:]
		if p.nulls > 0 {
			return corrupt("it has nulls of its own, which its type cannot")
		}
	}
	for i, spec := range stored.Layout().Buffers {
		need := int64(0)
		switch spec.Kind {
		case arrow.KindBitmap:
			need = int64(p.rows+7) / 8
		case arrow.KindFixedWidth:
			need = int64(p.rows) * int64(spec.ByteWidth)
		}
		if need > 0 && buffers[i] != nil && int64(buffers[i].Len()) < need {
			return corrupt("a buffer of %d bytes is too short for %d values", buffers[i].Len(), p.rows)
		}
	}
	if p.nulls > 0 && p.rows-bitutil.CountSetBits(p.buffers[0].Bytes(), 0, p.rows) != p.nulls {
		return corrupt("its count of nulls is wrong")
	}
	return nil
}

func (p *parts) checkChildren(each int64) error {
	for _, child := range p.children {
		if int64(child.Len()) < int64(p.rows)*each {
			return corrupt("a child of %d values is too short for %d rows", child.Len(), p.rows)
		}
	}
	return nil
}

func checkOffsets[T int32 | int64](p *parts, limit int) ([]T, error) {
	if p.rows == 0 { // it may have no offsets at all
		p.buffers[1].Release()
		buffer, zero := column.NewBuffer[T](p.alloc, 1)
		p.buffers[1], zero[0] = buffer, 0
	}
	offsets := arrow.GetData[T](p.buffers[1].Bytes())
	if len(offsets) <= p.rows {
		return nil, corrupt("it has %d offsets for %d values", len(offsets), p.rows)
	}
	last := T(0)
	for i, offset := range offsets[:p.rows+1] {
		if offset < last || int64(offset) > int64(limit) {
			return nil, corrupt("offset %d is out of order or out of bounds", i)
		}
		last = offset
	}
	return offsets[:p.rows+1], nil
}

func checkText[T int32 | int64](p *parts) error {
	text := p.buffers[2].Bytes()
	offsets, err := checkOffsets[T](p, len(text))
	if err != nil || !p.t.(arrow.BinaryDataType).IsUtf8() {
		return err
	}
	// If all the text is valid, so is any value that starts and ends between characters.
	text = text[:offsets[p.rows]]
	valid := utf8.Valid(text[offsets[0]:])
	for _, offset := range offsets {
		valid = valid && (int(offset) == len(text) || utf8.RuneStart(text[offset]))
	}
	for i := 0; i < p.rows && !valid; i++ {
		if !p.isNull(i) && !utf8.Valid(text[offsets[i]:offsets[i+1]]) {
			return corrupt("value %d of a batch is not valid UTF-8", i+1)
		}
	}
	return nil
}

func (p *parts) checkIndices(t arrow.DataType) error {
	switch t.ID() {
	case arrow.INT8:
		return checkIndices[int8](p)
	case arrow.UINT8:
		return checkIndices[uint8](p)
	case arrow.INT16:
		return checkIndices[int16](p)
	case arrow.UINT16:
		return checkIndices[uint16](p)
	case arrow.INT32, arrow.UINT32:
		return checkIndices[int32](p)
	}
	return checkIndices[int64](p)
}

// checkIndices also zeroes stray indices under nulls, which kernels may follow before they look.
func checkIndices[T arrow.IntType | arrow.UintType](p *parts) error {
	indices, size := arrow.GetData[T](p.buffers[1].Bytes())[:p.rows], uint64(p.dictionary.Len())
	for i, index := range indices {
		if uint64(index) >= size {
			if !p.isNull(i) {
				return corrupt("index %d is outside its dictionary of %d values", index, size)
			}
			indices[i] = 0
		}
	}
	return nil
}

// unview replaces the buffers of views by offsets and text.
func (p *parts) unview() error {
	const viewBytes, inlineBytes = 16, 12
	views, stores := p.buffers[1].Bytes(), p.buffers[2:]
	value := func(i int) ([]byte, bool) {
		view := views[viewBytes*i:][:viewBytes]
		length, store, start := uint64(le.Uint32(view)), uint64(le.Uint32(view[8:])), uint64(le.Uint32(view[12:]))
		switch {
		case p.isNull(i):
			return nil, true
		case length <= inlineBytes:
			return view[4:][:length], true
		case store >= uint64(len(stores)) || start+length > uint64(stores[store].Len()):
			return nil, false
		}
		return stores[store].Bytes()[start:][:length], true
	}
	size := int64(0)
	for i := range p.rows {
		text, ok := value(i)
		if !ok {
			return corrupt("view %d is out of bounds", i)
		}
		size += int64(len(text))
		if size > math.MaxInt32 {
			return fmt.Errorf("%w: a batch has more than 2 GiB of text in one column", format.ErrLimit)
		}
	}
	offsetBuffer, offsets := column.NewBuffer[int32](p.alloc, p.rows+1)
	textBuffer, all := column.NewBuffer[byte](p.alloc, int(size))
	offsets[0] = 0
	for i := range p.rows {
		text, _ := value(i)
		offsets[i+1] = offsets[i] + int32(copy(all[offsets[i]:], text))
	}
	memory.ReleaseBuffers(p.buffers[1:])
	p.buffers = append(p.buffers[:1], offsetBuffer, textBuffer)
	return nil
}
