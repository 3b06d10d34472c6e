package window

import (
	"container/heap"
	"fmt"
	"iter"
	"maps"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/format/remedy"
)

// The aggregates in this file hold the different values of a moving frame in memory.

// valueBytes is about what one of them takes.
const valueBytes = 64

// mustHold refuses to hold what is past the memory limit, and too large to go unnoticed.
func (a *aggregation) mustHold(bytes int64) {
	if bytes > max(a.env.Budget.Limit()/2, 32<<20) {
		check(fmt.Errorf("%s must hold a frame's different values in memory, and they are too many: narrow the frame, or raise %w", a.Func, remedy.New("Options.MemoryLimit", "", "")))
	}
}

// firstRow returns the frame's first row with the value whose ranks start at from.
func (s *slider) firstRow(from int) int { return int(s.rowAt[s.present.nth(s.present.before(from))]) }

// firstRows returns the source of each frame's first row with each value.
func (a *aggregation) firstRows() rowSource {
	s, values := a.newSlider(false), map[int]bool{}
	s.keepsRows, s.restarted = true, func() { clear(values) }
	s.onDistinct(func(value, by int) {
		if by < 0 {
			delete(values, value)
			return
		}
		values[value] = true
		a.mustHold(valueBytes * int64(len(values)))
	})
	var rows []int
	return func(f frames, i int) iter.Seq[int] {
		if i == 0 {
			s.reach(f)
		}
		s.move(f, i)
		rows = rows[:0]
		for value := range values {
			rows = append(rows, s.firstRow(value))
		}
		slices.Sort(rows)
		return slices.Values(rows)
	}
}

// A contender is a value of the frame, by its first rank.
type contender struct{ value, count, firstRow, index int }

// Contenders is a heap with the commonest value on top, and among those the earliest.
type contenders []*contender

func (h contenders) Len() int { return len(h) }
func (h contenders) Less(i, j int) bool {
	return h[i].count > h[j].count || h[i].count == h[j].count && h[i].firstRow < h[j].firstRow
}

func (h contenders) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *contenders) Push(c any) { *h = append(*h, c.(*contender)) }
func (h *contenders) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func (a *aggregation) mode() reducer {
	s, byValue := a.newSlider(true), map[int]*contender{}
	var best contenders
	s.keepsRows, s.restarted = true, func() {
		clear(byValue)
		best = nil
	}
	s.changed = func(value, _, by int) {
		c := byValue[value]
		if c == nil {
			c = &contender{value: value, index: len(best)}
			byValue[value], best = c, append(best, c)
			a.mustHold(valueBytes * int64(len(best)))
		}
		c.count += by
		if c.count == 0 {
			delete(byValue, value)
			heap.Remove(&best, c.index)
			return
		}
		c.firstRow = s.firstRow(value)
		heap.Fix(&best, c.index)
	}
	values := a.args[a.Args[0]]
	most := int(max(a.pageBytes/(1+values.widestRow()), 1))
	return func(f frames) arrow.Array {
		s.reach(f)
		rows := make([]int, min(f.len(), most))
		for i := range rows {
			s.move(f, i)
			rows[i] = noRow
			if len(best) > 0 {
				rows[i] = best[0].firstRow
			}
		}
		return values.take(rows)
	}
}

// mergedDistinct computes a DISTINCT aggregate whose states can be merged. A value stays in a stretch of consecutive frames,
// so it goes to the few nodes that cover this stretch in a binary tree over the frames. Each node is then merged into its children.
func (a *aggregation) mergedDistinct() reducer {
	call := a.Call
	call.Args, call.Filter = []int{0}, nil
	s, states := a.newSlider(true), a.newStates(call, a.types[a.Args[0]])
	var (
		viewer        rowkey.Viewer
		since         = map[int]int{} // the frame from which each value has been there
		frame, leaves int
		ranks         []int
		nodes         []uint32
	)
	flush := func() {
		values := s.sorted.take(ranks)
		defer values.Release()
		states.Update(nodes, false, []rowkey.Column{must(viewer.View(values))}, aggregate.Place{})
		ranks, nodes = ranks[:0], nodes[:0]
	}
	// Node 1 is the root, and the children of k are 2k and 2k+1.
	cover := func(value, end int) {
		for lo, hi := leaves+since[value], leaves+end; lo < hi; lo, hi = (lo+1)/2, hi/2 {
			if lo%2 == 1 {
				ranks, nodes = append(ranks, value), append(nodes, uint32(lo))
			}
			if hi%2 == 1 {
				ranks, nodes = append(ranks, value), append(nodes, uint32(hi-1))
			}
		}
		if len(ranks) >= a.stepRows {
			flush()
		}
	}
	s.restarted = func() { clear(since) }
	s.onDistinct(func(value, by int) {
		if by < 0 {
			cover(value, frame)
			delete(since, value)
			return
		}
		since[value] = frame
		a.mustHold(valueBytes * int64(len(since)))
	})
	return func(f frames) arrow.Array {
		s.reach(f)
		leaves = 1 << bits.Len(uint(f.len()-1))
		states.Reset()
		states.Grow(2 * leaves)
		for frame = range f.len() {
			s.move(f, frame)
		}
		for _, value := range slices.Sorted(maps.Keys(since)) { // in one order, so that floats round alike in every run
			cover(value, leaves)
			since[value] = 0
		}
		flush()
		var children, parents []uint32
		for node := uint32(2); node < uint32(leaves+f.len()); node++ {
			children, parents = append(children, node), append(parents, node/2)
		}
		states.Combine(children, states, parents)
		return must(states.Results(nil, a.env.Allocator, leaves, leaves+f.len()))[0]
	}
}
