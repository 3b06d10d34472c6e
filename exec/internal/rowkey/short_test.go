package rowkey

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

func TestShortTextsGetTheSameKeys(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	format := NewFormat([]arrow.DataType{arrow.BinaryTypes.String})
	fast, plain := Encoder{Format: format}, Encoder{Format: format}
	for range 300 {
		c, entries, longest := Column{Offsets: []int32{0}}, 1+r.IntN(20), r.IntN(shortText)
		for range entries {
			for range r.IntN(longest + 1) {
				c.Data = append(c.Data, byte(r.Uint32()))
			}
			c.Offsets = append(c.Offsets, int32(len(c.Data)))
		}
		for range r.IntN(40) {
			c.Index = append(c.Index, r.Int32N(int32(entries)))
		}
		want, err := plain.encodeAny([]Column{c}, len(c.Index))
		if err != nil || !fast.encodeShortTexts(&c, len(c.Index)) {
			t.Fatalf("texts of up to %d bytes were not encoded: %v", longest, err)
		}
		for i := range c.Index {
			if got := &fast.keys; !slices.Equal(got.Key(i), want.Key(i)) || got.Hashes[i] != want.Hashes[i] {
				t.Fatalf("%x became %x with hash %x, want %x with %x", c.Entry(c.Index[i]), got.Key(i), got.Hashes[i], want.Key(i), want.Hashes[i])
			}
		}
	}
}
