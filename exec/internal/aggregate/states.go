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
	name       string // members of one name and arguments are shared
	args       []int
	distinct   bool
	keepsNulls bool // it gets the rows that are null in their own groups
	offset     int  // in a row
	tailRank   int  // among the tailed members
}

type output struct {
	member *member
	finish finisher
}

// States holds the states of some calls, for one goroutine.
type States struct {
	members, tailed []*member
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

// New returns empty states for calls on columns of the given types.
func New(calls []Call, types []arrow.DataType) (*States, error) {
	s := &States{}
	for _, call := range calls {
		if _, err := s.add(call, types); err != nil {
			return nil, err
		}
	}
	s.Reset()
	return s, nil
}

// share returns the accumulator of that name for the call, which is fresh if there was none.
func share[A accumulator](s *States, call Call, name string, fresh A) (*member, A) {
	for _, p := range s.members {
		if p.name == name && p.distinct == call.Distinct && slices.Equal(p.args, call.Args) {
			return p, p.accumulator.(A)
		}
	}
	p := &member{accumulator: fresh, name: name, args: call.Args, distinct: call.Distinct, offset: s.stride, tailRank: len(s.tailed)}
	s.members, s.stride = append(s.members, p), s.stride+fresh.words()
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

// Update adds rows to their groups, for the calls that are not DISTINCT.
// Grow must have made room for the groups. If alike is set, any of them will do for any row.
func (s *States) Update(groups []uint32, alike bool, columns []rowkey.Column, at Place) {
	kernel.Prefetch(s.rows, s.stride, groups)
	for _, p := range s.members {
		if !p.distinct {
			f, folds := p.accumulator.(folder)
			s.args = s.args[:0]
			for _, arg := range p.args {
				s.args, folds = append(s.args, columns[arg]), folds && !columns[arg].Nullable
			}
			if p.keepsNulls {
				p.update(s.slotsOf(p), groups, s.args, at)
			} else if !alike || !folds || !f.fold(s.slotsOf(p), groups[0], len(groups), s.args) {
				p.update(s.slotsOf(p), s.withoutNulls(groups), s.args, at)
			}
		}
	}
}

// MostRows is the most rows that may be added to a group between two Resets.
const MostRows = 1 << 30

// UpdateDistinct is Update for the DISTINCT calls on the column arg.
// No value may come twice for one group, to these states or any that they are merged with.
func (s *States) UpdateDistinct(groups []uint32, arg int, values rowkey.Column) {
	s.args = append(s.args[:0], values)
	for _, p := range s.members {
		if p.distinct && p.args[0] == arg {
			p.update(s.slotsOf(p), s.withoutNulls(groups), s.args, Place{})
		}
	}
}

// withoutNulls sends the rows where an argument is null to group 0.
func (s *States) withoutNulls(groups []uint32) []uint32 {
	for i := range s.args {
		if s.args[i].Nullable {
			s.live = rowkey.Sized(s.live, len(groups))
			live := s.live[:len(groups)]
			for row, j := range s.args[i].Index[:len(groups)] {
				live[row] = groups[row] &^ uint32(j>>31)
			}
			groups = live
		}
	}
	return groups
}

// Merge adds each record's states to its group. The values of quantiles are only counted:
// FinishQuantiles reads them.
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
