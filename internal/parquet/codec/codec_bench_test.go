package codec

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/dsscan/dsscan/internal/parquet/meta"
)

// LZO is left out, since no library here compresses with it.
func BenchmarkDecompress(b *testing.B) {
	var page []byte
	for r := rand.New(rand.NewPCG(1, 2)); len(page) < 1<<19; {
		page = binary.LittleEndian.AppendUint64(page, r.Uint64N(10_000_000))
	}
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		b.Fatal(err)
	}
	for name, s := range map[string]sample{
		"snappy":     {meta.Snappy, s2.EncodeSnappy(nil, page)},
		"zstd":       {meta.Zstd, encoder.EncodeAll(page, nil)},
		"gzip":       {meta.Gzip, streamed(gzip.NewWriter, page)},
		"brotli":     {meta.Brotli, streamed(brotli.NewWriter, page)},
		"lz4_raw":    {meta.LZ4Raw, lz4Of(page)},
		"lz4_hadoop": {meta.LZ4, hadoopFrame(lz4Of, page)},
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(page)))
			var buf []byte
			for b.Loop() {
				if buf, err = Decompress(s.codec, buf, s.data, len(page)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
