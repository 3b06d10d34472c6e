package fragment

import (
	"iter"
	"maps"
	"math/bits"
	"slices"
)

// A RowSet holds positions of rows in a file, from 0. The zero value is empty, and so is nil.
// Once it is filled, it may be read concurrently.
type RowSet struct {
	blocks map[int64]*[blockRows / 64]uint64 // sparse, so that a wild position costs little
	count  int64
}

const (
	blockBits = 12
	blockRows = 1 << blockBits
)

// Add takes positions in any order, and any number of times.
func (s *RowSet) Add(rows ...int64) {
	if s.blocks == nil {
		s.blocks = map[int64]*[blockRows / 64]uint64{}
	}
	var block *[blockRows / 64]uint64
	for i, row := range rows {
		if i == 0 || row>>blockBits != rows[i-1]>>blockBits {
			block = s.blocks[row>>blockBits]
		}
		if block == nil {
			block = new([blockRows / 64]uint64)
			s.blocks[row>>blockBits] = block
		}
		word, bit := &block[row&(blockRows-1)/64], uint64(1)<<(row&63)
		if *word&bit == 0 {
			*word |= bit
			s.count++
		}
	}
}

// Len returns the number of positions.
func (s *RowSet) Len() int64 {
	if s == nil {
		return 0
	}
	return s.count
}

// Has reports whether the set holds a position.
func (s *RowSet) Has(row int64) bool { return s.Word(row>>6)>>(row&63)&1 != 0 }

// Word returns the 64 rows from 64×i on as bits, with the first row lowest.
func (s *RowSet) Word(i int64) uint64 {
	if s == nil {
		return 0
	}
	block := s.blocks[i>>(blockBits-6)]
	if block == nil {
		return 0
	}
	return block[i&(blockRows/64-1)]
}

// Count returns the number of positions in [start, end).
func (s *RowSet) Count(start, end int64) (n int64) {
	for i := start >> 6; i<<6 < end && s.Len() > 0; i++ {
		word := s.Word(i)
		if i == start>>6 {
			word &= ^uint64(0) << (start & 63)
		}
		if i == end>>6 {
			word &= 1<<(end&63) - 1
		}
		n += int64(bits.OnesCount64(word))
	}
	return n
}

// All yields the positions in ascending order.
func (s *RowSet) All() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		if s == nil {
			return
		}
		for _, at := range slices.Sorted(maps.Keys(s.blocks)) {
			for i, word := range s.blocks[at] {
				for ; word != 0; word &= word - 1 {
					if !yield(at<<blockBits + int64(i*64+bits.TrailingZeros64(word))) {
						return
					}
				}
			}
		}
	}
}
