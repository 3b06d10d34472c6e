package aggregate

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/zeebo/xxh3"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/exec/internal/sketch"
	"github.com/dsscan/dsscan/internal/cell"
)

type sketchPointer[S any] interface {
	*S
	Add(uint64)
	Append(dst []uint64) []uint64
	Merge([]uint64)
	Bytes() int
}

// sketches keeps a sketch for each group, which leaves as its tail. Its word is unused.
type sketches[S any, P sketchPointer[S]] struct {
	byGroup []S
	held    int // their bytes
	inputs  []uint64
	scratch []uint64
}

func (*sketches[S, P]) words() int      { return 1 }
func (*sketches[S, P]) seal(slots, int) {}
func (a *sketches[S, P]) free()         { *a = sketches[S, P]{} }
func (a *sketches[S, P]) bytes() int    { return a.held + len(a.byGroup)*int(unsafe.Sizeof(*new(S))) }

func (a *sketches[S, P]) reset() {
	clear(a.byGroup)
	a.byGroup, a.held = a.byGroup[:0], 0
}

func (a *sketches[S, P]) of(group uint32) P {
	for int(group) >= len(a.byGroup) {
		a.byGroup = append(a.byGroup, *new(S))
	}
	return &a.byGroup[group]
}

// add gives each of the inputs to its group.
func (a *sketches[S, P]) add(groups []uint32) {
	for i, group := range groups {
		if group != 0 {
			p := a.of(group)
			before := p.Bytes()
			p.Add(a.inputs[i])
			a.held += p.Bytes() - before
		}
	}
}

func (a *sketches[S, P]) tail(_ slots, group uint32) []uint64 {
	a.scratch = a.of(group).Append(a.scratch[:0])
	return a.scratch
}

func (a *sketches[S, P]) merge(_ slots, groups []uint32, from source) {
	for i, group := range groups {
		p := a.of(group)
		before := p.Bytes()
		p.Merge(from.tail(i))
		a.held += p.Bytes() - before
	}
}

type distinctSketches struct {
	sketches[sketch.Distinct, *sketch.Distinct]
	in      ranker
	orderer rowkey.Orderer // for nested values, whose floats may be equal in other bytes
	key     []byte
}

func newDistinctSketches(t arrow.DataType) *distinctSketches {
	a := &distinctSketches{in: rankerOf(cell.Plain(t), false)}
	if arrow.IsNested(cell.Plain(t).ID()) {
		a.orderer = rowkey.OrdererOf(t)
	}
	return a
}

func (a *distinctSketches) update(_ slots, groups []uint32, args []rowkey.Column, _ Place) {
	c := &args[0]
	a.inputs = rowkey.Sized(a.inputs, len(groups))
	if a.in.kind != other {
		a.in.ranks(a.inputs, c)
	}
	for i, group := range groups {
		switch rank := a.inputs[i]; {
		case group == 0:
		case a.in.kind == float && rank == signBit-1: // -0
			a.inputs[i] = sketch.Hash(signBit)
		case a.in.kind != other:
			a.inputs[i] = sketch.Hash(rank)
		case a.orderer != nil:
			a.key = a.orderer(a.key[:0], c.Entry(c.Index[i]))
			a.inputs[i] = xxh3.Hash(a.key)
		default:
			a.inputs[i] = xxh3.Hash(c.Entry(c.Index[i]))
		}
	}
	a.add(groups)
}

func (a *distinctSketches) finish(alloc memory.Allocator, _ slots, lo, hi int) (arrow.Array, error) {
	return results(alloc, arrow.PrimitiveTypes.Int64, lo, hi, func(group uint32) (int64, bool) { return a.of(group).Count(), true }), nil
}

type quantileSketches struct {
	sketches[sketch.Quantiles, *sketch.Quantiles]
	in    ranker
	steps sketch.Steps
}

func (a *quantileSketches) update(_ slots, groups []uint32, args []rowkey.Column, _ Place) {
	a.inputs = rowkey.Sized(a.inputs, len(groups))
	a.in.ranks(a.inputs, &args[0])
	a.add(groups)
}

func (a *quantileSketches) finisher(q *query) finisher {
	return func(alloc memory.Allocator, _ slots, lo, hi int) (arrow.Array, error) {
		return q.finish(alloc, lo, hi, func(group uint32) int {
			a.steps = a.of(group).Steps(a.steps)
			return int(a.steps.Len())
		}, func(_ uint32, _, k int) neighbours {
			return neighbours{a.steps.At(int64(k)), a.steps.At(int64(k + 1))}
		})
	}
}
