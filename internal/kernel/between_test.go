package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// checkBetween compares a kernel and its twin with the definition, on values drawn from a pool.
func checkBetween[T any](t *testing.T, r *rand.Rand, pool []T, atMost func(a, b T) bool, kernels ...func([]uint64, []T, T, T, bool)) {
	pick := func() T { return pool[r.IntN(len(pool))] }
	lo, hi, outside := pick(), pick(), r.IntN(2) == 0
	if !atMost(lo, hi) {
		lo, hi = hi, lo
		if !atMost(lo, hi) {
			return
		}
	}
	values := make([]T, r.IntN(300))
	keep, want := make([]uint64, Words(len(values))), make([]uint64, Words(len(values)))
	emptyWord := r.IntN(5)
	for i := range values {
		values[i] = pick()
		if i/64 != emptyWord && r.IntN(8) > 0 {
			keep[i/64] |= 1 << (i % 64)
			want[i/64] |= bit((atMost(lo, values[i]) && atMost(values[i], hi)) != outside) << (i % 64)
		}
	}
	for i, kernel := range kernels {
		got := slices.Clone(keep)
		kernel(got, values, lo, hi, outside)
		if !slices.Equal(got, want) {
			t.Fatalf("kernel %d, %T in [%v, %v], outside %v: got %x, want %x", i, lo, lo, hi, outside, got, want)
		}
	}
}

func FuzzBetween(f *testing.F) {
	for seed := range uint64(300) {
		f.Add(seed, seed*0x9E3779B97F4A7C15)
	}
	f.Fuzz(func(t *testing.T, seed, x uint64) {
		r := rand.New(rand.NewPCG(seed, 1))
		words := []uint64{0, 1, 1<<63 - 1, 1 << 63, math.MaxUint64, x, x + 1}
		halves := []uint32{0, 1, 1<<31 - 1, 1 << 31, math.MaxUint32, uint32(x), uint32(x + 1)}
		doubles := []float64{0, math.Copysign(0, -1), 1, -1, math.NaN(), math.Inf(1), math.Inf(-1), math.Float64frombits(x)}
		var singles []float32
		var pairs [][2]uint64
		for _, d := range doubles {
			singles = append(singles, float32(d))
		}
		for i := range len(words) * len(words) {
			pairs = append(pairs, [2]uint64{words[i%len(words)], words[i/len(words)]})
		}
		signed := func(p [2]uint64) *big.Int {
			n := big.NewInt(int64(p[1]))
			return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(p[0]))
		}
		checkBetween(t, r, halves, func(a, b uint32) bool { return a <= b }, Between32, betweenIntegers)
		checkBetween(t, r, halves, func(a, b uint32) bool { return int32(a) <= int32(b) }, Between32, betweenIntegers)
		checkBetween(t, r, words, func(a, b uint64) bool { return a <= b }, Between64, betweenIntegers)
		checkBetween(t, r, words, func(a, b uint64) bool { return int64(a) <= int64(b) }, Between64, betweenIntegers)
		checkBetween(t, r, singles, func(a, b float32) bool { return a <= b }, BetweenFloat32, betweenFloats)
		checkBetween(t, r, doubles, func(a, b float64) bool { return a <= b }, BetweenFloat64, betweenFloats)
		checkBetween(t, r, pairs, func(a, b [2]uint64) bool { return signed(a).Cmp(signed(b)) <= 0 }, Between128, between128)
	})
}

func benchmarkBetween[T any](b *testing.B, name string, kernel func([]uint64, []T, T, T, bool)) {
	b.Run(name, func(b *testing.B) {
		values, keep := make([]T, 4096), make([]uint64, 64)
		for b.Loop() {
			Fill(keep, len(values))
			kernel(keep, values, values[0], values[1], false)
		}
	})
}

func BenchmarkBetween4096(b *testing.B) {
	benchmarkBetween(b, "32", Between32)
	benchmarkBetween(b, "32/plain", betweenIntegers[uint32])
	benchmarkBetween(b, "64", Between64)
	benchmarkBetween(b, "float64", BetweenFloat64)
	benchmarkBetween(b, "128", Between128)
	benchmarkBetween(b, "128/plain", between128)
}
