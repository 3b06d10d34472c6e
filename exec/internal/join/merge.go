package join

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// A merger joins two tables by their sorted keys. The set has the left chunks, then the right.
type merger struct {
	*joiner
	tables      [2]*order.Table
	pickers     [2]*order.Picker
	set         *keys.Set
	sorted      *keys.Sorted
	unmatchable keys.Unmatchable
	mask        uint64 // of a word's place
	firstRight  uint64 // the place in the set of the right table's first row
	times       [2]column.Gatherer
}

func (j *joiner) newMerger(ctx context.Context, tables [2]*order.Table, threads int) (_ *merger, err error) {
	m := &merger{joiner: j, tables: tables, sorted: &keys.Sorted{}}
	if tables[Left].Rows+tables[Right].Rows == 0 {
		return m, nil
	}
	by := j.sides[Left].Keys
	m.set = keys.NewFromColumns(slices.Concat(tables[Left].KeyColumns(by), tables[Right].KeyColumns(j.sides[Right].Keys)), by)
	if m.sorted, err = m.set.SortSides(order.Workers(ctx, threads), len(tables[Left].Chunks)); err != nil {
		return nil, err
	}
	m.unmatchable, m.mask = m.set.Unmatchable(), m.sorted.PlaceMask()
	m.firstRight = uint64(len(tables[Left].Chunks)) << column.ChunkShift
	for side, t := range tables {
		m.pickers[side] = j.newPicker(side, t)
		if time := j.sides[side].Keys[len(by)-1].Column; j.dropFar != nil {
			m.times[side] = column.NewGatherer(t.Schema.Field(time).Type, t.Column(time))
		}
	}
	return m, nil
}

func (m *merger) release() { m.sorted.Release() }

// A task is some consecutive left words of a range.
type task struct {
	*keys.Range
	start, end int
}

const (
	taskRows  = 64 << 10 // about what a task gives, so that a crowded key is shared among the workers
	mostTasks = 1024     // of one range
)

func (m *merger) tasks() (tasks []task) {
	for i := range m.sorted.Ranges {
		r := &m.sorted.Ranges[i]
		n, step := len(r.Words[Left]), taskRows
		if m.Pairs && m.AsOf == nil && n > 0 {
			step = max(int(taskRows/max(mostPairs(r)/float64(n)/2, 1)), 1+n/mostTasks)
		}
		for start := 0; start < n || start == 0 && m.Unmatched[Right]; start += step {
			tasks = append(tasks, task{r, start, min(start+step, n)})
		}
	}
	return tasks
}

// mostPairs bounds a range's matches, by the Cauchy-Schwarz inequality.
func mostPairs(r *keys.Range) float64 { return math.Sqrt(r.Squares[Left] * r.Squares[Right]) }

func (m *merger) run(t task, emit flow.Emit) error {
	left, right := t.Words[Left][t.start:t.end], t.Words[Right]
	starts, out := mem.Get[uint32](len(left)), m.newResult(t.Range, emit)
	defer mem.Put(starts)
	findStarts(starts, left, right, m.mask)
	switch {
	case m.AsOf != nil:
		m.matchNearest(out, t.Range, left, starts)
	case m.Pairs && !m.Unmatched[Right] && m.unmatchable == nil:
		m.matchPairs(out, left, right, starts)
	default:
		m.matchAny(out, t, starts)
	}
	return out.close()
}

// findStarts gives each left word the number of right words with a lower key.
func findStarts(starts []uint32, left, right []uint64, mask uint64) {
	if len(left) == 0 {
		return
	}
	i, j := 0, keys.Seek(right, 0, left[0]&^mask)
	if end := keys.Seek(right, j, left[len(left)-1]&^mask); end-j < 8*len(left) {
		// With sides of like size, no branch could be predicted.
		for right := right[:end]; i < len(left) && j < len(right); {
			_, lower := bits.Sub64(right[j], left[i]&^mask, 0)
			starts[i] = uint32(j)
			i, j = i+1-int(lower), j+int(lower)
		}
	}
	for ; i < len(left); i++ {
		j = keys.Seek(right, j, left[i]&^mask)
		starts[i] = uint32(j)
	}
}

// countEqual returns how many words, from start on, have the key of w. None there has a lower one.
func countEqual(words []uint64, start int, w, mask uint64) int {
	switch last := w | mask; {
	case start == len(words) || words[start] > last:
		return 0
	case last == math.MaxUint64:
		return len(words) - start
	default:
		return keys.Seek(words, start+1, last+1) - start
	}
}

// matches is countEqual, but a null or a NaN equals nothing.
func (m *merger) matches(right []uint64, start int, w uint64) int {
	if m.unmatchable.Has(w & m.mask) {
		return 0
	}
	return countEqual(right, start, w, m.mask)
}

// matchAny serves every kind of equality join.
func (m *merger) matchAny(out *result, t task, starts []uint32) {
	left, right := t.Words[Left], t.Words[Right]
	done := 0 // the right words before it have had their turn
	if t.start > 0 {
		done = keys.Seek(right, 0, left[t.start-1]&^m.mask)
		done += m.matches(right, done, left[t.start-1])
	}
	for i, w := range left[t.start:t.end] {
		start := int(starts[i])
		n := m.matches(right, start, w)
		if m.Unmatched[Right] && done < start {
			m.addAll(out, column.Nowhere, right[done:start])
		}
		done = start + n
		switch {
		case out.err != nil:
			return
		case n > 0 && m.Pairs:
			m.addAll(out, out.leftOf(w), right[start:done])
		case n > 0 && m.Matched, n == 0 && m.Unmatched[Left]:
			out.add(out.leftOf(w), column.Nowhere)
		}
	}
	if m.Unmatched[Right] && t.end == len(left) {
		m.addAll(out, column.Nowhere, right[done:])
	}
}

func (m *merger) addAll(out *result, left uint64, right []uint64) {
	if len(m.Sources) == 0 { // only their number can be seen
		for n := len(right); n > 0 && out.err == nil; {
			some := min(n, len(out.places[Left])-out.n)
			out.n, n = out.n+some, n-some
			if n > 0 {
				out.flush()
			}
		}
		return
	}
	for i := 0; i < len(right) && out.err == nil; i++ {
		out.add(left, right[i]&m.mask-m.firstRight)
	}
}

// matchPairs is matchAny for inner and left joins on keys that can all match. It writes a burst of
// pairs for each row and keeps those that count, since their number cannot be predicted.
func (m *merger) matchPairs(out *result, left, right []uint64, starts []uint32) {
	mask, firstRight, n := m.mask, m.firstRight, 0
	lefts, rights := out.places[Left], out.places[Right]
	var atLeast uint64
	if m.Unmatched[Left] {
		atLeast = 1
	}
	for i, w := range left {
		start := int(starts[i])
		if n+burst > len(lefts) || start+burst > len(right) || right[start+burst-1] <= w|mask {
			out.n = n
			if count := countEqual(right, start, w, mask); count > 0 {
				m.addAll(out, w, right[start:start+count])
			} else if m.Unmatched[Left] {
				out.add(w, column.Nowhere)
			}
			n = out.n
			if out.err != nil {
				return
			}
			continue
		}
		next, l, r := (*[burst]uint64)(right[start:]), (*[burst]uint64)(lefts[n:]), (*[burst]uint64)(rights[n:])
		_, past0 := bits.Sub64(w|mask, next[0], 0)
		_, past1 := bits.Sub64(w|mask, next[1], 0)
		_, past2 := bits.Sub64(w|mask, next[2], 0)
		l[0], l[1], l[2] = w, w, w
		r[0], r[1], r[2] = (next[0]&mask-firstRight)|-past0, next[1]&mask-firstRight, next[2]&mask-firstRight
		n += int(3 - past0 - past1 - past2 + past0&atLeast)
	}
	out.n = n
}
