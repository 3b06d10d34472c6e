package scratch

import (
	"bytes"
	"math"
	"testing"

	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestBlocksUnpackAsTheyWere(t *testing.T) {
	var p packer
	for seed := range model.Seeds(300) {
		r := model.Rand(seed)
		var plain []byte
		for range r.IntN(5) {
			value, mask, steps, narrow := model.Pick(r, 0, math.MaxInt64, math.MaxInt32, r.Uint64()), uint64(1)<<r.IntN(65)-1, r.IntN(2) == 0, r.IntN(2) == 0
			for range r.IntN(1000) {
				word := value + r.Uint64()&mask - mask/2
				if steps {
					value = word
				}
				if narrow {
					plain = le.AppendUint32(plain, uint32(word))
				} else {
					plain = le.AppendUint64(plain, word)
				}
			}
			plain = append(plain, make([]byte, model.Pick(r, 0, 0, 3))...)
		}
		block := p.pack(bytes.Repeat([]byte{0xff}, len(plain))[:0], plain)
		if got, err := unpack(block); err != nil || !bytes.Equal(got, plain) {
			t.Fatalf("seed %d: %d bytes came back as %d others: %v", seed, len(plain), len(got), err)
		}
		block[r.IntN(len(block))] ^= 1 << r.IntN(8)
		if _, err := unpack(block); err == nil {
			t.Fatalf("seed %d: a damaged block passed", seed)
		}
	}
}

func TestNumbersKeepOnlyTheBitsThatVary(t *testing.T) {
	r := model.Rand(1)
	var ids, dates []byte
	for i := range uint64(1 << 12) {
		ids, dates = le.AppendUint64(ids, 1<<60+i*16+r.Uint64N(8)), le.AppendUint32(dates, 20_000+r.Uint32N(128))
	}
	if a, b := len(new(packer).pack(nil, ids)), len(new(packer).pack(nil, dates)); a > len(ids)/10 || b > len(dates)/4 {
		t.Errorf("rising ids take %d bytes of %d, and dates %d of %d", a, len(ids), b, len(dates))
	}
}
