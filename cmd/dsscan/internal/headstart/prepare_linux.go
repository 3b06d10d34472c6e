package headstart

import (
	"syscall"
	"unsafe"
)

const (
	hugePage  = 2 << 20
	mostPages = 6
)

// prepare touches one huge page after another. Where the system gives none, the memory is as good as any.
func prepare() {
	// It is outside Go's heap, where so much would start a collection.
	memory, err := syscall.Mmap(-1, 0, (mostPages+1)*hugePage, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil || syscall.Madvise(memory, syscall.MADV_HUGEPAGE) != nil {
		return
	}
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%hugePage:]
	for page := 0; page < mostPages && !taken.Load(); page++ {
		memory[page*hugePage] = 0
		ready.Store(new(memory[:(page+1)*hugePage]))
	}
}
