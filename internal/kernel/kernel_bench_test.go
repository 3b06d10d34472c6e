package kernel

import (
	"math/rand/v2"
	"testing"
)

const benchValues = 8192

func benchmarkValues(b *testing.B, name string, kernel func()) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			kernel()
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N)/benchValues, "ns/value")
	})
}

func BenchmarkChecked(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	x, y, dst := make([]int64, benchValues), make([]int64, benchValues), make([]int64, benchValues)
	large, wide := make([]int64, benchValues), make([][2]uint64, benchValues)
	for i := range x {
		x[i], y[i], large[i] = r.Int64N(1e7)-5e6, r.Int64N(1000), r.Int64N(1e14)
	}
	Widen128(wide, x)
	benchmarkValues(b, "CheckedAdd", func() { CheckedAdd(dst, x, y) })
	benchmarkValues(b, "CheckedSubtract", func() { CheckedSubtract(dst, x, y) })
	benchmarkValues(b, "CheckedMultiply", func() { CheckedMultiply(dst, x, y) })
	benchmarkValues(b, "CheckedMultiply/large", func() { CheckedMultiply(dst, large, y) })
	benchmarkValues(b, "Narrow128", func() { Narrow128(dst, wide) })
	benchmarkValues(b, "Widen128", func() { Widen128(wide, x) })
}

func BenchmarkBitmaps(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	dst, src, bytes := make([]uint64, benchValues/64), make([]uint64, benchValues/64), make([]byte, benchValues/8)
	for i := range src {
		src[i] = r.Uint64()
	}
	var count int
	benchmarkValues(b, "Fill", func() { Fill(dst, benchValues) })
	benchmarkValues(b, "Count", func() { count += Count(src) })
	benchmarkValues(b, "And", func() { And(dst, src) })
	benchmarkValues(b, "SetRange", func() { SetRange(dst, 3, benchValues) })
	benchmarkValues(b, "OrBits", func() { OrBits(dst, 3, bytes, 5, benchValues-5) })
}

func BenchmarkBetweenFloat32(b *testing.B) { benchmarkBetween(b, "4096", BetweenFloat32) }
