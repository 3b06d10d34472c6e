// Package aggregate keeps the running states of aggregate functions, for numbered groups.
//
// All of a group's states are one row of words, which is zero at first and holds no pointer, so
// an update costs one cache miss however many functions there are. What has no fixed size, such
// as text or the values of a median, is the group's tails. A group leaves as a record,
//
//	| row of states | key | size, tail | size, tail |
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

// A scorer keeps numbers with some of their bits inverted.
type scorer interface {
	// flips returns those bits, for each of its first words.
	flips() []uint64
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
	args   []int // the call's arguments, and then the keys of its order
	needed []int // the columns whose nulls leave a row out
	filter *int
	source int

	position          // among all the members
	inSource position // among those of its source
}

type position struct {
	offset   int // in a row
	tailRank int // among the tailed members
}

// A layout is the members that a record has states for.
type layout struct {
	members, tailed []*member
	stride          int
	flips           []uint64 // for each word of a row, the bits that make it a small number if inverted
}

// add returns the position of a new member.
func (l *layout) add(p *member) position {
	at := position{l.stride, len(l.tailed)}
	l.members, l.stride = append(l.members, p), l.stride+p.words()
	l.flips = append(l.flips, make([]uint64, p.words())...)
	if a, ok := p.accumulator.(scorer); ok {
		copy(l.flips[at.offset:], a.flips())
	}
	if _, ok := p.accumulator.(tailed); ok {
		l.tailed = append(l.tailed, p)
	}
	return at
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
	// Parallel, if it is set, lets FinishQuantiles use more threads. What is replayed must then stay in place.
	Parallel Parallel
	// Plain asks for no fast path.
	Plain bool

	layout
	bySource []layout
	only     int // if not 0, the one Source of its calls, which its records name
	byName   map[string]*member
	outputs  []output
	rows     []uint64
	groups   int // group 0 included

	lookedUp, live []uint32
	args           []rowkey.Column
	pending        pending
	tally          *tally
	out            writer
}

// New returns empty states for calls on columns of the given types: one list of them for each Source.
func New(calls []Call, types ...[]arrow.DataType) (*States, error) {
	s := &States{bySource: make([]layout, len(types)), byName: map[string]*member{}}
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

// NewPart is New for only the calls of one Source, or for all if that is 0. Its records can be merged into the states of all.
func NewPart(calls []Call, source int, types ...[]arrow.DataType) (*States, error) {
	s, err := New(slices.DeleteFunc(slices.Clone(calls), func(call Call) bool { return source != 0 && call.Source != source }), types...)
	if err == nil {
		s.only = source
	}
	return s, err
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
	p := &member{accumulator: fresh, args: slices.Clone(call.Args), needed: needed, filter: call.Filter, source: call.Source}
	for _, key := range call.OrderBy {
		p.args = append(p.args, key.Column)
	}
	s.byName[name], p.position, p.inSource = p, s.add(p), s.bySource[call.Source].add(p)
	return p, fresh
}

func (s *States) slotsOf(p *member) slots {
	return slots{unsafe.Pointer(&s.rows[p.offset]), uintptr(s.stride) * 8}
}

// Reset forgets every group.
func (s *States) Reset() {
	s.rows, s.groups, s.pending.cells = s.rows[:0], 0, s.pending.cells[:0]
	s.Grow(0)
	for _, p := range s.tailed {
		p.accumulator.(tailed).reset()
	}
}

// Free forgets every group, and gives back the memory.
func (s *States) Free() {
	mem.Put(s.rows)
	mem.Put(s.pending.cells)
	s.rows, s.groups, s.pending.cells = nil, 0, nil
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

// RowBytes returns the size of one group's row of states.
func (s *States) RowBytes() int { return 8 * s.stride }

// Bytes returns the memory in use by the rows of states, and by the tails.
func (s *States) Bytes() (rows, tails int) {
	for _, p := range s.tailed {
		tails += p.accumulator.(tailed).bytes()
	}
	return 8*len(s.rows) + 4*len(s.pending.cells), tails
}

// Update adds rows to their groups, for the calls whose Source is 0.
// Grow must have made room for the groups. If alike is set, any of them will do for any row.
func (s *States) Update(groups []uint32, alike bool, columns []rowkey.Column, at Place) {
	s.UpdateFrom(0, groups, alike, columns, at)
}

// UpdateFrom is Update for the calls of any Source.
func (s *States) UpdateFrom(source int, groups []uint32, alike bool, columns []rowkey.Column, at Place) {
	if len(groups) > 0 && s.stride > 1 && !alike && s.canPend(s.bySource[source].members, columns) {
		s.updatePending(groups, columns)
		return
	}
	kernel.Prefetch(s.rows, s.stride, groups)
	s.update(source, s.startTally(groups, nil), groups, alike, columns, at)
}

// UpdateByCode is UpdateFrom for rows whose groups are groupOf[code]. Sums and counts never look those up.
func (s *States) UpdateByCode(source int, codes, groupOf []uint32, columns []rowkey.Column, at Place) {
	if t := s.startTally(codes, groupOf); t != nil {
		s.update(source, t, nil, false, columns, at)
	} else if len(s.bySource[source].members) > 0 {
		s.UpdateFrom(source, s.lookUp(codes, groupOf), false, columns, at)
	}
}

func (s *States) lookUp(codes, groupOf []uint32) []uint32 {
	s.lookedUp = rowkey.Sized(s.lookedUp, len(codes))
	kernel.Gather(s.lookedUp, groupOf, codes)
	return s.lookedUp
}

// update gives each member the rows, in the quickest way that it has. Either the tally or the groups may be nil.
func (s *States) update(source int, t *tally, groups []uint32, alike bool, columns []rowkey.Column, at Place) {
	for _, p := range s.bySource[source].members {
		s.args = s.args[:0]
		everyRow := p.filter == nil
		for _, arg := range p.args {
			s.args, everyRow = append(s.args, columns[arg]), everyRow && !columns[arg].Nullable
		}
		if f, ok := p.accumulator.(folder); ok && everyRow && alike && f.fold(s.slotsOf(p), groups[0], len(groups), s.args) {
			continue
		}
		if a, ok := p.accumulator.(tallier); ok && everyRow && t != nil && a.tally(t, s.slotsOf(p), s.args) {
			continue
		}
		if groups == nil && t != nil {
			groups = s.lookUp(t.codes, t.groupOf)
		}
		p.update(s.slotsOf(p), s.counted(p, groups, columns), s.args, at)
	}
	if t != nil {
		t.finish()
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
	for _, p := range records.layout.members {
		p.merge(s.slotsOf(p), groups, records.sourceOf(p))
	}
}

// Results appends one array for each call, with the results of the groups [lo, hi).
// After an error, those so far are still appended.
func (s *States) Results(dst []arrow.Array, alloc memory.Allocator, lo, hi int) ([]arrow.Array, error) {
	s.settle()
	for _, out := range s.outputs {
		arr, err := out.finish(alloc, s.slotsOf(out.member), lo, hi)
		if err != nil {
			return dst, err
		}
		dst = append(dst, arr)
	}
	return dst, nil
}
