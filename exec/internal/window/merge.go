package window

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

// A merger computes any aggregate whose states can be merged. Nothing is ever taken out of a state,
// so a float's sum does not drift, and a NaN is gone once it has left the frame.
//
// The frames' edges cut the rows into leaves, each of which gets a state. A frame then is the leaves from its
// start to a pivot, merged backwards once for all the frames that span that pivot, and those from the pivot to its end:
//
//	leaves   a b c d │ e f g
//	suffixes abcd bcd cd d │ prefix e, then ef, then efg
//
// That takes five merges a frame, whatever its width.
type merger struct {
	*aggregation
	only   *bitmap           // the rows that count, if not all
	states *aggregate.States // the results, then the leaves, and then the suffixes and prefixes
	blocks *aggregate.States // of each stepRows rows, once a leaf has been so long

	cuts        []int
	nodes       uint32
	into, from  []uint32 // the merges to make
	rowGroups   []uint32
	viewers     []rowkey.Viewer
	columns     []rowkey.Column
	widestValue int64
}

func (a *aggregation) merged(only *bitmap) reducer {
	m := &merger{aggregation: a, only: only, states: a.newStates(a.Call, a.types...),
		viewers: make([]rowkey.Viewer, len(a.args)), columns: make([]rowkey.Column, len(a.args))}
	return m.reduce
}

func (m *merger) reduce(f frames) arrow.Array {
	f = f.slice(0, m.fitting(f))
	m.cut(f)
	firstLeaf := uint32(f.len() + 1)
	m.states.Reset()
	m.nodes = firstLeaf + uint32(len(m.cuts))
	m.states.Grow(int(m.nodes))
	m.fillLeaves(firstLeaf)
	m.into, m.from = m.into[:0], m.from[:0]
	for _, part := range f {
		m.plan(part, firstLeaf)
	}
	m.states.Grow(int(m.nodes))
	m.states.Combine(m.into, m.states, m.from)
	return m.results(m.states, f.len())
}

// fitting returns how many frames to take at once, given that each state may hold a copy of the longest value.
func (m *merger) fitting(f frames) int {
	if m.widestValue == 0 {
		m.widestValue = 1
		for _, arg := range m.args {
			m.widestValue += arg.widestRow()
		}
	}
	return int(min(max(m.pageBytes/m.widestValue, 16), int64(f.len())))
}

// cut sets the rows where leaves start, and the one where the last ends.
func (m *merger) cut(f frames) {
	m.cuts = m.cuts[:0]
	if lo, hi := f.cover(); hi-lo <= 2*f.len() {
		for row := lo; row <= hi; row++ {
			m.cuts = append(m.cuts, row)
		}
		return
	}
	for _, part := range f {
		m.cuts = slices.Compact(append(append(m.cuts, part.starts...), part.ends...))
	}
	slices.Sort(m.cuts)
	m.cuts = slices.Compact(m.cuts)
}

func (m *merger) fillLeaves(leaf uint32) {
	size := m.stepRows
	groups, first := m.rowGroups[:0], m.cuts[0]
	add := func(lo, hi int) {
		for range hi - lo {
			groups = append(groups, leaf)
		}
	}
	flush := func(next int) {
		m.update(m.states, first, groups)
		groups, first = groups[:0], next
	}
	for i, hi := range m.cuts[1:] {
		lo := m.cuts[i]
		if from, to := (lo+size-1)/size, hi/size; hi-lo > 2*size {
			add(lo, from*size)
			lo = to * size
			flush(lo)
			m.addBlocks(leaf, from, to)
		}
		add(lo, hi)
		if len(groups) >= size {
			flush(hi)
		}
		leaf++
	}
	flush(0)
	m.rowGroups = groups
}

// addBlocks merges the blocks [from, to) into a leaf.
func (m *merger) addBlocks(leaf uint32, from, to int) {
	if size := m.stepRows; m.blocks == nil {
		m.blocks = m.newStates(m.Call, m.types...)
		m.blocks.Grow(m.rows / size)
		for block := range m.rows / size {
			check(m.ctx.Err())
			m.update(m.blocks, block*size, slices.Repeat([]uint32{uint32(block + 1)}, size))
		}
	}
	m.into, m.from = m.into[:0], m.from[:0]
	for block := from; block < to; block++ {
		m.merge(leaf, uint32(block+1))
	}
	m.states.Combine(m.into, m.blocks, m.from)
}

// update adds the rows from first on to their groups.
func (m *merger) update(states *aggregate.States, first int, groups []uint32) {
	for i := 0; m.only != nil && i < len(groups); i++ {
		if !m.only.has(first + i) {
			groups[i] = 0
		}
	}
	eachSlice(m.args, first, first+len(groups), column.ChunkRows, func(lo, hi int, values []arrow.Array) {
		for i := range values {
			m.columns[i] = must(m.viewers[i].View(values[i]))
		}
		states.Update(groups[lo-first:hi-first], false, m.columns, aggregate.Place{Row: lo})
	})
}

func (m *merger) merge(into, from uint32) {
	m.into, m.from = append(m.into, into), append(m.from, from)
}

// plan lists the merges that add one part of each frame to its result.
func (m *merger) plan(part spans, firstLeaf uint32) {
	var start, end int
	low, pivot, high := 0, -1, 0 // the suffixes start from low, and the prefix ends at high
	var suffixes, prefix uint32  // the suffix from leaf j is the node suffixes + j - low
	for i := range part.starts {
		start, end = m.seek(start, part.starts[i]), m.seek(end, part.ends[i])
		if start == end {
			continue
		}
		if start < low || start > pivot || end < high {
			low, pivot, high = start, end, end
			suffixes, prefix = m.nodes, m.nodes+uint32(pivot-low)
			m.nodes = prefix + 1
			for j := pivot - 1; j >= low; j-- {
				node := suffixes + uint32(j-low)
				m.merge(node, firstLeaf+uint32(j))
				if j+1 < pivot {
					m.merge(node, node+1)
				}
			}
		}
		for ; high < end; high++ {
			m.merge(prefix, firstLeaf+uint32(high))
		}
		if start < pivot {
			m.merge(uint32(i+1), suffixes+uint32(start-low))
		}
		if high > pivot {
			m.merge(uint32(i+1), prefix)
		}
	}
}

// seek returns the number of the cut at a row, which is near that of another.
func (m *merger) seek(near, row int) int {
	for m.cuts[near] < row {
		near++
	}
	for m.cuts[near] > row {
		near--
	}
	return near
}
