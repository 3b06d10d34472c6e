package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestGridKernelsMatchTheirTwins(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		n, factor := r.IntN(100), r.Uint32()
		got, src := codesBelow(r, n, 1<<31), codesBelow(r, n, 1+2*n)
		want := slices.Clone(got)
		MultiplyAdd(got, factor, src)
		multiplyAddGo(want, factor, src)
		if !slices.Equal(got, want) {
			t.Fatalf("MultiplyAdd gave %v, want %v", got, want)
		}
		if HasZero(src) != slices.Contains(src, 0) {
			t.Fatalf("HasZero(%v) is %v", src, HasZero(src))
		}
	}
}

func BenchmarkGridKernels(b *testing.B) {
	const n, rows = 2048, 1 << 20
	r := rand.New(rand.NewPCG(3, 4))
	cells, places := make([]uint32, n), slices.Repeat([]uint32{1}, n)
	table, all, next := make([]uint64, 4*rows), codesBelow(r, 256*n, rows), 0
	for i := range table {
		table[i] = 1 // or all its pages are one
	}
	for name, kernel := range map[string]func(){
		"MultiplyAdd": func() { MultiplyAdd(cells, 100, places) },
		"HasZero":     func() { HasZero(places) },
		"Gather":      func() { Gather(cells, all, places) },
		"Prefetch":    func() { Prefetch(table, 4, all[next%256*n:][:n]); next++ },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				kernel()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/n, "ns/value")
		})
	}
}
