package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"

	"github.com/dsscan/dsscan/internal/mem"
)

// tuneCollector makes the garbage collector rest while the heap is small, and work harder as it
// nears the memory limit. GOGC and GOMEMLIMIT in the environment win.
func tuneCollector(memoryLimit int64) {
	var heapLimit int64
	if os.Getenv("GOMEMLIMIT") == "" {
		// The limit covers the buffers. The margin is for everything else, and for garbage.
		heapLimit = max(memoryLimit, memoryLimit+memoryLimit/16+16<<20-mem.Prefaulted())
		debug.SetMemoryLimit(heapLimit)
	}
	leastHeapLimit.Store(heapLimit)
	if os.Getenv("GOGC") == "" {
		pace(0, 0)
	}
}

// leastHeapLimit is Go's memory limit while the live heap is well below it, or 0 if the environment has set that.
var leastHeapLimit atomic.Int64

// heapLimitFor leaves room for garbage above a live heap that has outgrown its limit. With none, the collector
// would trace the same objects without pause. Buffers cost it nothing to trace, and so earn no room.
func heapLimitFor(least int64, live, withPointers uint64) int64 {
	const mostRoom = 24 << 20
	return max(least, int64(live+min(live, withPointers, mostRoom)))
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
	if least := leastHeapLimit.Load(); least > 0 {
		debug.SetMemoryLimit(heapLimitFor(least, live, withPointers))
	}
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(sample)
		pace(sample[0].Value.Uint64(), sample[1].Value.Uint64())
	}, struct{}{})
}
