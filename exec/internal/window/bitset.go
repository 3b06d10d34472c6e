package window

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
)

// A bitmap marks some of n rows.
type bitmap struct {
	words []uint64
	n     int
}

func newBitmap(n int) bitmap { return bitmap{make([]uint64, kernel.Words(n)), n} }

func (b *bitmap) has(row int) bool { return b.words[row>>6]>>(row&63)&1 != 0 }
func (b *bitmap) set(row int)      { b.words[row>>6] |= 1 << (row & 63) }

// extend appends the marks of the rows [lo, hi) of another.
func (b *bitmap) extend(from bitmap, lo, hi int) {
	b.words = append(b.words, make([]uint64, kernel.Words(b.n+hi-lo)-len(b.words))...)
	kernel.OrBits(b.words, b.n, column.Cast[byte](from.words), lo, hi-lo)
	b.n += hi - lo
}

// next returns the first marked row from row on, or n.
func (b *bitmap) next(row int) int {
	for ; row < b.n; row = (row | 63) + 1 {
		if word := b.words[row>>6] >> (row & 63); word != 0 {
			return row + bits.TrailingZeros64(word)
		}
	}
	return b.n
}

// previous returns the last marked row up to row, or -1.
func (b *bitmap) previous(row int) int {
	for ; row >= 0; row = row&^63 - 1 {
		if word := b.words[row>>6] << (63 - row&63); word != 0 {
			return row - bits.LeadingZeros64(word)
		}
	}
	return -1
}

// count returns the marks in [from, to).
func (b *bitmap) count(from, to int) int {
	if from >= to {
		return 0
	}
	return bitutil.CountSetBits(column.Cast[byte](b.words), from, to-from)
}

// A countedSet is a bitmap that counts and finds its marks in logarithmic time.
type countedSet struct {
	bitmap
	sums  []int // a Fenwick tree of the words' counts, from 1
	total int
}

func newCountedSet(b bitmap) *countedSet {
	s := &countedSet{bitmap: b, sums: make([]int, len(b.words)+1), total: kernel.Count(b.words)}
	for i := 1; i < len(s.sums); i++ {
		s.sums[i] += bits.OnesCount64(b.words[i-1])
		if parent := i + i&-i; parent < len(s.sums) {
			s.sums[parent] += s.sums[i]
		}
	}
	return s
}

// change marks a row by +1, or unmarks it by -1.
func (s *countedSet) change(row, by int) {
	s.words[row>>6] ^= 1 << (row & 63)
	s.total += by
	for i := row>>6 + 1; i < len(s.sums); i += i & -i {
		s.sums[i] += by
	}
}

// before counts the marks before a row, which may be n.
func (s *countedSet) before(row int) (count int) {
	if row&63 != 0 {
		count = bits.OnesCount64(s.words[row>>6] << (64 - row&63))
	}
	for i := row >> 6; i > 0; i &= i - 1 {
		count += s.sums[i]
	}
	return count
}

// nth returns the row of the mark that has k before it. That is -1 for a negative k, and n past the last.
func (s *countedSet) nth(k int) int {
	if k < 0 {
		return -1
	} else if k >= s.total {
		return s.n
	}
	at := 0
	for step := 1 << (bits.Len(uint(len(s.words))) - 1); step > 0; step >>= 1 {
		if at+step < len(s.sums) {
			// Without a branch, which would be a guess.
			sum := s.sums[at+step]
			passes := (sum - k - 1) >> 63
			at, k = at+step&passes, k-sum&passes
		}
	}
	word, row := s.words[at], 64*at
	for width := 32; width > 0; width >>= 1 {
		count := bits.OnesCount64(word & (1<<width - 1))
		passes := (count - k - 1) >> 63
		word, row, k = word>>(width&passes), row+width&passes, k-count&passes
	}
	return row
}

// around returns the last mark up to a row, and the first after it.
func (s *countedSet) around(row int) (from, to int) {
	word := s.words[row>>6]
	if upTo, after := word<<(63-row&63), word>>(row&63)>>1; upTo != 0 && after != 0 {
		return row - bits.LeadingZeros64(upTo), row + 1 + bits.TrailingZeros64(after)
	}
	k := s.before(row + 1)
	return s.nth(k - 1), s.nth(k)
}

// between counts the marks in [from, to), which is not empty.
func (s *countedSet) between(from, to int) int {
	if from>>6 == (to-1)>>6 {
		return bits.OnesCount64(s.words[from>>6] >> (from & 63) << (64 - (to - from)))
	}
	return s.before(to) - s.before(from)
}
