package decode

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/delta"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

// A page is read in steps, as a scan reads it.
const benchValues, benchStep = 1 << 16, 1 << 13

func benchmarkPage(b *testing.B, name string, read func() error) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			if err := read(); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N)/benchValues, "ns/value")
	})
}

func inSteps(step func() error) (err error) {
	for done := 0; done < benchValues && err == nil; done += benchStep {
		err = step()
	}
	return err
}

func randomBytes(n int) []byte {
	data := make([]byte, n, n+kernel.Slack)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// packedRuns returns a page's worth of bit-packed runs, each as long as most writers make them.
func packedRuns(width int) []byte {
	const groups = 63
	run := append([]byte{groups<<1 | 1}, randomBytes(groups*width)...)
	return slices.Grow(slices.Repeat(run, benchValues/(8*groups)+1), kernel.Slack)
}

// alpPage returns floats with two decimal places, packed in 20 bits, with no exceptions.
func alpPage(width int) []byte {
	const vectorShift, bits, vectors = 10, 20, benchValues >> 10
	vector := slices.Concat([]byte{2, 0, 0, 0}, make([]byte, width), []byte{bits}, randomBytes(bits<<vectorShift/8))
	page := binary.LittleEndian.AppendUint32([]byte{0, 0, vectorShift}, benchValues)
	for i := range vectors {
		page = binary.LittleEndian.AppendUint32(page, uint32(4*vectors+i*len(vector)))
	}
	return append(page, slices.Repeat(vector, vectors)...)
}

func BenchmarkDecoders(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	small, large, offsets := make([]int32, benchValues), make([]int64, benchValues), []uint32{0}
	var text, plainText []byte
	for i := range benchValues {
		word := fmt.Sprint("customer-", 100*i+r.IntN(100))
		small[i], large[i], text = r.Int32N(1000), int64(i)*1e6+r.Int64N(1e6), append(text, word...)
		plainText = append(binary.LittleEndian.AppendUint32(plainText, uint32(len(word))), word...)
		offsets = append(offsets, uint32(len(text)))
	}
	must := func(page []byte, err error) []byte {
		if err != nil {
			b.Fatal(err)
		}
		return page
	}
	runs := packedRuns(1)
	for _, c := range []struct {
		name     string
		encoding meta.Encoding
		physical meta.Type
		width    int
		page     []byte
	}{
		{"plain/boolean", meta.Plain, meta.Boolean, 1, randomBytes(benchValues / 8)},
		{"plain/int64", meta.Plain, meta.Int64, 8, randomBytes(8 * benchValues)},
		{"plain/bytes", meta.Plain, meta.ByteArray, 0, plainText},
		{"rle/boolean", meta.RLE, meta.Boolean, 1, append(binary.LittleEndian.AppendUint32(nil, uint32(len(runs))), runs...)},
		{"delta/int32", meta.DeltaBinaryPacked, meta.Int32, 4, must(new(delta.BinaryPackedEncoding).EncodeInt32(nil, small))},
		{"delta/int64", meta.DeltaBinaryPacked, meta.Int64, 8, must(new(delta.BinaryPackedEncoding).EncodeInt64(nil, large))},
		{"delta/lengths", meta.DeltaLengthByteArray, meta.ByteArray, 0, must(new(delta.LengthByteArrayEncoding).EncodeByteArray(nil, text, offsets))},
		{"delta/prefixes", meta.DeltaByteArray, meta.ByteArray, 0, must(new(delta.ByteArrayEncoding).EncodeByteArray(nil, text, offsets))},
		{"split/float", meta.ByteStreamSplit, meta.Float, 4, randomBytes(4 * benchValues)},
		{"split/double", meta.ByteStreamSplit, meta.Double, 8, randomBytes(8 * benchValues)},
		{"alp/float", meta.ALP, meta.Float, 4, alpPage(4)},
		{"alp/double", meta.ALP, meta.Double, 8, alpPage(8)},
	} {
		var scratch Scratch
		page := slices.Grow(c.page, kernel.Slack)
		benchmarkPage(b, c.name, func() error {
			d, err := New(c.encoding, c.physical, c.width, page)
			if err != nil {
				return err
			}
			return inSteps(func() error {
				_, err := d.Read(benchStep, &scratch)
				return err
			})
		})
		scratch.Release()
	}
}

// BenchmarkHybrid covers levels and dictionary codes.
func BenchmarkHybrid(b *testing.B) {
	codes, bitmap := make([]uint32, benchStep, benchStep+8), make([]uint64, benchStep/64+2)
	run := func(name string, page []byte, width int, step func(*Hybrid) error) {
		benchmarkPage(b, name, func() error {
			h := NewHybrid(page, width)
			return inSteps(func() error { return step(&h) })
		})
	}
	read := func(h *Hybrid) error { return h.Read(codes) }
	run("packed/3", packedRuns(3), 3, read)
	run("packed/17", packedRuns(17), 17, read)
	run("repeated", slices.Repeat([]byte{32 << 1, 5}, benchValues/32), 3, read)
	run("skip", packedRuns(17), 17, func(h *Hybrid) error { return h.Skip(benchStep) })
	run("bits", packedRuns(1), 1, func(h *Hybrid) error {
		_, err := h.ReadBits(bitmap, benchStep)
		return err
	})
	old := randomBytes(2 * benchValues / 8)
	benchmarkPage(b, "old_levels", func() error {
		h, _, err := SplitBitPacked(old, 2, benchValues)
		if err != nil {
			return err
		}
		return inSteps(func() error { return read(&h) })
	})
}
