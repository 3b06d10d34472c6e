package kernel

import (
	"math/bits"
	"unsafe"
)

//go:generate go run -C gen ./spread -out ../spread_amd64.s -pkg kernel

// Spread moves the first count values to the slots that valid marks, and zeroes the other slots.
// It works 64 slots at a time from the back, and takes no branch on where a null is.
func Spread[T uint32 | uint64 | [2]uint64](values []T, valid []uint64, count int) {
	for end := len(values); end > count; {
		first := (end - 1) &^ 63
		word := valid[first>>6] & (1<<(end-first) - 1)
		n := bits.OnesCount64(word)
		slots, from := values[first:end], values[count-n:count]
		if n == len(slots) {
			copy(slots, from)
		} else if len(slots) < 64 || count-n > first ||
			!spreadFast(start(slots), start(values[count-n:]), word, unsafe.Sizeof(slots[0])) {
			spreadPlain(slots, from, word)
		}
		end, count = first, count-n
	}
}

func spreadPlain[T any](slots, from []T, valid uint64) {
	var spaced [64]T
	for _, value := range from {
		spaced[bits.TrailingZeros64(valid)&63] = value
		valid &= valid - 1
	}
	copy(slots, spaced[:])
}

// spreadPortable fills 64 slots of so many bytes from src, which is not after dst.
// It declines few values, which the plain loop places sooner.
func spreadPortable(dst, src unsafe.Pointer, valid uint64, size uintptr) bool {
	if size > 8 || bits.OnesCount64(valid) < 24 {
		return false
	}
	if size == 4 {
		spreadMasked((*[64]uint32)(dst), (*[64]uint32)(src), valid)
	} else {
		spreadMasked((*[64]uint64)(dst), (*[64]uint64)(src), valid)
	}
	return true
}

func spreadMasked[T uint32 | uint64](dst, src *[64]T, valid uint64) {
	left := int64(bits.OnesCount64(valid))
	next := func() T {
		mask := int64(valid) >> 63
		valid, left = valid<<1, left+mask
		return src[left&63] & T(mask)
	}
	for i := 60; i >= 0; i -= 4 {
		dst[i+3] = next()
		dst[i+2] = next()
		dst[i+1] = next()
		dst[i] = next()
	}
}
