// Package mem holds the byte budget and the reusable buffers.
package mem

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Sizes are rounded up to one of four classes per power of two, which wastes under a quarter.
const (
	smallestShift = 8
	largestShift  = 28
	stepsShift    = 2
)

var free [(largestShift-smallestShift)<<stepsShift + 1]sync.Pool

// classOf returns the smallest class that holds n bytes, and that class's size.
func classOf(n int) (class, size int) {
	if n <= 1<<smallestShift {
		return 0, 1 << smallestShift
	}
	shift := bits.Len(uint(n-1)) - 1 - stepsShift
	steps := (n-1)>>shift + 1
	return (shift+stepsShift-smallestShift)<<stepsShift + steps - 1<<stepsShift, steps << shift
}

// Get returns n elements of arbitrary content. T must hold no pointers.
// Passing the slice to Put when done saves the next caller from page faults and zeroing.
func Get[T any](n int) []T {
	width := int(unsafe.Sizeof(*new(T)))
	class, size := classOf(n * width)
	if class >= len(free) {
		return Make[T](n)
	}
	start, _ := free[class].Get().(unsafe.Pointer)
	if start == nil {
		start = fromPrefaulted(size)
	}
	if start == nil {
		start = unsafe.Pointer(unsafe.SliceData(Make[byte](size)))
	}
	return unsafe.Slice((*T)(start), size/width)[:n]
}

// Put takes back a slice that Get returned, at any length. Nothing may use it afterwards.
func Put[T any](s []T) {
	bytes := cap(s) * int(unsafe.Sizeof(*new(T)))
	if class, size := classOf(bytes); class < len(free) && size == bytes {
		free[class].Put(unsafe.Pointer(unsafe.SliceData(s)))
	}
}

// Grow returns s at length n, with its content. It moves to a larger buffer only if it must.
// s is nil or comes from Get.
func Grow[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	grown := Get[T](max(n, cap(s)+cap(s)/2))
	copy(grown, s)
	Put(s)
	return grown[:n]
}

// Reuse is Grow for a caller that does not need the old content.
func Reuse[T any](s []T, n int) []T { return Grow(s[:0], n) }

// Make is the built-in make, but asks for huge pages for a large slice, which then fills
// with a small fraction of the page faults.
func Make[T any](n int) []T {
	s := make([]T, n)
	if bytes := n * int(unsafe.Sizeof(*new(T))); bytes >= hugePage {
		adviseHuge(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), bytes))
	}
	return s
}

// Populate faults in the pages of a slice that is about to be filled, for about half of what they cost one by one.
func Populate[T any](s []T) {
	populate(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(T)))))
}

const hugePage = 2 << 20

// Recycler is an Arrow allocator over Get and Put. Its buffers are not zeroed, and a released
// buffer is soon overwritten, along with any string that still points into it.
var Recycler memory.Allocator = recycler{}

type recycler struct{}

func (recycler) Allocate(size int) []byte             { return Get[byte](size) }
func (recycler) Reallocate(size int, b []byte) []byte { return Grow(b, size) }
func (recycler) Free(b []byte)                        { Put(b) }
