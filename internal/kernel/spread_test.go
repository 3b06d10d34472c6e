package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func checkSpread[T uint32 | uint64 | [2]uint64](t *testing.T, r *rand.Rand, draw func() T) {
	n := r.IntN(300)
	valid, count := noiseBits(r, n), 0
	got, want := make([]T, n), make([]T, n)
	for i := range got {
		got[i] = draw()
		if isSet(valid, i) {
			want[i] = got[count]
			count++
		}
	}
	Spread(got, valid, count)
	if !slices.Equal(got, want) {
		t.Fatalf("in the slots %x: got %x, want %x", valid, got, want)
	}
}

func TestSpread(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		checkSpread(t, r, r.Uint32)
		checkSpread(t, r, r.Uint64)
		checkSpread(t, r, func() [2]uint64 { return [2]uint64{r.Uint64(), r.Uint64()} })
	}
}

func BenchmarkSpread(b *testing.B) {
	r := rand.New(rand.NewPCG(3, 4))
	values, valid := make([]uint64, benchValues), make([]uint64, benchValues/64)
	for i := range valid {
		valid[i] = r.Uint64() | r.Uint64() | r.Uint64()
	}
	benchmarkValues(b, "64", func() { Spread(values, valid, Count(valid)) })
}
