package encode

import (
	"errors"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/parquet-go/bitpack/unsafecast"
)

// A column is a leaf's chunk as Parquet sees it: a slot for each value, null or empty list.
type column struct {
	def, rep []uint8 // one for each slot; rep is empty if nothing repeats
	values   values  // of the slots that are defined all the way down

	slots, spare slots
}

// slots follows one array's rows down the steps to a leaf.
//
// It reads arrow.ArrayData and not arrays, whose lazy caches would race when leaves
// of one array are encoded at once.
type slots struct {
	at       []int // the slot's element in the current array, not counting the array's offset
	def, rep []uint8
}

// What a slot has in place of an element.
const (
	ended    = -1 // an outer field is null or an outer list is empty
	nullCode = -2 // the dictionary code for the current field is null
)

var errRequired = errors.New("it holds a null, but its field is not nullable")

// shred appends an array of the leaf's top-level column.
func (c *column) shred(leaf *Leaf, data arrow.ArrayData) error {
	if data.Len() == 0 {
		return nil
	}
	if len(leaf.steps) == 1 && isPlain(data.DataType()) {
		return c.shredFlat(leaf, data)
	}
	s := &c.slots
	s.at, s.def, s.rep = resize(s.at, data.Len()), appendRun(s.def[:0], 0, data.Len()), appendRun(s.rep[:0], 0, data.Len())
	for i := range s.at {
		s.at[i] = i
	}
	var depth uint8
	for n, step := range leaf.steps {
		data = s.decode(data)
		if err := s.define(data, step.optional); err != nil {
			return err
		}
		if n == len(leaf.steps)-1 {
			break
		}
		if storageType(data.DataType()).ID() == arrow.STRUCT {
			s.move(func(i int) int { return data.Offset() + i })
		} else {
			depth++
			c.spare.expand(s, listBounds(data), depth)
			c.slots, c.spare = c.spare, c.slots
		}
		data = data.Children()[step.child]
	}
	c.def = append(c.def, s.def...)
	if leaf.maxRep > 0 {
		c.rep = append(c.rep, s.rep...)
	}
	live := 0
	for _, at := range s.at {
		s.at[live] = at
		if at >= 0 {
			live++
		}
	}
	if live == 0 {
		return nil
	}
	return c.values.append(leaf, data, s.at[:live])
}

// shredFlat is shred for a column that is its own leaf, without a branch on each row.
func (c *column) shredFlat(leaf *Leaf, data arrow.ArrayData) error {
	valid, offset, n := validity(data), data.Offset(), data.Len()
	if valid == nil || bitutil.CountSetBits(valid, offset, n) == n {
		c.def = appendRun(c.def, leaf.maxDef, n)
		return c.values.append(leaf, data, nil)
	}
	if leaf.maxDef == 0 {
		return errRequired
	}
	var def []uint8
	c.def, def = extend(c.def, n)
	c.slots.at = resize(c.slots.at, n)
	rows, live := c.slots.at, 0
	for i := range def {
		at := uint(offset + i)
		def[i], rows[live] = valid[at/8]>>(at%8)&1, i
		live += int(def[i])
	}
	if live == 0 {
		return nil
	}
	return c.values.append(leaf, data, rows[:live])
}

func (s *slots) move(to func(int) int) {
	for i, at := range s.at {
		if at >= 0 {
			s.at[i] = to(at)
		}
	}
}

// decode moves the slots through dictionaries and runs, to the array that holds the values.
func (s *slots) decode(data arrow.ArrayData) arrow.ArrayData {
	switch t := storageType(data.DataType()).(type) {
	case *arrow.DictionaryType:
		code, valid, offset := integers(data, t.IndexType), validity(data), data.Offset()
		s.move(func(i int) int {
			if valid != nil && !bitutil.BitIsSet(valid, offset+i) {
				return nullCode
			}
			return code(i)
		})
		return s.decode(data.Dictionary())
	case *arrow.RunEndEncodedType:
		runs := data.Children()[0]
		end := integers(runs, t.RunEnds())
		s.move(func(i int) int {
			return sort.Search(runs.Len(), func(run int) bool { return end(run) > data.Offset()+i })
		})
		return s.decode(data.Children()[1])
	}
	return data
}

// define ends the slots that are null in data, and raises the level of the others.
func (s *slots) define(data arrow.ArrayData, optional bool) error {
	valid, offset, allNull := validity(data), data.Offset(), storageType(data.DataType()).ID() == arrow.NULL
	for i, at := range s.at {
		switch {
		case at == ended:
		case at == nullCode || allNull || valid != nil && !bitutil.BitIsSet(valid, offset+at):
			if !optional {
				return errRequired
			}
			s.at[i] = ended
		case optional:
			s.def[i]++
		}
	}
	return nil
}

// expand makes s the slots of the elements of the lists in outer.
func (s *slots) expand(outer *slots, bounds func(int) (start, end int), depth uint8) {
	s.at, s.def, s.rep = s.at[:0], s.def[:0], s.rep[:0]
	for i, at := range outer.at {
		var start, end int
		if at >= 0 {
			start, end = bounds(at)
		}
		def, rep := outer.def[i], outer.rep[i]
		if start == end {
			s.at, s.def, s.rep = append(s.at, ended), append(s.def, def), append(s.rep, rep)
		}
		for ; start < end; start, rep = start+1, depth {
			s.at, s.def, s.rep = append(s.at, start), append(s.def, def+1), append(s.rep, rep)
		}
	}
}

func listBounds(data arrow.ArrayData) func(int) (start, end int) {
	switch t := storageType(data.DataType()).(type) {
	case *arrow.FixedSizeListType:
		size, offset := int(t.Len()), data.Offset()
		return func(i int) (int, int) { return (offset + i) * size, (offset + i + 1) * size }
	case *arrow.ListViewType:
		return viewBounds(buffer[int32](data, 1), buffer[int32](data, 2))
	case *arrow.LargeListViewType:
		return viewBounds(buffer[int64](data, 1), buffer[int64](data, 2))
	case *arrow.LargeListType:
		return offsetBounds(buffer[int64](data, 1))
	}
	return offsetBounds(buffer[int32](data, 1))
}

func offsetBounds[T int32 | int64](offsets []T) func(int) (int, int) {
	return func(i int) (int, int) { return int(offsets[i]), int(offsets[i+1]) }
}

func viewBounds[T int32 | int64](starts, sizes []T) func(int) (int, int) {
	return func(i int) (int, int) { return int(starts[i]), int(starts[i] + sizes[i]) }
}

func integers(data arrow.ArrayData, t arrow.DataType) func(int) int {
	switch t.ID() {
	case arrow.INT8:
		return integersOf[int8](data)
	case arrow.UINT8:
		return integersOf[uint8](data)
	case arrow.INT16:
		return integersOf[int16](data)
	case arrow.UINT16:
		return integersOf[uint16](data)
	case arrow.INT32, arrow.UINT32:
		return integersOf[uint32](data)
	}
	return integersOf[int64](data)
}

func integersOf[T integer](data arrow.ArrayData) func(int) int {
	all := buffer[T](data, 1)
	return func(i int) int { return int(all[i]) }
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// buffer returns one of an array's buffers of fixed-width elements, from the array's offset on.
func buffer[T any](data arrow.ArrayData, i int) []T {
	all := unsafecast.Slice[T](rawBuffer(data, i))
	return all[min(data.Offset(), len(all)):]
}

func rawBuffer(data arrow.ArrayData, i int) []byte {
	buffers := data.Buffers()
	if i < len(buffers) && buffers[i] != nil && buffers[i].Len() > 0 {
		return buffers[i].Bytes()
	}
	return nil
}

// validity returns nil if all are valid.
func validity(data arrow.ArrayData) []byte {
	if data.NullN() == 0 {
		return nil
	}
	return rawBuffer(data, 0)
}

func storageType(t arrow.DataType) arrow.DataType {
	if extension, ok := t.(arrow.ExtensionType); ok {
		return storageType(extension.StorageType())
	}
	return t
}

// isPlain reports whether an array's own buffers hold its values and say which are null.
func isPlain(t arrow.DataType) bool {
	id := storageType(t).ID()
	return id != arrow.DICTIONARY && id != arrow.RUN_END_ENCODED && id != arrow.NULL
}

// resize returns n elements of arbitrary content, in s if they fit.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// extend lengthens s by n elements of arbitrary content, and returns those too.
func extend[T any](s []T, n int) (all, added []T) {
	if len(s)+n > cap(s) {
		s = slices.Grow(s, max(n, len(s))) // append's own steps are too small for large slices
	}
	all = s[:len(s)+n]
	return all, all[len(s):]
}

func appendRun(levels []uint8, level uint8, n int) []uint8 {
	levels, run := extend(levels, n)
	if n > 0 {
		run[0] = level
	}
	for done := 1; done < n; done *= 2 {
		copy(run[done:], run[:done])
	}
	return levels
}
