package kernel

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func FuzzIndex(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 2))
	text := func(n, letters int) []byte {
		b := make([]byte, n)
		for i := range b {
			b[i] = "aqz e\x00\xff"[r.IntN(letters)]
		}
		return b
	}
	for range 300 {
		letters := 1 + r.IntN(7)
		f.Add(text(r.IntN(1000), letters), text(r.IntN(1+r.IntN(40)), letters))
	}
	f.Fuzz(func(t *testing.T, haystack, needle []byte) {
		for _, haystack := range [][]byte{haystack, append(bytes.Clone(haystack), needle...)} {
			if got, want := NewNeedle(needle).Index(haystack), bytes.Index(haystack, needle); got != want {
				t.Fatalf("Index(%q, %q) = %d, want %d", haystack, needle, got, want)
			}
		}
	})
}

// Index falls back on the standard library, which would hide a probe that lets too much through.
func TestProbeFindsTheFirstBlockThatFits(t *testing.T) {
	const blocks = 5
	needle := NewNeedle([]byte("needle"))
	for at := range 64*blocks + 1 {
		haystack := bytes.Repeat([]byte("ne\xff"), 200)
		copy(haystack[at:], needle.text)
		want := uint64(1) << (at % 64) * bit(at < 64*blocks)
		if skipped, found := needle.probe(haystack, blocks); skipped != at&^63 || found != want {
			t.Fatalf("at %d: skipped %d and found %x", at, skipped, found)
		}
	}
}

func BenchmarkIndex(b *testing.B) {
	words := bytes.Fields([]byte("the small parcels sleep beside quiet special rivers and regular requests arrive slowly"))
	var text []byte
	for r := rand.New(rand.NewPCG(1, 2)); len(text) < 1<<18; {
		text = append(append(text, words[r.IntN(len(words))]...), ' ')
	}
	for name, index := range map[string]func(_, _ []byte) int{"kernel": func(h, n []byte) int { return NewNeedle(n).Index(h) }, "bytes": bytes.Index} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				index(text, []byte("special request!"))
			}
		})
	}
}
