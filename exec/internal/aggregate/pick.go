package aggregate

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

// A picker keeps one value of any size: the earliest or the latest, by the rows' places or by compare.
type picker struct {
	typ     arrow.DataType
	compare func(a, b []byte) int
	latest  bool
	byLead  bool // it compares text, whose first bytes stand in a state's place
	heap
	cells rowkey.Cells
}

// A heap holds the tails that are written over in place.
type heap struct{ stored []uint64 }

// allot returns new room for a tail. It at least doubles, so that what is abandoned is less than what is used.
func (h *heap) allot(need, had uint32) (start, room uint32) {
	start, room = uint32(len(h.stored)), max(need, 2*had)
	h.stored = rowkey.Grow(h.stored, len(h.stored)+int(room))
	clear(h.stored[start:])
	return start, room
}

func (*heap) seal(slots, int) {}
func (h *heap) bytes() int    { return 8 * len(h.stored) }
func (h *heap) reset()        { h.stored = h.stored[:0] }

func (h *heap) free() {
	mem.Put(h.stored)
	h.stored = nil
}

type pickState struct {
	start, room uint32 // in words of the heap
	size        uint32 // in bytes
	has         presence
	place       [2]int64
}

// A presence says what a picker has for a group.
type presence uint32

const (
	nothing presence = iota
	aValue
	aNull
)

// comparerOf returns the order of a type whose values do not fit a word, or nil.
func comparerOf(t arrow.DataType) func(a, b []byte) int {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return comparerOf(t.StorageType())
	case arrow.BinaryDataType, *arrow.FixedSizeBinaryType:
		return bytes.Compare
	case *arrow.Decimal128Type, *arrow.Decimal256Type:
		return compareDecimals
	}
	return nil
}

func compareDecimals(a, b []byte) int {
	x, y := column.Cast[uint64](a), column.Cast[uint64](b)
	order := cmp.Compare(int64(x[len(x)-1]), int64(y[len(y)-1]))
	for i := len(x) - 2; i >= 0 && order == 0; i-- {
		order = cmp.Compare(x[i], y[i])
	}
	return order
}

func (*picker) words() int { return 4 }

func (a *picker) tail(s slots, group uint32) []uint64 {
	p := state[pickState](s, group)
	return a.stored[p.start:][:(p.size+7)/8]
}

func (a *picker) value(p *pickState) []byte { return column.Cast[byte](a.stored[p.start:])[:p.size] }

func (a *picker) consider(p *pickState, has presence, value []byte, place [2]int64) {
	if p.has != nothing {
		var order int
		if a.compare != nil {
			order = a.compare(value, a.value(p))
		} else {
			order = slices.Compare(place[:], p.place[:])
		}
		if order == 0 || order > 0 != a.latest {
			return
		}
	}
	if need := uint32(len(value)+7) / 8; need > p.room {
		p.start, p.room = a.allot(need, p.room)
	}
	p.size, p.has, p.place = uint32(len(value)), has, place
	copy(a.value(p), value)
}

func (a *picker) update(s slots, groups []uint32, args []rowkey.Column, at Place) {
	c := &args[0]
	if a.byLead {
		a.updateByLead(s, groups, c)
		return
	}
	for i, group := range groups {
		switch place := at.of(i); {
		case group == 0:
		case c.Index[i] < 0:
			a.consider(state[pickState](s, group), aNull, nil, place)
		default:
			a.consider(state[pickState](s, group), aValue, c.Entry(c.Index[i]), place)
		}
	}
}

// updateByLead turns most rows away by one comparison.
func (a *picker) updateByLead(s slots, groups []uint32, c *rowkey.Column) {
	flip := -int64(oneIf(a.latest))
	for i, j := range c.Index[:len(groups)] {
		if groups[i] == 0 {
			continue
		}
		p, text := state[pickState](s, groups[i]), c.Entry(j)
		if lead := int64(prefixOf(text)^signBit) ^ flip; lead <= p.place[0] || p.has == nothing {
			a.consider(p, aValue, text, [2]int64{lead})
		}
	}
}

func (a *picker) merge(s slots, groups []uint32, from source) {
	for i, group := range groups {
		if q := stored[pickState](&from, i); q.has != nothing {
			a.consider(state[pickState](s, group), q.has, column.Cast[byte](from.tail(i))[:q.size], q.place)
		}
	}
}

func (a *picker) finish(alloc memory.Allocator, s slots, lo, hi int) (arrow.Array, error) {
	n, c := hi-lo, &a.cells
	*c = rowkey.Cells{Data: column.Cast[byte](a.stored), Start: rowkey.Sized(c.Start, n), Len: rowkey.Sized(c.Len, n), Null: rowkey.Sized(c.Null, n)}
	for i := range n {
		p := state[pickState](s, uint32(lo+i))
		c.Start[i], c.Len[i], c.Null[i] = 8*p.start, p.size, p.has != aValue
	}
	return rowkey.Build(alloc, a.typ, c)
}
