package headstart

import (
	"os"
	"runtime"
	"testing"
	"unsafe"
)

func TestMemoryIsWholeHugePagesAndIsGivenOnce(t *testing.T) {
	if _, err := os.Stat("/sys/kernel/mm/transparent_hugepage"); err != nil {
		t.Skip("the system has no huge pages")
	}
	for ready.Load() == nil { // init has started the preparing
		runtime.Gosched()
	}
	memory := Memory()
	if len(memory) == 0 || len(memory)%hugePage != 0 || uintptr(unsafe.Pointer(&memory[0]))%hugePage != 0 {
		t.Fatalf("%d bytes at %p", len(memory), memory)
	}
	clear(memory)
	if again := Memory(); again != nil {
		t.Errorf("a second call got %d bytes", len(again))
	}
}
