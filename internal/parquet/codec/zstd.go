package codec

import (
	"sync"

	complete "github.com/klauspost/compress/zstd"

	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/zstd"
)

var zstdDecoders sync.Pool

// zstandard leaves to the complete decoder whatever the fast one declines, and so every error.
func zstandard(dst, src []byte) (err error) {
	if zstd.Decode(dst, src) {
		return nil
	}
	decoder, _ := zstdDecoders.Get().(*complete.Decoder)
	if decoder == nil {
		decoder, err = complete.NewReader(nil, complete.WithDecoderConcurrency(1), complete.WithDecodeAllCapLimit(true),
			complete.WithDecoderMaxMemory(2*meta.MaxPageBytes))
		if err != nil {
			return err
		}
	}
	defer zstdDecoders.Put(decoder)
	out, err := decoder.DecodeAll(src, dst[:0])
	if err != nil {
		return err
	}
	if len(out) != len(dst) {
		return errSize
	}
	if &out[0] != &dst[0] {
		copy(dst, out)
	}
	return nil
}
