// Package sieve tells, with one bit and no branch, the integers that a set lacks. A join makes a sieve of
// one side's keys, and the other side's scan drops rows by it before it decodes their other columns.
package sieve

import (
	"math/bits"
	"sync/atomic"

	"github.com/dsscan/dsscan/internal/mem"
)

// A Sieve passes every number that was added to it, and few others.
//
// Where the numbers lie close enough, a number's bit is its distance from the least. That is exact, and numbers
// that arrive in order read it in order. Otherwise it is a bloom filter, with two bits of one word for each.
type Sieve struct {
	least, most int64
	words       []uint64 // none if only the bounds are known; an exact one ends in a bit that is never set
	shift       uint     // of a hash, to give its word; 0 in an exact one
	strict      bool
}

const (
	cachedBits = 1 << 24 // a larger sieve costs as many misses as the table that it would spare
	golden     = 0x9e3779b97f4a7c15
)

// New returns an empty sieve for up to n numbers within some bounds.
func New(n int, least, most int64) *Sieve {
	s := &Sieve{least: least, most: most}
	switch span := uint64(most - least); {
	case span > 1<<16 && span < 2*uint64(n): // most would pass
	case span < max(min(cachedBits, 4096*uint64(n)), 32*uint64(n)):
		s.words = mem.Make[uint64](int((span+1)/64 + 1))
	case 16*n <= cachedBits:
		width := max(bits.Len(uint(n/8)), 6)
		s.words, s.shift = mem.Make[uint64](1<<width), uint(64-width)
	}
	return s
}

// Strict returns the same sieve, for which [Sift] tries every number.
func (s *Sieve) Strict() *Sieve {
	strict := *s
	strict.strict = true
	return &strict
}

// Add adds numbers within the bounds. Calls may overlap.
func (s *Sieve) Add(numbers []int64) {
	if s.words == nil {
		return
	}
	var word, marks uint64 // gathered while the numbers stay in one word
	for _, number := range numbers {
		next, more := uint64(number-s.least)/64, uint64(1)<<(uint64(number-s.least)%64)
		if s.shift != 0 {
			next, more = s.hash(number)
		}
		if next != word {
			Mark(&s.words[word], marks)
			word, marks = next, 0
		}
		marks |= more
	}
	Mark(&s.words[word], marks)
}

// Mark sets bits of a word that other goroutines may be marking too.
func Mark(word *uint64, marks uint64) {
	if atomic.LoadUint64(word)&marks != marks {
		atomic.OrUint64(word, marks)
	}
}

func (s *Sieve) hash(number int64) (word, marks uint64) {
	high, low := bits.Mul64(uint64(number), golden)
	h := (high ^ low) * golden
	return h >> (s.shift & 63), 1<<(h>>20&63) | 1<<(h>>26&63)
}

// Passes reports whether a number may have been added.
func (s *Sieve) Passes(number int64) bool { return s.PassesAny(number, number) }

// PassesAny reports whether a number from lo to hi may have been added.
func (s *Sieve) PassesAny(lo, hi int64) bool {
	const mostSearched = 1 << 18
	lo, hi = max(lo, s.least), min(hi, s.most)
	if lo == hi && s.shift != 0 {
		word, marks := s.hash(lo)
		return s.words[word]&marks == marks
	}
	if lo > hi || s.words == nil || s.shift != 0 || uint64(hi-lo) > mostSearched {
		return lo <= hi
	}
	for at, last := uint64(lo-s.least), uint64(hi-s.least); at <= last; at += 64 - at%64 {
		if word := s.words[at/64] >> (at % 64); word != 0 {
			return at+uint64(bits.TrailingZeros64(word)) <= last
		}
	}
	return false
}

// Sift clears bits of keep whose numbers were never added. If a sample shows that it would
// clear few, it leaves the rest, since whoever made the sieve looks each survivor up anyway.
func Sift[T int32 | int64](s *Sieve, keep []uint64, numbers []T) {
	const samples = 4
	stride, offered, passed := max(len(keep)/samples, 1), 0, 0
	for w := 0; w < len(keep); w += stride {
		offered += bits.OnesCount64(keep[w])
		passed += bits.OnesCount64(siftWord(s, keep[w], numbers[min(w*64, len(numbers)):]))
	}
	if !s.strict && offered >= 32 && passed > offered*3/4 {
		return
	}
	for w, word := range keep {
		if word != 0 {
			keep[w] = siftWord(s, word, numbers[w*64:])
		}
	}
}

func siftWord[T int32 | int64](s *Sieve, word uint64, numbers []T) (passed uint64) {
	least, span, words := uint64(s.least), uint64(s.most-s.least), s.words
	switch {
	case words == nil:
		for ; word != 0; word &= word - 1 {
			if uint64(numbers[bits.TrailingZeros64(word)])-least <= span {
				passed |= word & -word
			}
		}
	case s.shift != 0:
		for ; word != 0; word &= word - 1 {
			number := numbers[bits.TrailingZeros64(word)]
			at, marks := s.hash(int64(number))
			_, outside := bits.Sub64(span, uint64(number)-least, 0)
			_, found := bits.Sub64(marks&^words[at]|outside, 1, 0)
			passed |= word & -word & -found
		}
	case len(numbers) >= 64 && bits.OnesCount64(word) > 16:
		passed = word & lookUpAll((*[64]T)(numbers), words, least, span+1)
	default:
		for ; word != 0; word &= word - 1 {
			passed |= word & -word & -bitAt(words, uint64(numbers[bits.TrailingZeros64(word)])-least, span+1)
		}
	}
	return passed
}

func lookUpAll[T int32 | int64](numbers *[64]T, words []uint64, least, beyond uint64) (passed uint64) {
	for i := 60; i >= 0; i -= 4 {
		passed = passed<<4 + bitAt(words, uint64(numbers[i])-least, beyond) + 2*bitAt(words, uint64(numbers[i+1])-least, beyond) +
			4*bitAt(words, uint64(numbers[i+2])-least, beyond) + 8*bitAt(words, uint64(numbers[i+3])-least, beyond)
	}
	return passed
}

func bitAt(words []uint64, at, beyond uint64) uint64 {
	at = Clamp(at, beyond)
	return words[at/64] >> (at % 64) & 1
}

// Clamp is min, which the compiler turns into a branch where the result is an index.
func Clamp(at, most uint64) uint64 {
	excess, within := bits.Sub64(at, most, 0)
	return most + excess&-within
}
