package main

import (
	"context"
	"flag"
	"log"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"
)

var (
	soak         = flag.Duration("soak", 0, "how long TestSoak runs; 0 is a small, fixed amount of work")
	compactEvery = flag.Duration("soak-compact-every", 20*time.Millisecond, "the pause between TestSoak's compactions")
)

// What the process may have gained at the end of any round, since the end of the warm-up.
const (
	mostHeapGained        = 2 << 20
	mostGoroutinesGained  = 2
	mostDescriptorsGained = 2 // inotify takes one, once there are files enough
)

func TestSoak(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "events")
	url, stop := start(t, dir)
	c := newClients(t, url)
	rounds, goesOn := 1, func(posts int, _ time.Time) bool { return posts < 8 }
	if *soak > 0 {
		rounds = 10
		goesOn = func(_ int, began time.Time) bool { return time.Since(began) < *soak/10 }
	}
	var warm usage
	for round := 0; round <= rounds && !t.Failed(); round++ {
		c.run(goesOn)
		waitUntil(t, "each day is one file", func() bool {
			files, _ := filepath.Glob(filepath.Join(dir, "day=*", "*.parquet"))
			return len(files) <= days
		})
		c.checkAll()
		c.http.CloseIdleConnections()
		now := leastUsage()
		if round == 0 {
			warm = now
		} else {
			waitUntil(t, "the usage is as after the warm-up", func() bool {
				now = leastUsage()
				return now.isNear(warm)
			})
		}
		t.Logf("round %d: %d requests, %d cancelled; %d KiB of live heap, %d goroutines, %d descriptors",
			round, c.requests.Load(), c.cancelled.Load(), now.heap>>10, now.goroutines, now.descriptors)
	}
	stop()
	if left, _ := filepath.Glob(filepath.Join(dir, ".dsscan*")); len(left) > 0 {
		t.Errorf("the service left %q", left)
	}
	c.url, _ = start(t, dir)
	c.checkAll()
	c.http.CloseIdleConnections()
}

// start runs the service on loopback. Whatever that logs is a failure.
func start(t *testing.T, dir string) (url string, stop func()) {
	log.SetOutput(failures{t})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		defer listener.Close()
		if err := serve(ctx, slowListener{listener}, dir, *compactEvery); err != nil {
			t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
		log.SetOutput(os.Stderr)
	}
	t.Cleanup(stop)
	return "http://" + listener.Addr().String(), stop
}

// A slowListener holds up long answers, as a network does, so that compactions overtake their scans.
type slowListener struct{ net.Listener }

func (l slowListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return slowConn{conn}, err
}

type slowConn struct{ net.Conn }

func (c slowConn) Write(p []byte) (int, error) {
	time.Sleep(time.Duration(len(p)) * time.Microsecond)
	return c.Conn.Write(p)
}

type failures struct{ *testing.T }

func (f failures) Write(line []byte) (int, error) {
	f.Errorf("the service logged: %s", line)
	return len(line), nil
}

func waitUntil(t *testing.T, what string, holds func() bool) {
	for began := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Errorf("waited in vain until %s", what)
			return
		}
	}
}

// usage is the whole process's, the clients' included.
type usage struct{ heap, goroutines, descriptors int }

// leastUsage looks several times, since a compaction may be at work, and pools outlast one collection.
func leastUsage() usage {
	least := usageNow()
	for range 4 {
		time.Sleep(5 * time.Millisecond)
		now := usageNow()
		least = usage{min(least.heap, now.heap), min(least.goroutines, now.goroutines), min(least.descriptors, now.descriptors)}
	}
	return least
}

func usageNow() usage {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, _ := os.ReadDir("/proc/self/fd") // only Linux has it
	return usage{int(memory.HeapAlloc), runtime.NumGoroutine(), len(descriptors)}
}

func (u usage) isNear(warm usage) bool {
	return u.heap <= warm.heap+mostHeapGained && u.goroutines <= warm.goroutines+mostGoroutinesGained &&
		u.descriptors <= warm.descriptors+mostDescriptorsGained
}
