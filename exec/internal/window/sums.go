package window

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

// A summer is the fast path of sum and avg, for float64 and signed integers in frames that lie close together.
// Its slices start at the first row that the frames cover.
type summer struct {
	*aggregation
	only     *bitmap
	words    []uint64 // the values, with zero for a row that does not count
	before   []int32  // how many rows that count come before each
	suffixes []float64
	null     []bool
}

// summed returns a reducer that takes the fast path where it can, and otherwise the plain one.
func (a *aggregation) summed(plain reducer) reducer {
	if a.env.Plain || !a.Is("sum", "avg") || a.types[0].ID() != arrow.FLOAT64 && !arrow.IsSignedInteger(a.types[0].ID()) {
		return plain
	}
	s := &summer{aggregation: a, only: a.counted(true)}
	return func(f frames) arrow.Array {
		lo, hi := f.cover()
		if len(f) > 1 || hi-lo > 4*a.stepRows {
			return plain(f)
		}
		s.load(lo, hi)
		s.null = rowkey.Sized(s.null, f.len())
		for i, start := range f[0].starts {
			s.null[i] = s.before[f[0].ends[i]-lo] == s.before[start-lo]
		}
		switch {
		case a.types[0].ID() == arrow.FLOAT64:
			return s.means(f[0], lo, func(dst []float64) { s.floatSums(dst, f[0], lo) })
		case !s.accumulate():
			return plain(f)
		case a.Is("avg"):
			return s.means(f[0], lo, func(dst []float64) { differences(dst, s.words, f[0], lo) })
		}
		return numbers(a.env.Allocator, a.result, f.len(), s.null, func(dst []int64) { differences(dst, s.words, f[0], lo) })
	}
}

func (s *summer) load(first, end int) {
	s.words, s.before = rowkey.Sized(s.words, end-first+1), rowkey.Sized(s.before, end-first+1)
	eachSlice(s.args[:1], first, end, column.ChunkRows, func(lo, hi int, values []arrow.Array) {
		column.Words(s.words[lo-first:hi-first], values[0].Data())
	})
	var count int32
	for i := range end - first {
		s.before[i] = count
		if s.only == nil || s.only.has(first+i) {
			count++
		} else {
			s.words[i] = 0
		}
	}
	s.words[end-first], s.before[end-first] = 0, count
}

// means returns the sums that fill gives, as means if the call is avg.
func (s *summer) means(f spans, first int, fill func(sums []float64)) arrow.Array {
	return numbers(s.env.Allocator, s.result, len(f.starts), s.null, func(dst []float64) {
		fill(dst)
		for i, isMean := 0, s.Is("avg"); isMean && i < len(dst); i++ {
			dst[i] /= float64(s.before[f.ends[i]-first] - s.before[f.starts[i]-first])
		}
	})
}

// floatSums goes by pivots, as a merger does.
func (s *summer) floatSums(dst []float64, f spans, first int) {
	s.suffixes = rowkey.Sized(s.suffixes, len(s.words))
	values, suffixes := column.Cast[float64](s.words), s.suffixes
	low, pivot, high, prefix := 0, -1, 0, 0.0
	for i := range dst {
		start, end := f.starts[i]-first, f.ends[i]-first
		if start < low || start > pivot || end < high {
			low, pivot, high, prefix = start, end, end, 0
			suffixes[pivot] = 0
			for j, sum := pivot-1, 0.0; j >= low; j-- {
				sum += values[j]
				suffixes[j] = sum
			}
		}
		for ; high < end; high++ {
			prefix += values[high]
		}
		dst[i] = suffixes[start] + prefix
	}
}

// accumulate turns each integer into the sum of those before it, and reports whether they are too small to overflow.
func (s *summer) accumulate() bool {
	const valueBits = 63 - column.ChunkShift // no more than a chunk's rows are loaded
	var sum, bits uint64
	for i, word := range s.words {
		s.words[i], sum, bits = sum, sum+word, bits|(word+1<<valueBits)
	}
	return bits>>(valueBits+1) == 0
}

func differences[T int64 | float64](dst []T, sums []uint64, f spans, first int) {
	for i := range dst {
		dst[i] = T(int64(sums[f.ends[i]-first] - sums[f.starts[i]-first]))
	}
}
