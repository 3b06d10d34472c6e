package headstart

import (
	"syscall"
	"unsafe"
)

const (
	hugePage  = 2 << 20
	mostPages = 6

	// The libraries, the flags and a plan take about firstHeap bytes of Go's heap.
	firstHeap, heapStep = 5 << 20, 128 << 10
	// populateWrite is MADV_POPULATE_WRITE, which supplies pages and changes no content.
	populateWrite = 23
)

// heapTop is too large to share a span, so it lies where the heap is growing.
var heapTop *[64 << 10]byte

// prepare keeps ahead of the heap's growth, and meanwhile touches one huge page after another.
// Where the system gives none, the memory is as good as any.
func prepare() {
	// It is outside Go's heap, where so much would start a collection.
	memory, err := syscall.Mmap(-1, 0, (mostPages+1)*hugePage, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return
	}
	_ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE)
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%hugePage:][:mostPages*hugePage]
	ready.Store(&memory)

	heapTop = new([64 << 10]byte)
	next := uintptr(unsafe.Pointer(heapTop))
	end := next + firstHeap
	for page := 0; page < mostPages && !taken.Load(); page++ {
		next = populate(next, end)
		_ = syscall.Madvise(memory[page*hugePage:][:hugePage], populateWrite)
	}
}

// populate returns how far it got, since Go maps its heap a few megabytes at a time.
func populate(next, end uintptr) uintptr {
	for ; next < end; next += heapStep {
		if _, _, errno := syscall.Syscall(syscall.SYS_MADVISE, next&^(heapStep-1), heapStep, populateWrite); errno != 0 {
			break
		}
	}
	return next
}
