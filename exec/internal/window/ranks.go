package window

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

// eachSorted sorts the rows [lo, hi) by the first argument, stably. It shows their values and their
// numbers, with a mark on each value that differs from the one before.
func (a *aggregation) eachSorted(lo, hi int, visit func(values, rows arrow.Array, changes bitmap)) {
	values := a.args[a.Args[0]]
	types, key := []arrow.DataType{values.typ, arrow.PrimitiveTypes.Int64}, 0
	if !order.CanSort(values.typ) {
		types, key = append(types, arrow.BinaryTypes.LargeBinary), 2
	}
	schema := schemaOf(types...)
	rows := produced(schema, func(give func(int, func(int) arrow.Array)) {
		eachSlice([]*paged{values}, lo, hi, column.ChunkRows, func(lo, hi int, slice []arrow.Array) {
			give(hi-lo, func(i int) arrow.Array {
				switch i {
				case 0:
					slice[0].Retain()
					return slice[0]
				case 1:
					return a.sequence(lo, hi)
				}
				return a.orderedBytes(slice[0])
			})
		})
	})
	var finder changeFinder
	by := []flow.SortKey{{Column: schema.Field(key).Name}}
	a.alone(func(env *flow.Env) flow.Stream { return order.Sort(env, rows, by) }, func(batch arrow.RecordBatch) {
		changes := newBitmap(int(batch.NumRows()))
		finder.mark(changes, batch.Column(key))
		visit(batch.Column(0), batch.Column(1), changes)
	})
}

func (s *sheet) sequence(lo, hi int) arrow.Array {
	return integers(s.env.Allocator, hi-lo, func(dst []int64) {
		for i := range dst {
			dst[i] = int64(lo + i)
		}
	})
}

// orderedBytes returns bytes that sort as some nested values do.
func (s *sheet) orderedBytes(values arrow.Array) arrow.Array {
	var viewer rowkey.Viewer
	c, orderer := must(viewer.View(values)), rowkey.OrdererOf(values.DataType())
	out := array.NewBinaryBuilder(s.env.Allocator, arrow.BinaryTypes.LargeBinary)
	defer out.Release()
	var key []byte
	for _, entry := range c.Index {
		if entry < 0 {
			out.AppendNull()
		} else {
			key = orderer(key[:0], c.Entry(entry))
			out.Append(key)
		}
	}
	return out.NewArray()
}

// firstInPartition marks the rows that count, and that have a value which no such row before them in their partition has.
func (a *aggregation) firstInPartition() *bitmap {
	firsts, counted, partitions := newBitmap(a.rows), a.counted(true), newCountedSet(a.firsts[0])
	seenUntil := 0 // the end of the latest partition that has the value at hand
	a.eachSorted(0, a.rows, func(_, rows arrow.Array, changes bitmap) {
		for i, row := range column.Values[int64](rows) {
			if changes.has(i) {
				seenUntil = 0
			}
			if row := int(row); row >= seenUntil && (counted == nil || counted.has(row)) {
				firsts.set(row)
				_, seenUntil = partitions.around(row)
			}
		}
	})
	return &firsts
}

// A slider follows a frame as a set of ranks: places in the sorted values of the rows around it. Moving the frame costs
// a logarithm for each row that enters or leaves, and the set takes a few bits a row; all else is in pages.
type slider struct {
	*aggregation
	only *bitmap // the rows that count, if not all
	// changed, if set, is told of each row that has entered (+1) or left (-1), by the ranks [from, to) of its value.
	changed func(from, to, by int)
	// restarted, if set, is told that the ranks are new, and the frame is empty.
	restarted func()
	keepsRows bool

	lo, hi  int // the rows that have ranks
	pages   pager
	sorted  *paged      // their values, by rank
	rowAt   []int64     // the row of each rank, if keepsRows
	values  *countedSet // the first rank of each value
	present *countedSet // the ranks in the frame
	parts   []slidingPart
}

type slidingPart struct {
	start, end int
	ranks      [2]cursor[int64] // near each edge
}

func (a *aggregation) newSlider(skipNulls bool) *slider {
	s := &slider{aggregation: a, only: a.counted(skipNulls), pages: pager{env: a.pager.env}}
	a.cleanup = append(a.cleanup, s.pages.close)
	return s
}

// reach makes sure that all the rows of some frames have ranks. It ranks twice as many, so that each row is sorted only a few times.
func (s *slider) reach(f frames) {
	lo, hi := f.cover()
	if s.sorted != nil && lo >= s.lo && hi <= s.hi {
		return
	}
	s.lo, s.hi = lo, min(lo+2*max(hi-lo, s.stepRows), s.rows)
	s.pages.close()
	s.sorted, s.rowAt = s.pages.newColumn(s.types[s.Args[0]]), s.rowAt[:0]
	if s.keepsRows {
		s.mustHold(8 * int64(s.hi-s.lo))
	}
	rows, ranks := s.pages.newColumn(arrow.PrimitiveTypes.Int64), s.pages.newColumn(arrow.PrimitiveTypes.Int64)
	var firsts bitmap
	s.eachSorted(s.lo, s.hi, func(values, origins arrow.Array, changes bitmap) {
		values.Retain()
		s.sorted.add(values)
		origins.Retain()
		rows.add(origins)
		firsts.extend(changes, 0, changes.n)
		if s.keepsRows {
			s.rowAt = append(s.rowAt, column.Values[int64](origins)...)
		}
	})
	s.invert(rows, ranks)
	rows.release()
	s.values, s.present = newCountedSet(firsts), newCountedSet(newBitmap(firsts.n))
	near := cursor[int64]{column: ranks, decode: func(dst []int64, values arrow.Array) { copy(dst, column.Values[int64](values)) }}
	s.parts = s.parts[:0]
	for range f {
		s.parts = append(s.parts, slidingPart{ranks: [2]cursor[int64]{near, near}})
	}
	if s.restarted != nil {
		s.restarted()
	}
}

// invert fills ranks, which counts its rows from lo, given the row of each rank.
func (s *slider) invert(rows, ranks *paged) {
	if rows.rows <= column.ChunkRows && !s.env.Plain {
		inverse := make([]int64, rows.rows)
		eachSlice([]*paged{rows}, 0, rows.rows, rows.rows, func(lo, _ int, slice []arrow.Array) {
			for i, row := range column.Values[int64](slice[0]) {
				inverse[int(row)-s.lo] = int64(lo + i)
			}
		})
		ranks.add(integers(s.env.Allocator, len(inverse), func(dst []int64) { copy(dst, inverse) }))
		return
	}
	schema := schemaOf(rows.typ, ranks.typ)
	pairs := produced(schema, func(give func(int, func(int) arrow.Array)) {
		eachSlice([]*paged{rows}, 0, rows.rows, column.ChunkRows, func(lo, hi int, slice []arrow.Array) {
			give(hi-lo, func(i int) arrow.Array {
				if i == 1 {
					return s.sequence(lo, hi)
				}
				slice[0].Retain()
				return slice[0]
			})
		})
	})
	by := []flow.SortKey{{Column: schema.Field(0).Name}}
	s.alone(func(env *flow.Env) flow.Stream { return order.Sort(env, pairs, by) }, func(batch arrow.RecordBatch) {
		batch.Column(1).Retain()
		ranks.add(batch.Column(1))
	})
}

// move makes frame i the one at hand. Rows leave first, since one may go from one part to another.
func (s *slider) move(f frames, i int) {
	for p := range s.parts {
		part, start, end := &s.parts[p], f[p].starts[i], f[p].ends[i]
		s.change(&part.ranks[0], part.start, min(part.end, start), -1)
		s.change(&part.ranks[1], max(part.start, end), part.end, -1)
	}
	for p := range s.parts {
		part, start, end := &s.parts[p], f[p].starts[i], f[p].ends[i]
		s.change(&part.ranks[0], start, min(end, part.start), +1)
		s.change(&part.ranks[1], max(start, part.end), end, +1)
		part.start, part.end = start, end
	}
}

func (s *slider) change(ranks *cursor[int64], lo, hi, by int) {
	for row := lo; row < hi; row++ {
		if s.only != nil && !s.only.has(row) {
			continue
		}
		rank := int(ranks.at(row - s.lo))
		s.present.change(rank, by)
		if s.changed != nil {
			from, to := s.values.around(rank)
			s.changed(from, to, by)
		}
	}
}

// onDistinct has the slider tell, by its first rank, of each value that the frame has gained or lost.
func (s *slider) onDistinct(changed func(value, by int)) {
	s.changed = func(from, to, by int) {
		if s.present.between(from, to) == max(by, 0) {
			changed(from, by)
		}
	}
}

func (a *aggregation) countDistinct() reducer {
	s, count := a.newSlider(true), 0
	s.restarted = func() { count = 0 }
	s.onDistinct(func(_, by int) { count += by })
	counts := make([]int64, 0, a.stepRows)
	return func(f frames) arrow.Array {
		s.reach(f)
		counts = counts[:0]
		for i := range f.len() {
			s.move(f, i)
			counts = append(counts, int64(count))
		}
		return integers(a.env.Allocator, len(counts), func(dst []int64) { copy(dst, counts) })
	}
}

func (a *aggregation) quantile() reducer {
	s, quantiler := a.newSlider(true), must(aggregate.NewQuantiler(a.Call, a.types[a.Args[0]]))
	var set *countedSet // the ranks that count
	s.restarted = func() { set = s.present }
	if a.Distinct {
		s.restarted = func() { set = newCountedSet(newBitmap(s.present.n)) }
		s.onDistinct(func(value, by int) { set.change(value, by) })
	}
	most := int(min(a.pageBytes/(1+a.args[a.Args[0]].widestRow()), int64(2*a.stepRows)))
	var viewer rowkey.Viewer
	var ranks, counts []int
	return func(f frames) arrow.Array {
		s.reach(f)
		ranks, counts = ranks[:0], counts[:0]
		for i := 0; i < f.len() && len(ranks) <= most; i++ {
			s.move(f, i)
			known := len(ranks)
			ranks, counts = quantiler.Places(ranks, set.total), append(counts, set.total)
			for j := known; j < len(ranks); j++ {
				ranks[j] = set.nth(ranks[j])
			}
		}
		values := s.sorted.take(ranks)
		defer values.Release()
		return must(quantiler.Results(a.env.Allocator, counts, must(viewer.View(values))))
	}
}
