package decode

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPickFindsWhatWasEncoded(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for trial := range 500 {
		values, data := randomRuns(r, trial%33)
		h := NewHybrid(data, trial%33)
		for len(values) > 0 {
			n := min(len(values), r.IntN(1<<r.IntN(10)))
			var picks, want []uint32
			for at := r.IntN(9); at < n; at += 1 + r.IntN(30) {
				picks, want = append(picks, uint32(at)), append(want, values[at])
			}
			got := make([]uint32, len(picks))
			if err := h.Pick(got, n, picks); err != nil || !slices.Equal(got, want) {
				t.Fatalf("width %d: %v, %v; want %v", trial%33, got, err, want)
			}
			values = values[n:]
		}
		if h.Pick(make([]uint32, 1), 1, []uint32{0}) == nil {
			t.Fatal("it picked past the last run")
		}
	}
}
