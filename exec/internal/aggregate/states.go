// Package aggregate keeps the running states of aggregate functions, for numbered groups.
//
// All of a group's states are one row of words, which is zero at first and holds no pointer, so
// an update costs one cache miss however many functions there are. What has no fixed size, such
// as text or the values of a median, is the group's tails. A group leaves as a record,
//
//	| key | row of states | size, tail | size, tail |
//
// which can be merged into the states of any other goroutine or process.
package aggregate

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// An accumulator keeps one kind of state. Group 0 takes the rows that are null, so that no loop
// tests for them.
type accumulator interface {
	words() int
	update(s slots, groups []uint32, args []rowkey.Column, at Place)
	merge(s slots, groups []uint32, from source)
}

// A tailed accumulator keeps more than fits in its words.
type tailed interface {
	// seal readies tail for the groups below n.
	seal(s slots, n int)
	tail(s slots, group uint32) []uint64
	bytes() int
	reset()
	free()
}

// A finisher makes a function's results for the groups [lo, hi).
type finisher func(alloc memory.Allocator, s slots, lo, hi int) (arrow.Array, error)

// A Place is a row's position in the order of the input.
type Place struct {
	flow.Position
	Row int
}

// of returns the place of the ith row from p on, as numbers that compare in its order.
func (p Place) of(i int) [2]int64 { return [2]int64{p.Task, p.Batch<<32 + int64(p.Row+i)} }

// slots addresses one accumulator's words in every group's row.
type slots struct {
	base   unsafe.Pointer
	stride uintptr
}

func state[T any](s slots, group uint32) *T {
	return (*T)(unsafe.Add(s.base, uintptr(group)*s.stride))
}

// A member is one of the accumulators of a States, and its place.
type member struct {
	accumulator
	args     []int // the call's arguments, and then the keys of its order
	needed   []int // the columns whose nulls leave a row out
	filter   *int
	offset   int // in a row
	tailRank int // among the tailed members
}

// An output is where a call's results come from.
type output struct {
	member *member
	finish finisher
	typ    arrow.DataType
}

// States holds the states of some calls, for one goroutine.
type States struct {
	// Sort, if it is set, orders the values of a group that are too many for FinishQuantiles to hold.
	Sort Sorter

	members, tailed []*member
	bySource        [][]*member
	byName          map[string]*member
	outputs         []output
	stride          int
	rows            []uint64
	groups          int // group 0 included

	live  []uint32
	args  []rowkey.Column
	tails [][]uint64

	codes    uint64 // of the records being written or parsed
	template []uint64
	kept     []int
}

// New returns empty states for calls on columns of the given types: one list of them for each Source.
func New(calls []Call, types ...[]arrow.DataType) (*States, error) {
	s := &States{bySource: make([][]*member, len(types)), byName: map[string]*member{}}
	for _, call := range calls {
		out, err := s.choose(call, types[call.Source])
		if err != nil {
			return nil, err
		}
		s.outputs = append(s.outputs, out)
	}
	s.Reset()
	return s, nil
}

// share returns the accumulator of that name for the call, which is fresh if there was none.
// It gets no row where an argument is null.
func share[A accumulator](s *States, call Call, name string, fresh A) (*member, A) {
	return shareWithNulls(s, call, name, call.Args, fresh)
}

// shareWithNulls is share for an accumulator that only goes without the nulls of the needed columns.
func shareWithNulls[A accumulator](s *States, call Call, name string, needed []int, fresh A) (*member, A) {
	name = fmt.Sprint(name, needed, call.Source, call.Inputs())
	if p, ok := s.byName[name]; ok {
		return p, p.accumulator.(A)
	}
	p := &member{accumulator: fresh, args: slices.Clone(call.Args), needed: needed, filter: call.Filter, offset: s.stride, tailRank: len(s.tailed)}
	for _, key := range call.OrderBy {
		p.args = append(p.args, key.Column)
	}
	s.members, s.stride = append(s.members, p), s.stride+fresh.words()
	s.byName[name], s.bySource[call.Source] = p, append(s.bySource[call.Source], p)
	if _, ok := p.accumulator.(tailed); ok {
		s.tailed = append(s.tailed, p)
	}
	return p, fresh
}

func (s *States) slotsOf(p *member) slots {
	return slots{unsafe.Pointer(&s.rows[p.offset]), uintptr(s.stride) * 8}
}

// Reset forgets every group.
func (s *States) Reset() {
	s.rows, s.groups = s.rows[:0], 0
	s.Grow(0)
	for _, p := range s.tailed {
		p.accumulator.(tailed).reset()
	}
}

// Free forgets every group, and gives back the memory.
func (s *States) Free() {
	mem.Put(s.rows)
	s.rows, s.groups = nil, 0
	for _, p := range s.tailed {
		p.accumulator.(tailed).free()
	}
}

// Grow makes room for the groups up to and including last.
func (s *States) Grow(last int) {
	if used := len(s.rows); last >= s.groups {
		s.groups = last + 1
		s.rows = rowkey.Grow(s.rows, s.groups*s.stride)
		clear(s.rows[used:])
	}
}

// Bytes returns the memory in use by the rows of states, and by the tails.
func (s *States) Bytes() (rows, tails int) {
	for _, p := range s.tailed {
		tails += p.accumulator.(tailed).bytes()
	}
	return 8 * len(s.rows), tails
}

// Update adds rows to their groups, for the calls whose Source is 0.
// Grow must have made room for the groups. If alike is set, any of them will do for any row.
func (s *States) Update(groups []uint32, alike bool, columns []rowkey.Column, at Place) {
	s.UpdateFrom(0, groups, alike, columns, at)
}

// UpdateFrom is Update for the calls of any Source.
func (s *States) UpdateFrom(source int, groups []uint32, alike bool, columns []rowkey.Column, at Place) {
	kernel.Prefetch(s.rows, s.stride, groups)
	for _, p := range s.bySource[source] {
		f, folds := p.accumulator.(folder)
		s.args, folds = s.args[:0], folds && alike && p.filter == nil
		for _, arg := range p.args {
			s.args, folds = append(s.args, columns[arg]), folds && !columns[arg].Nullable
		}
		if !folds || !f.fold(s.slotsOf(p), groups[0], len(groups), s.args) {
			p.update(s.slotsOf(p), s.counted(p, groups, columns), s.args, at)
		}
	}
}

// MostRows is the most rows that may be added to a group between two Resets.
const MostRows = 1 << 30

// counted sends to group 0 the rows that p's filter leaves out, and those where a value that it needs is null.
func (s *States) counted(p *member, groups []uint32, columns []rowkey.Column) []uint32 {
	s.live = rowkey.Sized(s.live, len(groups))
	live := s.live[:len(groups)]
	for _, arg := range p.needed {
		if columns[arg].Nullable {
			for row, j := range columns[arg].Index[:len(groups)] {
				live[row] = groups[row] &^ uint32(j>>31)
			}
			groups = live
		}
	}
	if p.filter != nil {
		for row, j := range columns[*p.filter].Index[:len(groups)] { // 1 for true, 0 for false, -1 for null
			live[row] = groups[row] & uint32(-j>>31)
		}
		groups = live
	}
	return groups
}

// Merge adds each record's states to its group. The values of a call that KeepsValues are only
// counted: FinishQuantiles reads them.
func (s *States) Merge(groups []uint32, records *Records) {
	for _, p := range s.members {
		p.merge(s.slotsOf(p), groups, s.sourceOf(p, records))
	}
}

// Results appends one array for each call, with the results of the groups [lo, hi).
// After an error, those so far are still appended.
func (s *States) Results(dst []arrow.Array, alloc memory.Allocator, lo, hi int) ([]arrow.Array, error) {
	for _, out := range s.outputs {
		arr, err := out.finish(alloc, s.slotsOf(out.member), lo, hi)
		if err != nil {
			return dst, err
		}
		dst = append(dst, arr)
	}
	return dst, nil
}
