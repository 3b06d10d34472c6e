package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

var text = bytes.Repeat([]byte("a page of text, "), 12)

func streamed[W io.WriteCloser](open func(io.Writer) W, data []byte) []byte {
	var out bytes.Buffer
	w := open(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func lz4Of(data []byte) []byte {
	out := make([]byte, lz4.CompressBlockBound(len(data)))
	n, _ := lz4.CompressBlock(data, out, nil)
	return out[:n]
}

// lzoOf returns one run of literals and the end marker.
func lzoOf(data []byte) []byte {
	return slices.Concat([]byte{byte(17 + len(data))}, data, []byte{17, 0, 0})
}

func hadoopFrame(compress func([]byte) []byte, blocks ...[]byte) []byte {
	frame := binary.BigEndian.AppendUint32(nil, uint32(len(slices.Concat(blocks...))))
	for _, block := range blocks {
		packed := compress(block)
		frame = append(binary.BigEndian.AppendUint32(frame, uint32(len(packed))), packed...)
	}
	return frame
}

type sample struct {
	codec meta.Codec
	data  []byte
}

func samples() map[string]sample {
	encoder, _ := zstd.NewWriter(nil)
	a, b := text[:100], text[100:]
	return map[string]sample{
		"snappy":            {meta.Snappy, s2.EncodeSnappy(nil, text)},
		"zstd":              {meta.Zstd, encoder.EncodeAll(text, nil)},
		"gzip":              {meta.Gzip, streamed(gzip.NewWriter, text)},
		"gzip, two members": {meta.Gzip, append(streamed(gzip.NewWriter, a), streamed(gzip.NewWriter, b)...)},
		"brotli":            {meta.Brotli, streamed(brotli.NewWriter, text)},
		"lz4 raw":           {meta.LZ4Raw, lz4Of(text)},
		"lz4 bare":          {meta.LZ4, lz4Of(text)},
		"lz4 frame":         {meta.LZ4, streamed(lz4.NewWriter, text)},
		"lz4, two frames":   {meta.LZ4, append(hadoopFrame(lz4Of, a), hadoopFrame(lz4Of, b)...)},
		"lz4, two blocks":   {meta.LZ4, hadoopFrame(lz4Of, a, b)},
		"lzo":               {meta.LZO, hadoopFrame(lzoOf, a, b)},
		"lzo bare":          {meta.LZO, lzoOf(text)},
	}
}

func TestDecompressGivesExactlyTheStatedSize(t *testing.T) {
	for name, s := range samples() {
		if got, err := Decompress(s.codec, nil, s.data, len(text)); err != nil || !bytes.Equal(got, text) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
		for _, size := range []int{len(text) - 1, len(text) + 1, meta.MaxPageBytes} {
			if got, err := Decompress(s.codec, nil, s.data, size); !errors.Is(err, format.ErrCorrupt) || cap(got) > 2<<20 {
				t.Errorf("%s as %d bytes: %v, with a buffer of %d", name, size, err, cap(got))
			}
		}
	}
}

func FuzzDecompress(f *testing.F) {
	for _, s := range samples() {
		f.Add(uint8(s.codec), s.data, uint16(len(text)))
	}
	f.Fuzz(func(t *testing.T, codec uint8, data []byte, size uint16) {
		if got, err := Decompress(meta.Codec(codec%8), nil, data, int(size)); err == nil && len(got) != int(size) {
			t.Fatalf("%d bytes, want %d", len(got), size)
		}
	})
}
