package mem

import (
	"sync/atomic"
	"unsafe"
)

var (
	prefaulted     []byte
	prefaultedUsed atomic.Int64
)

// UsePrefaulted gives [Get] memory to hand out before it allocates any. The memory starts at a multiple of
// 64, and is given for good. No other goroutine may be using this package yet.
func UsePrefaulted(memory []byte) {
	prefaulted = memory
	prefaultedUsed.Store(0)
}

// Prefaulted returns the size of that memory, which is no part of Go's heap.
func Prefaulted() int64 { return int64(len(prefaulted)) }

// fromPrefaulted returns nil if fewer bytes are left.
func fromPrefaulted(size int) unsafe.Pointer {
	for {
		used := prefaultedUsed.Load()
		if size > len(prefaulted)-int(used) {
			return nil
		}
		if prefaultedUsed.CompareAndSwap(used, used+int64(size)) {
			return unsafe.Pointer(&prefaulted[used])
		}
	}
}
