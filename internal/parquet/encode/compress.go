package encode

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	pq "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// A Codec is a way to compress pages. Level 0 is the codec's default.
type Codec struct {
	ID    pq.CompressionCodec
	Level int
}

const (
	defaultGzipLevel   = 7
	defaultBrotliLevel = 8
	// restPages is how many pages of its size are written with no search for matches, after one that hardly gained by it.
	// They are counted in bytes, since a page of nulls is too small to shrink and says nothing of the next.
	restPages = 7
)

// A compressor keeps one codec's state from page to page.
type compressor struct {
	codec  Codec
	out    []byte
	rest   int    // bytes to write before looking for matches again
	effort effort // for those, with Zstandard
	stride int    // the bytes of each value in the page, or 0 if they vary
	framer framer
	zstd   *zstd.Encoder
	lz4    *lz4.Compressor
	stream interface {
		io.WriteCloser
		Reset(io.Writer)
	}
}

func (c *compressor) reset(codec Codec) {
	c.rest, c.stride = 0, 0
	if codec != c.codec {
		*c = compressor{codec: codec, out: c.out}
	}
}

// compress returns bytes that are valid until the next call.
//
// A page that shrinks by under a sixteenth costs its writer and every reader more time than it
// saves, and the next pages of its column are usually alike. The fast codecs store such pages.
// Likewise, Zstandard stops searching where a framer does nearly as well.
func (c *compressor) compress(page []byte) (_ []byte, err error) {
	switch c.codec.ID {
	case pq.Uncompressed:
		return page, nil
	case pq.Gzip, pq.Brotli:
		return c.compressStream(page)
	case pq.Lz4Raw:
		if c.lz4 == nil {
			c.lz4 = new(lz4.Compressor)
		}
		c.out = resize(c.out, lz4.CompressBlockBound(len(page)))
		n, err := c.lz4.CompressBlock(page, c.out)
		return c.out[:n], err
	}
	if len(page) > c.rest || c.effort == neighbour && c.stride == 0 {
		if c.codec.ID == pq.Snappy {
			c.out = s2.EncodeSnappy(resize(c.out, s2.MaxEncodedLen(len(page))), page)
		} else if err := c.compressZstd(page); err != nil {
			return nil, err
		}
		c.rest, c.effort = 0, stored
		shrank := len(c.out) < len(page)-len(page)/16
		if c.codec.Level > 0 || shrank && (c.codec.ID == pq.Snappy || !c.findShortcut(page)) {
			return c.out, nil
		}
		c.rest = len(page)*restPages + len(page)/2 // the pages' sizes vary a little
		if shrank {
			return c.out, nil
		}
		c.rest += len(page)
	}
	c.rest -= len(page)
	if c.codec.ID == pq.Snappy {
		c.out = storeSnappy(c.out[:0], page)
	} else {
		c.out = c.framer.appendFrame(c.out[:0], page, c.effort, c.stride)
	}
	return c.out, nil
}

// findShortcut sets the least effort that comes within a sixteenth of the search whose result is in c.out, if there is one.
func (c *compressor) findShortcut(page []byte) bool {
	const sampleBytes = 16 << 10
	if len(page) < 2*sampleBytes {
		return false
	}
	for _, how := range []effort{huffman, neighbour} {
		if how == huffman && len(c.out) < len(page)/4 || how == neighbour && c.stride == 0 {
			continue
		}
		sample := c.framer.appendFrame(c.out[len(c.out):], page[len(page)/2:][:sampleBytes], how, c.stride)
		if float64(len(sample))/sampleBytes*15/16 <= float64(len(c.out))/float64(len(page)) {
			c.effort = how
			return true
		}
	}
	return false
}

func (c *compressor) compressZstd(page []byte) (err error) {
	if c.zstd == nil {
		c.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(c.codec.Level)),
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false),
			zstd.WithAllLitEntropyCompression(true), zstd.WithZeroFrames(true))
		if err != nil {
			return err
		}
	}
	c.out = c.zstd.EncodeAll(page, c.out[:0])
	return nil
}

func (c *compressor) compressStream(page []byte) (_ []byte, err error) {
	out := bytes.NewBuffer(c.out[:0])
	switch level := c.codec.Level; {
	case c.stream != nil:
		c.stream.Reset(out)
	case c.codec.ID == pq.Brotli:
		c.stream = brotli.NewWriterOptions(out, brotli.WriterOptions{Quality: cmp.Or(level, defaultBrotliLevel), LGWin: 20})
	default:
		stream, err := gzip.NewWriterLevel(out, cmp.Or(level, defaultGzipLevel))
		if err != nil {
			return nil, err
		}
		c.stream = stream
	}
	if _, err := c.stream.Write(page); err != nil {
		return nil, err
	}
	err = c.stream.Close()
	c.out = out.Bytes()
	return c.out, err
}

// storeSnappy appends a Snappy block of one literal. The page is not empty.
func storeSnappy(dst, page []byte) []byte {
	const literalWithLongLength = 63 << 2
	dst = append(binary.AppendUvarint(dst, uint64(len(page))), literalWithLongLength)
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(page)-1)), page...)
}
