package column

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
)

// A span is a run of rows of one source, or a run of nulls.
type span struct{ source, start, rows int }

const noSource = -1

// appendSpan lengthens the last span where it can.
func appendSpan(spans []span, s span) []span {
	if s.rows == 0 {
		return spans
	}
	if n := len(spans); n > 0 {
		if last := &spans[n-1]; last.source == s.source && (s.source == noSource || last.start+last.rows == s.start) {
			last.rows += s.rows
			return spans
		}
	}
	return append(spans, s)
}

// A splice is one call of copySpans.
type splice struct {
	*dataBuilder
	alloc   memory.Allocator
	sources []arrow.ArrayData
	spans   []span
}

// copySpans returns the spans' rows, none of them empty, in one new array. The sources have type t.
func copySpans(alloc memory.Allocator, t arrow.DataType, sources []arrow.ArrayData, spans []span) (arrow.ArrayData, error) {
	rows := 0
	for _, s := range spans {
		rows += s.rows
	}
	c := splice{newDataBuilder(t, rows), alloc, sources, spans}
	return c.finish(c.fill())
}

// each passes the spans with their place in the result. The source of nulls is nil.
func (c *splice) each(visit func(at int, source arrow.ArrayData, s span)) {
	at := 0
	for _, s := range c.spans {
		if s.source == noSource {
			visit(at, nil, s)
		} else {
			visit(at, c.sources[s.source], s)
		}
		at += s.rows
	}
}

func (c *splice) fill() error {
	t := storage(c.t)
	switch t := t.(type) {
	case *arrow.NullType:
		c.nulls = c.rows
		return nil
	case arrow.UnionType:
		return c.union(t)
	case *arrow.RunEndEncodedType:
		return c.runs(t)
	case *arrow.DictionaryType:
		if !c.shareDictionary(t) {
			return c.recode(t)
		}
	}
	if slices.ContainsFunc(c.spans, func(s span) bool { return s.source == noSource || !Validity(c.sources[s.source]).Full() }) {
		c.setValidity(c.alloc, func(words []uint64) { c.bits(words, Validity) })
	}
	switch t.ID() {
	case arrow.BOOL:
		c.bits(c.addBitmap(c.alloc), Booleans)
	case arrow.STRING, arrow.BINARY, arrow.LIST, arrow.MAP:
		return spliceOffsets[int32](c)
	case arrow.LARGE_STRING, arrow.LARGE_BINARY, arrow.LARGE_LIST:
		return spliceOffsets[int64](c)
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		return c.views()
	case arrow.LIST_VIEW:
		return spliceListViews[int32](c)
	case arrow.LARGE_LIST_VIEW:
		return spliceListViews[int64](c)
	case arrow.STRUCT, arrow.FIXED_SIZE_LIST:
		return c.alignedChildren(childRows(t))
	default:
		c.fixed(Width(t))
	}
	return nil
}

func (c *splice) bits(words []uint64, bitsOf func(arrow.ArrayData) Bits) {
	dst := arrow.Uint64Traits.CastToBytes(words)
	c.each(func(at int, source arrow.ArrayData, s span) {
		if source == nil {
			return
		}
		switch src := bitsOf(source); {
		case s.rows == 1:
			words[at/64] |= src.Bit(s.start) << (at % 64)
		case src.Full():
			bitutil.SetBitsTo(dst, int64(at), int64(s.rows), true)
		default:
			bitutil.CopyBitmap(src.bytes, src.offset+s.start, s.rows, dst, at)
		}
	})
}

// fixed copies the sources' second buffer.
func (c *splice) fixed(width int) {
	dst := addBuffer[byte](c.dataBuilder, c.alloc, c.rows*width)
	c.each(func(at int, source arrow.ArrayData, s span) {
		if part := dst[at*width:][:s.rows*width]; source == nil {
			clear(part)
		} else {
			copy(part, bytesOf(source, 1)[(source.Offset()+s.start)*width:])
		}
	})
}

// child adds the given spans of the sources' child f.
func (c *splice) child(f int, spans []span) error {
	children := make([]arrow.ArrayData, len(c.sources))
	for i, source := range c.sources {
		children[i] = source.Children()[f]
	}
	return c.addChild(copySpans(c.alloc, storage(c.t).(arrow.NestedType).Fields()[f].Type, children, spans))
}

func (c *splice) alignedChildren(each int) error {
	spans := make([]span, 0, len(c.spans))
	c.each(func(_ int, source arrow.ArrayData, s span) {
		if source != nil {
			s.start += source.Offset()
		}
		spans = appendSpan(spans, span{s.source, s.start * each, s.rows * each})
	})
	for f := range storage(c.t).(arrow.NestedType).NumFields() {
		if err := c.child(f, spans); err != nil {
			return err
		}
	}
	return nil
}

func checkOffset[O offset](t arrow.DataType, end int) error {
	if int(O(end)) != end {
		return fmt.Errorf("%w: a %s column cannot pass 2 GiB", ErrTooLarge, cell.TypeName(t))
	}
	return nil
}

// spliceOffsets serves text and lists, whose offsets point into bytes or into a child.
func spliceOffsets[O offset](c *splice) error {
	offsets := addBuffer[O](c.dataBuilder, c.alloc, c.rows+1)
	offsets[0] = 0
	content, total := make([]span, 0, len(c.spans)), 0
	c.each(func(at int, source arrow.ArrayData, s span) {
		ends := offsets[at+1:][:s.rows]
		if source == nil {
			fill(ends, O(total))
			return
		}
		from := offsetsOf[O](source)[s.start:][:s.rows+1]
		shift := O(total) - from[0]
		for i, end := range from[1:] {
			ends[i] = end + shift
		}
		size := int(from[s.rows] - from[0])
		content, total = appendSpan(content, span{s.source, int(from[0]), size}), total+size
	})
	if err := checkOffset[O](c.t, total); err != nil {
		return err
	}
	if arrow.IsNested(storage(c.t).ID()) {
		return c.child(0, content)
	}
	dst := addBuffer[byte](c.dataBuilder, c.alloc, total)
	for _, s := range content {
		dst = dst[copy(dst, bytesOf(c.sources[s.source], 2)[s.start:s.start+s.rows]):]
	}
	return nil
}

func (c *splice) views() error {
	values := make([][]byte, c.rows)
	c.each(func(at int, source arrow.ArrayData, s span) {
		for i := range s.rows {
			if source != nil && Validity(source).Has(s.start+i) {
				values[at+i] = viewAt(source, s.start+i)
			}
		}
	})
	return c.addText(c.alloc, func(i int) []byte { return values[i] })
}

func spliceListViews[O offset](c *splice) error {
	starts, sizes := addBuffer[O](c.dataBuilder, c.alloc, c.rows), addBuffer[O](c.dataBuilder, c.alloc, c.rows)
	var content []span
	total := 0
	c.each(func(at int, source arrow.ArrayData, s span) {
		for i := range s.rows {
			starts[at+i], sizes[at+i] = O(total), 0
			if row := s.start + i; source != nil && Validity(source).Has(row) {
				sizes[at+i] = bufferOf[O](source, 2, source.Len())[row]
				content = appendSpan(content, span{s.source, int(valuesOf[O](source)[row]), int(sizes[at+i])})
				total += int(sizes[at+i])
			}
		}
	})
	if err := checkOffset[O](c.t, total); err != nil {
		return err
	}
	return c.child(0, content)
}

// A union has no nulls of its own, so a null is one of its first member.
func (c *splice) union(t arrow.UnionType) error {
	c.fixed(1)
	codes := Cast[arrow.UnionTypeCode](c.buffers[1].Bytes())
	c.each(func(at int, source arrow.ArrayData, s span) {
		if source == nil {
			fill(codes[at:at+s.rows], t.TypeCodes()[0])
		}
	})
	if t.Mode() == arrow.SparseMode {
		return c.alignedChildren(1)
	}
	places := addBuffer[int32](c.dataBuilder, c.alloc, c.rows)
	members, counts := make([][]span, t.NumFields()), make([]int32, t.NumFields())
	c.each(func(at int, source arrow.ArrayData, s span) {
		for i := range s.rows {
			member, row := t.ChildIDs()[codes[at+i]], 0
			if source != nil {
				row = int(bufferOf[int32](source, 2, source.Len())[s.start+i])
			}
			members[member] = appendSpan(members[member], span{s.source, row, 1})
			places[at+i] = counts[member]
			counts[member]++
		}
	})
	for f, spans := range members {
		if err := c.child(f, spans); err != nil {
			return err
		}
	}
	return nil
}

func (c *splice) runs(t *arrow.RunEndEncodedType) error {
	var ends []uint64
	var values []span
	c.each(func(at int, source arrow.ArrayData, s span) {
		if source == nil {
			ends, values = append(ends, uint64(at+s.rows)), appendSpan(values, span{noSource, 0, 1})
			return
		}
		for run, done := runOf(source, s.start), 0; done < s.rows; run++ {
			done = min(codeAt(source.Children()[0], run)-source.Offset()-s.start, s.rows)
			ends, values = append(ends, uint64(at+done)), appendSpan(values, span{s.source, run, 1})
		}
	})
	if err := c.addRunEnds(c.alloc, t, ends); err != nil {
		return err
	}
	return c.child(1, values)
}

func (d *dataBuilder) addRunEnds(alloc memory.Allocator, t *arrow.RunEndEncodedType, ends []uint64) error {
	if uint64(d.rows) > largest(t.RunEnds()) {
		return fmt.Errorf("%w: %d rows of %s", ErrTooLarge, d.rows, cell.TypeName(t))
	}
	child := newDataBuilder(t.RunEnds(), len(ends))
	child.addWords(alloc, ends)
	return d.addChild(child.finish(nil))
}

// runOf returns the place, among a run-end encoded array's values, of a row.
func runOf(data arrow.ArrayData, row int) int {
	ends := data.Children()[0]
	return sort.Search(ends.Len(), func(run int) bool { return codeAt(ends, run) > data.Offset()+row })
}

// largest returns the greatest value of an integer type.
func largest(t arrow.DataType) uint64 {
	if arrow.IsUnsignedInteger(t.ID()) {
		return math.MaxUint64 >> (64 - 8*Width(t))
	}
	return math.MaxInt64 >> (64 - 8*Width(t))
}

func fill[T any](dst []T, value T) {
	if len(dst) > 0 {
		dst[0] = value
	}
	for done := 1; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}

// Compact copies an array into buffers that hold nothing but its rows.
func Compact(alloc memory.Allocator, arr arrow.Array) (arrow.Array, error) {
	return toArray(compact(alloc, arr.Data()))
}

func compact(alloc memory.Allocator, data arrow.ArrayData) (arrow.ArrayData, error) {
	return copySpans(alloc, data.DataType(), []arrow.ArrayData{data}, appendSpan(nil, span{0, 0, data.Len()}))
}
