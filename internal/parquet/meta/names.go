package meta

import "fmt"

var (
	encodingNames = [...]string{
		Plain: "plain", PlainDictionary: "dictionary", RLE: "rle", BitPacked: "bit_packed", DeltaBinaryPacked: "delta",
		DeltaLengthByteArray: "delta_length", DeltaByteArray: "delta_prefix", RLEDictionary: "dictionary",
		ByteStreamSplit: "byte_stream_split", ALP: "alp",
	}
	codecNames = [...]string{
		Uncompressed: "none", Snappy: "snappy", Gzip: "gzip", LZO: "lzo", Brotli: "brotli", LZ4: "lz4", Zstd: "zstd", LZ4Raw: "lz4_raw",
	}
)

// Name spells the encoding for people.
func (e Encoding) Name() string { return nameIn(encodingNames[:], int(e), "encoding") }

// Name spells the codec for people.
func (c Codec) Name() string { return nameIn(codecNames[:], int(c), "codec") }

func nameIn(names []string, n int, kind string) string {
	if n >= 0 && n < len(names) && names[n] != "" {
		return names[n]
	}
	return fmt.Sprintf("%s_%d", kind, n)
}
