package keys

import (
	"math/bits"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

// A sieve rules out most of the codes that a hash table lacks, by one bit each. It is far smaller
// than the table, and so stays in the cache, and it takes no branch.
//
// Where codes lie close enough, a code's bit is its distance from the least. That is exact, and
// codes that arrive in order read it in order. Otherwise the bit is found by a hash.
type sieve struct {
	words         []uint64
	least, factor uint64
	shift         uint
}

func newSieve(n int, span spread, hasSpan bool) sieve {
	if hasSpan && span.most-span.least < uint64(max(64*n, min(512*n, 1<<24))) {
		return sieve{words: mem.Make[uint64](int((span.most-span.least)/64 + 1)), least: span.least, factor: 1}
	}
	width := max(bits.Len(uint(12*n)), 6)
	return sieve{words: mem.Make[uint64](1 << (width - 6)), factor: golden, shift: uint(64 - width)}
}

func (s sieve) bit(code uint64) uint64 { return (code - s.least) * s.factor >> (s.shift & 63) }

func (s sieve) add(code uint64) {
	bit := s.bit(code)
	s.words[bit/64] |= 1 << (bit % 64)
}

// sift lists the codes that may be in the table, with their rows, and counts them. It sets every code to column.Nowhere.
func (s sieve) sift(codes []uint64, rows []uint32, kept []uint64) (n int) {
	last := uint64(len(s.words) - 1)
	for i, code := range codes {
		bit := s.bit(code)
		rows[n], kept[n], codes[i] = uint32(i), code, column.Nowhere
		n += int(s.words[min(bit/64, last)] >> (bit % 64) & 1)
	}
	return n
}
