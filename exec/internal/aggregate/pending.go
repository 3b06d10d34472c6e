package aggregate

import (
	"slices"
	"unsafe"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

// Pending sums stand in front of states that are too many for the cache, if those are all sums and counts.
// A group has one count of 32 bits, and a cell of 32 or 64 for each sum: often a quarter of its row of states.
// A sum that outgrows its cell moves to its state at once, and settle moves the rest.
type pending struct {
	cells   []uint32
	stride  int
	offsets []int // of each member's cell; they have one more at the end
}

// Up to this many groups and bytes, states stay in cache.
const cachedGroups, cachedBytes = 16 << 10, 512 << 10

func (p *pending) slotsOf(cell int) slots {
	return slots{unsafe.Pointer(&p.cells[cell]), 4 * uintptr(p.stride)}
}

// canPend reports whether the members' rows can go to pending sums.
func (s *States) canPend(members []*member, columns []rowkey.Column) bool {
	if s.Plain || s.groups <= cachedGroups || 8*len(s.rows) <= cachedBytes || len(members) < len(s.members) {
		return false
	}
	return !slices.ContainsFunc(members, func(p *member) bool {
		if p.filter != nil || len(p.args) > 0 && columns[p.args[0]].Nullable {
			return true
		}
		switch a := p.accumulator.(type) {
		case counter, *floatSum:
			return false
		case *exactSum:
			return a.in.width > 16 || a.in.width == 8 && a.in.kind == unsigned
		}
		return true
	})
}

// layOutPending gives 32 bits to the sums whose first values are small.
func (s *States) layOutPending(columns []rowkey.Column) {
	const smallBits = 24
	p := &s.pending
	p.stride, p.offsets = 1, append(p.offsets[:0], 1)
	for _, m := range s.members {
		switch a := m.accumulator.(type) {
		case *floatSum:
			p.stride += 2
		case *exactSum:
			values := a.in.floats(&columns[m.args[0]])
			p.stride += 1 + oneIf(max(slices.Max(values), -slices.Min(values))*a.in.unit >= 1<<smallBits)
		}
		p.offsets = append(p.offsets, p.stride)
	}
}

func (s *States) updatePending(groups []uint32, columns []rowkey.Column) {
	p := &s.pending
	used := len(p.cells)
	if used == 0 {
		s.layOutPending(columns)
	}
	p.cells = rowkey.Grow(p.cells, s.groups*p.stride)
	clear(p.cells[used:])
	counts := p.slotsOf(0)
	for _, group := range groups {
		*state[uint32](counts, group)++
	}
	for i, m := range s.members {
		switch a := m.accumulator.(type) {
		case *floatSum:
			sums := p.slotsOf(p.offsets[i])
			for row, value := range a.in.floats(&columns[m.args[0]])[:len(groups)] {
				*state[float64](sums, groups[row]) += value
			}
		case *exactSum:
			add := pendExact[int64]
			if p.offsets[i+1]-p.offsets[i] == 1 {
				add = pendExact[int32]
			}
			add(a, p.slotsOf(p.offsets[i]), s.slotsOf(m), groups, a.in.raw(&columns[m.args[0]]))
		}
	}
}

func pendExact[C int32 | int64](a *exactSum, cells, states slots, groups []uint32, raw []byte) {
	add := pendDecimals[C]
	if a.in.width < 16 {
		add = byInteger(&a.in, pendIntegers[C, int8], pendIntegers[C, int16], pendIntegers[C, int32], pendIntegers[C, int64],
			pendIntegers[C, uint8], pendIntegers[C, uint16], pendIntegers[C, uint32], nil)
	}
	for row := 0; ; row++ {
		row += add(cells, groups[row:], raw[row*a.in.width:])
		if row == len(groups) {
			return
		}
		cell, to := state[C](cells, groups[row]), state[exactState](states, groups[row])
		a.add(states, groups[row:row+1], raw[row*a.in.width:])
		to.n-- // the row has been counted
		to.addSum(int64(*cell), a.limbs())
		*cell = 0
	}
}

// pendIntegers adds values until one does not fit its cell, and returns how many it added.
func pendIntegers[C int32 | int64, T integer](cells slots, groups []uint32, raw []byte) int {
	for i, stored := range column.Cast[T](raw)[:len(groups)] {
		cell, value := state[C](cells, groups[i]), C(stored)
		sum := *cell + value
		if int64(value) != int64(stored) || (sum^*cell)&(sum^value) < 0 {
			return i
		}
		*cell = sum
	}
	return len(groups)
}

func pendDecimals[C int32 | int64](cells slots, groups []uint32, raw []byte) int {
	values := column.Cast[[2]int64](raw)[:len(groups)]
	for i, group := range groups {
		cell, value := state[C](cells, group), C(values[i][0])
		sum := *cell + value
		if int64(value) != values[i][0] || values[i][1] != values[i][0]>>63 || (sum^*cell)&(sum^value) < 0 {
			return i
		}
		*cell = sum
	}
	return len(groups)
}

// settle moves the pending sums to the states.
func (s *States) settle() {
	p := &s.pending
	if len(p.cells) == 0 {
		return
	}
	const atOnce = 1024 // so that the members' loops share the rows in cache
	for lo, n := 0, len(p.cells)/p.stride; lo < n; lo += atOnce {
		for i, m := range s.members {
			s.settleMember(m, p.offsets[i], p.offsets[i+1], uint32(lo), uint32(min(lo+atOnce, n)))
		}
	}
	mem.Put(p.cells)
	p.cells = nil
}

// settleMember moves the cells [first, end) of the groups [lo, hi).
func (s *States) settleMember(m *member, first, end int, lo, hi uint32) {
	counts, sums, to := s.pending.slotsOf(0), s.pending.slotsOf(min(first, end-1)), s.slotsOf(m)
	for group := lo; group < hi; group++ {
		n := int64(*state[uint32](counts, group))
		switch a := m.accumulator.(type) {
		case counter:
			*state[int64](to, group) += n
		case *floatSum:
			p := state[floatSumState](to, group)
			p.sum, p.n = p.sum+*state[float64](sums, group), p.n+n
		case *exactSum:
			sum := int64(*state[int32](sums, group))
			if end-first == 2 {
				sum = *state[int64](sums, group)
			}
			p := state[exactState](to, group)
			p.n += n
			p.addSum(sum, a.limbs())
		}
	}
}
