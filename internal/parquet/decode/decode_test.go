package decode

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/delta"

	"github.com/dsscan/dsscan/internal/parquet/meta"
)

// randomRuns returns values of the width, and their encoding as runs of both kinds.
func randomRuns(r *rand.Rand, width int) (values []uint32, data []byte) {
	draw := func() uint32 { return uint32(r.Uint64N(1 << width)) }
	for range 1 + r.IntN(12) {
		count := r.IntN(40)
		if r.IntN(2) == 0 {
			v := draw()
			values = append(values, slices.Repeat([]uint32{v}, count)...)
			data = binary.AppendUvarint(data, uint64(count<<1))
			data = append(data, binary.LittleEndian.AppendUint32(nil, v)[:(width+7)/8]...)
			continue
		}
		packed := make([]byte, count*width)
		for i := range 8 * count {
			v := draw()
			values = append(values, v)
			for k := range width {
				packed[(i*width+k)/8] |= byte(v>>k&1) << ((i*width + k) % 8)
			}
		}
		data = append(binary.AppendUvarint(data, uint64(count<<1|1)), packed...)
	}
	return values, data
}

func TestHybridReadsAndSkipsInAnySteps(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for trial := range 1000 {
		width := []int{1, trial % 33}[trial%2]
		want, data := randomRuns(r, width)
		h := NewHybrid(data, width)
		for len(want) > 0 {
			n := min(len(want), r.IntN(1<<r.IntN(9)))
			got := make([]uint32, n, n+8)
			var err error
			switch how := r.IntN(3); {
			case how == 0:
				got, err = want[:n], h.Skip(n)
			case how == 1 && width == 1:
				var bitmap [4]uint64
				_, err = h.ReadBits(bitmap[:], n)
				for i := range got {
					got[i] = uint32(bitmap[i/64] >> (i % 64) & 1)
				}
			default:
				err = h.Read(got)
			}
			if err != nil || !slices.Equal(got, want[:n]) {
				t.Fatalf("width %d: %v, %v; want %v", width, got, err, want[:n])
			}
			want = want[n:]
		}
		if h.Skip(1) == nil {
			t.Fatal("it read past the last run")
		}
	}
}

func TestOldBitPackedLevelsStartAtTheHighestBit(t *testing.T) {
	runs, rest, err := SplitBitPacked([]byte{0b000_001_01, 0b0_011_100_1, 0b01_110_111, 42}, 3, 8)
	got := make([]uint32, 8, 16)
	if err != nil || runs.Read(got) != nil || !slices.Equal(got, []uint32{0, 1, 2, 3, 4, 5, 6, 7}) || len(rest) != 1 {
		t.Fatalf("%v, rest %v, %v", got, rest, err)
	}
}

// readInSteps returns up to n values, one after the other, as far as they can be read.
func readInSteps(t *testing.T, d Decoder, width, n, step int) (values []byte) {
	var scratch Scratch
	defer scratch.Release()
	for ; n > 0; n -= step {
		block, err := d.Read(step, &scratch)
		switch {
		case err != nil:
			return values
		case width > 0 && len(block.Data) != step*width || width == 0 && len(block.Spans) != step:
			t.Fatalf("%d bytes and %d spans for %d values", len(block.Data), len(block.Spans), step)
		case width > 0:
			values = append(values, block.Data...)
		}
		for _, span := range block.Spans {
			values = append(append(values, block.Data[span.Start:span.Start+span.Len:len(block.Data)]...), '|')
		}
	}
	return values
}

// FuzzDecoders checks that no page panics, and that the size of the steps does not matter.
func FuzzDecoders(f *testing.F) {
	words, offsets := []byte("axeaxleaxisbabble"), []uint32{0, 3, 7, 11, 17}
	numbers, _ := new(delta.BinaryPackedEncoding).EncodeInt64(nil, []int64{7, -1 << 62, 3, 1 << 40, 5, 6, 7, 8})
	lengths, _ := new(delta.LengthByteArrayEncoding).EncodeByteArray(nil, words, offsets)
	prefixes, _ := new(delta.ByteArrayEncoding).EncodeByteArray(nil, words, offsets)
	alpPage := []byte{0, 0, 3, 4, 0, 0, 0, 4, 0, 0, 0, 1, 0, 1, 0, 9, 0, 0, 0, 2, 0xe4, 1, 0, 0, 0, 0xc0, 0x7f}
	for _, page := range [][]byte{numbers, lengths, prefixes, alpPage, {2, 0, 0, 0, 3, 0xa5, 0, 0, 0, 0}} {
		for encoding := range uint8(11) {
			for physical := range uint8(8) {
				f.Add(encoding, physical, page)
			}
		}
	}
	f.Fuzz(func(t *testing.T, encoding, physical uint8, page []byte) {
		width := []int{1, 4, 8, 12, 4, 8, 0, 3}[physical%8]
		var results [2][]byte
		for i, step := range []int{1, 4} {
			d, err := New(meta.Encoding(encoding), meta.Type(physical%8), width, page)
			if err != nil {
				return
			}
			results[i] = readInSteps(t, d, width, 400, step)
		}
		if !bytes.HasPrefix(results[0], results[1]) {
			t.Fatalf("%q one at a time, %q by fours", results[0], results[1])
		}
		if codes, err := NewCodes(page); err == nil && codes.Skip(3) == nil {
			_ = codes.Read(make([]uint32, 300, 308))
		}
	})
}
