package aggregate

import (
	"bytes"
	"cmp"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

// A chooser keeps the value of the row that is first in an ordering, or last. A tail is that row's
// value and then its key.
type chooser struct {
	typ    arrow.DataType // nil if there is no value to keep
	order  ordering       // reversed if it is the last that counts
	latest bool
	first  ranker // of the first key
	heap

	leads []uint64
	key   []byte
	out   builder
}

type chooserState struct {
	// lead never falls as the key rises, so most rows are turned away with no key made.
	lead          uint64
	place         [2]int64
	start, room   uint32 // in words of the heap
	size, keySize uint32 // in bytes
	has           presence
}

func newChooser(t arrow.DataType, order ordering, latest bool) *chooser {
	a := &chooser{typ: t, order: order, latest: latest}
	for i := range order {
		order[i].Descending, order[i].NullsFirst = order[i].Descending != latest, order[i].NullsFirst != latest
	}
	if len(order) > 0 {
		a.first = rankerOf(order[0].typ, false)
	}
	return a
}

func (*chooser) words() int { return 6 }

func (a *chooser) tail(s slots, group uint32) []uint64 {
	p := state[chooserState](s, group)
	return a.stored[p.start:][:(p.size+p.keySize+7)/8]
}

// split returns the value and the key in a state's tail.
func (p *chooserState) split(tail []uint64) (value, key []byte) {
	both := column.Cast[byte](tail)
	return both[:p.size], both[p.size:][:p.keySize]
}

func (a *chooser) leadsOf(args []rowkey.Column, n int) []uint64 {
	a.leads = rowkey.Sized(a.leads, n)
	leads := a.leads
	clear(leads)
	if len(a.order) == 0 {
		return leads
	}
	key, c := &a.order[0], &args[a.order[0].Column]
	if a.first.kind != other {
		a.first.ranks(leads, c)
	}
	var flip, null uint64
	if key.Descending {
		flip = math.MaxUint64
	}
	if !key.NullsFirst {
		null = math.MaxUint64
	}
	isText, isFloat := column.IsText(key.typ), a.first.kind == float
	for i, j := range c.Index[:n] {
		switch {
		case j < 0:
			leads[i] = null ^ flip
		case isText:
			leads[i] = prefixOf(c.Entry(j))
		case isFloat && leads[i] == signBit-1: // -0 ties with 0
			leads[i] = signBit
		}
		leads[i] ^= flip
	}
	return leads
}

func (a *chooser) update(s slots, groups []uint32, args []rowkey.Column, at Place) {
	for i, lead := range a.leadsOf(args, len(groups)) {
		p := state[chooserState](s, groups[i])
		if groups[i] == 0 || p.has != nothing && lead > p.lead {
			continue
		}
		a.key = a.order.appendKey(a.key[:0], args, i)
		row := chooserState{lead: lead, place: at.of(i), has: aNull}
		if !a.precedes(&row, a.key, p) {
			continue
		}
		var value []byte
		if a.typ != nil && args[0].Index[i] >= 0 {
			row.has, value = aValue, args[0].Entry(args[0].Index[i])
		}
		a.keep(p, &row, value, a.key)
	}
}

func (a *chooser) merge(s slots, groups []uint32, from source) {
	for i, group := range groups {
		p, q := state[chooserState](s, group), stored[chooserState](&from, i)
		if value, key := q.split(from.tail(i)); q.has != nothing && a.precedes(q, key, p) {
			a.keep(p, q, value, key)
		}
	}
}

// precedes reports whether q, which has that key, should take the place of p.
func (a *chooser) precedes(q *chooserState, key []byte, p *chooserState) bool {
	if p.has == nothing || q.lead != p.lead {
		return p.has == nothing || q.lead < p.lead
	}
	if len(key) > 0 {
		_, held := p.split(a.stored[p.start:])
		if order := bytes.Compare(key, held); order != 0 {
			return order < 0
		}
	}
	return cmp.Or(cmp.Compare(q.place[0], p.place[0]), cmp.Compare(q.place[1], p.place[1])) < 0 != a.latest
}

func (a *chooser) keep(p, q *chooserState, value, key []byte) {
	if need := uint32(len(value)+len(key)+7) / 8; need > p.room {
		p.start, p.room = a.allot(need, p.room)
	}
	p.lead, p.place, p.has, p.size, p.keySize = q.lead, q.place, q.has, uint32(len(value)), uint32(len(key))
	tail := column.Cast[byte](a.stored[p.start:])
	copy(tail[copy(tail, value):], key)
}

func (a *chooser) finish(alloc memory.Allocator, s slots, lo, hi int) (arrow.Array, error) {
	return a.out.build(alloc, a.typ, lo, hi, func(dst []byte, group uint32) ([]byte, bool) {
		p := state[chooserState](s, group)
		value, _ := p.split(a.stored[p.start:])
		return append(dst, value...), p.has == aValue
	})
}

func (a *chooser) finishTurn(alloc memory.Allocator, s slots, lo, hi int) (arrow.Array, error) {
	return a.out.build(alloc, arrow.BinaryTypes.Binary, lo, hi, func(dst []byte, group uint32) ([]byte, bool) {
		p := state[chooserState](s, group)
		_, key := p.split(a.stored[p.start:])
		return appendPlace(append(dst, key...), p.place), true
	})
}
