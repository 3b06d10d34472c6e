package vector

import (
	"iter"
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// A Scratch lends buffers until they are released together, and keeps the first error that
// concerns a whole batch. The zero value is ready.
type Scratch struct {
	Err error
	// Heap takes the buffers from the Go heap instead, so that they need no release.
	Heap bool
	// Allocator makes its arrays, which may become part of a result. Nil is Go's.
	Allocator memory.Allocator
	lent      []loan
}

type loan struct {
	bytes []byte
	array arrow.Array
}

// Alloc lends n elements of arbitrary content. T must hold no pointers.
func Alloc[T any](s *Scratch, n int) []T {
	if s.Heap {
		return make([]T, n)
	}
	b := mem.Get[byte](n * int(unsafe.Sizeof(*new(T))))
	s.lent = append(s.lent, loan{bytes: b})
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n)
}

// Mark returns the state that Release can go back to.
func (s *Scratch) Mark() int { return len(s.lent) }

// Release takes back all that was lent since the mark.
func (s *Scratch) Release(mark int) {
	for _, l := range s.lent[mark:] {
		if l.array != nil {
			l.array.Release()
		} else {
			mem.Put(l.bytes)
		}
	}
	clear(s.lent[mark:])
	s.lent = s.lent[:mark]
}

// Fail records an error, if it is the first.
func (s *Scratch) Fail(err error) {
	if s.Err == nil {
		s.Err = err
	}
}

// Zeros lends a bitmap of n clear bits.
func (s *Scratch) Zeros(n int) []uint64 { return s.Filled(n, false) }

// Filled lends a bitmap of n bits, all set or all clear.
func (s *Scratch) Filled(n int, set bool) []uint64 {
	bitmap := Alloc[uint64](s, kernel.Words(n))
	if set {
		kernel.Fill(bitmap, n)
	} else {
		clear(bitmap)
	}
	return bitmap
}

// Copy lends a copy of a bitmap.
func (s *Scratch) Copy(bitmap []uint64) []uint64 {
	out := Alloc[uint64](s, len(bitmap))
	copy(out, bitmap)
	return out
}

// Has reports whether bit i is set.
func Has(bitmap []uint64, i int) bool { return bitmap[i>>6]>>(i&63)&1 != 0 }

// Set sets bit i.
func Set(bitmap []uint64, i int) { bitmap[i>>6] |= 1 << (i & 63) }

// Clear clears bit i.
func Clear(bitmap []uint64, i int) { bitmap[i>>6] &^= 1 << (i & 63) }

// Bit is 1 for true and 0 for false.
func Bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// Or sets the bits of dst that are set in src.
func Or(dst, src []uint64) {
	for i, word := range src[:len(dst)] {
		dst[i] |= word
	}
}

// AndNot clears the bits of dst that are set in src.
func AndNot(dst, src []uint64) {
	for i, word := range src[:len(dst)] {
		dst[i] &^= word
	}
}

// Any reports whether a bit is set.
func Any(bitmap []uint64) bool {
	for _, word := range bitmap {
		if word != 0 {
			return true
		}
	}
	return false
}

// Rows yields the set bits, in order. The loop may clear the bit that it is given.
func Rows(bitmap []uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for w, word := range bitmap {
			for ; word != 0; word &= word - 1 {
				if !yield(w*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// Keep clears the set bits of keep whose rows do not pass.
func Keep(keep []uint64, passes func(i int) bool) {
	for w, word := range keep {
		var kept uint64
		for ; word != 0; word &= word - 1 {
			bit := bits.TrailingZeros64(word)
			kept |= Bit(passes(w*64+bit)) << (bit & 63)
		}
		keep[w] = kept
	}
}
