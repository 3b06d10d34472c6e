package codec

import (
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/dsscan/dsscan/format/parquet/internal/meta"
)

var zstdDecoders sync.Pool

func zstandard(dst, src []byte) (err error) {
	decoder, _ := zstdDecoders.Get().(*zstd.Decoder)
	if decoder == nil {
		decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true),
			zstd.WithDecoderMaxMemory(2*meta.MaxPageBytes))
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
