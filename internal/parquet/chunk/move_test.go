package chunk

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestSpreadMatchesItsTwin(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		n, width, share := r.IntN(300), 4<<r.IntN(3), []float64{0, 0.02, 0.5, 0.98, 1}[r.IntN(5)]
		valid, count := make([]uint64, (n+63)/64), 0
		for i := range n {
			if r.Float64() < share {
				valid[i/64] |= 1 << (i % 64)
				count++
			}
		}
		got := make([]byte, n*width)
		for i := range got {
			got[i] = byte(r.Uint32())
		}
		want := bytes.Clone(got)
		spread(got, width, valid, count)
		spreadRuns(want, width, valid, count)
		if !bytes.Equal(got, want) {
			t.Fatalf("%d values of %d bytes in %d slots differ", count, width, n)
		}
	}
}
