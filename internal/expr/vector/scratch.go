package vector

import (
	"iter"
	"math/bits"
	"slices"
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

	lent, kept []loan
	held       int // the bytes of their buffers

	// See room.go.
	input              []arrow.Array
	rows, limit, spent int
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
	s.lent, s.held = append(s.lent, loan{bytes: b}), s.held+len(b)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n)
}

// Mark returns the state that Release can go back to.
func (s *Scratch) Mark() int { return len(s.lent) }

// Release takes back all that was lent since the mark.
func (s *Scratch) Release(mark int) {
	for _, l := range s.lent[mark:] {
		s.takeBack(l)
	}
	s.forget(mark)
}

// ReleaseBut is Release, but for arrays, and for the buffers that a flat vector points into.
func (s *Scratch) ReleaseBut(mark int, v *Vector) {
	for _, l := range s.lent[mark:] {
		if l.array != nil || v.pointsInto(l.bytes) {
			s.lent[mark] = l
			mark++
		} else {
			s.takeBack(l)
		}
	}
	s.forget(mark)
}

// Keep exempts what was lent since the mark from all but ReleaseAll.
func (s *Scratch) Keep(mark int) {
	s.kept = append(s.kept, s.lent[mark:]...)
	s.forget(mark)
}

// ReleaseAll takes back everything.
func (s *Scratch) ReleaseAll() {
	s.lent = append(s.lent, s.kept...)
	s.kept = slices.Delete(s.kept, 0, len(s.kept))
	s.Release(0)
}

func (s *Scratch) forget(mark int) { s.lent = slices.Delete(s.lent, mark, len(s.lent)) }

func (s *Scratch) takeBack(l loan) {
	if l.array != nil {
		l.array.Release()
		return
	}
	s.held -= len(l.bytes)
	mem.Put(l.bytes)
}

func (v *Vector) pointsInto(b []byte) bool {
	return startsIn(v.Valid, b) || startsIn(v.Bits, b) || startsIn(v.Ints, b) || startsIn(v.Wide, b) || startsIn(v.Floats, b) ||
		startsIn(v.Offsets, b) || startsIn(v.Data, b) || startsIn(v.Codes, b) || v.Entries != nil && v.Entries.pointsInto(b)
}

func startsIn[T any](values []T, b []byte) bool {
	return uintptr(unsafe.Pointer(unsafe.SliceData(values)))-uintptr(unsafe.Pointer(unsafe.SliceData(b))) < uintptr(cap(b))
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

// Covers reports whether bitmap has every bit that other has.
func Covers(bitmap, other []uint64) bool {
	for i, word := range other {
		if word&^bitmap[i] != 0 {
			return false
		}
	}
	return true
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
