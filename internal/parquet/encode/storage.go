package encode

import (
	"fmt"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/delta"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/format"
)

// chooseEncoding sets the encoding of the leaf's pages, where they are not dictionary codes.
func (l *Leaf) chooseEncoding() error {
	isInteger, isBytes := l.physical == pq.Int32 || l.physical == pq.Int64, l.physical == pq.ByteArray || l.physical == pq.FixedLenByteArray
	switch name := l.storage.Encoding; {
	case name == "" || name == "plain" || name == "dict" && l.physical != pq.Boolean:
		l.encoding = pq.Plain
	case name == "delta" && isInteger:
		l.encoding = pq.DeltaBinaryPacked
	case name == "delta" && isBytes:
		l.encoding = pq.DeltaByteArray
	case name == "split" && l.width > 0 && l.physical != pq.Boolean:
		l.encoding = pq.ByteStreamSplit
	default:
		return fmt.Errorf("%w: the encoding %s for values stored as %s", format.ErrUnsupported, name, l.physical)
	}
	return nil
}

// options returns the file's options, but for what was chosen for this leaf.
func (l *Leaf) options(opts Options) Options {
	if l.storage.Encoding != "" {
		opts.Dictionary = l.storage.Encoding == "dict"
	}
	if id, ok := codecNamed(l.storage.Codec); ok && id != opts.Codec.ID {
		opts.Codec = Codec{ID: id}
	}
	return opts
}

func codecNamed(name string) (id pq.CompressionCodec, ok bool) {
	if name != "" {
		id, ok = map[string]pq.CompressionCodec{
			"uncompressed": pq.Uncompressed, "snappy": pq.Snappy, "gzip": pq.Gzip, "brotli": pq.Brotli, "lz4": pq.Lz4Raw, "zstd": pq.Zstd,
		}[name]
	}
	return id, ok
}

// appendEncoded appends the values [from, to) in the leaf's encoding.
func (v *values) appendEncoded(dst []byte, leaf *Leaf, from, to int) (_ []byte, err error) {
	var encoded []byte
	switch data := v.data[v.start(from):v.start(to)]; {
	case leaf.encoding == pq.Plain:
		return v.appendPlain(dst, leaf.physical, from, to), nil
	case leaf.encoding == pq.ByteStreamSplit:
		return appendStreams(dst, data, v.width), nil
	case leaf.physical == pq.Int32:
		encoded, err = new(delta.BinaryPackedEncoding).EncodeInt32(nil, unsafecast.Slice[int32](data))
	case leaf.physical == pq.Int64:
		encoded, err = new(delta.BinaryPackedEncoding).EncodeInt64(nil, unsafecast.Slice[int64](data))
	default:
		offsets := make([]uint32, to-from+1)
		for i := range offsets {
			offsets[i] = uint32(v.start(from+i) - v.start(from))
		}
		encoded, err = new(delta.ByteArrayEncoding).EncodeByteArray(nil, data, offsets)
	}
	return append(dst, encoded...), err
}

// appendStreams appends the first byte of every value, then the second, and so on.
func appendStreams(dst, data []byte, width int) []byte {
	dst, out := extend(dst, len(data))
	n := len(data) / width
	for stream := range width {
		for i := range n {
			out[stream*n+i] = data[i*width+stream]
		}
	}
	return dst
}
