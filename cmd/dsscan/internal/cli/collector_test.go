package cli

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestCollectorFollowsTheLiveHeap(t *testing.T) {
	percent := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	collectUntil := func(done func() bool) {
		for tries := 0; !done(); tries++ {
			if tries == 1000 {
				t.Fatalf("GOGC stays at %d", percent())
			}
			runtime.GC()
			time.Sleep(time.Millisecond)
		}
	}
	pace(0, 0)
	large := make([]byte, 200<<20)
	collectUntil(func() bool { return percent() > 90 && percent() <= 100 })
	runtime.KeepAlive(large)
	listing := make([]*int, 25<<20)
	collectUntil(func() bool { return percent() < 30 })
	runtime.KeepAlive(listing)
	collectUntil(func() bool { return percent() > 100 })
}

func TestOnlyObjectsThatOutgrowTheLimitRaiseIt(t *testing.T) {
	const least = 80
	for _, c := range []struct{ live, withPointers, want uint64 }{
		{30, 30, least}, {75, 2, least}, {70, 20, 90}, {500, 400, 524},
	} {
		if got := heapLimitFor(least<<20, c.live<<20, c.withPointers<<20) >> 20; got != int64(c.want) {
			t.Errorf("%+v: %d MiB", c, got)
		}
	}
}
