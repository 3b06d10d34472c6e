package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestByteMasks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	wanted := &[5]byte{0, 1, ',', 0x80, 0xFF}
	for blocks := range 40 {
		text := make([]byte, 64*blocks)
		want := make([][5]uint64, blocks)
		for i := range text {
			text[i] = wanted[random.IntN(5)] + byte(random.IntN(3)) - 1
			if k := slices.Index(wanted[:], text[i]); k >= 0 {
				want[i/64][k] |= 1 << (i % 64)
			}
		}
		for _, find := range []func([][5]uint64, []byte, *[5]byte){ByteMasks, byteMasksPortable} {
			got := make([][5]uint64, blocks)
			find(got, text, wanted)
			if !slices.Equal(got, want) {
				t.Fatalf("%d blocks: got %x, want %x", blocks, got, want)
			}
		}
	}
}

func BenchmarkByteMasks(b *testing.B) {
	text, masks := make([]byte, 4096), make([][5]uint64, 64)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		ByteMasks(masks, text, &[5]byte{',', '\n', '\r', '"', ' '})
	}
}
