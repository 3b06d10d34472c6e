// Package codec decompresses pages.
package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/anchore/go-lzo"
	"github.com/andybalholm/brotli"
	"github.com/pierrec/lz4/v4"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

var errSize = errors.New("its size is not the one in its header")

// Decompress returns the size bytes that src expands to, with [kernel.Slack] spare capacity.
// It reuses buf, which is nil or comes from [mem.Get], and returns a buffer even with an error.
func Decompress(codec meta.Codec, buf, src []byte, size int) ([]byte, error) {
	if size == 0 {
		return mem.Reuse(buf, kernel.Slack)[:0], nil
	}
	var err error
	switch codec {
	case meta.Snappy:
		buf, err = block(buf, src, size, 32, snappy)
	case meta.LZ4Raw:
		buf, err = block(buf, src, size, 256, lz4Block)
	case meta.LZ4:
		buf, err = block(buf, src, size, 256, lz4Legacy)
	case meta.LZO:
		buf, err = block(buf, src, size, 256, lzoFrames)
	case meta.Zstd:
		buf, err = block(buf, src, size, 1<<15, zstandard)
	case meta.Gzip:
		buf, err = block(buf, src, size, 1032, gunzip)
	case meta.Brotli:
		buf, err = stream(buf, brotli.NewReader(bytes.NewReader(src)), size)
	default:
		return buf, meta.Unsupportedf("compression codec %d", codec)
	}
	if err != nil {
		err = meta.Corruptf("cannot decompress a page: %v", err)
	}
	return buf, err
}

// block decompresses with a codec that can expand its input at most maxRatio times,
// which keeps a false size from costing memory.
func block(buf, src []byte, size, maxRatio int, fill func(dst, src []byte) error) ([]byte, error) {
	if size/maxRatio > len(src) {
		return buf, errSize
	}
	buf = mem.Reuse(buf, size+kernel.Slack)[:size]
	return buf, fill(buf, src)
}

// stream decompresses with a codec that has no useful bound, so the buffer grows as data arrives.
func stream(buf []byte, r io.Reader, size int) ([]byte, error) {
	for buf = buf[:0]; len(buf) < size; {
		done := len(buf)
		next := min(size, max(2*done, 1<<20))
		buf = mem.Grow(buf, next+kernel.Slack)[:next]
		if _, err := io.ReadFull(r, buf[done:]); err != nil {
			return buf, err
		}
	}
	return buf, expectEnd(r)
}

// expectEnd also makes a stream verify its checksum.
func expectEnd(r io.Reader) error {
	switch _, err := io.ReadFull(r, make([]byte, 1)); {
	case err == nil:
		return errSize
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}

func snappy(dst, src []byte) error {
	size, n := binary.Uvarint(src)
	if n <= 0 || size != uint64(len(dst)) {
		return errSize
	}
	if !kernel.Unsnappy(dst, src[n:]) {
		return errors.New("it is not valid Snappy data")
	}
	return nil
}

func lz4Block(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst[:len(dst):len(dst)])
	if err == nil && n != len(dst) {
		return errSize
	}
	return err
}

// lz4Legacy reads the codec that meant Hadoop's framing to some writers, a bare block to others,
// and LZ4's own frames to a few.
func lz4Legacy(dst, src []byte) error {
	const frameMagic = 0x184D2204
	if hadoopFrames(dst, src, lz4.UncompressBlock) {
		return nil
	}
	if len(src) > 4 && binary.LittleEndian.Uint32(src) == frameMagic {
		return fillFrom(lz4.NewReader(bytes.NewReader(src)), dst)
	}
	return lz4Block(dst, src)
}

// lzoFrames reads LZO as Hadoop frames it, or else as one bare block.
func lzoFrames(dst, src []byte) error {
	if hadoopFrames(dst, src, lzo.Decompress) {
		return nil
	}
	n, err := lzo.Decompress(src, dst[:len(dst):len(dst)])
	if err == nil && n != len(dst) {
		return errSize
	}
	return err
}

// hadoopFrames reads frames that each give their decompressed size, and then blocks that each
// give their compressed size. It reports whether they fill dst exactly.
func hadoopFrames(dst, src []byte, decompress func(src, dst []byte) (int, error)) bool {
	size := func(most int) int {
		if len(src) < 4 || int64(binary.BigEndian.Uint32(src)) > int64(most) {
			return -1
		}
		n := int(binary.BigEndian.Uint32(src))
		src = src[4:]
		return n
	}
	for len(src) > 0 {
		frame := size(len(dst))
		for frame > 0 {
			packed := size(len(src) - 4)
			if packed <= 0 {
				return false
			}
			n, err := decompress(src[:packed], dst[:frame:frame])
			if err != nil {
				return false
			}
			src, dst, frame = src[packed:], dst[n:], frame-n
		}
		if frame < 0 {
			return false
		}
	}
	return len(dst) == 0
}

func fillFrom(r io.Reader, dst []byte) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	return expectEnd(r)
}
