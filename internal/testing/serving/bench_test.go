//go:build unix

package serving

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
)

const mib = 1 << 20

// cpuTime returns what the process has used so far.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkWarmLookup reports the files that a lookup of one row opens, and its CPU time, the collector's included.
func BenchmarkWarmLookup(b *testing.B) {
	for _, l := range []layout{{500, 10, 1000}, {10_000, 100, 1000}, {10_000, 1, 100}} {
		b.Run(fmt.Sprintf("%d files, %d a day", l.files, l.filesPerDay), func(b *testing.B) {
			root := l.write(b)
			open := func() *hive.Dataset { return must(hive.Open(b.Context(), root, nil)) }
			byDay := func(id int64) expr.Expr { return expr.And(expr.Col("day").Eq(l.dayOf(id)), byID(id)) }
			b.Run("scanner", func(b *testing.B) { measureLookups(b, l, throughScanner(b, open(), 0), byID) })
			b.Run("plan", func(b *testing.B) { measureLookups(b, l, throughPlan(b, open()), byID) })
			b.Run("limit", func(b *testing.B) { measureLookups(b, l, throughScanner(b, open(), 1), byID) })
			b.Run("key", func(b *testing.B) { measureLookups(b, l, throughPlan(b, open()), byDay) })
			b.Run("bloom", func(b *testing.B) { measureLookups(b, l, throughPlan(b, open()), byToken) })
		})
	}
}

func measureLookups(b *testing.B, l layout, find lookup, filter func(int64) expr.Expr) {
	find(l.rows()-1, byID(l.rows()-1)) // which reads every footer
	for range 5 {
		find(l.rows()-1, filter(l.rows()-1))
	}
	r, opened, start := model.Rand(1), int64(0), cpuTime()
	for b.Loop() {
		id := r.Int64N(l.rows())
		opened += find(id, filter(id)).FilesOpened
	}
	b.ReportMetric(float64(cpuTime()-start)/float64(time.Millisecond)/float64(b.N), "cpu-ms/op")
	b.ReportMetric(float64(opened)/float64(b.N), "files-opened/op")
}

// BenchmarkLookupsOnASharedPlan reports the live heap that 500 lookups gain, once each file has been read.
func BenchmarkLookupsOnASharedPlan(b *testing.B) {
	l := layout{500, 10, 1000}
	find := throughPlan(b, must(hive.Open(b.Context(), l.write(b), nil)))
	round := func(row int64) {
		for file := range l.files {
			id := file*l.rowsPerFile + row%l.rowsPerFile
			find(id, byID(id))
		}
	}
	round(0)
	before := liveHeap()
	for row := int64(1); b.Loop(); row++ {
		round(row)
	}
	b.ReportMetric(float64(liveHeap()-before)/mib, "MiB-gained")
	runtime.KeepAlive(find)
}

// BenchmarkActionsAtOnce reports the most live heap that large actions hold, within a limit of 64 MiB.
func BenchmarkActionsAtOnce(b *testing.B) {
	l := layout{500, 10, 4000}
	ds := must(hive.Open(b.Context(), l.write(b), nil))
	from := exec.NewRunner(&exec.Options{MemoryLimit: 64 * mib, TempDir: b.TempDir()}).From(ds)
	must(from.Count(b.Context()))
	for _, c := range []struct {
		name string
		plan exec.Plan
	}{
		{"sort", from.Sort(exec.Asc("token"))},
		{"group", from.GroupBy("token").Agg(expr.Sum("value"))},
		{"join", from.Join(from.Select(expr.Col("token"), expr.Col("id").As("other")), &exec.JoinOptions{On: exec.On("token")})},
	} {
		for _, actions := range []int{1, 8} {
			b.Run(fmt.Sprint(c.name, "/", actions), func(b *testing.B) {
				before := liveHeap()
				stop := watchHeap()
				for b.Loop() {
					var all sync.WaitGroup
					for range actions {
						all.Go(func() { drain(b, c.plan, l.rows()) })
					}
					all.Wait()
				}
				b.ReportMetric(float64(stop()-before)/mib, "MiB-live")
			})
		}
	}
}

func drain(b *testing.B, p exec.Plan, want int64) {
	var rows int64
	for batch, err := range p.Batches(b.Context()) {
		check(err)
		rows += batch.NumRows()
	}
	if rows != want {
		b.Errorf("got %d rows, want %d", rows, want)
	}
}

// watchHeap collects again and again, until stop returns the most that was live.
func watchHeap() (stop func() int64) {
	done, peak := make(chan struct{}), make(chan int64)
	go func() {
		live, most := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, int64(0)
		for {
			select {
			case <-time.After(50 * time.Millisecond):
				runtime.GC()
				metrics.Read(live)
				most = max(most, int64(live[0].Value.Uint64()))
			case <-done:
				peak <- most
				return
			}
		}
	}()
	return func() int64 {
		close(done)
		return <-peak
	}
}
