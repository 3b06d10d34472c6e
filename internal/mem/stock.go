package mem

import (
	"sync/atomic"
	"unsafe"
)

var (
	stock     []byte
	stockUsed atomic.Int64
)

// Stock gives [Get] memory to hand out before it allocates any. The memory starts at a multiple of
// 64, and is given for good. No other goroutine may be using this package yet.
func Stock(memory []byte) {
	stock = memory
	stockUsed.Store(0)
}

// fromStock returns nil if the stock has fewer bytes left.
func fromStock(size int) unsafe.Pointer {
	for {
		used := stockUsed.Load()
		if size > len(stock)-int(used) {
			return nil
		}
		if stockUsed.CompareAndSwap(used, used+int64(size)) {
			return unsafe.Pointer(&stock[used])
		}
	}
}
