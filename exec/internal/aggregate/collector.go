package aggregate

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

// A collector needs all of a group's values, of any type, in order. It logs each row as an item,
//
//	| size of the key | 1 + size of the value, or 0 for null | key: its ordering, and its place | value |
//
// and a group's items leave as its tail, with zeros up to a whole word.
type collector struct {
	typ   arrow.DataType // of the result
	order ordering
	reducer

	groups []uint32 // of the items in the log
	log    []byte
	key    []byte

	sorted  []uint64 // the items, by group
	ends    []int    // of each group in sorted, in bytes
	refs    []itemRef
	results rowkey.Cells // by group
}

type collectorState struct{ items, bytes, valueBytes int64 }

// An itemRef is an item in memory, and a word that settles most comparisons with it.
type itemRef struct {
	prefix uint64
	start  int
}

const itemRefBytes = 16

// present tells an empty value from a null, which is nil.
func present(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}

// cutItem returns the parts of the first item, and its size.
func cutItem(items []byte) (key, value []byte, size int) {
	keySize, valueSize, start := uint64(items[0]), uint64(items[1]), 2
	if keySize|valueSize >= 0x80 {
		var n int
		keySize, start = binary.Uvarint(items)
		valueSize, n = binary.Uvarint(items[start:])
		start += n
	}
	size = start + int(keySize)
	if valueSize == 0 {
		return items[start:size], nil, size
	}
	return items[start:size], items[size:][:valueSize-1], size + int(valueSize-1)
}

// itemsIn returns a tail without its padding. No item starts with a zero, since no key is empty.
func itemsIn(tail []uint64) []byte {
	items, end := column.Cast[byte](tail), 0
	for end < len(items) && items[end] != 0 {
		_, _, size := cutItem(items[end:])
		end += size
	}
	return items[:end]
}

func (*collector) words() int   { return 3 }
func (a *collector) bytes() int { return 2*len(a.log) + 4*len(a.groups) }
func (a *collector) reset()     { a.groups, a.log = a.groups[:0], a.log[:0] }

func (a *collector) free() {
	mem.Put(a.groups)
	mem.Put(a.log)
	mem.Put(a.sorted)
	a.groups, a.log, a.sorted, a.ends, a.refs, a.results = nil, nil, nil, nil, nil, rowkey.Cells{}
}

func (a *collector) update(s slots, groups []uint32, args []rowkey.Column, at Place) {
	c := &args[0]
	a.groups = rowkey.Grow(a.groups, len(a.groups)+len(groups))[:len(a.groups)]
	for i, group := range groups {
		if group == 0 {
			continue
		}
		var value []byte
		header := 0
		if c.Index[i] >= 0 {
			value = c.Entry(c.Index[i])
			header = 1 + len(value)
		}
		a.key = appendPlace(a.order.appendKey(a.key[:0], args, i), at.of(i))
		start := len(a.log)
		if most := start + 2*binary.MaxVarintLen64 + len(a.key) + len(value); most > cap(a.log) {
			a.log = rowkey.Grow(a.log, most)[:start]
		}
		log := binary.AppendUvarint(binary.AppendUvarint(a.log, uint64(len(a.key))), uint64(header))
		a.log, a.groups = append(append(log, a.key...), value...), append(a.groups, group)
		state[collectorState](s, group).add(collectorState{1, int64(len(a.log) - start), int64(len(value))})
	}
}

func (p *collectorState) add(q collectorState) {
	*p = collectorState{p.items + q.items, p.bytes + q.bytes, p.valueBytes + q.valueBytes}
}

func (*collector) merge(s slots, groups []uint32, from source) {
	for i, group := range groups {
		state[collectorState](s, group).add(*stored[collectorState](&from, i))
	}
}

func (*collector) need(s slots, group int) int {
	p := state[collectorState](s, uint32(group))
	return int(p.bytes + itemRefBytes*p.items)
}

func (a *collector) begin(n int) {
	r := &a.results
	*r = rowkey.Cells{Data: r.Data[:0], Start: rowkey.Sized(r.Start, n), Len: rowkey.Sized(r.Len, n), Null: rowkey.Sized(r.Null, n)}
}

// open gives each group whole words of sorted, and leaves ends at their starts.
func (a *collector) open(s slots, w wave) {
	a.ends = rowkey.Sized(a.ends, w.hi-w.lo)
	words := 0
	for i := range a.ends {
		a.ends[i] = 8 * words
		words += int(state[collectorState](s, uint32(w.lo+i)).bytes+7) / 8
	}
	a.sorted = mem.Reuse(a.sorted, words)
}

func (a *collector) seal(s slots, n int) {
	a.open(s, wave{lo: 0, hi: n})
	sorted, log := column.Cast[byte](a.sorted), a.log
	for _, group := range a.groups {
		_, _, size := cutItem(log)
		a.ends[group] += copy(sorted[a.ends[group]:], log[:size])
		log = log[size:]
	}
	for _, end := range a.ends {
		clear(sorted[end : (end+7)&^7])
	}
}

func (a *collector) tail(_ slots, group uint32) []uint64 {
	return a.sorted[(a.ends[group-1]+7)/8 : (a.ends[group]+7)/8]
}

func (a *collector) take(w wave, group int, tail []uint64) {
	a.ends[group-w.lo] += copy(column.Cast[byte](a.sorted)[a.ends[group-w.lo]:], itemsIn(tail))
}

func (a *collector) close(s slots, w wave) error {
	var items []byte
	values := func(yield func([]byte) bool) {
		for _, ref := range a.refs {
			if _, value, _ := cutItem(items[ref.start:]); !yield(value) {
				return
			}
		}
	}
	for i, end := range a.ends {
		p := state[collectorState](s, uint32(w.lo+i))
		items = column.Cast[byte](a.sorted)[end-int(p.bytes) : end]
		a.sort(items, int(p.items))
		if err := a.conclude(p, w.lo+i, values); err != nil {
			return err
		}
	}
	mem.Put(a.sorted) // for the next column
	a.sorted = nil
	return nil
}

// sort sets refs to the n items, in order.
func (a *collector) sort(items []byte, n int) {
	a.refs = rowkey.Sized(a.refs, n)
	// The bytes that all the keys start with would make the prefixes useless.
	var shared []byte
	for i, start := 0, 0; i < n; i++ {
		key, _, size := cutItem(items[start:])
		if i == 0 {
			shared = key
		}
		for !bytes.HasPrefix(key, shared) {
			shared = shared[:min(len(shared)-1, len(key), 64)]
		}
		a.refs[i].start, start = start, start+size
	}
	for i, ref := range a.refs {
		key, _, _ := cutItem(items[ref.start:])
		a.refs[i].prefix = prefixOf(key[len(shared):])
	}
	slices.SortFunc(a.refs, func(x, y itemRef) int {
		if x.prefix < y.prefix {
			return -1
		} else if x.prefix > y.prefix {
			return 1
		}
		first, _, _ := cutItem(items[x.start:])
		second, _, _ := cutItem(items[y.start:])
		return bytes.Compare(first, second)
	})
}

// conclude stores the result of a group, whose values come in order.
func (a *collector) conclude(p *collectorState, group int, values iter.Seq[[]byte]) error {
	r := &a.results
	start := len(r.Data)
	if a.keepsAll {
		size := int(p.valueBytes + p.items*int64(a.extra))
		if start+size > math.MaxInt32 {
			return errTooLong
		}
		r.Data = slices.Grow(r.Data, size)
	}
	if p.items > 0 {
		r.Data = a.reduce(r.Data, int(p.items), values)
	}
	r.Start[group], r.Len[group], r.Null[group] = uint32(start), uint32(len(r.Data)-start), p.items == 0
	return nil
}

func (a *collector) finish(alloc memory.Allocator, _ slots, lo, hi int) (arrow.Array, error) {
	r := &a.results
	return rowkey.Build(alloc, a.typ, &rowkey.Cells{Data: r.Data, Start: r.Start[lo:hi], Len: r.Len[lo:hi], Null: r.Null[lo:hi]})
}
