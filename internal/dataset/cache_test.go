package dataset

import (
	"runtime/debug"
	"testing"
)

func TestFirstFootersKeepToAPartOfTheHeap(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for heapLimit, want := range map[int64]bool{1 << 30: true, 80 << 20: false} {
		debug.SetMemoryLimit(heapLimit)
		c := newCache(-1)
		c.footers.TryTake(10 << 20)
		if got := c.hasRoom(15_000); got != want || !c.hasRoom(100) {
			t.Errorf("under a limit of %d MiB, room beside a long listing: %t", heapLimit>>20, got)
		}
	}
}
