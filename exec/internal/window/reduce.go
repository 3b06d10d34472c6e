package window

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/internal/column"
)

// A reducer gives a result for each of the first frames: at least one, and all unless they would take too much memory.
// It is given a sheet's frames in order.
type reducer func(frames) arrow.Array

// eachFrame computes a function of each row's frame. Neighbours with the same frame share one result.
func (s *sheet) eachFrame(call *Call, result *paged, reduce reducer) {
	framer := s.newFramer(call)
	latest := make([][2]int, len(framer.parts)) // the frame of the row before
	frameOf := make([]uint32, min(s.stepRows, s.rows))
	s.eachStep(call, func(at *step) {
		f := framer.frames(at)
		frameOf := frameOf[:f.len()]
		f = distinctFrames(f, frameOf, latest, at.lo == s.skipped[0])
		if repeats := leading(frameOf, 0); repeats > 0 {
			values := result.slice(result.rows-1, result.rows)
			defer values.Release()
			s.repeat(result, values, frameOf[:repeats])
			frameOf = frameOf[repeats:]
		}
		for done := 0; done < f.len(); {
			check(s.ctx.Err())
			values := reduce(f.slice(done, f.len()))
			n := values.Len()
			rows := leading(frameOf, uint32(done+n))
			if rows == n {
				result.add(values)
			} else {
				defer values.Release()
				for i := range frameOf[:rows] {
					frameOf[i] -= uint32(done + 1)
				}
				s.repeat(result, values, frameOf[:rows])
			}
			done, frameOf = done+n, frameOf[rows:]
		}
	})
}

// distinctFrames drops each frame that equals the one before, and gives each row the number of its own, from 1.
// The number 0 is the latest frame of the step before.
func distinctFrames(f frames, frameOf []uint32, latest [][2]int, isFirst bool) frames {
	clear(frameOf)
	for p, part := range f {
		start, end := latest[p][0], latest[p][1]
		for i := range frameOf {
			if part.starts[i] != start || part.ends[i] != end {
				frameOf[i], start, end = 1, part.starts[i], part.ends[i]
			}
		}
		latest[p] = [2]int{start, end}
	}
	if isFirst {
		frameOf[0] = 1
	}
	var count uint32
	for i, isNew := range frameOf {
		if isNew != 0 && int(count) < i {
			for _, part := range f {
				part.starts[count], part.ends[count] = part.starts[i], part.ends[i]
			}
		}
		count += isNew
		frameOf[i] = count
	}
	return f.slice(0, int(count))
}

// leading returns how many of the rising numbers are at most the given one.
func leading(numbers []uint32, most uint32) int {
	n, _ := slices.BinarySearch(numbers, most+1)
	return n
}

// repeat appends the given rows of values to a result.
func (s *sheet) repeat(result *paged, values arrow.Array, rows []uint32) {
	batch := array.NewRecordBatch(result.schema(), []arrow.Array{values}, int64(values.Len()))
	defer batch.Release()
	for start, cut := 0, column.Cutter(batch, rows, s.pageBytes); start < len(rows); {
		end := cut(start, len(rows))
		result.add(must(column.TryTake(s.env.Allocator, values, rows[start:end])))
		start = end
	}
}
