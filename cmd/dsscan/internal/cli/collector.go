package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/dsscan/dsscan/internal/mem"
)

// tuneCollector makes the garbage collector rest while the heap is small, and work harder as it
// nears the memory limit. GOGC and GOMEMLIMIT in the environment win.
func tuneCollector(memoryLimit int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		// The limit covers the buffers. The margin is for everything else, and for garbage.
		debug.SetMemoryLimit(max(memoryLimit, memoryLimit+memoryLimit/16+16<<20-mem.Prefaulted()))
	}
	if os.Getenv("GOGC") == "" {
		pace(0, 0)
	}
}

// pace lets a small heap grow by a fixed amount, and buffers double. What holds pointers, as the
// listing of a huge dataset does, lives long and is under no limit, so it earns less room.
// pace runs again after the next collection.
func pace(live, withPointers uint64) {
	const (
		leastGrowth  = 32 << 20
		smallestHeap = 4 << 20 // the runtime takes any smaller heap for this size
	)
	growth := max(leastGrowth, min(live, leastGrowth*3/2), live-min(live, withPointers)*7/8)
	debug.SetGCPercent(int(100 * growth / max(live, smallestHeap)))
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(sample)
		pace(sample[0].Value.Uint64(), sample[1].Value.Uint64())
	}, struct{}{})
}
