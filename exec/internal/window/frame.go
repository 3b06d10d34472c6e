package window

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// Spans hold a stretch [starts[i], ends[i]) of a sheet for each of some rows.
type spans struct{ starts, ends []int }

func newSpans(n int) spans { return spans{make([]int, n), make([]int, n)} }

func (s spans) slice(lo, hi int) spans { return spans{s.starts[lo:hi], s.ends[lo:hi]} }

// Runs gives each row of a step the run that it is in: its partition, or its peers. Steps come in order.
type runs struct {
	spans
	firsts     *bitmap
	start, end int
}

func runsFrom(row int, firsts *bitmap, room spans) runs {
	return runs{room, firsts, firsts.previous(row), firsts.next(row + 1)}
}

func (r *runs) advance(lo, hi int) {
	r.spans = r.slice(0, hi-lo)
	for row := lo; row < hi; {
		if row == r.end {
			r.start, r.end = row, r.firsts.next(row+1)
		}
		start, end, stop := r.start, r.end, min(r.end, hi)
		starts, ends := r.starts[row-lo:stop-lo], r.ends[row-lo:stop-lo]
		for i := range starts {
			starts[i], ends[i] = start, end
		}
		row = stop
	}
}

// A step is the rows [lo, hi) of a sheet. It has their peers only if the call sees them.
type step struct {
	lo, hi            int
	partitions, peers spans
}

// Frames are those of some rows. Each is one span, or up to three if it excludes rows; none runs backwards.
type frames []spans

func (f frames) len() int { return len(f[0].starts) }

func (f frames) slice(lo, hi int) frames {
	part := make(frames, len(f))
	for i := range f {
		part[i] = f[i].slice(lo, hi)
	}
	return part
}

// cover returns the span that holds them all.
func (f frames) cover() (lo, hi int) { return slices.Min(f[0].starts), slices.Max(f[len(f)-1].ends) }

// A framer finds the frames of each step.
type framer struct {
	start, end func(dst []int, s *step)
	exclude    string
	parts      frames
}

func (s *sheet) newFramer(call *Call) *framer {
	f := &framer{start: s.newEdge(call, call.Frame.Start, false), end: s.newEdge(call, call.Frame.End, true), exclude: call.Frame.Exclude}
	parts := 2
	switch f.exclude {
	case "":
		parts = 1
	case syntax.ExcludeTies:
		parts = 3
	}
	for range parts {
		f.parts = append(f.parts, s.newSpans())
	}
	return f
}

// frames returns the step's frames, which are valid until the next call.
func (f *framer) frames(s *step) frames {
	parts := f.parts.slice(0, s.hi-s.lo)
	first, last := parts[0], parts[len(parts)-1]
	f.start(first.starts, s)
	f.end(last.ends, s)
	for i, start := range first.starts {
		last.ends[i] = max(last.ends[i], start)
	}
	for i := 0; f.exclude != "" && i < len(first.starts); i++ {
		within := func(row int) int { return min(max(row, first.starts[i]), last.ends[i]) }
		from, to := s.peers.starts[i], s.peers.ends[i]
		switch row := s.lo + i; f.exclude {
		case syntax.ExcludeCurrentRow:
			from, to = row, row+1
		case syntax.ExcludeTies:
			parts[1].starts[i], parts[1].ends[i] = within(row), within(row+1)
		}
		first.ends[i], last.starts[i] = within(from), within(to)
	}
	return parts
}

// newEdge returns what finds, for each row of a step, the first row of its frame or the one after its last.
func (s *sheet) newEdge(call *Call, edge Edge, isEnd bool) func(dst []int, at *step) {
	offset := int(min(edge.Offset, int64(s.rows)))
	if edge.Kind == syntax.Preceding {
		offset = -offset
	}
	if isEnd {
		offset++
	}
	switch {
	case edge.Kind == syntax.UnboundedPreceding:
		return func(dst []int, at *step) { copy(dst, at.partitions.starts) }
	case edge.Kind == syntax.UnboundedFollowing:
		return func(dst []int, at *step) { copy(dst, at.partitions.ends) }
	case call.Frame.Unit == syntax.Rows:
		return func(dst []int, at *step) {
			starts, ends, first := at.partitions.starts[:len(dst)], at.partitions.ends[:len(dst)], at.lo+offset
			for i := range dst {
				dst[i] = min(max(first+i, starts[i]), ends[i])
			}
		}
	case edge.Kind == syntax.CurrentRow && isEnd:
		return func(dst []int, at *step) { copy(dst, at.peers.ends) }
	case edge.Kind == syntax.CurrentRow:
		return func(dst []int, at *step) { copy(dst, at.peers.starts) }
	case call.Frame.Unit == syntax.Groups:
		return groupsEdge(newCountedSet(s.firsts[call.Keys]), offset)
	}
	return rangeEdge(s.column(edge.Key), s.column(edge.Bound), s.spec.OrderBy[0], isEnd)
}

func groupsEdge(firsts *countedSet, offset int) func(dst []int, at *step) {
	group, edge := -1, 0
	return func(dst []int, at *step) {
		for i := range dst {
			if at.peers.starts[i] == at.lo+i {
				group++
				edge = min(max(firsts.nth(group+offset), at.partitions.starts[i]), at.partitions.ends[i])
			}
			dst[i] = edge
		}
	}
}

// rangeEdge follows the bound through the keys. It can go back, since a month before a later time may be earlier.
func rangeEdge(key, bound *paged, order flow.SortKey, isEnd bool) func(dst []int, at *step) {
	decode := func(dst []level, values arrow.Array) { decodeLevels(dst, values, order) }
	keys, bounds, edge := &cursor[level]{column: key, decode: decode}, &cursor[level]{column: bound, decode: decode}, 0
	isBefore := func(row int, bound level) bool {
		key := keys.at(row)
		return key.high < bound.high || key.high == bound.high && (key.low < bound.low || isEnd && key.low == bound.low)
	}
	return func(dst []int, at *step) {
		for i := range dst {
			start, end, bound := at.partitions.starts[i], at.partitions.ends[i], bounds.at(at.lo+i)
			from := max(edge, start)
			for edge = from; edge < end && isBefore(edge, bound); {
				edge++
			}
			for back := edge == from; back && edge > start && !isBefore(edge-1, bound); {
				edge--
			}
			dst[i] = edge
		}
	}
}

// A level is a number, a time or a null as 128 bits that rise in the window's order.
type level struct {
	low  uint64
	high int64
}

func decodeLevels(dst []level, values arrow.Array, order flow.SortKey) {
	switch t := values.DataType(); {
	case t.ID() == arrow.FLOAT64:
		for i, value := range column.Values[float64](values) {
			size := int64(math.Float64bits(math.Abs(value)))
			if value != value {
				size = math.MaxInt64
			} else if value < 0 {
				size = -size
			}
			dst[i] = level{uint64(size), size >> 63}
		}
	case column.Width(t) == 16:
		copy(dst, column.Values[level](values))
	case column.Width(t) == 8:
		widen(dst, column.Values[int64](values))
	case column.Width(t) == 4:
		widen(dst, column.Values[int32](values))
	}
	null := level{math.MaxUint64, math.MaxInt64}
	if order.NullsFirst {
		null = level{0, math.MinInt64}
	}
	for i, valid := 0, column.Validity(values.Data()); i < len(dst); i++ {
		if !valid.Has(i) {
			dst[i] = null
		} else if order.Descending {
			dst[i] = level{^dst[i].low, ^dst[i].high}
		}
	}
}

func widen[T int32 | int64](dst []level, values []T) {
	for i, value := range values {
		dst[i] = level{uint64(value), int64(value) >> 63}
	}
}
