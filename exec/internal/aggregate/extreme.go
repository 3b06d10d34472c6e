package aggregate

import (
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

// An extreme keeps the least or the greatest of numbers that fit a word. It maps them to scores,
// of which the highest wins. NaN scores 0, so it wins only alone.
type extreme struct {
	typ    arrow.DataType
	in     reader
	flip   uint64 // turns an integer, or a float's rank, into its score and back
	values []uint64
	cells  rowkey.Cells
}

type extremeState struct{ score, seen uint64 }

// narrow reports whether the state is the score alone. An integer of up to 32 bits never scores 0.
func (a *extreme) narrow() bool { return a.in.kind != float && a.in.width <= 4 }

func newExtreme(t arrow.DataType, greatest bool) *extreme {
	a := &extreme{typ: t, in: readerOf(t)}
	if a.in.kind == signed || a.narrow() {
		a.flip = signBit
	}
	if !greatest {
		a.flip = ^a.flip
	}
	return a
}

func (a *extreme) flips() []uint64 { return []uint64{a.flip} }

func (a *extreme) words() int {
	if a.narrow() {
		return 1
	}
	return 2
}

func (a *extreme) update(s slots, groups []uint32, args []rowkey.Column, _ Place) {
	if a.in.kind != float {
		byInteger(&a.in, keepBest[int8], keepBest[int16], keepBest[int32], keepBest[int64],
			keepBest[uint8], keepBest[uint16], keepBest[uint32], keepBest[uint64])(s, groups, a.in.raw(&args[0]), a.flip)
		return
	}
	for i, value := range a.in.floats(&args[0])[:len(groups)] {
		p := state[extremeState](s, groups[i])
		p.seen = 1
		if value == value {
			p.score = max(p.score, rankOf(value)^a.flip)
		}
	}
}

func keepBest[T integer](s slots, groups []uint32, raw []byte, flip uint64) {
	for i, value := range column.Cast[T](raw)[:len(groups)] {
		score := state[uint64](s, groups[i])
		*score = max(*score, uint64(value)^flip)
		if unsafe.Sizeof(value) == 8 {
			state[extremeState](s, groups[i]).seen = 1
		}
	}
}

func (a *extreme) merge(s slots, groups []uint32, from source) {
	narrow := a.narrow()
	for i, group := range groups {
		score := state[uint64](s, group)
		*score = max(*score, *stored[uint64](&from, i))
		if !narrow {
			state[extremeState](s, group).seen |= stored[extremeState](&from, i).seen
		}
	}
}

func (a *extreme) finish(alloc memory.Allocator, s slots, lo, hi int) (arrow.Array, error) {
	n := hi - lo
	a.values = rowkey.Sized(a.values, n)
	a.cells = rowkey.Cells{Data: column.Cast[byte](a.values), Start: rowkey.Sized(a.cells.Start, n), Null: rowkey.Sized(a.cells.Null, n)}
	for i := range n {
		score := *state[uint64](s, uint32(lo+i))
		value, null := score^a.flip, score == 0 && (a.narrow() || state[extremeState](s, uint32(lo+i)).seen == 0)
		if a.in.kind == float {
			value = column.FloatWord(floatOf(value), 8*a.in.width)
		}
		a.values[i], a.cells.Start[i], a.cells.Null[i] = value, uint32(8*i), null
	}
	return rowkey.Build(alloc, a.typ, &a.cells)
}

// A wideExtreme is an extreme of decimals of two words.
type wideExtreme struct {
	typ  arrow.DataType
	in   reader
	flip uint64 // of a low word; a high one has its sign inverted too
}

type wideState struct{ low, high, seen uint64 }

func newWideExtreme(t arrow.DataType, greatest bool) *wideExtreme {
	a := &wideExtreme{typ: t, in: readerOf(t)}
	if !greatest {
		a.flip = ^a.flip
	}
	return a
}

func (*wideExtreme) words() int        { return 3 }
func (a *wideExtreme) flips() []uint64 { return []uint64{a.flip, a.flip ^ signBit} }

// keep takes a score if it is higher. It does not branch, since in small groups half are.
func (p *wideState) keep(low, high uint64) {
	_, less := bits.Sub64(p.low, low, 0)
	_, less = bits.Sub64(p.high, high, less)
	p.low ^= (p.low ^ low) & -less
	p.high ^= (p.high ^ high) & -less
}

func (a *wideExtreme) update(s slots, groups []uint32, args []rowkey.Column, _ Place) {
	flip := a.flip
	for i, value := range column.Cast[[2]uint64](a.in.raw(&args[0]))[:len(groups)] {
		p := state[wideState](s, groups[i])
		p.keep(value[0]^flip, value[1]^flip^signBit)
		p.seen = 1
	}
}

func (*wideExtreme) merge(s slots, groups []uint32, from source) {
	for i, group := range groups {
		p, q := state[wideState](s, group), stored[wideState](&from, i)
		p.keep(q.low, q.high)
		p.seen |= q.seen
	}
}

func (a *wideExtreme) finish(alloc memory.Allocator, s slots, lo, hi int) (arrow.Array, error) {
	return results(alloc, a.typ, lo, hi, func(group uint32) ([2]uint64, bool) {
		p := state[wideState](s, group)
		return [2]uint64{p.low ^ a.flip, p.high ^ a.flip ^ signBit}, p.seen != 0
	}), nil
}
